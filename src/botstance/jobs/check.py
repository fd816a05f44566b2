"""The main job: from a capture of robots.txt to a site's stance towards every vendor."""

from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import without_credentials
from botstance.findings.finding import Finding
from botstance.lint.runner import lint
from botstance.net.settings import FetchSettings
from botstance.net.targets import Target, read_targets
from botstance.policy.gate import Compliance, gate
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.stance.authorship import framework_of
from botstance.stance.capture import Redirect
from botstance.stance.declared import Preference, preferences
from botstance.stance.explain import MOST_LISTED, Citations
from botstance.stance.judge import AgentAccess, Judge, every_access
from botstance.stance.outcome import Outcome, RobotsTxt, withholds
from botstance.stance.uses import Stance, governed_uses, stance


class Report(Struct, frozen=True, kw_only=True):
    """What `check` answers for one target."""

    target: str
    outcome: Outcome
    reason: str
    advice: str
    url: str | None
    final_url: str | None
    status: int | None
    redirects: tuple[Redirect, ...]
    fetched_at: datetime | None
    truncated: bool
    reading: str
    as_of: date
    registry_version: str
    agents: list[AgentAccess]
    stances: list[Stance]
    preferences: list[Preference]
    sitemaps: list[str]
    findings: list[Finding]
    policy: Compliance | None
    # The value for `apply --export`, where a framework plainly wrote the file.
    framework: str | None = None

    @property
    def is_judged(self) -> bool:
        """Whether the file was seen, and was simple enough to compare within the budget."""
        return all(agent.access != "unknown" for agent in self.agents)

    @property
    def is_withheld(self) -> bool:
        """Whether the site gave a status that counts as no file, though there may be one."""
        return withholds(self.outcome, self.status)

    @property
    def is_conclusive(self) -> bool:
        """Whether enough was seen to answer."""
        return self.is_judged


def report_on(
    target: str,
    robots_txt: RobotsTxt,
    as_of: date,
    policy: Policy | None = None,
    lints: bool = True,
) -> Report:
    capture, robots, judgement = robots_txt.capture, robots_txt.robots, robots_txt.judgement
    registry = robots.fallbacks.registry
    judge = Judge(robots, as_of)
    if robots_txt.is_known:
        evidence = Citations(robots)
        agents = every_access(judge, evidence)
        by_token = {agent.token: agent for agent in agents}
        stances = [stance(judge, evidence, by_token, *each) for each in governed_uses(registry)]
    else:
        agents = [AgentAccess(token.token, token.vendor) for token in registry.tokens]
        stances = [Stance(vendor.name, use) for vendor, use in governed_uses(registry)]
    return Report(
        target=without_credentials(target),
        outcome=judgement.outcome,
        reason=judgement.reason,
        advice=judgement.advice,
        url=capture.url,
        final_url=capture.final_url,
        status=capture.status,
        redirects=capture.redirects,
        fetched_at=capture.fetched_at,
        truncated=robots_txt.is_truncated,
        reading=robots.reading,
        as_of=as_of,
        registry_version=registry.version,
        agents=agents,
        stances=stances,
        preferences=[
            replace(each, agents=each.agents[:MOST_LISTED]) for each in preferences(robots)
        ],
        sitemaps=robots.sitemaps,
        findings=lint(judge) if lints else [],
        policy=gate(robots_txt, judge, policy) if policy else None,
        framework=framework_of(robots),
    )


def check(
    target: Target,
    *,
    policy: Policy | None = None,
    reading: str | None = None,
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
) -> Report:
    """The stances of a file, host, URL, bytes or `Robots`. A bad target raises `InputError`."""
    ((name, robots_txt),) = read_targets([target], reading, registry, settings)
    return report_on(name, robots_txt, as_of or date.today(), policy)
