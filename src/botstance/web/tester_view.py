"""The words and the colours that the tester shows, so that its scripts derive neither."""

from contextlib import suppress
from itertools import product

from botstance._util.wording import listed, shortened
from botstance.errors import InputError
from botstance.inputs.text import decode
from botstance.jobs.check import Report
from botstance.policy.gate import out_of_search
from botstance.policy.model import Policy
from botstance.render.check.summary import headline, shown_stances, summary
from botstance.render.words import LEVELS, stance_label
from botstance.robots.lines import Line
from botstance.stance.capture import Failure
from botstance.stance.file_format import format_of
from botstance.stance.judge import Judge
from botstance.stance.outcome import RobotsTxt, read_capture
from botstance.stance.parsed import parse_file
from botstance.stance.uses import Stance
from botstance.stance.wrong_files import local_capture
from botstance.web.api_schema import LineSyntax, View

_SO_OPEN = "so crawlers may fetch everything."
_PASTE = "open that address in your browser, and paste what you see into the editor."
_OF_A_SITE = {
    "absent": f"This site has no robots.txt ({{url}} answered {{reason}}), {_SO_OPEN}",
    "empty": f"{{url}} has no rules ({{reason}}), {_SO_OPEN}",
    "html": f"{{url}} is a web page with no rules, {_SO_OPEN}",
    "refused": "Unknown: {url} denied our request ({reason}), so its file was not seen. "
    f"Crawlers may be treated differently. To see the rules, {_PASTE}",
    "unreachable": "Unknown: {url} could not be read ({reason}), so its file was not seen. {step}",
}
_WITHHELD = (
    "{url} withheld its file ({reason}). A crawler that gets this answer may fetch everything, but "
    f"crawlers may be treated differently. To see any rules, {_PASTE}"
)
_TRY_AGAIN = f"Check the address and fetch again, or {_PASTE}"
_OURS = "The fault is with this server, not the site. Ask whoever runs it, or paste the file."
_NEXT_STEPS: dict[Failure | None, str] = {
    Failure.CERTIFICATE: "Crawlers that check certificates cannot read it either. "
    "Have the site's host renew or replace the certificate.",
    **dict.fromkeys((Failure.PROXY, Failure.NO_NETWORK, Failure.NO_RESOURCES), _OURS),
}
_NOT_THE_FILE = "Unknown: this is {reason}, not the site's robots.txt. Paste the file itself."
_OF_A_TEXT = {
    "absent": "This is {reason}. With no robots.txt, crawlers may fetch everything.",
    "empty": f"This file has no rules ({{reason}}), {_SO_OPEN}",
    "html": f"This is a web page with no rules, {_SO_OPEN}",
    "refused": _NOT_THE_FILE,
    "unreachable": _NOT_THE_FILE,
}
_CUT_SHORT = "The file is over 500 KiB. This answer is for a crawler that stops reading there."


def editor_text(robots_txt: RobotsTxt) -> tuple[str, str]:
    """The file as text to edit, and its encoding if that is one that crawlers cannot read.

    The text is then what its author sees. A site's error message is no start for a file, so it
    gives no text.
    """
    robots, outcome = robots_txt.robots, robots_txt.judgement.outcome
    if robots_txt.is_known and (encoding := format_of(robots)).startswith("UTF"):
        with suppress(InputError):
            if decoded := decode(robots.source.body, "the file"):
                return decoded, encoding
    text = robots.source.editable_text()
    if robots_txt.capture.url and outcome in ("html", "empty"):
        try:
            is_same = read_capture(local_capture(text.encode())).judgement.outcome == outcome
        except InputError:
            is_same = False
        text = text if is_same else ""
    return text, ""


def view_of(report: Report, robots_txt: RobotsTxt, text: str, misread: str) -> View:
    """What the tester shows beside the report. The last two arguments are from `editor_text`."""
    robots = robots_txt.robots
    registry = robots.fallbacks.registry
    stances = shown_stances(report.stances, registry, everything=False)
    answer = list(summary(stances, report.agents, registry)) if report.outcome == "parsed" else []
    # The editor holds escapes where the file had bytes that are not UTF-8.
    if (body := text.encode()) != robots.source.body:
        robots = parse_file(body, report.reading, registry)
    about = _about(report, robots_txt.capture.failure)
    lead = headline(report, registry) if robots_txt.is_known else ("", "", "")
    if misread and (lost := out_of_search(Judge(robots, report.as_of), Policy(), [])):
        about += (
            f" Beware: once crawlers can read it, it takes the site out of {listed(lost.values())}."
        )
    return View(about, answer, [_syntax(line) for line in robots.lines()], *lead, misread)


def cell_labels() -> dict[str, str]:
    """The words of a cell, by its stance's `access,may_not_obey,contested`."""
    return {
        f"{access},{on_paper},{contested}".lower(): stance_label(
            Stance("", "search", access, may_not_obey=on_paper, contested=contested)
        )
        for access, on_paper, contested in product(LEVELS, (False, True), (False, True))
    }


def _about(report: Report, failure: Failure | None) -> str:
    url = shortened(report.final_url or report.url or "", 200)
    sentences = []
    if report.url and report.final_url not in (None, report.url):
        sentences.append(f"{report.url} redirects to {url}.")
    if report.outcome != "parsed":
        wording = (_OF_A_SITE if report.url else _OF_A_TEXT)[report.outcome]
        wording = _WITHHELD if report.url and report.is_withheld else wording
        reason = report.reason.removeprefix("local file, ")
        step = _NEXT_STEPS.get(failure, _TRY_AGAIN)
        sentences.append(wording.format(url=url, reason=reason, step=step))
    if report.truncated:
        sentences.append(_CUT_SHORT)
    return " ".join(sentences)


def _syntax(line: Line) -> LineSyntax:
    body = line.source.body
    # A byte order mark stands before the first line.
    start = 0 if line.number == 1 else line.start

    def column(offset: int) -> int:
        return len(body[start:offset].decode(errors="replace").encode("utf-16-le")) // 2

    comment = column(line.value_end) if line.value_end < line.end else None
    match line.key:
        case "user-agent" | "allow" | "disallow" | "" as kind:
            return LineSyntax(kind, column(line.value_start), comment)
    return LineSyntax("other", column(line.value_start), comment)
