"""A report in one sentence, in the names of products that people know, and its one next step."""

from typing import Literal, NamedTuple

from botstance._util.wording import listed
from botstance.jobs.check import Report
from botstance.registry import Registry, Use
from botstance.registry.model import CLASSIC_SEARCH
from botstance.render.check.summary import shown_stances
from botstance.stance.access import VERDICTS

# In a short list, these come first.
_BEST_KNOWN = ("Google", "OpenAI", "Apple", "Anthropic", "Microsoft")

Action = Literal["allow-search", "findings", "refuse-training", "audit"]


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
