"""The sentences that say what a report's counts do not cover."""

from collections import Counter
from collections.abc import Iterable, Iterator

from botstance._util.wording import counted, listed, shortened
from botstance.logs.counts.traffic import MOST_NAMES, Traffic
from botstance.logs.line_counts import FileSummary
from botstance.logs.masking import could_be_a_visitor
from botstance.logs.report import Bot
from botstance.logs.robots_txt import window
from botstance.verification import PROXY_REASONS, verdicts
from botstance.verification.signatures import proofs
from botstance.verification.signatures.signers import missing_extra_note

# No bot's own name has brackets.
MORE_NAMES = "(more names)"
_UNJUDGED = {
    window.NO_CAPTURE: "for hosts whose robots.txt was not given",
    window.NO_HOST: "that the log gives no host for",
    window.TOO_EARLY: "from before the first capture of robots.txt",
    window.NOT_SEEN: "from when robots.txt could not be seen",
    window.NO_TIME_LOGGED: "with no time to choose a robots.txt by",
    window.NO_PATH: "with no path",
}


def of_lines(files: list[FileSummary], unread: int) -> Iterator[str]:
    if unread:
        yield f"{counted(unread, 'file')} could not be read."
    if cut := sum(each.is_cut for each in files):
        yield f"{counted(cut, 'file')} could be read only in part."
    if unparsed := sum(each.unparsed for each in files):
        yield f"{counted(unparsed, 'line')} could not be parsed."
    if blank := sum(each.without_agent for each in files):
        yield f"{counted(blank, 'request')} with no client's User-Agent could be anyone's."


def of_hosts_left_out(left_out: Counter[str]) -> Iterator[str]:
    if left_out:
        requests = counted(left_out.total(), "bot request")
        hosts = _some_of(sorted(left_out, key=lambda host: (-left_out[host], host)))
        yield f"--host left out {requests} for other hosts{hosts}."


def of_identities(bots: list[Bot], is_anonymised: bool) -> Iterator[str]:
    reasons = Counter[str]()
    for bot in bots:
        reasons.update({each.reason: each.hits for each in bot.reasons})
    if nameless := reasons[verdicts.NO_ADDRESS.reason]:
        yield f"{counted(nameless, 'bot request')} had no IP address to verify."
    if is_anonymised:
        yield "The addresses are anonymised, so each is verified or forged only if its block is."
    if hidden := sum(reasons[each] for each in PROXY_REASONS):
        yield (
            f"{counted(hidden, 'bot request')} may have come through a proxy. If it is yours, log "
            "X-Forwarded-For and name it with --trusted-proxy."
        )
    if undated := sum(bot.hits - sum(bot.timeline.values()) for bot in bots):
        yield f"{counted(undated, 'bot request')} had no time to check Crawl-delay by."


def of_signatures(unproven: dict[str, int]) -> Iterator[str]:
    for reason, count in sorted(unproven.items()):
        if reason == proofs.NOT_INSTALLED.reason:
            yield missing_extra_note()
        else:
            hint = " Log the host, or give --host." if reason == proofs.NO_HOST.reason else ""
            yield f"The signature of {counted(count, 'request')} proved nothing. {reason}{hint}"


def of_obedience(bots: list[Bot], has_robots: bool) -> Iterator[str]:
    if bots and not has_robots:
        yield "Whether they obeyed: no robots.txt was given with --robots."
    for gap, words in _UNJUDGED.items():
        if count := sum(bot.unjudged_reasons.get(gap, 0) for bot in bots):
            yield f"{counted(count, 'request')} {words} went unjudged."


def of_hosts(hosts: set[str]) -> Iterator[str]:
    """Notes on the log's hosts, for a robots.txt that does not say whose it is."""
    named = sorted(hosts - {""})
    if len(named) > 1:
        yield f"One robots.txt judges several hosts{_some_of(named)}; --host picks one."


def of_hosts_unjudged(hosts: set[str]) -> Iterator[str]:
    if "" in hosts:
        yield "Some lines name no host, so no robots.txt judged them; give --host."
    if named := sorted(hosts - {""}):
        yield f"No robots.txt was given for {counted(len(named), 'host')}{_some_of(named)}."


def of_traffic(traffic: Traffic, has_robots: bool) -> Iterator[str]:
    """What the counts of other bots and visits do not cover."""
    if traffic.requests and not traffic.with_referer:
        yield "Visits from assistants: the log has no Referer field, so only utm_source shows any."
    elif traffic.requests > 2 * traffic.with_referer:
        blind = counted(traffic.requests - traffic.with_referer, "request")
        yield f"Visits from assistants: {blind} had no Referer field, so some may be missed."
    unjudged = sum(not each.judged for each in traffic.others.values())
    if unjudged and has_robots:
        yield f"{counted(unjudged, 'other bot')} went unjudged: no robots.txt in force names them."
    if traffic.rest.hits:
        yield f"Other bots gave over {MOST_NAMES:,} names; the rest are counted as {MORE_NAMES}."


def _some_of(hosts: Iterable[str]) -> str:
    # A line that is cut short and run into the next puts its visitor in the host's place.
    names = [shortened(host) for host in hosts if host and not could_be_a_visitor(host)]
    return f" ({listed(names, 3)})" if names else ""
