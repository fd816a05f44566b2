"""Changes of effect and of lines, the policy gate's verdict and an edit's result, as text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from botstance._util.wording import listed, shortened
from botstance.jobs.diff import Difference
from botstance.policy.gate import Breach, Compliance, search_warning
from botstance.render.terminal import DIFF_TONES, paint, paragraph
from botstance.render.words import LEVELS, USE_TITLES
from botstance.stance.changes import Change, PreferenceChange, StanceChange, crawler_name
from botstance.stance.outcome import UNSEEN

_MOST_TOKENS = 12
_MOST_RECORDS = 10
_ANSWERS = {True: "yes", False: "no", None: "unstated"}
# Harmless on a terminal, and `patch` needs them: a tab, a byte order mark, the CR of a line end.
_VERBATIM = re.compile(r"([\t\ufeff]|\r$)")

if TYPE_CHECKING:
    from botstance.edit.apply import Applied, Kept

# By whether the blocks break the policy.
_LEFT = {
    True: ("Left blocked by name: ", "If you mean that, add the names to `init` with `--keep`."),
    False: ("Also blocked by name: ", "That does not break the policy."),
}


def difference_text(difference: Difference) -> Iterator[str]:
    if difference.old.from_audit or difference.new.from_audit:
        text = "To compare the grade, the pages and the server too, give two saved audits."
        yield from paragraph(text, "Only robots.txt was compared. ", "doubt", 0)
    if difference.changes is None:
        for side in (difference.old, difference.new):
            if side.outcome in UNSEEN:
                yield from paragraph(
                    f"{side.target} was not seen: {side.reason}.", "Unknown. ", "doubt", 0
                )
        return
    for side in (difference.old, difference.new):
        if side.outcome != "parsed":
            yield paint(
                f"{side.target} has no rules ({side.reason}), so everything is open.", "dim"
            )
        if side.truncated:
            text = f"{side.target} is over the size limit, and its end was not compared."
            yield from paragraph(text, "Cut short. ", "doubt", 0)
    if difference.differs is False:
        yield "No change in effect: every crawler gets the same verdict on every path."
    elif difference.differs and not (difference.changes or difference.stances):
        yield "Every crawler gets the same verdict, but what the file declares has changed."
    yield from _stance_lines(difference.stances)
    yield from _preference_lines(difference.preferences)
    yield from change_lines(difference.changes)
    for label, records in (("added: ", difference.added), ("removed: ", difference.removed)):
        yield from (
            paint(label, "dim") + paint(shortened(each, 200)) for each in records[:_MOST_RECORDS]
        )
        if len(records) > _MOST_RECORDS:
            yield paint(f"{label}{len(records) - _MOST_RECORDS:,} more", "dim")


def _stance_lines(stances: list[StanceChange]) -> Iterator[str]:
    vendors: dict[tuple[str, str], list[str]] = {}
    for each in stances:
        turn = f"{LEVELS[each.before]} -> {LEVELS[each.after]}"
        vendors.setdefault((USE_TITLES[each.use], turn), []).append(each.vendor)
    for title in USE_TITLES.values():
        for (use, turn), names in vendors.items():
            if use == title:
                yield from paragraph(f"{turn}: {listed(names, 8)}", use.ljust(14), "strong")
    if vendors:
        yield ""


def _preference_lines(changes: list[PreferenceChange]) -> Iterator[str]:
    alike: dict[PreferenceChange, list[str]] = {}
    for each in changes:
        alike.setdefault(replace(each, token=""), []).append(each.token)
    for each, tokens in islice(alike.items(), _MOST_RECORDS):
        if each.witness is None:
            text = f"too many lines or wildcards to compare what is declared to {_who(tokens)}"
            yield from paragraph(text, "unknown: ", "doubt", 4)
        else:
            turn = f"{USE_TITLES[each.use]} {_ANSWERS[each.before]} -> {_ANSWERS[each.after]}"
            text = f"{turn} on {shortened(each.witness, 200)} for {_who(tokens)}"
            yield from paragraph(text, f"{each.syntax}: ", "strong", 4)
    if len(alike) > _MOST_RECORDS:
        yield paint(f"{len(alike) - _MOST_RECORDS:,} more changes to what is declared", "dim")


def _who(tokens: list[str]) -> str:
    return listed(map(crawler_name, tokens), _MOST_TOKENS)


def change_lines(changes: list[Change]) -> Iterator[str]:
    """Tokens that change alike share a line."""
    alike: dict[tuple[str | None, bool | None], list[str]] = {}
    for change in changes:
        alike.setdefault((change.witness, change.after), []).append(change.token)
    for (witness, after), tokens in alike.items():
        if witness is None:
            text = f"too many wildcards to compare for {_who(tokens)}"
            yield from paragraph(text, "unknown: ", "doubt", 4)
        else:
            label = "now open: " if after else "now blocked: "
            text = f"{shortened(witness, 200)} for {_who(tokens)}"
            yield from paragraph(text, label, "open" if after else "closed", 4)


def painted_diff(diff: str) -> Iterator[str]:
    for line in diff.removesuffix("\n").split("\n"):
        tone = DIFF_TONES.get(line[:1], "plain")
        pieces = _VERBATIM.split(line)
        pieces[::2] = [piece and paint(piece, tone) for piece in pieces[::2]]
        yield "".join(pieces)


def verdict_text(verdict: Compliance, has_only_a_switch: bool = False) -> Iterator[str]:
    if verdict.status == "met":
        yield paint("Policy met", "strong") + " on every path."
    else:
        title = paint(
            f"Policy {verdict.status}", "error" if verdict.status == "broken" else "doubt"
        )
        yield title + (paint(f": {verdict.reason}.") if verdict.reason else ":")
    yield from _breach_lines(verdict.breaches)
    if names := ",".join(verdict.blocked_by_name):
        yield paint(f"The file blocks {listed(verdict.blocked_by_name)} by name.")
        if has_only_a_switch:
            yield paint("  Only the platform's switch can let them in: `botstance apply` says how.")
        else:
            yield paint(f"  To let them in, add to `botstance apply`: --unblock {names}")
        yield paint(f"  To keep them out, add to `botstance init`: --keep {names}")
    yield from _search_lines(verdict.out_of_search)
    yield from caveat_lines(verdict.caveats)


def _search_lines(products: dict[str, str]) -> list[str]:
    return paragraph(search_warning(products), "Warning: ", "error", 4) if products else []


def conclusion(applied: Applied) -> str:
    """What the proof of an edit covers."""
    if applied.breaches:
        rest = "The rest of the edit is proven" if applied.edits else "Nothing else needs to change"
        return f"Lines that were left as they are still break the policy. {rest}."
    if applied.edits:
        return "Proven on every path: the policy holds, and no other verdict changes."
    return "The file already meets the policy on every path."


def applied_lines(applied: Applied) -> Iterator[str]:
    """The preferences that an edit mended, its proof, and the blocks that it left."""
    mended = dict.fromkeys(
        f"{said.syntax} says {'no' if said.allowed else 'yes'} to {said.use}"
        + (f" for {shortened(said.path)}" if said.path else "")
        for said in applied.mended
    )
    for sentence in mended:
        yield from paragraph(sentence, "now declared: ", "strong", 4)
    yield paint(conclusion(applied), "error" if applied.breaches else "strong")
    yield from _breach_lines(applied.breaches)
    yield from _search_lines(applied.out_of_search)
    for breaks, (title, remark) in _LEFT.items():
        choices = [each for each in applied.choices().items() if each[0].breaks_policy == breaks]
        if choices:
            names = listed(blocked_names(*each) for each in choices)
            yield from paragraph(f"{names}. {remark}", title, "doubt", 4)
            yield paint(f"    To lift: --unblock {','.join(block.token for block, _ in choices)}")


def blocked_names(block: Kept, followers: list[str]) -> str:
    """Names such as `Googlebot (followed by Applebot)` or `bingbot (through msnbot)`."""
    if followers:
        return f"{block.token} (followed by {listed(followers)})"
    return block.token + ("" if block.group == block.token else f" (through {block.group})")


def _breach_lines(breaches: list[Breach]) -> Iterator[str]:
    for topic, fact in breach_facts(breaches):
        yield from paragraph(fact, f"  {topic}: ", "strong", 4)


def breach_facts(breaches: list[Breach]) -> Iterator[tuple[str, str]]:
    alike: dict[tuple[str, str], dict[str, None]] = {}
    for breach in breaches:
        topic = USE_TITLES[breach.use] if breach.use else "Crawler"
        cause = f"line {breach.line}" if breach.line else "no rule matches"
        path = shortened(breach.witness, 200)
        fact = f"{path} is {'open' if breach.allowed else 'blocked'} ({cause}) for"
        if breach.declared:
            answer = "yes" if breach.allowed else "no"
            fact = f"{breach.declared} says {answer} for {path} ({cause}) to"
        token = "all crawlers" if breach.token == "*" else breach.token
        alike.setdefault((topic, fact), {})[token] = None
    for (topic, fact), tokens in alike.items():
        yield topic, f"{fact} {listed(tokens)}"


def caveat_lines(caveats: list[str]) -> Iterator[str]:
    for caveat in caveats:
        yield from paragraph(caveat, "Note: ", "doubt", 4)
