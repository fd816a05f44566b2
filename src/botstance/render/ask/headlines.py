"""The headline sentences of `ask`, and the phrases that its sections share."""

from collections.abc import Iterator

from botstance._util.wording import counted, day_text, listed
from botstance.ask.records import (
    AnswerCounts,
    AskReport,
    AssistantResult,
    Cause,
    Obstacle,
    Rate,
    RateChange,
    Source,
    SourceStance,
)
from botstance.render.cells import percent
from botstance.stance.access import RESTRICTIVE_FIRST, VERDICTS

CAUSES: dict[Cause, str] = {
    "key_rejected": "the key was rejected",
    "quota": "the quota ran out",
    "bad_request": "the vendor did not accept the request",
    "rate_limit": "the vendor's rate limit was reached",
    "server": "the vendor's server failed",
    "timeout": "no reply came in time",
    "connection": "the connection failed",
    "search": "the web search failed",
    "incomplete": "the answer was cut short",
    "refused": "the assistant declined to answer",
    "unreadable": "the reply could not be read",
    "not_asked": "the run ended first",
}


def interval_text(rate: Rate) -> str:
    return f"{100 * rate.low:.0f}-{rate.high:.0%}"


def rate_text(rate: Rate | None) -> str:
    """Words such as `37.5% (17-63%)`."""
    return f"{percent(rate.count, rate.of)} ({interval_text(rate)})" if rate else "-"


def stance_for(source: Source, assistant: AssistantResult) -> SourceStance | None:
    """The more restrictive of the vendor's search and answers stances."""
    stances = [each for each in source.stances if each.vendor == assistant.vendor]
    return min(stances, key=lambda each: RESTRICTIVE_FIRST.index(each.access), default=None)


def headline(report: AskReport, assistant: AssistantResult) -> str:
    """The answer for one assistant. Failed requests are named, and are no part of its counts."""
    if not assistant.answers:
        # A request that was never sent follows from another failure, if there is one.
        first = min(assistant.failures, key=lambda x: (x.cause == "not_asked", -x.count))
        return f"{assistant.title} gave no answer, so nothing is known: {CAUSES[first.cause]}."
    if not assistant.searches:
        named = part_of(assistant.mentioned, assistant.answers)
        told = f"{assistant.title}, asked without search, named you in {named}"
    elif assistant.cited is None:
        told = (
            f"{assistant.title} marked no sources in its {counted(assistant.answers, 'answer')}, "
            f"so whom it cited is unknown; its search found you for {assistant.retrieved:,}"
        )
    elif assistant.cited:
        told = _cited(report, assistant)
    else:
        told = _never_cited(report, assistant)
    failed = assistant.failed - unasked(assistant)
    unmarked = assistant.unmarked * (assistant.cited is not None)
    aside = f" In {unmarked:,} more, it marked no sources." * bool(unmarked)
    return f"{told}.{aside}{_rival_named(report, assistant)}" + not_counted(failed)


def marked_answers(counts: AnswerCounts) -> int:
    """The answers of which it is known whom they cite."""
    return counts.answers - counts.unmarked


def _rival_named(report: AskReport, assistant: AssistantResult) -> str:
    """A sentence if a rival is named more than the site, which a count of citations would hide."""
    voices = [x for x in report.voices if (x.assistant, x.topic) == (assistant.assistant, None)]
    own, *rivals = [(x.mentioned.count, x.domain) for x in voices if x.mentioned]
    count, rival = max(rivals, key=lambda each: each[0], default=own)
    if count <= own[0]:
        return ""
    return (
        f" It named your rival {rival} in {part_of(count, assistant.answers)}"
        + f", and you in {own[0]:,}" * assistant.searches
        + "."
    )


def not_counted(failed: int) -> str:
    return f" Not counted: {counted(failed, 'failed request')}." if failed else ""


def unasked(assistant: AssistantResult) -> int:
    return sum(each.count for each in assistant.failures if each.cause == "not_asked")


def part_of(count: int, answers: int) -> str:
    return f"{count:,} of {counted(answers, 'answer')}"


def _cited(report: AskReport, assistant: AssistantResult) -> str:
    part = part_of(assistant.cited or 0, marked_answers(assistant))
    text = f"{assistant.title} cited you in {part}"
    if any(assistant.rivals.values()):
        rival, count = max(assistant.rivals.items(), key=lambda each: each[1])
        text += f", and your rival {rival} in {count:,}"
    if assistant.obstacle:
        text += f". You were cited although {in_the_way(report, assistant.obstacle)}"
    return text


def _never_cited(report: AskReport, assistant: AssistantResult) -> str:
    answers = counted(marked_answers(assistant), "answer")
    others = [each for each in report.sources if each.cited_by.get(assistant.assistant)]
    rivals = [each for each in report.sites if assistant.rivals.get(each.domain)]
    if not others and assistant.unsearched == assistant.answers:
        return f"{assistant.title} made no web search for its {answers}, and cited no one"
    if others:
        who = counted(len(rivals), "rival") if rivals else counted(len(others), "other site")
        text = f"{assistant.title} cited {who} and never you in {answers}"
    else:
        text = f"{assistant.title} cited no one in {answers}"
    if assistant.obstacle:
        theirs = _theirs(rivals or others, assistant) if closes_site(assistant.obstacle) else ""
        return f"{text}; {in_the_way(report, assistant.obstacle)}{theirs}"
    if assistant.retrieved:
        text += f", though its search found you for {assistant.retrieved:,} of them"
    if assistant.way != "clear":
        return f"{text}; whether your robots.txt is in the way is unknown"
    # An audit finds more kinds of cause than a stance holds, and tells of them itself.
    return text if report.audited else f"{text}; nothing in your robots.txt is in the way"


def closes_site(obstacle: Obstacle) -> bool:
    return obstacle.kind == "robots" and not obstacle.urls


def _theirs(sources: list[Source], assistant: AssistantResult) -> str:
    """How the files of the cited sites compare. Only one that was read is said not to block."""
    stances = [stance_for(each, assistant) for each in sources]
    verdicts = [VERDICTS[each.access] if each else "unknown" for each in stances]
    if (count := verdicts.count("open")) == 0:
        return ", as theirs do too" if set(verdicts) == {"blocked"} else ""
    some = "" if count == len(sources) else f"{count:,} of "
    some = f"at least {some}" if "unknown" in verdicts else some
    return f", and {some}theirs {'does' if count == 1 else 'do'} not"


def in_the_way(report: AskReport, obstacle: Obstacle) -> str:
    """A clause such as `your robots.txt blocks OAI-SearchBot at line 157`."""
    if obstacle.kind != "robots" or obstacle.line is None:
        return obstacle.message
    is_main = obstacle.host.removeprefix("www.") == report.site
    file = "your robots.txt" if is_main else f"the robots.txt of {obstacle.host}"
    pages = f" from {counted(len(obstacle.urls), 'page')}" * bool(obstacle.urls)
    doubt = " (parsers differ on that)" * obstacle.contested
    return f"{file} blocks {obstacle.token}{pages} at line {obstacle.line}{doubt}"


def chance_text(change: RateChange) -> str:
    return "within chance" if change.within_chance else "beyond chance"


def change_sentences(report: AskReport) -> Iterator[str]:
    """One for each change that is beyond chance, and one for all the others."""
    steady = []
    for assistant in report.assistants:
        if not (change := assistant.change):
            continue
        moves = {"cites": change.cited, "names": change.mentioned}
        real = {verb: each for verb, each in moves.items() if each and not each.within_chance}
        for verb, move in list(real.items())[:1]:
            before, after = (percent(each.count, each.of) for each in (move.before, move.after))
            way = "more" if move.after.share > move.before.share else "less"
            yield (
                f"{assistant.title} {verb} you {way} than on {day_text(change.started)}, "
                f"beyond chance: {after} of answers, against {before}."
                + " Its model changed too." * change.model_changed
                + " The country changed too." * change.country_changed
            )
        if not real:
            steady.append(assistant.title)
    if steady:
        yield f"For {listed(steady)}, any change since the last run is within chance."
