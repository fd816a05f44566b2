"""The optional AI guide, llms.txt, is faulty.

The file is a guide to a site, and controls nothing. One with no title is a note.
Rules in it are a warning, since no crawler reads them there.
"""

import re
from collections.abc import Iterator
from urllib.parse import quote

from botstance._util.wording import shortened
from botstance.audit.page_signals import public_pages
from botstance.findings.problem import Problem, Snippet
from botstance.signals.page_facts import PageFacts
from botstance.site.parsed_site import Site, outcome_of
from botstance.site.urls import path_shown

SEVERITY = "note"
WHY = "Some AI tools read this optional guide to a site. It cannot allow or refuse anything."

_RULE = re.compile(r"^[ \t]*+(?:user-agent|disallow)[ \t]*+:.*", re.IGNORECASE | re.MULTILINE)
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_TITLE = re.compile(r"^# ", re.MULTILINE)


def check(site: Site) -> Iterator[Problem]:
    for capture in site.capture.files.get("llms.txt", [])[:1]:
        outcome = outcome_of(capture)
        if outcome != "empty":
            return
        text = capture.body.decode("utf-8-sig", "replace")
        fault, fix = "llms.txt does not start with a title", "Start from this draft."
        if rules := _RULE.findall(_CODE.sub("", text)):
            fault = "llms.txt holds rules that no crawler reads there"
            fix = "Move the rules to robots.txt, and keep llms.txt as a guide."
        elif _TITLE.search(text):
            return
        yield Problem(
            message=f"{fault}. The file is an optional guide for language models, "
            f"not a control: it allows and refuses nothing.",
            fix=fix,
            evidence=[rule.strip() for rule in rules],
            snippets=[Snippet("/llms.txt", "markdown", _skeleton(site))],
            severity="warning" if rules else None,
        )


def _skeleton(site: Site) -> str:
    pages = public_pages(site)
    home = pages[0] if pages else PageFacts(url=site.capture.origin)
    lines = [f"# {_as_text(home.title or home.url)}", ""]
    if home.description:
        lines += [f"> {_as_text(home.description)}", ""]
    lines += ["## Pages", ""]
    for page in pages:
        title = _as_text(page.title or path_shown(page.url))
        link = f"- [{title}]({quote(page.url, '%/:?&=+,;@')})"
        lines.append(f"{link}: {_as_text(page.description)}" if page.description else link)
    return "\n".join(lines)


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>]", r"\\\g<0>", shortened(text, 300))
