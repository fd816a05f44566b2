"""Whether an address is one bot's, by its lists and by DNS answers already had. No I/O."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from botstance.registry import Token
from botstance.verification import verdicts
from botstance.verification.downloads import DAY
from botstance.verification.ranges import (
    Range,
    RangeSet,
    intermediaries,
    packed,
    parse_ranges,
    private_addresses,
)
from botstance.verification.reverse_dns import DnsAnswer, HostNames
from botstance.verification.vendor_lists import RETRY_AFTER
from botstance.verification.verdicts import Verdict

# How far a request may lie before and after its evidence, for a miss to prove forgery. Vendors add
# addresses more often than they drop them.
DAYS_BEFORE = 30
DAYS_AFTER = 7
NO_TIME = -1
_NEVER = 1 << 62
_MOST_REMEMBERED = 8192
_LONGEST_ADDRESS = 45


class DatedVerdict(NamedTuple):
    """A verdict that depends on the time: `near` from `start` to `end`, and `far` outside."""

    near: Verdict
    far: Verdict
    start: int = -_NEVER
    end: int = _NEVER


def always(verdict: Verdict) -> DatedVerdict:
    return DatedVerdict(verdict, verdict)


_NO_ADDRESS = always(verdicts.NO_ADDRESS)
_PRIVATE = always(verdicts.PRIVATE)
_CDN_EDGE = always(verdicts.CDN_EDGE)
_ANONYMISED = always(verdicts.ANONYMISED)


class GivenList(NamedTuple):
    """A list of the user's. `made` is the date that it states, and `saved` that of its file."""

    ranges: list[Range]
    made: int | None
    saved: int

    def is_stale(self, now: float) -> bool:
        return now > self.saved + DAYS_AFTER * DAY


class AddressChecker:
    """The check of one token's addresses, good until `expires`.

    `published` has each vendor's list's ranges, if any, and its fetch time. A given list takes
    the place of DNS, and of the vendor's lists unless those are newer.
    """

    def __init__(
        self,
        token: Token,
        now: int,
        *,
        given: Sequence[GivenList] = (),
        published: Sequence[tuple[list[Range], int]] = (),
        offline: bool,
    ) -> None:
        method = token.verification
        self._token = token
        # Whether it may run on a person's own machine, and so come from any address.
        self.roams = method.runs_on_user_machines and token.crawls
        self.expires = now + RETRY_AFTER
        # Verdicts by address. A crawler has few, and this makes a batch about 4 times as fast.
        self.seen: dict[str, DatedVerdict] = {}
        self.names = HostNames(method.reverse_dns, method.reverse_dns_start, method.doubtful_dns)
        if method.networks:
            checked = (token.checked - date(1970, 1, 1)).days * DAY
            published = [*published, (parse_ranges(method.networks), checked)]
        if given:
            made = max(each.saved if each.made is None else each.made for each in given)
            published = [each for each in published if each[0] and each[1] > made + DAY]
        self.ranges = [each for ranges, _, _ in given for each in ranges]
        self.ranges += [each for ranges, _ in published for each in ranges]
        self._listed = RangeSet(self.ranges)
        self._hit = always(verdicts.IN_GIVEN_LIST if given and not published else verdicts.IN_LIST)
        miss = _on_given_miss(given, published) if given else _on_miss(published, offline)
        # For an unlisted address, by its size: the ruling without DNS, and whether to ask that.
        self._miss = {4: miss, 16: miss}
        self._dns_sizes: tuple[int, ...] = ()
        if method.reverse_dns and not given:
            sizes = (4, 16) if method.reverse_dns_ipv6 else (4,)
            self._dns_sizes = () if offline else sizes
            if not published:
                self._miss[16] = always(verdicts.DNS_IPV4_ONLY)
            if not (method.complete_list and miss.near is verdicts.NOT_IN_LIST):
                self._miss |= dict.fromkeys(sizes, always(verdicts.DNS_OFFLINE))
        # Only the vendor's own word that a token is never sent makes a claim of it a forgery.
        never_sent = not token.crawls and token.evidence == "primary"
        self._fixed = always(verdicts.CONTROL_TOKEN) if never_sent else None
        if not never_sent and not (given or published or method.reverse_dns):
            self._fixed = always(verdicts.NO_METHOD)
        self._by_answer: dict[DnsAnswer | None, DatedVerdict] = {
            DnsAnswer.CONFIRMED: always(verdicts.DNS_CONFIRMED),
            DnsAnswer.REFUTED: DatedVerdict(
                verdicts.DNS_REFUTED, verdicts.DNS_TOO_LATE, now - DAYS_BEFORE * DAY
            ),
            DnsAnswer.DOUBTFUL: always(verdicts.DNS_DOUBTFUL),
            DnsAnswer.UNANSWERED: always(verdicts.DNS_UNANSWERED),
            None: always(verdicts.DNS_LIMIT),
        }

    def by_address(self, address: str) -> DatedVerdict | None:
        """The ruling that the address alone gives, or None if it takes DNS to tell."""
        if self._fixed:
            return self._fixed
        if not (number := packed(address)):
            return _NO_ADDRESS
        if self._listed.holds(number):
            ruling = self._hit
        elif intermediaries().holds(number):
            ruling = _PRIVATE if private_addresses().holds(number) else _CDN_EDGE
        elif len(number) in self._dns_sizes:
            return None
        else:
            ruling = self._miss[len(number)]
        self._remember(address, ruling)
        return ruling

    def without_dns(self, size: int) -> DatedVerdict:
        """The ruling for an unlisted public address of so many bytes, where DNS is not asked."""
        return self._fixed or self._miss[size]

    def by_block(self, block: Range, address: str) -> DatedVerdict:
        """The ruling that every address in an anonymised address's block would get."""
        if self._fixed:
            return self._fixed
        if self._listed.splits(block) or intermediaries().splits(block):
            return _ANONYMISED
        return self.by_address(address) or _ANONYMISED

    def by_dns(self, address: str, answer: DnsAnswer | None) -> DatedVerdict:
        """The ruling for a DNS answer. None is a question that the limits left unasked."""
        ruling = self._by_answer[answer]
        if answer and answer is not DnsAnswer.UNANSWERED:
            self._remember(address, ruling)
        return ruling

    def verdict(self, ruling: DatedVerdict, agent: str, time: float) -> Verdict:
        near, far, start, end = ruling
        if self.roams and near.status != "verified" and self._may_be_a_users(agent):
            return verdicts.USER_MACHINE
        if near is far or start <= time <= end:
            return near
        return verdicts.NO_DATE if time == NO_TIME else far

    def _may_be_a_users(self, agent: str) -> bool:
        """Whether a person's own device may have sent it, which a bare token does not rule out."""
        agent = agent.strip().lower()
        mark = self._token.verification.user_machine_mark
        return mark.lower() in agent or agent in ("", self._token.token.lower())

    def _remember(self, address: str, ruling: DatedVerdict) -> None:
        if len(self.seen) >= _MOST_REMEMBERED:
            self.seen.clear()
        if len(address) <= _LONGEST_ADDRESS:
            self.seen[address] = ruling


def _on_given_miss(
    given: Sequence[GivenList], newer: Sequence[tuple[list[Range], int]]
) -> DatedVerdict:
    """A vendor's date stays until its list changes, so a list is as fresh as its file."""
    made = [each.made for each in given if each.made is not None]
    start = max(made) - DAYS_BEFORE * DAY if made else -_NEVER
    fresh = max(max(each.saved for each in given), min((each[1] for each in newer), default=0))
    miss = verdicts.NOT_IN_LIST if newer else verdicts.NOT_IN_GIVEN_LIST
    return DatedVerdict(miss, verdicts.LIST_FAR, start, fresh + DAYS_AFTER * DAY)


def _on_miss(published: Sequence[tuple[list[Range], int]], offline: bool) -> DatedVerdict:
    if not published or not all(ranges for ranges, _ in published):
        return always(verdicts.NO_LIST_OFFLINE if offline else verdicts.NO_LIST)
    dates = [fetched for _, fetched in published]
    start, end = max(dates) - DAYS_BEFORE * DAY, min(dates) + DAYS_AFTER * DAY
    return DatedVerdict(verdicts.NOT_IN_LIST, verdicts.LIST_FAR, start, end)
