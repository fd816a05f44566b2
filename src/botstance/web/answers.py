"""The work behind each request. It runs in a worker process, and returns the body to send."""

from datetime import date
from typing import Any

from msgspec.structs import replace

from botstance.edit.apply import unified_diff
from botstance.edit.planner import UnprovenError
from botstance.errors import InputError
from botstance.findings.finding import published
from botstance.inputs.url_lists import as_url
from botstance.jobs.apply import apply
from botstance.jobs.check import report_on
from botstance.jobs.confirm import confirmation
from botstance.jobs.lint import fix
from botstance.lint.fixing import fix_one
from botstance.lint.rules import LINT_RULES
from botstance.lint.runner import problems
from botstance.policy.file import checked_urls, policy_of, policy_text
from botstance.policy.gate import search_warning
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.registry.user_files import blaming
from botstance.render.check.summary import summary
from botstance.render.edit.changes import blocked_names, conclusion
from botstance.render.edit.publishing import differences_of, step_title, verdict_of
from botstance.render.json_lines import json_bytes
from botstance.robots.octets import escaped_text
from botstance.stance.capture import Capture
from botstance.stance.directory import header_in, meant_by
from botstance.stance.explain import explain
from botstance.stance.formats import given
from botstance.stance.judge import Judge
from botstance.stance.outcome import read_capture
from botstance.web.records import (
    ApplyAnswer,
    ApplyRequest,
    CheckRequest,
    ConfirmRequest,
    FixAnswer,
    FixRequest,
    RepairAnswer,
    RepairRequest,
    TestRequest,
    UnknownAnswer,
)
from botstance.web.view import editor_text, view_of


def checked(registry: Registry, asked: CheckRequest, fetched: Capture | None) -> bytes:
    policy = policy_in(asked.policy, registry)
    capture = fetched or given(asked.file or (asked.robots or "").encode())
    robots_txt = read_capture(capture, asked.reading, registry)
    report = report_on(asked.target or "-", robots_txt, asked.as_of or date.today(), policy)
    if not asked.with_text:
        return json_bytes(report)
    text = editor_text(robots_txt)
    if robots_txt.robots.source.body and not text:
        report = replace(report, findings=[])
    sentences = [f"{who}: {what}" for who, what in summary(report.stances, report.agents, registry)]
    return json_bytes(report, text=text, summary=sentences, view=view_of(report, robots_txt, text))


def tested(registry: Registry, asked: TestRequest) -> bytes:
    url = as_url(asked.url)
    if isinstance(url, InputError):
        raise url
    if not asked.agent.strip():
        raise InputError("agent is empty; write * for a crawler that no group names")
    robots_txt = read_capture(given(asked.robots.encode()), asked.reading, registry)
    agent = header_in(asked.agent, registry)
    explanation = explain(robots_txt.robots, url, agent)
    outcome, reason = robots_txt.judgement.outcome, robots_txt.judgement.reason
    if robots_txt.is_known:
        meant = meant_by(robots_txt.robots, agent)
        return json_bytes(explanation, outcome=outcome, **{} if meant is None else {"meant": meant})
    token = explanation.token
    return json_bytes(UnknownAnswer(url=url, token=token, reason=reason, outcome=outcome))


def applied(registry: Registry, asked: ApplyRequest) -> bytes:
    with blaming("policy"):
        policy = checked_urls(policy_of(asked.policy, registry))
    try:
        result = apply(
            asked.robots.encode(),
            policy,
            unblock=asked.unblock,
            platform=asked.platform,
            as_of=asked.as_of,
            registry=registry,
        )
    except UnprovenError as error:
        raise InputError(f"no edit could be proven, because {error}") from None
    diff = result.diff()
    text = escaped_text(result.body)
    return json_bytes(
        ApplyAnswer(
            text,
            bool(diff),
            diff,
            result.changes,
            result.caveats,
            policy_text(policy),
            result.kept,
            result.breaches,
            result.mended,
            conclusion(result),
            {each.token: blocked_names(each, rest) for each, rest in result.choices().items()},
            search_warning(result.out_of_search) if result.out_of_search else "",
            result.step,
            step_title(result.step) if result.step else "",
        )
    )


def confirmed(registry: Registry, asked: ConfirmRequest, fetched: Capture) -> bytes:
    live = read_capture(fetched, registry=registry)
    earlier = None if asked.earlier is None else asked.earlier.encode()
    found = confirmation(asked.target, live, asked.robots.encode(), earlier, None, date.today())
    return json_bytes(found, verdict=verdict_of(found), differences=differences_of(found))


def fixed(registry: Registry, asked: FixRequest) -> bytes:
    result = fix(
        asked.robots.encode(),
        unsafe=asked.unsafe,
        select=asked.rule or (),
        as_of=asked.as_of,
        registry=registry,
    )
    return json_bytes(FixAnswer(escaped_text(result.body), result.applied, result.unmade))


def repaired(registry: Registry, asked: RepairRequest) -> bytes:
    robots = read_capture(given(asked.robots.encode()), registry=registry).robots
    found = problems(Judge(robots, date.today()), LINT_RULES.selection(asked.rule, ()))
    for (_, problem), finding in zip(found, published(found, robots), strict=True):
        is_meant = (finding.message, next(iter(finding.lines), None)) == (asked.message, asked.line)
        if is_meant and problem.repair:
            try:
                after, caution = fix_one(robots, problem.repair)
            except UnprovenError as error:
                raise InputError(f"the fix could not be proven, because {error}") from None
            diff = unified_diff("robots.txt", robots.source.body, problem.repair.edits())
            return json_bytes(RepairAnswer(escaped_text(after.source.body), diff, caution))
    raise InputError("the text as it now stands has no such finding to fix")


def policy_in(table: dict[str, Any] | None, registry: Registry) -> Policy | None:
    with blaming("policy"):
        return None if table is None else checked_urls(policy_of(table, registry))
