"""Findings as one SARIF 2.1.0 document, for code scanning."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import botstance
from botstance.findings.catalog import FindingRule
from botstance.findings.finding import Finding, SourceLabel
from botstance.lint.runner import TOO_COMPLEX, LintReport
from botstance.render.findings.text import details

Json = dict[str, Any]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# SARIF reads braces as placeholders and square brackets as links.
_IN_MESSAGES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})


def sarif(
    reports: Sequence[LintReport], rules: Sequence[FindingRule], errors: Sequence[str]
) -> str:
    """The document. `errors` are about targets that could not be read at all."""
    rules = [*rules, TOO_COMPLEX]
    indexes = {rule.name: index for index, rule in enumerate(rules)}
    unseen = [f"{each.target} was not seen: {each.reason}" for each in reports if not each.is_seen]
    notifications = [{"level": "error", "message": _text(each)} for each in (*errors, *unseen)]
    driver = {
        "name": "botstance",
        "version": botstance.__version__,
        "rules": [_descriptor(rule) for rule in rules],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": not notifications, "toolExecutionNotifications": notifications}
        ],
        "results": [
            _result(report, finding, indexes[finding.rule])
            for report in reports
            for finding in report.findings
        ],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _descriptor(rule: FindingRule) -> Json:
    manual = rule.manual or rule.title
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": " ".join(manual.partition("\n\n")[0].split())},
        "help": {"text": manual, "markdown": manual},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": [rule.kind]},
    }


def _result(report: LintReport, finding: Finding, rule_index: int) -> Json:
    uri = _uri(report)
    served = [f"Served at {report.url}"] if report.url is not None else []
    # Code scanning drops a result that has no line.
    first, *others = finding.labels or [SourceLabel(1, "", "")]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _text("\n".join([finding.message, *served, *details(finding)])),
        "locations": [_location(uri, first)],
        "relatedLocations": [
            {"id": number, **_location(uri, label)} for number, label in enumerate(others, 1)
        ],
        "properties": {"tokens": finding.tokens, "witness": finding.witness},
    }


def _location(uri: str, label: SourceLabel) -> Json:
    region: Json = {"startLine": label.line}
    if label.source:
        region["snippet"] = {"text": label.source}
    location: Json = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
    if label.text:
        location["message"] = _text(label.text)
    return location


def _uri(report: LintReport) -> str:
    if report.url is not None:
        # Code scanning rejects a whole document for one location with an http or https scheme.
        return quote(report.url.partition("://")[2])
    path = Path(report.target)
    # Code scanning wants paths relative to the checkout.
    if path.is_absolute() and not path.is_relative_to(Path.cwd()):
        return path.as_uri()
    relative = path.relative_to(Path.cwd()) if path.is_absolute() else path
    return quote(os.fsencode(relative.as_posix()))


def _text(message: str) -> Json:
    return {"text": message.translate(_IN_MESSAGES)}
