"""`Guard`, which decides on each live request to one or several sites."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from threading import Lock
from time import monotonic
from time import time as clock
from typing import TYPE_CHECKING, Any

from botstance._util.background import Complaints, log, now_and_after_fork
from botstance._util.wording import listed
from botstance.errors import InputError
from botstance.guard.agent_and_paths import claim_in
from botstance.guard.decision import (
    FAULT,
    NO_BOT,
    UNNAMED_SIGNER,
    Admission,
    admission,
    signed_admission,
)
from botstance.guard.exemptions import Exemptions
from botstance.guard.site_rules import STATUSES, SiteRules
from botstance.guard.watched_files import WatchedFiles, read_robots
from botstance.jobs.apply import load_policy
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry, load_registry
from botstance.registry.toml_files import blaming
from botstance.verification.address_checker import DAYS_AFTER
from botstance.verification.downloads import File, Files, paths_in
from botstance.verification.forwarding_headers import forwarded_text, header_texts
from botstance.verification.verdicts import FORWARDED, NO_METHOD, Verdict
from botstance.verification.verifier import ListAge, Verifier

if TYPE_CHECKING:
    from botstance.guard.metrics import GuardCollector

# Stands for every host that has no file of its own.
_ANY_HOST = "*"
_AUTHORITY = re.compile(r"https?://(?:[^/?#]*@)?([^/?#]*)", re.IGNORECASE)
_PORT = re.compile(r"\.?(?::[0-9]*)?$")
# How often to look for changed files, and for lists that have grown too old.
RELOAD_SECONDS = 0.25
_LAPSE_SECONDS = 60
_MOST_AGENTS = 4096
_LONGEST_AGENT_KEPT = 512


class Guard:
    """Denies forged bots, and crawlers on URLs that robots.txt or the policy closes to them.

    Keep one for the life of a server. Threads and forked processes may share it. `robots_path` may
    map hosts to their files, with "*" for the others. `exempt` has ranges, paths and bots that are
    always served. The options from `ranges` on are `Verifier`'s. What cannot be used at the start
    raises `InputError`.
    """

    def __init__(
        self,
        robots_path: File | Mapping[str, File] | None = None,
        *,
        policy: Policy | File | None = None,
        exempt: str | Iterable[str] = (),
        status: int = 403,
        ranges: Mapping[str, Files] | None = None,
        keys: Mapping[str, Files] | None = None,
        offline: bool = False,
        registry: Registry | None = None,
        cache_dir: File | None = None,
        settings: FetchSettings | None = None,
    ) -> None:
        if not robots_path and policy is None:
            raise InputError("a guard needs a robots.txt file, a policy or both")
        if status not in STATUSES:
            raise InputError(f"a denial's status is {listed(STATUSES, last='or')}")
        self.registry = known = registry or load_registry()
        self._status = status
        self._exempt = [exempt] if isinstance(exempt, str) else list(exempt)
        policies = [] if policy is None or isinstance(policy, Policy) else _absolute(policy)
        stated = policy if isinstance(policy, Policy) else None
        lists = {token: _absolute(paths) for token, paths in (ranges or {}).items()}
        key_sets = {origin: _absolute(paths) for origin, paths in (keys or {}).items()}
        self._robots = {
            host: WatchedFiles([path], partial(read_robots, path, known))
            for host, path in _robots_by_host(robots_path).items()
        }
        self._policy = WatchedFiles(
            policies, lambda: _read_policy(policies[0], known) if policies else stated
        )
        self._verifier = WatchedFiles(
            [path for paths in (*lists.values(), *key_sets.values()) for path in paths],
            lambda: Verifier(
                known,
                ranges=lists,
                keys=key_sets,
                offline=offline,
                cache_dir=cache_dir,
                settings=settings,
            ),
        )
        # By token, identity and code. No part is a request's own text, so their number is bounded.
        self.decisions: Counter[tuple[str, str, str]] = Counter()
        self.faults = 0
        self._complaints = Complaints()
        self._next_reload = self._next_lapse_check = 0.0
        self._logged_lapses: set[str] = set()
        self._has_hinted = False
        # A proxy that asks the service about requests, and is not trusted to say who sent them.
        self.untrusted_proxy = ""
        self._build_rules()
        self.rules.exempt.require_bots(x for each in self._sites.values() for x in each.bots)
        now_and_after_fork(self, Guard._reset)

    @property
    def hosts(self) -> list[str]:
        """The hosts that have a robots.txt of their own."""
        return [host for host in self._robots if host != _ANY_HOST]

    @property
    def rules(self) -> SiteRules:
        """The rules of the only site, or else those for a host with no file of its own."""
        return self.rules_of(*self._robots if len(self._robots) == 1 else [_ANY_HOST])

    def rules_of(self, host: str) -> SiteRules:
        """The rules for a request with this Host header."""
        sites, host = self._sites, host.lower()
        return sites.get(host) or sites.get(_PORT.sub("", host, count=1)) or sites[_ANY_HOST]

    @property
    def verifier(self) -> Verifier:
        """What checks the bots' identities. Its `notes` say which lists it has."""
        return self._verifier.content

    def token_of(self, user_agent: str) -> str | None:
        """The bot that a User-Agent names, on any of the sites."""
        bots = (each.bot_of(user_agent) for each in self._sites.values())
        return next((bot.token for bot in bots if bot), None)

    def names_bot(self, user_agent: str) -> bool:
        """Whether a User-Agent names a bot. If not, a request with no signature is allowed."""
        try:
            if monotonic() >= self._next_reload:
                self._reload()
            named = self._named.get(user_agent)
            return self._remember_agent(user_agent) if named is None else named
        except Exception as fault:
            self.log_fault(fault)
            return False

    def decide(
        self, address: str, url: str, headers: Mapping[str, str], method: str = "GET"
    ) -> Admission:
        """The decision on a request. It never raises, and never waits for the network.

        `address` is the client's IP address, and `url` a URL or a path, with its escapes as sent.
        """
        return self.count(self.judge(address, url, headers, method))

    def judge(self, address: str, url: str, headers: Mapping[str, str], method: str) -> Admission:
        """The same, but not counted: for a request whose headers give several senders or URLs."""
        try:
            agent, is_signed = claim_in(headers)
            if not (self.names_bot(agent) or is_signed):
                return NO_BOT
            address, url = str(address), url if isinstance(url, str) else _text_of(url)
            sites = self._sites
            site = self.rules_of(_host_of(url, headers)) if len(sites) > 1 else sites[_ANY_HOST]
            bot, proof = site.bot_of(agent), None
            if is_signed:
                token = bot.token if bot and bot.entry else None
                proof = self.verifier.signature(token, url, headers, method, wait=False)
            if proof and proof.token:
                return signed_admission(site, bot, proof.token, address, url)
            if bot is None:
                return UNNAMED_SIGNER if proof and proof.status == "verified" else NO_BOT
            verdict = self._verdict(bot.token, address, agent, headers) if bot.entry else NO_METHOD
            return admission(site, bot, proof.verdict(verdict) if proof else verdict, address, url)
        except Exception as fault:
            self.log_fault(fault)
            return FAULT

    def count(self, decision: Admission) -> Admission:
        """Adds a decision to those that the metrics show."""
        if decision.token:
            self.decisions[decision.token, decision.identity or "", decision.code] += 1
        return decision

    def lapses(self) -> list[str]:
        """Where protection has lapsed, a sentence each. Each is logged when it is first seen."""
        if monotonic() >= self._next_reload:
            self._reload()
        found = [each.fault for each in self._watched() if each.fault]
        found += [_lapse_of(each) for each in self.verifier.list_ages() if each.has_lapsed]
        if proxy := self.untrusted_proxy:
            found.append(f"the proxy at {proxy} is not trusted, so no forger is seen")
        logged, self._logged_lapses = self._logged_lapses, set(found)
        for lapse in (each for each in found if each not in logged):
            log().warning("botstance: %s", lapse)
        return found

    def metrics(self) -> "GuardCollector":
        """A collector for a registry of `prometheus_client`."""
        from botstance.guard.metrics import GuardCollector

        return GuardCollector(self)

    def log_fault(self, fault: Exception) -> None:
        """Counts and logs an error for which a request was let in."""
        self.faults += 1
        self._complaints.warn("the guard failed, and let a request through", fault)

    def hint_at_proxy(self, address: str) -> None:
        """Logs that a proxy may need naming. Once only, since anyone can send its headers."""
        if not self._has_hinted:
            self._has_hinted = True
            log().warning(
                "botstance: the forwarding headers from %s are not believed. If that is your "
                "proxy, name it in any server in front of the guard (set_real_ip_from in nginx), "
                "and beside 127.0.0.1 in the guard (--trusted-proxy %s, or trusted_proxies)",
                address,
                address,
            )

    def _verdict(self, token: str, address: str, agent: str, headers: Mapping[str, str]) -> Verdict:
        verifier = self._verifier.content
        verdict = verifier.verify_now(token, address, agent)
        if verdict.status == "forged":
            hops = forwarded_text(header_texts(headers.items()))
            if verifier.is_forwarded(token, hops, agent):
                self.hint_at_proxy(address)
                return FORWARDED
        return verdict

    def _watched(self) -> list[WatchedFiles[Any]]:
        return [*self._robots.values(), self._policy, self._verifier]

    def _reset(self) -> None:
        self._reloading = Lock()

    def _build_rules(self) -> None:
        policy = self._policy.content
        exempt = Exemptions([*self._exempt, *(policy.exempt if policy else ())], self.registry)
        files = {_ANY_HOST: None} | {host: each.content for host, each in self._robots.items()}
        self._sites = {
            host: SiteRules(robots, policy, self.registry, exempt, self._status)
            for host, robots in files.items()
        }
        self.loaded_at = clock()
        # Whether each User-Agent names a bot, so that a browser costs one look-up.
        self._named: dict[str, bool] = {}

    def _remember_agent(self, user_agent: str) -> bool:
        # Taken first, so that an answer from old rules never enters the new rules' memory.
        known = self._named
        named = self.token_of(user_agent) is not None
        if len(known) >= _MOST_AGENTS:
            known.clear()
        if len(user_agent) <= _LONGEST_AGENT_KEPT:
            known[user_agent] = named
        return named

    def _reload(self) -> None:
        """Take up any file that has changed. Other threads go on with the old rules meanwhile."""
        if not self._reloading.acquire(blocking=False):
            return
        try:
            self._next_reload = monotonic() + RELOAD_SECONDS
            faults = [each.fault for each in self._watched()]
            if [each for each in self._watched() if each.update()]:
                self._build_rules()
                log().info("botstance: the guard read a changed file")
            if monotonic() >= self._next_lapse_check or faults != [
                x.fault for x in self._watched()
            ]:
                self._next_lapse_check = monotonic() + _LAPSE_SECONDS
                self.lapses()
        finally:
            self._reloading.release()


def _read_policy(path: str, registry: Registry) -> Policy:
    policy = load_policy(path, registry=registry, for_guard=True)
    with blaming(path):
        Exemptions(policy.exempt, registry)
    return policy


def _lapse_of(age: ListAge) -> str:
    state = "could not be fetched" if age.seconds is None else f"is over {DAYS_AFTER} days old"
    return f"{age.source} {state}, so forgers of {listed(age.tokens, 3)} get in"


def _text_of(url: object) -> str:
    return url.decode("utf-8", "surrogateescape") if isinstance(url, bytes) else str(url)


def _host_of(url: str, headers: Mapping[str, str]) -> str:
    found = _AUTHORITY.match(url)
    return found[1] if found else header_texts(headers.items()).get("host", "")


def _robots_by_host(given: File | Mapping[str, File] | None) -> dict[str, str]:
    if given is None:
        return {}
    files: dict[str, str] = {}
    for name, path in given.items() if isinstance(given, Mapping) else [(_ANY_HOST, given)]:
        host = name if name == _ANY_HOST else parse_origin(name).authority
        if files.setdefault(host, os.path.abspath(path)) != os.path.abspath(path):
            raise InputError(f"{host} is given two robots.txt files")
    return files


def _absolute(paths: Files) -> list[str]:
    """Absolute paths, since a server may change its working folder later."""
    return list(map(os.path.abspath, paths_in(paths)))
