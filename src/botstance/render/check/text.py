"""The text of `check`: the answer, the table, the deciding lines, then what to beware of."""

from collections.abc import Iterator

from click import unstyle

from botstance._util.wording import counted, listed, shortened
from botstance.jobs.check import Report
from botstance.policy.gate import Compliance
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.render.check.summary import (
    controls_of,
    deciding_lines,
    shown_stances,
    stance_rows,
    summary,
)
from botstance.render.edit.changes import verdict_text
from botstance.render.findings.text import brief
from botstance.render.terminal import Cell, paint, paragraph, table
from botstance.render.words import LEVELS, OBEDIENCE, TONES, USE_TITLES, label_key, stance_label
from botstance.stance.access import VERDICTS
from botstance.stance.changes import crawler_name
from botstance.stance.explain import MOST_LISTED
from botstance.stance.judge import AgentAccess, Alternative
from botstance.stance.outcome import UNSEEN
from botstance.stance.uses import Stance

_FEW = 4
_NO_RULES = {
    "absent": "There is no robots.txt",
    "empty": "The file has no rules",
    "html": "This is a web page with no rules",
}
_CUT_SHORT = (
    "The file is over the size limit, and its end was not read. This answer is for a crawler that "
    "stops there too: one that reads on may find other rules."
)
_GROUPS = {"own": "its own", "wildcard": "*", "none": "none"}
_LABEL_WIDTH = 14
_WIDEST_TABLE = 80


def check_text(
    report: Report, registry: Registry, everything: bool, has_only_a_switch: bool = False
) -> Iterator[str]:
    has_more = report.outcome == "parsed" and not everything
    yield from heading(report, "; --all shows every vendor" * has_more)
    if report.outcome in UNSEEN:
        text = f"The file was not seen ({report.reason}). {report.advice}"
        yield from paragraph(text, "Unknown. ", "doubt", 0)
    elif report.truncated:
        yield from paragraph(_CUT_SHORT, "Cut short. ", "doubt", 0)
        if report.outcome in _NO_RULES:
            yield paint(f"That part has no rules ({report.reason}).")
    elif report.outcome in _NO_RULES:
        what = (
            "The site withheld its robots.txt" if report.is_withheld else _NO_RULES[report.outcome]
        )
        text = f"{what} ({report.reason}), so crawlers may fetch everything."
        yield from paragraph(text, "Open. ", "open", 0)
    if report.outcome == "parsed" or (everything and report.outcome in _NO_RULES):
        yield from _stances(report, registry, everything)
    else:
        yield from _labelled("Declared: ", _declared(report, _FEW))
    if report.findings:
        yield ""
        yield from brief(report.findings, len(report.findings) if everything else _FEW - 1)
    if report.policy:
        yield ""
        yield from verdict_text(report.policy, has_only_a_switch)
    if report.framework:
        option = f"`botstance apply --export {report.framework}`"
        yield paint(f"If this file is generated, {option} prints an edit as code.", "dim")


def passed_line(report: Report, met: Compliance, policy: Policy) -> str:
    """A passing gate: what was asked, what was covered, and what robots.txt cannot do."""
    wishes = [
        f"{choice} {listed(uses)}"
        for choice in ("refuse", "allow")
        if (uses := [use for use, wish in policy.uses.items() if wish.choice == choice])
    ]
    if policy.vendors or policy.tokens or policy.ignored or _has_paths(policy):
        wishes.append("with exceptions" if wishes else "for named crawlers")
    if report.reading != "standard":
        wishes.append(f"{report.reading} reading")
    text = f" ({', '.join(wishes)}) for {counted(met.crawlers, 'crawler')} on every path"
    if report.truncated:
        text += ", in the part before the size limit"
    if met.out_of_reach:
        text += f", but robots.txt cannot refuse {listed(met.out_of_reach, 2)}"
    if lost := met.out_of_search:
        text += f"; it blocks {listed(lost)}, so the site is out of {listed(lost.values())}"
    warnings = sum(each.severity != "note" for each in report.findings)
    unshown = {"warning": warnings, "note": len(met.caveats)}
    if more := [counted(count, noun) for noun, count in unshown.items() if count]:
        text += f"; --all shows {listed(more)}"
    return (
        paint(f"{report.url or report.target}: ")
        + paint("Policy met", "strong")
        + paint(f"{text}.")
    )


def _has_paths(policy: Policy) -> bool:
    return any(wish.paths for wish in policy.uses.values())


def _stances(report: Report, registry: Registry, everything: bool) -> Iterator[str]:
    stances = shown_stances(report.stances, registry, everything)
    shown = report.agents if everything else controls_of(stances, report.agents)
    for label, sentence in summary(stances, report.agents, registry):
        yield from paragraph(sentence, label.ljust(_LABEL_WIDTH), "strong")
    yield ""
    yield from _stance_table(stances)
    yield ""
    for verdict, text in deciding_lines(shown, MOST_LISTED if everything else _FEW):
        yield from paragraph(text, verdict, TONES[verdict], 4)
    yield from _cautions(report, stances, shown, registry)
    if everything:
        yield ""
        yield from _token_table(report.agents, registry)


def heading(report: Report, hint: str) -> list[str]:
    facts = []
    if report.url and report.outcome == "parsed":
        facts.append(report.reason)
        if report.final_url != report.url and str(report.final_url) not in report.reason:
            facts.append(f"at {shortened(str(report.final_url), 200)}")
    if report.reading != "standard":
        facts.append(f"{report.reading} reading")
    facts.append(f"as of {report.as_of}")
    return paragraph(", ".join(facts) + hint, f"{report.url or report.target}  ", "strong", 4)


def _stance_table(stances: list[Stance]) -> Iterator[str]:
    for is_tight in (False, True):
        rows = [
            [vendor, *(_cell(each, is_tight) for each in uses)]
            for vendor, uses in stance_rows(stances).items()
        ]
        lines = table(["Vendor", *USE_TITLES.values()], rows)
        if max(len(unstyle(line)) for line in lines) <= _WIDEST_TABLE:
            break
    yield from lines
    # "Blocked on paper" has a paragraph of its own, and without it the key fits one line.
    key = (f'"{word}" {meaning}' for word, meaning in label_key(stances) if word != "on paper")
    yield paint("   ".join(key), "dim")


def _cell(stance: Stance | None, is_tight: bool) -> Cell:
    if stance is None:
        return "-", "dim"
    # With the longest label in every column, the table is too wide.
    label = "on paper" if is_tight and stance.may_not_obey else stance_label(stance)
    return label, TONES[VERDICTS[stance.access]]


def _cautions(
    report: Report, stances: list[Stance], agents: list[AgentAccess], registry: Registry
) -> Iterator[str]:
    cautions = [
        f"{agent.token} is {LEVELS[agent.access]}, but {_otherwise(agent.alternatives)}."
        for agent in agents
        if agent.alternatives
    ]
    is_brief = len(agents) < len(report.agents)
    yield from _labelled("Contested: ", cautions[: _FEW * 2 if is_brief else None])
    unbound: dict[str, dict[str, None]] = {}
    for stance in (each for each in stances if each.may_not_obey):
        for token in (registry[control.token] for control in stance.controls):
            if token.obeys != "yes":
                unbound.setdefault(OBEDIENCE[token.obeys], {})[token.token] = None
    promises = [f"{listed(tokens)} ({words})." for words, tokens in unbound.items()]
    yield from _labelled("Blocked on paper: ", promises)
    yield from _labelled("Declared: ", _declared(report, _FEW if is_brief else MOST_LISTED))
    notes = list(dict.fromkeys(note for stance in stances for note in stance.notes))
    if not report.is_judged:
        notes.append("Some patterns hold too many wildcards to compare exactly.")
    yield from _labelled("Note: ", notes)


def _labelled(label: str, sentences: list[str]) -> list[str]:
    return paragraph(" ".join(sentences), label, "doubt", 4) if sentences else []


def _otherwise(alternatives: list[Alternative]) -> str:
    def condition(each: Alternative) -> str:
        if each.follows:
            return f"if it still follows {each.follows}"
        return f"to a {'prefix-matching' if each.reading == 'prefix' else each.reading} parser"

    return listed(f"{LEVELS[each.access]} {condition(each)}" for each in alternatives)


def _declared(report: Report, most: int) -> list[str]:
    by_line: dict[tuple[str, str], list[str]] = {}
    for each in report.preferences:
        scope = f" for {shortened(each.path)}" if each.path else ""
        use = "AI answers" if each.use == "answers" else each.use
        said = f"{'yes' if each.allowed else 'no'} to {use}"
        where = f"{each.syntax} on line {each.line}{scope}"
        whom = listed(map(crawler_name, each.agents), _FEW) or "every crawler"
        by_line.setdefault((where, whom), []).append(said)
    sentences = [
        f"{where} says {listed(said)}, addressed to {whom}."
        for (where, whom), said in by_line.items()
    ]
    if len(sentences) > most:
        sentences[most:] = [f"{len(sentences) - most:,} more lines declare preferences."]
    return [*sentences, "No vendor above promises to honour that."] if sentences else []


def _token_table(agents: list[AgentAccess], registry: Registry) -> list[str]:
    def row(agent: AgentAccess) -> list[Cell]:
        bound = _GROUPS.get(str(agent.bound_by), f"as {agent.group}")
        verdict = VERDICTS[agent.access]
        return [
            agent.token,
            registry[agent.token].purpose,
            (f"likely {verdict}" if agent.contested else LEVELS[agent.access], TONES[verdict]),
            bound + (f", line {agent.lines[0]}" if agent.lines else ""),
        ]

    return table(["Crawler", "Purpose", "Access", "Group"], [row(agent) for agent in agents])
