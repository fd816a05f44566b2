"""`Verifier`, which gets the lists, DNS answers and keys that a request needs, and judges it."""

import os
from collections.abc import Mapping, Sequence
from threading import Lock
from time import time as clock
from typing import TYPE_CHECKING, NamedTuple

from botstance._util.background import Background, Complaints, now_and_after_fork
from botstance._util.extras import MissingExtraError
from botstance._util.wording import counted, shortened
from botstance.errors import InputError
from botstance.inputs.files import open_input
from botstance.net.settings import FetchSettings
from botstance.registry import Registry, Token, load_registry
from botstance.registry.toml_files import blaming
from botstance.registry.user_agents import Claims
from botstance.verification import verdicts
from botstance.verification.address_checker import (
    DAYS_AFTER,
    AddressChecker,
    DatedVerdict,
    GivenList,
    always,
)
from botstance.verification.downloads import DAY, File, Files, day_of, name_in_notes, paths_in
from botstance.verification.forwarding_headers import forwarded_text, header_texts, possible_clients
from botstance.verification.list_formats import MAX_BYTES, created, list_text, read_ranges
from botstance.verification.ranges import HiddenBits, block_of, packed
from botstance.verification.reverse_dns import MOST_ADDRESSES, DnsQuestion, ReverseDns
from botstance.verification.signatures.keys import KeyDirectories
from botstance.verification.signatures.proofs import NOT_INSTALLED, Identity, Proof
from botstance.verification.signatures.signers import Signers, missing_extra, missing_extra_note
from botstance.verification.vendor_lists import VendorLists, tokens_by_url
from botstance.verification.verdicts import Verdict

if TYPE_CHECKING:
    from concurrent.futures import Executor

# The token, the address, the whole User-Agent, and seconds since 1970 or -1.
BotRequest = tuple[str, str, str, int]

_WAITING_THREADS = 32
_PENDING = always(verdicts.PENDING)


class ListAge(NamedTuple):
    """A list of addresses that some bots are checked by. `seconds` is None with no copy."""

    source: str
    tokens: list[str]
    seconds: float | None
    # Whether forgers pass for want of a fresh copy.
    has_lapsed: bool


class Verifier:
    """Says whether a request came from the crawler that it names.

    Keep one for the life of a program. Threads may share it, and it refreshes its lists itself.
    `ranges` maps a token to files that are used in place of DNS and older lists. `keys` maps a
    signer's origin to JWK Sets that are used in place of its key directory.
    """

    def __init__(
        self,
        registry: Registry | None = None,
        *,
        ranges: Mapping[str, Files] | None = None,
        keys: Mapping[str, Files] | None = None,
        offline: bool = False,
        cache_dir: File | None = None,
        settings: FetchSettings | None = None,
    ) -> None:
        if keys and missing_extra():
            raise MissingExtraError(missing_extra())
        settings = settings or FetchSettings()
        self.registry = registry or load_registry()
        self.offline = offline
        self._claims = Claims(self.registry)
        self._lists = VendorLists(cache_dir, settings)
        self._lookups = ReverseDns(settings.nameservers)
        self.keys = KeyDirectories(keys or {}, cache_dir, settings, offline)
        self._signers = {
            True: Signers(self.registry, self.keys.given, self.keys.waiting),
            False: Signers(self.registry, self.keys.given, self.keys.cached),
        }
        self._checkers: dict[str, AddressChecker] = {}
        # Apart, so that a slow list holds up no DNS question.
        self._lists_due: Background[str] = Background(self._refresh)
        self._questions: Background[DnsQuestion] = Background(self._lookups.ask)
        self._complaints = Complaints()
        now_and_after_fork(self, Verifier._reset)
        self._notes: dict[object, str] = {}
        self._given: dict[str, list[GivenList]] = {}
        for name, paths in (ranges or {}).items():
            for path in paths_in(paths):
                self._read_given(known_token(self.registry, name).token, path)

    def _reset(self) -> None:
        self._loading = Lock()
        self._threads: Executor | None = None

    @property
    def notes(self) -> list[str]:
        """The lists and keys that were used, with their dates, and what failed."""
        return [*self._notes.values(), *self.keys.notes.values()]

    @property
    def given(self) -> list[str]:
        """The tokens whose lists the user gave."""
        return list(self._given)

    def token_of(self, agent: str) -> str | None:
        """The crawler that a token or a whole User-Agent names."""
        return self._claims.token_named(agent)

    def verify(self, address: str, agent: str, time: int | None = None) -> Verdict:
        """The verdict on a token or a User-Agent at `time`, in seconds since 1970, or now."""
        return self._cached_verdict(address, agent, time) or self._awaited_verdict(
            address, agent, time
        )

    async def verify_async(self, address: str, agent: str, time: int | None = None) -> Verdict:
        """The same, without holding up the event loop for DNS or a list."""
        if verdict := self._cached_verdict(address, agent, time):
            return verdict
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        # Not the loop's own pool, which a slow resolver would take from the rest of the server.
        self._threads = self._threads or ThreadPoolExecutor(_WAITING_THREADS, "botstance-verify")
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(
            self._threads, self._awaited_verdict, address, agent, time
        )

    def verify_request(
        self,
        address: str,
        url: str,
        headers: Mapping[str, str],
        method: str = "GET",
        time: int | None = None,
    ) -> Identity:
        """Who sent a request, by its signature if it has a valid one, and else by its address."""
        headers = header_texts(headers.items())
        agent = headers.get("user-agent", "")
        token = self.token_of(agent)
        proof = self.signature(token, url, headers, method, time)
        if proof and proof.status == "verified":
            return Identity(proof.token, verdicts.SIGNED, proof)
        verdict = self.verify(address, agent, time)
        if token and verdict.status == "forged":
            request = token, address, agent, int(clock()) if time is None else time
            [verdict] = self.verify_all([request], forwarded={0: forwarded_text(headers)})
        return Identity(token, proof.verdict(verdict) if proof else verdict, proof)

    def signature(
        self,
        token: str | None,
        url: str,
        headers: Mapping[str, str],
        method: str = "GET",
        time: int | None = None,
        *,
        wait: bool = True,
    ) -> Proof | None:
        """What a request's signature shows, or None if it has none. `token` is the User-Agent's.

        Without `wait`, keys that are due are fetched in the background.
        """
        when = clock() if time is None else time
        proof = self._signers[wait].check(token, method, url, header_texts(headers.items()), when)
        if proof is NOT_INSTALLED and proof not in self._notes:
            self._notes[proof] = missing_extra_note()
            if not wait:
                self._complaints.warn(missing_extra_note())
        return proof

    def verify_now(self, token: str, address: str, agent: str) -> Verdict:
        """The verdict with no waiting. A list or DNS answer is fetched in the background."""
        checker, now = self._checkers.get(token), clock()
        if checker is None:
            checker = self._checker(known_token(self.registry, token))
            if not self.offline and self._needs_vendors_lists(token):
                # It stands in, from any saved lists, until they have been refreshed.
                checker.expires = 0
            checker = self._checkers.setdefault(token, checker)
        if now > checker.expires:
            self._lists_due.add(token)
        ruling = checker.seen.get(address) or self._ruling(checker, address)
        if ruling is None:
            self._questions.add((packed(address), checker.names))
            ruling = _PENDING
        verdict = checker.verdict(ruling, agent, now)
        return verdicts.PENDING if verdict is verdicts.NO_LIST and not checker.expires else verdict

    def is_forwarded(self, token: str, header: str, agent: str) -> bool:
        """Whether a hop of the header may be the bot, with no waiting."""
        hops = possible_clients(header)
        return any(self.verify_now(token, hop, agent).status != "forged" for hop in hops)

    def list_ages(self) -> list[ListAge]:
        """The lists that are in use, or failed to load. Those that are due get refreshed."""
        ages, now = [], clock()
        for url, names in tokens_by_url(self.registry.tokens).items():
            copy = self._lists.copy(url)
            names = [each for each in names if self._needs_vendors_lists(each)]
            if not names or not (copy.text or (copy.failure and not self.offline)):
                continue
            if copy.is_due(now) and not self.offline:
                self._lists_due.add(names[0])
            tokens = [self.registry[each] for each in names]
            is_old = now > copy.fetched + DAYS_AFTER * DAY
            # A small vendor's list that never loaded has protected nobody.
            matters = copy.text or any(self.registry.is_major(each) for each in tokens)
            has_lapsed = is_old and bool(matters) and any(map(self._rests_on_list, tokens))
            ages.append(ListAge(url, names, now - copy.fetched if copy.text else None, has_lapsed))
        renewed = {name for each in ages if not each.has_lapsed for name in each.tokens}
        for name, lists in self._given.items():
            newest = max(lists, key=lambda each: each.saved)
            has_lapsed = newest.is_stale(now) and name not in renewed
            ages.append(ListAge(f"--ranges {name}", [name], now - newest.saved, has_lapsed))
        return ages

    def _rests_on_list(self, token: Token) -> bool:
        method = token.verification
        return not method.reverse_dns or (self.offline and method.complete_list)

    def _needs_vendors_lists(self, name: str) -> bool:
        return all(each.is_stale(clock()) for each in self._given.get(name, ()))

    def verify_all(
        self,
        requests: Sequence[BotRequest],
        *,
        forwarded: Mapping[int, str] | None = None,
        hidden: HiddenBits | None = None,
    ) -> list[Verdict]:
        """A verdict for each `(token, address, agent, time)`, in order. A time of -1 is unknown.

        `forwarded` gives a request's X-Forwarded-For by its place. Anyone can write that header, so
        it can clear a request of forgery but never verify it. `hidden` is from `hidden_bits`.
        New addresses are resolved concurrently.
        """
        found = self._verify_addresses(requests, hidden or {})
        places, earlier = [], []
        for place, header in (forwarded or {}).items():
            if found[place].status == "forged":
                token, _, agent, time = requests[place]
                for hop in possible_clients(header):
                    places.append(place)
                    earlier.append((token, hop, agent, time))
        if earlier:
            for place, verdict in zip(places, self.verify_all(earlier, hidden=hidden), strict=True):
                if verdict.status != "forged":
                    found[place] = verdicts.FORWARDED
        return found

    def checkers(self, tokens: set[str]) -> dict[str, AddressChecker]:
        """What judges each token's addresses with no look-up. Lists that are due are fetched."""
        loaded = self._fresh_checkers(tokens)
        return {token: loaded[token] for token in tokens}

    def _verify_addresses(
        self, requests: Sequence[BotRequest], hidden: HiddenBits
    ) -> list[Verdict]:
        checkers = self._fresh_checkers({request[0] for request in requests})
        anonymised = {
            (token, address): checkers[token].by_block(block, address)
            for token, address in ({request[:2] for request in requests} if hidden else ())
            if (block := block_of(packed(address), hidden))
        }
        found: list[Verdict] = []
        open_questions: dict[DnsQuestion, list[int]] = {}
        for token, address, agent, time in requests:
            checker = checkers[token]
            ruling = anonymised.get((token, address)) if anonymised else None
            ruling = ruling or checker.seen.get(address) or self._ruling(checker, address)
            if ruling is None:
                question = packed(address), checker.names
                if len(open_questions) < MOST_ADDRESSES or question in open_questions:
                    open_questions.setdefault(question, []).append(len(found))
                found.append(verdicts.DNS_LIMIT)
            else:
                found.append(checker.verdict(ruling, agent, time))
        if open_questions:
            for question, answer in self._lookups.ask(open_questions).items():
                for place in open_questions[question]:
                    token, address, agent, time = requests[place]
                    checker = checkers[token]
                    found[place] = checker.verdict(checker.by_dns(address, answer), agent, time)
        return found

    def _cached_verdict(self, address: str, agent: str, time: int | None) -> Verdict | None:
        """The verdict, if it takes no waiting."""
        if (token := self._claims.token_named(agent)) is None:
            return verdicts.NO_CLAIM
        checker, now = self._checkers.get(token), clock()
        # While one thread refreshes, the others use the old list.
        if checker is None or (now > checker.expires and not self._loading.locked()):
            return None
        ruling = checker.seen.get(address) or self._ruling(checker, address)
        return checker.verdict(ruling, agent, now if time is None else time) if ruling else None

    def _awaited_verdict(self, address: str, agent: str, time: int | None) -> Verdict:
        token = self._claims.token_named(agent) or agent
        return self.verify_all([(token, address, agent, int(clock()) if time is None else time)])[0]

    def _ruling(self, checker: AddressChecker, address: str) -> DatedVerdict | None:
        if ruling := checker.by_address(address):
            return ruling
        answer = self._lookups.known((packed(address), checker.names))
        return checker.by_dns(address, answer) if answer or self._lookups.is_spent() else None

    def _fresh_checkers(self, names: set[str]) -> dict[str, AddressChecker]:
        if self._expired(names):
            with self._loading:
                tokens = {name: known_token(self.registry, name) for name in self._expired(names)}
                if not self.offline:
                    fetched = (x for x in tokens.values() if self._needs_vendors_lists(x.token))
                    self._lists.refresh(tokens_by_url(fetched))
                for name, token in tokens.items():
                    self._checkers[name] = self._checker(token)
                if fault := self._lists.saved.fault:
                    self._notes["unsaved"] = f"Fetched lists were not kept: {fault}."
        return self._checkers

    def _refresh(self, names: set[str]) -> None:
        self._fresh_checkers(names)
        fetched = filter(self._needs_vendors_lists, names)
        for url in tokens_by_url(self.registry[name] for name in fetched):
            if not self.offline and (failure := self._lists.copy(url).failure):
                self._complaints.warn(f"{url} could not be fetched ({failure})")

    def _expired(self, names: set[str]) -> list[str]:
        now, checkers = clock(), self._checkers
        return sorted(
            each for each in names if each not in checkers or now > checkers[each].expires
        )

    def _checker(self, token: Token) -> AddressChecker:
        name, now = token.token, int(clock())
        given, published = self._given.get(name, ()), []
        for url in token.verification.range_urls:
            copy = self._lists.copy(url)
            ranges = copy.ranges(name)
            published.append((ranges, copy.fetched))
            if not given or (ranges and self._needs_vendors_lists(name)):
                self._notes[name, url] = f"{name}: {copy.note(len(ranges))}."
        if not given and (networks := token.verification.networks):
            fixed = counted(len(networks), "range")
            self._notes[name] = f"{name}: {fixed} from the registry, checked {token.checked}."
        return AddressChecker(token, now, given=given, published=published, offline=self.offline)

    def _read_given(self, token: str, path: str) -> None:
        with blaming(path):
            saved = int(os.path.getmtime(path))
            with open_input(path) as opened:
                text = list_text(opened._replace(label="the list").read(MAX_BYTES))
            ranges, made = read_ranges(text, token), created(text)
        given = GivenList(ranges, made, max(saved, made or 0))
        self._given.setdefault(token, []).append(given)
        count = counted(len(ranges), "range")
        dating = "taken as right" if made is None else f"made {day_of(made)}"
        if given.is_stale(clock()):
            dating = f"saved {day_of(saved)}, so too old to prove a forgery today"
        self._notes[token, path] = f"{token}: {count} from {name_in_notes(path)}, {dating}."


def known_token(registry: Registry, name: str) -> Token:
    if token := registry.token(name.strip()):
        return token
    raise InputError(f"{shortened(name)!r} is no known token; `botstance bots` lists them")
