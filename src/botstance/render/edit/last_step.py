"""The owner's last step, and the answer to whether it worked, in words."""

from collections.abc import Iterator

from botstance._util.wording import listed, shortened
from botstance.edit.apply import LastStep
from botstance.jobs.confirm import Confirmation
from botstance.policy.gate import search_warning
from botstance.render.edit.changes import breach_facts
from botstance.render.terminal import Tone, paint, paragraph
from botstance.render.words import USE_TITLES

_TONES: dict[str, Tone] = {"done": "strong", "differs": "error", "unknown": "doubt"}
_SAID = {True: "yes", False: "no", None: "nothing"}


def step_title(step: LastStep) -> str:
    if step.kind == "switch":
        return f"{step.name} has only a switch" if step.platform != "cloudflare" else step.name
    if not step.instructions:
        return "There is nothing to publish"
    return "Publish it" if step.platform == "file" else f"Publish it on {step.name}"


def step_text(step: LastStep, first: str = "") -> Iterator[str]:
    """`first` is a step that comes before the platform's own."""
    yield paint(f"{step_title(step)}:", "strong")
    for sentence in step.effects:
        yield from paragraph(sentence, "  ", "plain", 2)
    for number, each in enumerate([first] * bool(first) + step.instructions, 1):
        if each is first:
            yield paint(f"  1. {first}")
        else:
            yield from paragraph(each, f"  {number}. ", "strong", 5)
    for note in step.notes:
        yield from paragraph(note, "  Note: ", "doubt", 4)
    if step.platform != "file":
        yield paint(f"  Steps as of {step.checked}. Help: {step.source}", "dim")


def verdict_of(found: Confirmation) -> str:
    if found.status == "done":
        what = "meets your policy" if found.policy else "has the effect of your edit"
        return f"Done. {found.target} {what}. Crawlers may keep the old file for about a day."
    if found.status == "unknown":
        return f"Unknown. Nothing can be said of {found.target}."
    how = "differs from your edit" if found.changes or found.preferences else "is not as you meant"
    but = ", though it meets your policy" if found.policy and found.policy.status == "met" else ""
    return f"Not done. {found.target} {how}{but}."


def differences_of(found: Confirmation) -> list[str]:
    """What the live file does otherwise, a sentence each."""
    alike: dict[str, list[str]] = {}
    for change in found.changes:
        path = shortened(change.witness or "some path", 200)
        state = {True: "is open to", False: "is blocked for", None: "may differ for"}[change.after]
        alike.setdefault(f"Live, {path} {state}", []).append(change.token)
    for each in found.preferences:
        said = f"Live, {each.syntax} says {_SAID[each.after]} on {USE_TITLES[each.use].lower()} to"
        alike.setdefault(said, []).append(each.token)
    sentences = [f"{fact} {_who(tokens)}." for fact, tokens in alike.items()]
    if found.policy and not found.changes:
        sentences += [f"{topic}: {fact}." for topic, fact in breach_facts(found.policy.breaches)]
    if found.out_of_search:
        sentences.append(search_warning(found.out_of_search))
    return sentences


def _who(tokens: list[str]) -> str:
    return "every crawler without rules of its own" if "*" in tokens else listed(tokens, 8)


def confirmation_text(found: Confirmation) -> Iterator[str]:
    word, _, rest = verdict_of(found).partition(". ")
    yield from paragraph(rest, f"{word}. ", _TONES[found.status], 0)
    for sentence in differences_of(found):
        yield from paragraph(sentence, "  ", "plain", 4)
    for cause in found.causes:
        yield from paragraph(cause, "Note: " if found.status == "done" else "Why: ", "doubt", 4)
