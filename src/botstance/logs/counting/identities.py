"""Count the hits whose address or signature alone says who sent them, with no look-up."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.logs.counting.crawlers import BY_STATUS, FORGED, VERIFIED, CrawlerTally
from botstance.logs.hit import NO_TIME, SHORTEST_HOP, Hit, may_be_zeroed
from botstance.verification.checker import Checker, Ruling
from botstance.verification.verdicts import SIGNED

_MOST_REMEMBERED: Final = 50_000
_LONGEST_ADDRESS: Final = 45


@mypyc_attr(acyclic=True)
class _NativeRuling:
    """A ruling with its usual verdict in native fields, which compiled code reads at no cost."""

    def __init__(self, ruling: Ruling) -> None:
        self.ruling = ruling
        self.identity: i64 = BY_STATUS[ruling.near.status]
        self.reason: str = ruling.near.reason
        self.start: i64 = ruling.start
        self.end: i64 = ruling.end


class _Claimants:
    """The rulings on the addresses that claim one token."""

    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.roams: bool = checker.roams
        self.rulings: dict[str, _NativeRuling] = {}


class Identities:
    """`checkers_for` gives the checkers of some tokens, fetching their lists at once."""

    def __init__(self, checkers_for: Callable[[set[str]], dict[str, Checker]]) -> None:
        self._checkers_for = checkers_for
        self._claimants: dict[str, _Claimants] = {}
        self._remembered: i64 = 0

    def count(self, hits: list[Hit], tally: CrawlerTally) -> list[Hit]:
        """Returns the other hits: those that take DNS, a header or the whole log to verify."""
        return [hit for hit in hits if not self._count(hit, hits, tally)]

    def _count(self, hit: Hit, batch: list[Hit], tally: CrawlerTally) -> bool:
        if hit.proof is not None:
            if hit.proof.status != "verified":
                return False
            tally.count(hit, VERIFIED, SIGNED.reason)
            return True
        claimants = self._claimants.get(hit.token)
        if claimants is None:
            new = {each.token for each in batch if each.token not in self._claimants}
            for token, checker in self._checkers_for(new).items():
                self._claimants[token] = _Claimants(checker)
            claimants = self._claimants[hit.token]
        known = claimants.rulings.get(hit.address) or self._learn(claimants, hit.address)
        if known is None:
            return False
        identity, reason = known.identity, known.reason
        if claimants.roams or hit.time == NO_TIME or not known.start <= hit.time <= known.end:
            verdict = claimants.checker.verdict(known.ruling, hit.agent, int(hit.time))
            identity, reason = BY_STATUS[verdict.status], verdict.reason
        if identity == FORGED and len(hit.forwarded) >= SHORTEST_HOP:
            return False
        tally.count(hit, identity, reason)
        return True

    def _learn(self, claimants: _Claimants, address: str) -> _NativeRuling | None:
        ruling = None if may_be_zeroed(address) else claimants.checker.by_address(address)
        if ruling is None:
            return None
        if self._remembered >= _MOST_REMEMBERED:
            self._remembered = 0
            for each in self._claimants.values():
                each.rulings.clear()
        known = _NativeRuling(ruling)
        if len(address) <= _LONGEST_ADDRESS:
            claimants.rulings[address] = known
            self._remembered += 1
        return known
