"""The answer to each API request on a file. Each runs in a worker, and returns the JSON to send."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from msgspec.structs import replace

from botstance.edit.planner import UnprovenError
from botstance.edit.splice import unified_diff
from botstance.errors import InputError
from botstance.findings.finding import published
from botstance.inputs.text import decode
from botstance.inputs.url_lists import as_url
from botstance.jobs.apply import apply
from botstance.jobs.check import report_on
from botstance.jobs.confirm import confirmation
from botstance.jobs.lint import fix
from botstance.lint.repairs import fix_one
from botstance.lint.rules import LINT_RULES
from botstance.lint.runner import problems
from botstance.policy.file import checked_urls, parse_policy, policy_of, policy_text
from botstance.policy.gate import search_warning
from botstance.policy.model import Policy, Wish
from botstance.registry import Registry
from botstance.registry.toml_files import blaming
from botstance.render.check.summary import summary
from botstance.render.edit.changes import blocked_names, conclusion
from botstance.render.edit.last_step import differences_of, step_title, verdict_of
from botstance.render.json_lines import json_bytes
from botstance.robots.octets import escaped_text
from botstance.stance.capture import Capture
from botstance.stance.explain import explain
from botstance.stance.judge import Judge
from botstance.stance.outcome import read_capture
from botstance.stance.parsed import parse_file
from botstance.stance.token_lookup import header_in, meant_by
from botstance.stance.wrong_files import local_capture
from botstance.web import api_schema
from botstance.web.tester_view import editor_text, view_of


def answer_check(
    registry: Registry, asked: api_schema.CheckRequest, fetched: Capture | None
) -> bytes:
    policy = policy_in(asked.policy, registry)
    capture = fetched or local_capture(asked.file or (asked.robots or "").encode())
    robots_txt = read_capture(capture, asked.reading, registry)
    report = report_on(asked.target or "-", robots_txt, asked.as_of or date.today(), policy)
    if not asked.with_text:
        return json_bytes(report)
    text, misread = editor_text(robots_txt)
    if robots_txt.robots.source.body and not text:
        report = replace(report, findings=[])
    sentences = [f"{who}: {what}" for who, what in summary(report.stances, report.agents, registry)]
    view = view_of(report, robots_txt, text, misread)
    return json_bytes(report, text=text, summary=sentences, view=view)


def answer_test(registry: Registry, asked: api_schema.TestRequest) -> bytes:
    """Whether a crawler may fetch a URL, and why."""
    url = as_url(asked.url)
    if isinstance(url, InputError):
        raise url
    if not asked.agent.strip():
        raise InputError("agent is empty; write * for a crawler that no group names")
    robots_txt = read_capture(local_capture(asked.robots.encode()), asked.reading, registry)
    agent = header_in(asked.agent, registry)
    explanation = explain(robots_txt.robots, url, agent)
    outcome, reason = robots_txt.judgement.outcome, robots_txt.judgement.reason
    if robots_txt.is_known:
        meant = meant_by(robots_txt.robots, agent)
        return json_bytes(explanation, outcome=outcome, **{} if meant is None else {"meant": meant})
    token = explanation.token
    return json_bytes(
        api_schema.UnknownAnswer(url=url, token=token, reason=reason, outcome=outcome)
    )


def answer_apply(registry: Registry, asked: api_schema.ApplyRequest) -> bytes:
    """The smallest proven edit that meets a policy."""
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
        api_schema.ApplyAnswer(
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


def answer_confirm(registry: Registry, asked: api_schema.ConfirmRequest, fetched: Capture) -> bytes:
    live = read_capture(fetched, registry=registry)
    earlier = None if asked.earlier is None else asked.earlier.encode()
    found = confirmation(asked.target, live, asked.robots.encode(), earlier, None, date.today())
    return json_bytes(found, verdict=verdict_of(found), differences=differences_of(found))


def answer_fix(registry: Registry, asked: api_schema.FixRequest) -> bytes:
    """The file with its proven repairs made."""
    result = fix(
        asked.robots.encode(),
        unsafe=asked.unsafe,
        select=asked.rule or (),
        as_of=asked.as_of,
        registry=registry,
    )
    return json_bytes(
        api_schema.FixAnswer(escaped_text(result.body), result.applied, result.unmade)
    )


def answer_repair(registry: Registry, asked: api_schema.RepairRequest) -> bytes:
    """The file with one finding repaired, and the diff."""
    robots = read_capture(local_capture(asked.robots.encode()), registry=registry).robots
    found = problems(Judge(robots, date.today()), LINT_RULES.selection(asked.rule, ()))
    for (_, problem), finding in zip(found, published(found, robots), strict=True):
        is_meant = (finding.message, next(iter(finding.lines), None)) == (asked.message, asked.line)
        if is_meant and problem.repair:
            try:
                after, caution = fix_one(robots, problem.repair)
            except UnprovenError as error:
                raise InputError(f"the fix could not be proven, because {error}") from None
            diff = unified_diff("robots.txt", robots.source.body, problem.repair.edits())
            return json_bytes(
                api_schema.RepairAnswer(escaped_text(after.source.body), diff, caution)
            )
    raise InputError("the text as it now stands has no such finding to fix")


def answer_policy(registry: Registry, asked: api_schema.PolicyRequest) -> bytes:
    """A policy file, as the other requests take it."""
    with blaming("not a policy"):
        if parse_file(asked.file).agent_lines():
            raise InputError("this is a robots.txt file")
        policy = checked_urls(parse_policy(decode(asked.file, "the file"), registry))
    return json_bytes(api_schema.PolicyAnswer(_table(policy)))


def _table(policy: Policy) -> dict[str, Any]:
    """The policy as `policy_of` takes it, with every wish in its long form."""
    return _wishes(policy.uses) | {
        "vendors": {vendor: _wishes(wishes) for vendor, wishes in policy.vendors.items()},
        "tokens": _wishes(policy.tokens) | dict.fromkeys(policy.ignored, "ignore"),
        "must_stay_open": policy.must_stay_open,
    }


def _wishes(wishes: Mapping[Any, Wish]) -> dict[str, Any]:
    return {name: {"choice": wish.choice, "except": wish.paths} for name, wish in wishes.items()}


def policy_in(table: dict[str, Any] | None, registry: Registry) -> Policy | None:
    with blaming("policy"):
        return None if table is None else checked_urls(policy_of(table, registry))
