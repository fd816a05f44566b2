"""Forward-confirmed reverse DNS, with a cache and limits. A DNS failure never raises."""

from collections.abc import Collection
from enum import Enum
from ipaddress import IPv4Address, IPv6Address, ip_address
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from botstance._util.background import now_and_after_fork

if TYPE_CHECKING:
    from aiodns import DNSResolver

Address = IPv4Address | IPv6Address

# Seconds for one address: its reverse query and every forward one.
TIMEOUT = 3.0
_TRIES = 3


class DnsAnswer(Enum):
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    DOUBTFUL = "doubtful"
    UNANSWERED = "unanswered"


class HostNames(NamedTuple):
    """The names that start with `start` and lie under one of `domains`.

    Any other name under one of `doubtful` neither confirms nor refutes.
    """

    domains: tuple[str, ...]
    start: str = ""
    doubtful: tuple[str, ...] = ()

    def hold(self, name: str) -> bool:
        name = name.lower().rstrip(".")
        return name.startswith(self.start.lower()) and any(
            f".{name}".endswith(f".{domain.lower().strip('.')}") for domain in self.domains
        )


async def confirm(dns: "DNSResolver", address: Address, wanted: HostNames) -> DnsAnswer:
    """Whether the address has a wanted name that leads back to it."""
    import asyncio

    try:
        async with asyncio.timeout(TIMEOUT):
            return await _confirm(dns, address, wanted)
    except TimeoutError:
        return DnsAnswer.UNANSWERED


async def _confirm(dns: "DNSResolver", address: Address, wanted: HostNames) -> DnsAnswer:
    names = await _values(dns, address.reverse_pointer, "PTR", "dname")
    if names is None:
        return DnsAnswer.UNANSWERED
    kind = "A" if address.version == 4 else "AAAA"
    answer, doubtful = DnsAnswer.REFUTED, HostNames(wanted.doubtful)
    for name in names:
        if not (wanted.hold(name) or doubtful.hold(name)):
            continue
        found = await _values(dns, name, kind, "addr")
        if found is None:
            answer = DnsAnswer.UNANSWERED
        elif address in map(ip_address, found):
            if wanted.hold(name):
                return DnsAnswer.CONFIRMED
            answer = DnsAnswer.DOUBTFUL
    return answer


async def _values(dns: "DNSResolver", name: str, kind: str, field: str) -> list[str] | None:
    """The records' values: empty if the server says there are none, None if it does not say."""
    from aiodns import error

    try:
        result = await dns.query_dns(name, kind)
    except error.DNSError as fault:
        return [] if fault.args[0] in (error.ARES_ENOTFOUND, error.ARES_ENODATA) else None
    except ValueError:  # A name that cannot be encoded.
        return None
    # Aliases come in the same answer.
    return [getattr(each.data, field) for each in result.answer if hasattr(each.data, field)]


DnsQuestion = tuple[bytes, HostNames]

AT_ONCE = 100
# The allowance is renewed each period, so that a server keeps verifying.
PERIOD = 600
MOST_ADDRESSES = 20_000
MOST_SECONDS = 30.0
# So many in a row mean that the resolver is dead.
MOST_UNANSWERED = 200
_MOST_REMEMBERED = 60_000
_SECONDS_KEPT = dict.fromkeys(DnsAnswer, 3600) | {DnsAnswer.UNANSWERED: 60}


class ReverseDns:
    """Asks DNS about many addresses at once, and remembers the answers."""

    def __init__(self, nameservers: tuple[str, ...]) -> None:
        self._nameservers = nameservers
        self._answers: dict[DnsQuestion, tuple[DnsAnswer, float]] = {}
        now_and_after_fork(self, ReverseDns._reset)
        self._renewal = self._waited = self._waited_until = 0.0
        self._asked = self._unanswered = 0

    def _reset(self) -> None:
        self._lock = Lock()

    def known(self, question: DnsQuestion) -> DnsAnswer | None:
        kept = self._answers.get(question)
        return kept[0] if kept and monotonic() < kept[1] else None

    def is_spent(self) -> bool:
        return (
            self._asked >= MOST_ADDRESSES
            or self._waited >= MOST_SECONDS
            or self._unanswered >= MOST_UNANSWERED
        ) and monotonic() < self._renewal

    def ask(self, questions: Collection[DnsQuestion]) -> dict[DnsQuestion, DnsAnswer]:
        """Look the addresses up. Those past the allowance get no answer."""
        from botstance.net.client import run_blocking

        start = monotonic()
        with self._lock:
            if start >= self._renewal:
                self._renewal = start + PERIOD
                self._waited = self._asked = self._unanswered = 0
        answers = run_blocking(self._ask_all(questions, start + MOST_SECONDS - self._waited))
        with self._lock:
            # Threads that wait side by side are charged once.
            now = monotonic()
            self._waited += now - max(start, self._waited_until)
            self._waited_until = now
            if len(self._answers) > _MOST_REMEMBERED:
                self._answers = {}
            for question, answer in answers.items():
                self._answers[question] = answer, now + _SECONDS_KEPT[answer]
        return answers

    async def _ask_all(
        self, questions: Collection[DnsQuestion], deadline: float
    ) -> dict[DnsQuestion, DnsAnswer]:
        import asyncio

        from aiodns import DNSResolver

        answers: dict[DnsQuestion, DnsAnswer] = {}

        async def work() -> None:
            for address, names in waiting:
                if self.is_spent() or monotonic() >= deadline:
                    return
                self._asked += 1
                answer = answers[address, names] = await confirm(dns, ip_address(address), names)
                self._unanswered = self._unanswered + 1 if answer is DnsAnswer.UNANSWERED else 0

        waiting = iter(questions)
        async with DNSResolver(self._nameservers, timeout=TIMEOUT / _TRIES, tries=_TRIES) as dns:
            await asyncio.gather(*(work() for _ in range(min(AT_ONCE, len(questions)))))
        return answers
