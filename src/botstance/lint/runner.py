"""Run the lint rules on one robots.txt, and report their findings by line."""

from collections.abc import Collection
from datetime import date

from msgspec import Struct

from botstance._util.wording import listed
from botstance.findings.catalog import FindingRule, Found, run
from botstance.findings.finding import Finding, published
from botstance.findings.problem import SEVERITIES, Problem
from botstance.lint.context import Context
from botstance.lint.ignore_comments import WHOLE_FILE, silenced_lines
from botstance.lint.rules import LINT_RULES
from botstance.robots.readings import STANDARD
from botstance.stance.judge import Judge
from botstance.stance.outcome import UNSEEN, Outcome, RobotsTxt

# No rule of its own: it stands in for those whose budget ran out.
TOO_COMPLEX = FindingRule(
    "too-complex",
    "form",
    "note",
    "The file is too complex to check fully",
    "",
    lambda _: iter(()),
    why="Some mistakes in the file may have gone unseen.",
)


def lint(judge: Judge, rules: Collection[FindingRule] | None = None) -> list[Finding]:
    """The findings of these rules, or of all."""
    judge = _standard(judge)
    return published(problems(judge, rules), judge.robots)


def problems(judge: Judge, rules: Collection[FindingRule] | None = None) -> Found:
    """The problems that no comment silences."""
    context = Context(_standard(judge))
    rules = _worth_running(context, LINT_RULES.rules.values() if rules is None else rules)
    if silenced := silenced_lines(context.ignore_comments, rules):
        rules = [rule for rule in rules if WHOLE_FILE not in silenced.get(rule.name, ())]
    found, unfinished = run(rules, context, silenced)
    if unfinished:
        message = f"The patterns are too complex for {listed(unfinished)} to check them all."
        found.append((TOO_COMPLEX, Problem(message, "Use fewer rules or fewer wildcards.")))
    return sorted(found, key=_place)


def _standard(judge: Judge) -> Judge:
    if judge.robots.source.reading is STANDARD:
        return judge
    return Judge(judge.robots.reread(STANDARD), judge.as_of)


def _worth_running(context: Context, rules: Collection[FindingRule]) -> Collection[FindingRule]:
    if context.format == "text":
        return rules if context.robots.source.body else []
    if context.format != "html":
        return [rule for rule in rules if rule.trait == "reads-bytes"]
    kinds = ["intent"] if context.robots.agent_lines() else []
    return [rule for rule in rules if rule.trait == "reads-html" or rule.kind in kinds]


def _place(found: tuple[FindingRule, Problem]) -> tuple[int, int]:
    rule, problem = found
    line = problem.labels[0].line if problem.labels else 0
    return line, SEVERITIES.index(problem.severity or rule.severity)


class HeldBack(Struct, frozen=True):
    """A repair that was not made."""

    rule: str
    # The `obstacle`, and the option that overcomes it if one does.
    why: str
    obstacle: str
    needs_unsafe: bool


class LintReport(Struct, frozen=True, kw_only=True):
    """What `run_lint` answers for one target."""

    target: str
    outcome: Outcome
    reason: str
    url: str | None
    findings: list[Finding]
    # After `--fix`: the rule of each repair that was made, and the repairs that were not.
    fixed: list[str] = []
    held_back: list[HeldBack] = []
    # What unsafe repairs did to crawlers, such as `block / for GPTBot`.
    effects: str = ""

    @property
    def is_seen(self) -> bool:
        """Whether the file was read. If not, an empty list of findings says nothing."""
        return self.outcome not in UNSEEN

    @property
    def is_finished(self) -> bool:
        """Whether every check ended within its budget."""
        return all(finding.rule != TOO_COMPLEX.name for finding in self.findings)

    @property
    def is_file(self) -> bool:
        """Whether the target is a local file."""
        return self.url is None and self.target != "-"

    @property
    def is_sound(self) -> bool:
        """Whether there is no warning or error."""
        return all(finding.severity == "note" for finding in self.findings)


def lint_report(
    target: str, robots_txt: RobotsTxt, as_of: date, rules: list[FindingRule]
) -> LintReport:
    return LintReport(
        target=target,
        outcome=robots_txt.judgement.outcome,
        reason=robots_txt.judgement.reason,
        url=robots_txt.capture.url,
        findings=lint(Judge(robots_txt.robots, as_of), rules),
    )
