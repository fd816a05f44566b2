"""What a fix offers: lines for a page, its headers or robots.txt, and steps for a server or CDN."""

import json
from collections.abc import Iterable
from html import escape

from botstance._util.wording import listed
from botstance.findings.problem import Snippet
from botstance.robots.paths import path_of
from botstance.signals.page_facts import PageFacts
from botstance.site.cdn import CDNS
from botstance.site.parsed_site import Site
from botstance.site.urls import path_shown, paths_shown
from botstance.stance.explain import RuleLine
from botstance.stance.parsed import ParsedFile

OPEN_TO_ALL = "User-agent: *\nDisallow:\n"
_OWN_SERVER = {
    "look": "Search the server's configuration, .htaccess and security plugins for the names.",
    "change": "Take the names out of each rule that tests User-Agent, then reload the server.",
}


def tag_snippets(tags: Iterable[tuple[str, str]], urls: Iterable[str]) -> list[Snippet]:
    """The same (crawler, directive) pairs from the registry, as meta tags and as headers."""
    pairs = [(token.lower(), name) for token, name in dict.fromkeys(tags)]
    metas = (f'<meta name="{escape(token)}" content="{escape(name)}">' for token, name in pairs)
    headers = (f"X-Robots-Tag: {token}: {name}" for token, name in pairs)
    return [
        Snippet(f"In the <head> of {paths_shown(urls)}", "html", "\n".join(metas)),
        Snippet("Or as response headers, which also suit PDFs", "http", "\n".join(headers)),
    ]


def steps_snippet(where: str, steps: Iterable[str]) -> Snippet:
    return Snippet(where, "steps", "\n".join(f"{at}. {step}" for at, step in enumerate(steps, 1)))


def canonical_snippet(page: PageFacts) -> Snippet:
    link = f'<link rel="canonical" href="{escape(page.url.partition("#")[0])}">'
    return Snippet(f"In the <head> of {path_shown(page.url)}, as its only canonical", "html", link)


def json_ld_snippet(page: PageFacts) -> Snippet:
    kind: str = page.subject.type if page.subject else "WebPage"
    if path_shown(page.url) == "/":
        kind = "WebSite"
    fields = {
        "@context": "https://schema.org",
        "@type": kind,
        "url": page.url,
        "headline" if kind == "Article" else "name": page.title,
        "description": page.description,
        "inLanguage": page.language,
    }
    text = json.dumps({k: v for k, v in fields.items() if v}, indent=2, ensure_ascii=False)
    # A title may hold `</script>`.
    text = text.replace("<", "\\u003c")
    script = f'<script type="application/ld+json">\n{text}\n</script>'
    return Snippet(f"In the <head> of {path_shown(page.url)}", "html", script)


def blocking_rules(site: Site, closed: Iterable[tuple[str, str]]) -> dict[RuleLine, list[str]]:
    """The paths of (URL, token) pairs, by the rule that closes them."""
    paths: dict[RuleLine, dict[str, None]] = {}
    for url, token in closed:
        path = path_of(url, site.robots.source.reading)
        winner = site.robots.binding(token).rules.winner(path)
        if winner and not winner.allow:
            paths.setdefault(RuleLine.of(winner, site.robots), {})[path] = None
    return {rule: list(each) for rule, each in paths.items()}


def quoted_rules(rules: dict[RuleLine, list[str]]) -> list[str]:
    return [f"Line {rule.line} ({rule}) blocks {paths_shown(rules[rule])}" for rule in rules]


def overriding_pattern(path: str, blocking: str) -> str:
    """A pattern for the path that beats the blocking one: the longer wins, and `*` adds length."""
    return path.ljust(len(blocking) - 1, "*") + "$"


def allow_snippets(rules: dict[RuleLine, list[str]]) -> list[Snippet]:
    return [
        Snippet(
            f"In robots.txt, just above line {rule.line} ({rule})",
            "robots",
            "\n".join(f"Allow: {overriding_pattern(path, rule.pattern)}" for path in paths),
        )
        for rule, paths in rules.items()
    ]


def robots_snippet(where: str, robots: ParsedFile) -> Snippet:
    text = robots.source.editable_text().removeprefix("\ufeff")
    return Snippet(where, "robots", text or OPEN_TO_ALL)


def probe_caveat(cdn: str | None) -> str:
    """What a refused probe does not prove."""
    where = f"The site is behind {cdn}." if cdn else "No CDN shows in the headers."
    return (
        f"{where} A CDN or firewall that verifies crawlers' addresses may deny this probe and "
        "admit the real bot."
    )


def steps_to_admit(cdn: str | None, tokens: list[str]) -> Snippet:
    place = CDNS[cdn] if cdn else _OWN_SERVER
    steps = [
        f"Check your access log. If verified requests from {listed(tokens, 8)} "
        "get HTTP 200, only forgeries are denied and nothing needs to change.",
        place["look"],
        place["change"],
        *([place["beware"]] if "beware" in place else []),
        "Leave /robots.txt open to every client, even those that you refuse.",
    ]
    return server_steps(cdn, steps)


def steps_to_stop_charging(cdn: str | None, tokens: list[str]) -> Snippet:
    place = CDNS[cdn] if cdn else _OWN_SERVER
    change = place.get("charges", "Exempt them from the rule or service that answers HTTP 402.")
    return server_steps(cdn, [f"Decide which of {listed(tokens, 8)} may crawl for free.", change])


def server_steps(cdn: str | None, steps: list[str]) -> Snippet:
    return steps_snippet(f"In {cdn}" if cdn else "On your web server", steps)
