"""The report of `lint` on one target."""

from datetime import date

from msgspec import Struct

from botstance.findings.catalog import FindingRule
from botstance.findings.finding import Finding
from botstance.lint.runner import TOO_COMPLEX, lint
from botstance.stance.judge import Judge
from botstance.stance.outcome import UNSEEN, Outcome, RobotsTxt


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
