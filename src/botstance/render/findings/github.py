"""Findings as workflow commands, which GitHub Actions shows as annotations."""

from collections.abc import Iterator

from botstance.lint.runner import LintReport
from botstance.render.findings.text import details
from botstance.render.terminal import safe

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_DATA = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_IN_PROPERTIES = _IN_DATA | {ord(":"): "%3A", ord(","): "%2C"}


def annotations(report: LintReport) -> Iterator[str]:
    if not report.is_seen:
        unseen = f"{report.target} was not seen: {report.reason}"
        yield _command("error", {"title": "botstance"}, [unseen])
    for finding in report.findings:
        properties = {"title": f"{finding.title} (botstance: {finding.rule})"}
        place = [report.url or report.target, *map(str, finding.lines[:1])]
        if report.is_file:
            properties.update(zip(("file", "line"), place, strict=False))
        message = finding.message if report.is_file else f"{':'.join(place)}: {finding.message}"
        yield _command(_COMMANDS[finding.severity], properties, [message, *details(finding)])


def _command(name: str, properties: dict[str, str], lines: list[str]) -> str:
    pairs = (f"{key}={safe(value.translate(_IN_PROPERTIES))}" for key, value in properties.items())
    data = "\n".join(map(safe, lines)).translate(_IN_DATA)
    return f"::{name} {','.join(pairs)}::{data}"
