"""What `guard try` prints for people."""

from collections.abc import Iterator, Sequence

from botstance._util.wording import counted, listed
from botstance.guard.trial import Denials, Trial
from botstance.render.cells import Size, Verbatim
from botstance.render.document import Block, Document, Items, Prose, Section, Table

_MOST_ROWS = 10


def trial_document(
    trial: Trial, requests: int, unchecked: Sequence[str], notes: Sequence[str], everything: bool
) -> Document:
    """`requests` counts those with a User-Agent. `everything` shows each row and example."""
    sections = [Section("answer", "", list(_answer(trial, requests)))]
    for identity, title in (
        ("verified", "Verified crawlers that would be denied"),
        ("unverified", "Unverified bots on blocked URLs"),
        ("forged", "Forged requests"),
    ):
        if groups := [each for each in trial.denials if each.identity == identity]:
            sections.append(Section(identity, title, list(_denials(groups, everything))))
    doubts = [
        f"{counted(hits, 'bot request')} would pass unverified. {reason}"
        for reason, hits in sorted(trial.unverified.items(), key=lambda each: -each[1])
    ]
    if any(each.identity == "forged" for each in trial.denials):
        doubts.append("A proxy passes for a forger where the log leaves out X-Forwarded-For.")
    for name, title, lines in (
        ("unchecked", "Not checked", [*unchecked, *doubts]),
        ("notes", "Notes", notes if everything else ()),
    ):
        if lines:
            sections.append(Section(name, title, [Items(list(map(Verbatim, lines)))]))
    return Document("What the guard would have denied", "", sections)


def _answer(trial: Trial, requests: int) -> Iterator[Block]:
    if not requests:
        yield Prose("Unknown: the logs hold no request with a client's User-Agent.", "lead")
        return
    yield Prose(
        f"{trial.denied:,} of {counted(requests, 'request')} would have been denied. "
        f"{trial.bot_requests:,} named a bot, and only those can be.",
        "lead",
    )
    verified = dict.fromkeys(each.token for each in trial.denials if each.identity == "verified")
    if verified:
        yield Prose(
            f"Verified crawlers sent {trial.verified_denied:,} of the denied: "
            f"{listed(verified, 6)}. Check that you mean to block those URLs."
        )


def _denials(groups: list[Denials], everything: bool) -> Iterator[Block]:
    shown = groups if everything else groups[:_MOST_ROWS]
    more = len(groups) - len(shown)
    yield Table(
        "",
        "",
        ["Bot", "Requests", "Size", "Why"],
        [[each.token, each.hits, Size(each.bytes), _why(each)] for each in shown],
        f"--all shows {counted(more, 'more row')}." if more else "",
    )
    yield Items(
        [
            Verbatim(f"{each.token}: {example.path} ({example.file}:{example.line})")
            for each in shown
            for example in each.examples[: None if everything else 1]
        ]
    )


def _why(denials: Denials) -> str:
    if denials.code == "disallowed":
        return f"robots.txt, line {denials.line}"
    return "the policy" if denials.code == "refused" else denials.reason
