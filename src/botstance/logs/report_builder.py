"""Build the report from the counts."""

from collections import Counter
from datetime import UTC, datetime
from ipaddress import ip_network

from botstance._util.masking import masked_target
from botstance._util.wording import counted, listed, shortened
from botstance.errors import InputError
from botstance.logs import unchecked
from botstance.logs.counts.counters import CitedHit, ranked
from botstance.logs.counts.crawlers import STATUS_NAMES, UNVERIFIED, BotTally
from botstance.logs.counts.traffic import Traffic
from botstance.logs.hit import is_address, is_denial, is_served, served_target, time_of
from botstance.logs.masking import FileNames, could_be_a_visitor
from botstance.logs.report import (
    Bot,
    Evidence,
    ForgerNetwork,
    LogReport,
    Marked,
    OtherBot,
    OwnTraffic,
    Reason,
    Referral,
    Total,
    unread_robots_notes,
)
from botstance.logs.robots_txt.history import History
from botstance.logs.suspects.networks import Suspect, SuspectSearch, Suspicions
from botstance.logs.workers import LogCounter
from botstance.registry import Registry, Token
from botstance.registry.model import CLASSIC_SEARCH
from botstance.stance.explain import explain
from botstance.verification import proxy_predicate
from botstance.verification.ranges import RangeSet, intermediaries, packed, parse_ranges

_MOST_LISTED = 10
_LONGEST_TEXT = 300
# One browser at one address does not come from search more often in a day.
_MOST_SEARCH_VISITS = 100


def report_of(counter: LogCounter, names: FileNames, source: str = "") -> LogReport:
    """The report on logs that have been read. `source` is where robots.txt came from."""
    registry, history = counter.settings.registry, counter.history
    summaries, unread, traffic = counter.summaries, counter.unread, counter.traffic
    if not summaries:
        raise InputError(next(iter(unread.values())))
    traffic.trim()
    bots = [
        _bot(registry[token], each, traffic, history) for token, each in counter.tally.bots.items()
    ]
    bots.sort(key=lambda bot: (-bot.hits, bot.token))
    errors = [names.within(error, path) for path, error in unread.items()]
    left_out = list(unchecked.of_hosts_left_out(counter.left_out))
    notes = left_out.copy()
    shared = (
        list(unchecked.of_hosts(counter.tally.hosts)) if history and not history.by_host else []
    )
    if history:
        notes += [history.note, *shared]
        for problem, needed_by in sorted(history.errors.items()):
            # Any log with hosts has a few requests that sent none.
            is_usual = not needed_by and any(counter.tally.hosts)
            (notes if is_usual else errors).append(names.within(problem, source))
    found = _suspicions(counter, bots)
    faked = _faked_search_visits(traffic, found.suspects if found else [])
    if faked:
        notes.append(
            f"Left out as faked: {counted(faked.total(), 'visit')} from search, by suspects or by "
            f"a browser that claimed over {_MOST_SEARCH_VISITS} in a day from one address."
        )
    return LogReport(
        lines=sum(each.lines for each in summaries),
        unparsed=sum(each.unparsed for each in summaries),
        with_agent=sum(each.with_agent for each in summaries),
        without_agent=sum(each.without_agent for each in summaries),
        left_out=counter.left_out.total(),
        hosts=sorted(x for x in counter.tally.hosts if x and not could_be_a_visitor(x)),
        files=summaries,
        errors=errors,
        robots=history.name if history else None,
        bots=bots,
        requests=traffic.requests,
        bytes=traffic.size,
        with_referer=traffic.with_referer,
        other_bots=_other_bots(traffic),
        own_traffic=_own_traffic(traffic),
        suspects=found.suspects if found else None,
        floods=found.floods if found else None,
        suspects_hidden_by=found.hindrance if found else None,
        referrals=_referrals(traffic, faked, bots, registry),
        forger_networks=_networks(counter.tally.bots),
        marks=_marks(traffic),
        vendors=_totals(bots, "vendor"),
        purposes=_totals(bots, "purpose"),
        unchecked=[
            *unchecked.of_lines(summaries, len(unread)),
            *left_out,
            *unchecked.of_identities(bots, counter.is_anonymised),
            *unchecked.of_obedience(bots, history is not None),
            *unchecked.of_traffic(traffic, history is not None),
            *shared,
            *(found.unchecked if found else ()),
        ],
        notes=[
            *notes,
            *unread_robots_notes(bots),
            *unchecked.of_signatures(traffic.unproven),
            *sorted(counter.verifier.notes),
        ],
        registry_version=registry.version,
    )


def _suspicions(counter: LogCounter, bots: list[Bot]) -> Suspicions | None:
    if counter.clients is None:
        return None
    # Search engines also fetch under a browser's name, from their crawlers' addresses.
    known = list(filter(counter.settings.registry.token, CLASSIC_SEARCH))
    checkers = counter.checkers({*known, *counter.verifier.given, *(bot.token for bot in bots)})
    crawlers = [each for checker in checkers.values() for each in checker.ranges]
    proxies = counter.settings.trusted_proxies
    is_proxy = proxy_predicate(proxies) if proxies else None
    crawlers += parse_ranges(counter.confirmed)
    found = SuspectSearch(counter.clients, crawlers, is_proxy, counter.hidden_bits()).run()
    if found.suspects and (unlisted := [each for each in known if not checkers[each].ranges]):
        found.unchecked.append(
            f"Suspects: the addresses of {listed(unlisted)} were not at hand, so one of theirs may "
            "be listed. Run this without --offline before you block anyone."
        )
    return found


def _bot(token: Token, tally: BotTally, traffic: Traffic, history: History | None) -> Bot:
    reasons = [ranked(each) for each in tally.reasons]
    verified, forged, unverified = (sum(hits for _, hits in each) for each in reasons)
    unjudged = dict(ranked(tally.unjudged))
    paths = Counter[str]()
    for path, hits in tally.paths.most(_MOST_LISTED):
        paths[masked_target(path)] += hits
    violations = tally.verified_violations, tally.unverified_violations
    cited = {
        "forged": tally.forged.examples,
        "violations": violations[0].examples + violations[1].examples,
        "crawl_delay_breaches": tally.crawl_delay.examples(),
        "refused": tally.refused.examples,
        "robots_txt_failures": tally.robots_failures.examples,
    }
    return Bot(
        token=token.token,
        vendor=token.vendor,
        purpose=token.purpose,
        kind=token.kind,
        obeys=token.obeys,
        hits=verified + forged + unverified,
        verified=verified,
        forged=forged,
        unverified=unverified,
        reasons=[
            Reason(identity, reason, hits)
            for identity, counts in zip(STATUS_NAMES, reasons, strict=True)
            for reason, hits in counts
        ],
        bytes=tally.size,
        forged_bytes=tally.forged_size,
        share_of_requests=_share(verified + unverified, traffic.requests) or 0.0,
        share_of_bytes=_share(tally.size, traffic.size),
        statuses=tally.statuses.counts(),
        verified_statuses=tally.verified_statuses.counts(),
        first_seen=time_of(min(tally.first, tally.last)),
        last_seen=time_of(tally.last),
        last_denied=time_of(tally.last_denied),
        last_served=time_of(tally.last_served),
        timeline={
            datetime.fromtimestamp(hour * 3600, UTC): hits
            for hour, hits in tally.hours.counts().items()
        },
        top_paths=dict(paths.most_common()),
        top_forgers={
            address: hits
            for address, hits in tally.forgers.most(_MOST_LISTED)
            if is_address(address)
        },
        tops_are_exact=tally.paths.is_exact and tally.forgers.is_exact,
        robots_txt_reads=tally.robots_reads,
        robots_txt_failures=tally.robots_failures.statuses.counts(),
        allowed=tally.allowed,
        violations=sum(each.count for each in violations),
        violations_verified=violations[0].count,
        violations_unverified=violations[1].count,
        **_by_answer(*(each.statuses.counts() for each in violations)),
        within_cache_lag=tally.within_lag,
        unjudged=sum(unjudged.values()),
        unjudged_reasons=unjudged,
        crawl_delay_breaches=tally.crawl_delay.breaches(),
        refused=tally.refused.count,
        evidence={
            kind: [_evidence(each, token, history) for each in hits] for kind, hits in cited.items()
        },
    )


def _evidence(cited: CitedHit, token: Token, history: History | None) -> Evidence:
    hit = cited.hit
    window = history.window(hit.host, token, hit.time) if history and cited.is_judged else None
    robots = window.current if window else None
    agent = hit.agent if window and window.is_variant(hit.agent) else hit.token
    return Evidence(
        file=hit.file,
        line=hit.line,
        time=time_of(hit.time),
        identity=STATUS_NAMES[cited.identity],
        address=hit.address if cited.identity != UNVERIFIED and is_address(hit.address) else None,
        method=shortened(hit.method, 20) if hit.method.isalpha() else "",
        target=shortened(masked_target(hit.target[: 10 * _LONGEST_TEXT]), _LONGEST_TEXT),
        status=hit.status,
        robots=window.name if window else None,
        rule=explain(robots, served_target(hit.target), agent).rule if robots else None,
    )


def _by_answer(*by_status: dict[int, int]) -> dict[str, int]:
    """The report's fields for violations, from their counts by status."""
    counts = dict.fromkeys(("served", "stopped", "other", "unknown"), 0)
    for status, hits in (pair for each in by_status for pair in each.items()):
        if is_served(status):
            counts["served"] += hits
        elif is_denial(status):
            counts["stopped"] += hits
        else:
            counts["other" if status else "unknown"] += hits
    return {f"violations_{answer}": hits for answer, hits in counts.items()}


def _other_bots(traffic: Traffic) -> list[OtherBot]:
    """The busiest first."""
    named = [(each.name, each) for each in traffic.others.values()]
    bots = [
        OtherBot(
            name=name,
            hits=tally.hits,
            bytes=tally.size,
            share_of_requests=_share(tally.hits, traffic.requests) or 0.0,
            share_of_bytes=_share(tally.size, traffic.size),
            judged=tally.judged,
            violations=sum(tally.violations.values()) if tally.judged else None,
            **_by_answer(tally.violations),
        )
        for name, tally in [*named, (unchecked.MORE_NAMES, traffic.rest)]
        if tally.hits
    ]
    return sorted(bots, key=lambda bot: (-bot.hits, bot.name))


def _faked_search_visits(traffic: Traffic, suspects: list[Suspect]) -> Counter[str]:
    """By vendor, the visits of scrapers that send a search engine as their Referer."""
    is_suspect = RangeSet(parse_ranges([each.network for each in suspects])).holds
    faked = Counter[str]()
    for vendor, address, visits in traffic.searchers(0 if suspects else _MOST_SEARCH_VISITS):
        if number := packed(address):
            # A proxy's address stands for any number of people.
            is_too_often = visits > _MOST_SEARCH_VISITS and not intermediaries().holds(number)
            if is_too_often or is_suspect(number):
                faked[vendor] += visits
    return faked


def _referrals(
    traffic: Traffic, faked: Counter[str], bots: list[Bot], registry: Registry
) -> list[Referral]:
    """The vendors with an assistant or a search engine that crawled or sent anyone.

    In a log with no Referer, a vendor with no visit is left out: it may have sent any number.
    """
    referrals = []
    for vendor in registry.vendors:
        assistant, engine = vendor.assistant, vendor.search_engine
        own = [bot for bot in bots if bot.vendor == vendor.name and bot.kind != "service"]
        crawls = sum(bot.hits - bot.forged for bot in own)
        visits = traffic.visits.get(vendor.name, 0)
        found = traffic.search_visits.get(vendor.name, 0) - faked[vendor.name]
        if visits or found or (crawls and traffic.with_referer and (assistant or engine)):
            referral = Referral(
                vendor.name,
                visits,
                crawls,
                crawls / visits if visits else None,
                found,
                sum(bot.hits - bot.forged for bot in own if bot.purpose == "search"),
                assistant.name if assistant else None,
                engine.name if engine else None,
            )
            referrals.append(referral)
    return sorted(referrals, key=lambda each: (-each.visits, -each.crawls, each.vendor))


def _own_traffic(traffic: Traffic) -> list[OwnTraffic]:
    own = [OwnTraffic(name, *counts) for name, counts in traffic.own.items()]
    return sorted(own, key=lambda each: (-each.hits, each.name))


def _marks(traffic: Traffic) -> list[Marked]:
    """The commonest first."""
    counts = Counter(traffic.marks)
    marks = [
        Marked(*key, counts[*key, True] + counts[*key, False], counts[*key, True])
        for key in sorted({key[:2] for key in counts})
    ]
    return sorted(marks, key=lambda each: -each.hits)


def _networks(tallies: dict[str, BotTally]) -> list[ForgerNetwork]:
    forgers: dict[str, list[tuple[str, str, int]]] = {}
    for token, tally in tallies.items():
        for address, hits in tally.forgers.counts().items():
            if packed(address):
                forgers.setdefault(_network_of(address), []).append((address, token, hits))
    networks = [
        ForgerNetwork(
            network,
            sum(hits for _, _, hits in rows),
            len({address for address, _, _ in rows}),
            sorted({token for _, token, _ in rows}),
        )
        for network, rows in forgers.items()
    ]
    return sorted(networks, key=lambda each: (-each.hits, each.network))[:_MOST_LISTED]


def _network_of(address: str) -> str:
    if ":" not in address:
        return f"{address.rpartition('.')[0]}.0/24"
    number = packed(address)
    return str(ip_network((number, 24 if len(number) == 4 else 48), strict=False))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _totals(bots: list[Bot], field: str) -> list[Total]:
    groups: dict[str, list[Bot]] = {}
    for bot in bots:
        groups.setdefault(getattr(bot, field), []).append(bot)
    summed = [
        Total(
            name,
            *(sum(getattr(bot, each) for bot in group) for each in Total.__struct_fields__[1:]),
        )
        for name, group in groups.items()
    ]
    return sorted(summed, key=lambda total: -total.hits)
