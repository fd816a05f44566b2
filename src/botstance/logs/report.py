"""The records of a log report, whose fields are those of its JSON."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from botstance._util.wording import counted, listed
from botstance.logs.line_counts import FileSummary
from botstance.logs.suspects.networks import Flood, Hindrance, Suspect
from botstance.registry import Kind, Obedience, Purpose
from botstance.stance.explain import RuleLine


class Reason(Struct, frozen=True):
    identity: str
    reason: str
    hits: int


class Evidence(Struct, frozen=True):
    """A request, by its place in the log. An unverified client may be a person: no address."""

    file: str
    line: int
    time: datetime | None
    identity: str
    address: str | None
    method: str
    # With its query values masked. The whole of it was judged.
    target: str
    status: int
    # The robots.txt in force, and its rule for the request.
    robots: str | None
    rule: RuleLine | None


class Bot(Struct, frozen=True, kw_only=True):
    """One crawler's requests. `bytes`, `top_paths` and robots.txt counts omit forged ones."""

    token: str
    vendor: str
    purpose: Purpose
    kind: Kind
    obeys: Obedience
    hits: int
    verified: int
    forged: int
    unverified: int
    reasons: list[Reason]
    bytes: int
    forged_bytes: int
    # Of all requests and bytes, from 0 to 1, without forged ones. None if no size is logged.
    share_of_requests: float
    share_of_bytes: float | None
    statuses: dict[int, int]
    verified_statuses: dict[int, int]
    first_seen: datetime | None
    last_seen: datetime | None
    # When a verified request was last turned away, and last served anything but robots.txt.
    last_denied: datetime | None
    last_served: datetime | None
    timeline: dict[datetime, int]
    top_paths: dict[str, int]
    top_forgers: dict[str, int]
    # False when there were too many to count them all, and the two above are lower bounds.
    tops_are_exact: bool
    robots_txt_reads: int
    # Its requests for robots.txt that got an error, by status.
    robots_txt_failures: dict[int, int]
    allowed: int
    violations: int
    violations_verified: int
    violations_unverified: int
    # By status: 2xx or 304; a refusal; any other, such as a redirect or 404; none logged.
    violations_served: int
    violations_stopped: int
    violations_other: int
    violations_unknown: int
    within_cache_lag: int
    unjudged: int
    unjudged_reasons: dict[str, int]
    crawl_delay_breaches: int
    refused: int
    evidence: dict[str, list[Evidence]]

    @property
    def may_not_obey(self) -> bool:
        return self.obeys in ("may-not", "no")

    @property
    def judged(self) -> int:
        return self.allowed + self.violations + self.within_cache_lag


class OtherBot(Struct, frozen=True, kw_only=True):
    """A bot outside the registry, by the name that it gives itself. Nothing verifies it."""

    name: str
    hits: int
    bytes: int
    share_of_requests: float
    share_of_bytes: float | None
    # Its requests while a robots.txt that names it was in force. With none, `violations` is None.
    judged: int
    violations: int | None
    violations_served: int
    violations_stopped: int
    violations_other: int
    violations_unknown: int


class Referral(Struct, frozen=True):
    """The page views that a vendor's assistant sent, and its bots' requests that are not forged."""

    vendor: str
    visits: int
    crawls: int
    # None with no visit.
    crawls_per_visit: float | None
    # The page views that its search results sent, and those of `crawls` that are for search.
    search_visits: int = 0
    search_crawls: int = 0
    # The names of its assistant and its search engine, if it has them.
    assistant: str | None = None
    search_engine: str | None = None


class OwnTraffic(Struct, frozen=True):
    """Requests that the site made of itself, which are neither readers' nor bots'."""

    name: str
    hits: int
    bytes: int


class ForgerNetwork(Struct, frozen=True):
    """A /24 or /48 that forged requests came from, with the tokens that they claimed."""

    network: str
    hits: int
    addresses: int
    tokens: list[str]


class Marked(Struct, frozen=True):
    """One bot's requests that a guard's rules marked in the log. A dry run lets them all in."""

    bot: str
    mark: str
    hits: int
    let_in: int


class Total(Struct, frozen=True):
    name: str
    hits: int
    verified: int
    forged: int
    unverified: int
    bytes: int
    violations: int
    forged_bytes: int


class LogReport(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What `read_logs` answers: the bots that came, whether real, and whether they obeyed."""

    lines: int
    unparsed: int
    # Requests with a client's User-Agent, and with none or a proxy's.
    with_agent: int
    without_agent: int
    # The bots' requests that `host` left out.
    left_out: int
    # Those of the bots' requests that were counted, where the log or `host` names any.
    hosts: list[str]
    files: list[FileSummary]
    # The files that could not be read, of logs and of robots.txt.
    errors: list[str]
    robots: str | None
    # All requests and their bytes, people's too, but for those that `host` left out.
    requests: int
    bytes: int
    # The requests whose line has a place for the Referer. With none, `visits` are lower bounds.
    with_referer: int
    bots: list[Bot]
    other_bots: list[OtherBot]
    own_traffic: list[OwnTraffic]
    referrals: list[Referral]
    # None where they were not looked for.
    suspects: list[Suspect] | None
    floods: list[Flood] | None
    suspects_hidden_by: Hindrance | None
    # The ten with most requests. Lower bounds where a bot's `tops_are_exact` is false.
    forger_networks: list[ForgerNetwork]
    marks: list[Marked]
    vendors: list[Total]
    purposes: list[Total]
    # What the counts do not cover, a sentence each.
    unchecked: list[str]
    notes: list[str]
    registry_version: str

    @property
    def suspects_unchecked(self) -> list[str]:
        """Those of `unchecked` that bear on `suspects`."""
        return [each for each in self.unchecked if each.startswith(("Suspects:", "The trap:"))]

    @property
    def judged_nothing(self) -> bool:
        """Whether there were requests to judge by robots.txt, and none could be."""
        return any(bot.unjudged for bot in self.bots) and not any(bot.judged for bot in self.bots)

    @property
    def is_unknown(self) -> bool:
        """Whether it found no crawler, or no violation, with too little seen to call that clear."""
        if not self.bots:
            if self.other_bots:
                return False
            blind = self.without_agent + self.unparsed
            return self.left_out > 0 or not self.with_agent or blind > self.with_agent
        if self.judged_nothing:
            return True
        bound = [bot for bot in self.bots if not bot.may_not_obey]
        if any(bot.violations for bot in bound):
            return False
        return sum(bot.unjudged for bot in bound) > sum(bot.judged for bot in bound)


def unread_robots_notes(bots: list[Bot]) -> Iterator[str]:
    """A note for each bot that broke rules which the server did not always let it read."""
    for bot in bots:
        if bot.violations and bot.robots_txt_failures:
            failed = counted(sum(bot.robots_txt_failures.values()), "request")
            statuses = listed(bot.robots_txt_failures, 3)
            how = "did not always get" if bot.robots_txt_reads else "did not get"
            yield (
                f"{bot.token} {how} to read robots.txt: {failed} for it got HTTP {statuses}. "
                f"That may explain its {counted(bot.violations, 'violation')}; "
                "serve /robots.txt to every client."
            )
