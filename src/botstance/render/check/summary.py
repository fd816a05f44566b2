"""A report's answer in plain words: its headline, a sentence a use, and a table of vendors."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from botstance._util.wording import counted, listed, shortened
from botstance.jobs.check import Report
from botstance.registry import USES, Registry, Use, Vendor
from botstance.registry.model import CLASSIC_SEARCH
from botstance.render.words import USE_TITLES, except_clause
from botstance.stance.access import RESTRICTIVE_FIRST, VERDICTS, Level
from botstance.stance.judge import AgentAccess
from botstance.stance.uses import ControlAccess, Stance

# In the order in which a sentence gives them.
_PHRASES: dict[Level, str] = {
    "closed": "blocked for",
    "closed-except": "mostly blocked for",
    "unknown": "unknown for",
    "open": "open to",
    "open-except": "open to",
}
_BY_SERVER = {
    ("refuses", True): "denied by the server for",
    ("charges", True): "charged per crawl for",
    ("refuses", False): "partly denied by the server for",
    ("charges", False): "partly charged per crawl for",
}

# In a short list, these come first.
_BEST_KNOWN = ("Google", "OpenAI", "Apple", "Anthropic", "Microsoft")

Action = Literal["allow-search", "findings", "refuse-training", "audit"]


def shown_stances(stances: list[Stance], registry: Registry, everything: bool) -> list[Stance]:
    """The stances of the major vendors, or of all."""
    major = {vendor.name for vendor in registry.vendors if vendor.major}
    return [each for each in stances if everything or each.vendor in major]


def stance_rows(stances: list[Stance]) -> dict[str, list[Stance | None]]:
    """Each vendor's stance for each use; None where robots.txt cannot govern it."""
    found = {(stance.vendor, stance.use): stance for stance in stances}
    return {vendor: [found.get((vendor, use)) for use in USES] for vendor, _ in found}


def summary(
    stances: list[Stance], agents: list[AgentAccess], registry: Registry
) -> Iterator[tuple[str, str]]:
    """Labelled sentences: one for each use, then those on vendors and on other crawlers."""
    for use in USES:
        if any(stance.use == use for stance in stances):
            yield USE_TITLES[use], use_summary(stances, use)
    yield from _vendor_summaries(stances, registry)
    if tokens := _other_crawlers(stances, agents, registry):
        yield "Others", f"training is still open to {listed(tokens, 4)}."


def controls_of(stances: list[Stance], agents: list[AgentAccess]) -> list[AgentAccess]:
    """The access of each token that governs one of the stances."""
    by_token = {agent.token: agent for agent in agents}
    tokens = dict.fromkeys(control.token for each in stances for control in each.controls)
    return [by_token[token] for token in tokens]


def deciding_lines(agents: list[AgentAccess], most: int) -> Iterator[tuple[str, str]]:
    """A verdict and the words after it for each distinct effect, however many groups have it."""
    effects: dict[tuple[str, str, str], dict[int, list[AgentAccess]]] = {}
    for agent in sorted(agents, key=lambda each: RESTRICTIVE_FIRST.index(each.access)):
        if agent.lines:
            effect = except_clause(agent.exceptions, most)
            rule = shortened(str(agent.rule)) if agent.rule else ""
            by_line = effects.setdefault((VERDICTS[agent.access], effect, rule), {})
            by_line.setdefault(agent.lines[0], []).append(agent)
    for (verdict, effect, rule), by_line in effects.items():
        first = next(iter(by_line.values()))[0]
        if len(by_line) == 1:
            effect = except_clause(first.exceptions, most, lines="line ")
        who = "; ".join(
            f"line {line} for {_who(bound, most)}" for line, bound in sorted(by_line.items())
        )
        cause = f'"{rule}"' if rule else "the group"
        yield verdict, f"{effect}: {cause} at {who}"
    if any(agent.bound_by == "none" and agent.token[0] != "_" for agent in agents):
        yield "open", ": every crawler that the file does not name"


def _who(agents: list[AgentAccess], most: int) -> str:
    names = [agent.token for agent in agents if agent.bound_by == "own"]
    names += [f"{each.token} (as {each.group})" for each in agents if each.bound_by == "fallback"]
    others = ["unnamed crawlers"] if any(each.bound_by == "wildcard" for each in agents) else []
    return listed([*others, *names], most)


def use_summary(stances: list[Stance], use: Use, noun: str = "") -> str:
    """A sentence such as `blocked for Apple and OpenAI; open to the other 8.`, with `noun` last."""
    of_use = [stance for stance in stances if stance.use == use]
    # A vendor that is blocked for only some of its products never goes unnamed.
    whole = [each for each in of_use if _vendor_in_part(each) == each.vendor]
    counts = Counter(_phrase(each) for each in whole)
    usual = max(counts, key=lambda phrase: (counts[phrase], phrase == _PHRASES["open"]), default="")
    rest = [each for each in whole if _phrase(each) == usual] if counts[usual] > 1 else []
    named: dict[str, list[str]] = {each: [] for each in (*_BY_SERVER.values(), *_PHRASES.values())}
    for stance in of_use:
        if stance not in rest:
            named[_phrase(stance)].append(_vendor_in_part(stance))
    parts = [f"{phrase} {listed(vendors, 6)}" for phrase, vendors in named.items() if vendors]
    if rest:
        who = f"the other {len(rest)}{noun}" if parts else f"all {counted(len(rest), 'vendor')}"
        parts.append(f"{usual} {who}")
    return "; ".join(parts) + "."


def _phrase(stance: Stance) -> str:
    return _BY_SERVER.get((stance.server or "", stance.access == "closed"), _PHRASES[stance.access])


def _vendor_in_part(stance: Stance) -> str:
    """The vendor, and the products that are blocked unless one cause blocks them all."""
    blocked = _products(stance, "blocked")
    if left := [each for each in _products(stance, "open") if each not in blocked]:
        if blocked and (partly := [each for each in left if each in stance.products]):
            return f"{stance.vendor} ({listed(blocked)}, and on some pages {listed(partly)})"
        return f"{stance.vendor} ({listed(blocked)} only)" if blocked else stance.vendor
    if stance.products and set(blocked) - set(stance.products):
        return f"{stance.vendor} ({', and '.join(blocked)})"
    return stance.vendor


def _products(stance: Stance, verdict: str) -> list[str]:
    def verdict_of(control: ControlAccess) -> str:
        own = VERDICTS[control.access]
        later = stance.products.get(control.product)
        return VERDICTS[later] if later and own != "blocked" else own

    products = (each.product for each in stance.controls if verdict_of(each) == verdict)
    return list(dict.fromkeys(products))


def _vendor_summaries(stances: list[Stance], registry: Registry) -> Iterator[tuple[str, str]]:
    """Words such as `in Siri, out of training`, where the file parts one crawl's uses."""
    by_vendor: dict[str, dict[Use, Stance]] = {}
    for stance in stances:
        by_vendor.setdefault(stance.vendor, {})[stance.use] = stance
    for vendor in registry.vendors:
        uses = by_vendor.get(vendor.name, {})
        if _has_training_switch(vendor, registry) and {"training", "search"} <= set(uses):
            verdicts = [VERDICTS[uses[use].access] for use in USES[:2]]
            if verdicts == ["blocked", "open"]:
                lost = _products(uses["answers"], "blocked") if "answers" in uses else []
                kept = listed(_products(uses["search"], "open"))
                but = ", with exceptions" if uses["training"].exceptions.rules else ""
                yield vendor.name, f"in {kept}, out of {listed(['training', *lost])}{but}."


def _has_training_switch(vendor: Vendor, registry: Registry) -> bool:
    return any(not registry[name].crawls for name in vendor.controls("training"))


def _other_crawlers(
    stances: list[Stance], agents: list[AgentAccess], registry: Registry
) -> list[str]:
    """The open training tokens with no stance, where "blocked for the other 9" would hide them."""
    training = [stance for stance in stances if stance.use == "training"]
    # The other crawlers are not probed, so the server may well refuse them too.
    blocked = [each for each in training if VERDICTS[each.access] == "blocked" and not each.server]
    if 2 * len(blocked) <= len(training):
        return []
    shown = {control.token for stance in training for control in stance.controls}
    allowed = {agent.token for agent in agents if VERDICTS[agent.access] == "open"} - shown
    tokens = (each for each in registry.refusal_tokens("training") if not each.minor)
    return [each.token for each in tokens if each.token in allowed and each.status != "retired"]


class Headline(NamedTuple):
    sentence: str
    step: str
    action: Action


def headline(report: Report, registry: Registry) -> Headline:
    """The headline of a report on a file that was seen."""
    search, training = (_by_verdict(report, registry, use) for use in ("search", "training"))
    sentence = f"This site is {_reach(search)}; {_training(training)}."
    engines = {registry[token].vendor for token in CLASSIC_SEARCH}
    if classic := [name for vendor, name in search["blocked"] if vendor in engines]:
        return Headline(sentence, f"Get back into {listed(classic)}", "allow-search")
    if any(each.severity == "error" for each in report.findings):
        return Headline(sentence, "Mend the file's mistakes", "findings")
    # Only a search crawler governs Microsoft's training, so no edit would close it.
    closable = {
        vendor.name
        for vendor in registry.vendors
        if "training" in vendor.uses
        and all(registry[name].purpose != "search" for name in vendor.controls("training"))
    }
    if any(vendor in closable for vendor, _ in training["open"]):
        return Headline(sentence, "Refuse training, and stay in search", "refuse-training")
    return Headline(sentence, "Check that your pages and server agree", "audit")


def _by_verdict(report: Report, registry: Registry, use: Use) -> dict[str, list[tuple[str, str]]]:
    """The major vendors, each with the name that people know it by for that use."""
    found: dict[str, list[tuple[str, str]]] = {"blocked": [], "open": [], "unknown": []}
    stances = [each for each in shown_stances(report.stances, registry, False) if each.use == use]
    stances.sort(key=lambda each: (*_BEST_KNOWN, each.vendor).index(each.vendor))
    for stance in stances:
        vendor = registry.vendor(stance.vendor)
        name = vendor.assistant.name if vendor and vendor.assistant else stance.vendor
        if use == "search" and vendor and (vendor.search_engine or not vendor.assistant):
            engine = vendor.search_engine
            name = engine.name if engine else vendor.uses[use].controls[0].product
        found[VERDICTS[stance.access]].append((stance.vendor, name))
    return found


def _names(named: list[tuple[str, str]], most: int) -> str:
    return listed((name for _, name in named), most)


def _reach(by_verdict: dict[str, list[tuple[str, str]]]) -> str:
    phrases = {"blocked": "closed to", "open": "open to", "unknown": "perhaps open to"}
    parts = (f"{phrases[each]} {_names(named, 3)}" for each, named in by_verdict.items() if named)
    return ", but ".join(parts)


def _training(by_verdict: dict[str, list[tuple[str, str]]]) -> str:
    phrases = {"blocked": "may not", "open": "may", "unknown": "perhaps may"}
    parts = [f"{_names(named, 2)} {phrases[each]}" for each, named in by_verdict.items() if named]
    return f"{parts[0]} train on it" + f", but {' and '.join(parts[1:])}" * (len(parts) > 1)
