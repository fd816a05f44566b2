"""The text of `bots`: the directory, and one token's page."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from botstance._util.wording import counted, listed
from botstance.registry import USAGE_TOKEN, Registry, Token
from botstance.render.bots.advice import block_costs, governs, instead_for_training
from botstance.render.terminal import paint, paragraph, table
from botstance.render.words import OBEDIENCE, USE_TITLES
from botstance.stance.token_lookup import Match, products_of

if TYPE_CHECKING:
    from botstance.jobs.update_bots import BotsUpdate

_LABEL_WIDTH = 13
_CRAWL_DELAY = {"yes": "honoured", "no": "ignored", "not-stated": "not stated"}
_STATUS = {"current": "", "retired": "retired", "unacknowledged": "only in block lists"}


def directory(matches: Sequence[Match]) -> Iterator[str]:
    if sentences := [governs(each) for each in matches if each.products]:
        for sentence in sentences:
            yield from paragraph(sentence)
        yield ""
    rows = [[token.token, token.vendor, token.purpose, status_note(token)] for token, _ in matches]
    yield from table(["Token", "Vendor", "Purpose", "robots.txt"], rows)


def update_text(update: "BotsUpdate", registry: Registry) -> Iterator[str]:
    if update.source is None:
        yield paint(f"Removed {counted(len(update.removed), 'added name')}.", "strong")
    else:
        yield paint(f"Added {counted(len(update.added), 'name')}", "strong") + paint(
            f" from {update.source}."
        )
        # Another run may have reset the names since.
        if tokens := [*filter(None, map(registry.token, [*update.added, *update.changed]))]:
            rows = [[token.token, token.purpose] for token in tokens]
            yield from table(["Token", "Purpose, as the list states it"], rows)
            yield from paragraph(
                "A policy that refuses a use speaks for the names with that purpose."
            )
        if update.changed:
            yield from paragraph(listed(update.changed, 20), "Purpose changed: ")
        if update.unlisted:
            kept = f"{listed(update.unlisted, 20)}. --reset forgets every added name."
            yield from paragraph(kept, "Kept, though not in this list: ")
        yield f"Known already: {update.known:,}."
        if update.skipped:
            yield f"Skipped as malformed, no valid token or too general: {update.skipped:,}."
    yield f"Registry: {update.registry_version}."


def status_note(token: Token) -> str:
    return _STATUS[token.status] or _obedience(token)


def page(token: Token, registry: Registry) -> Iterator[str]:
    yield paint(token.token, "strong") + paint(f"  {token.vendor}", "dim")
    if token.summary:
        yield from paragraph(token.summary)
    yield ""
    for label, text in (
        ("Purpose", token.purpose + ("" if token.crawls else "; it sends no request of its own")),
        *facts(token, registry),
        ("Cost", " ".join(block_costs(token, registry))),
        ("Training", " ".join(each.text for each in instead_for_training(token, registry))),
        ("User-Agent", token.user_agent),
        *(("Verify", way) for way in _ways_to_verify(token)),
        *(("Note", note) for note in token.notes),
        ("Source", f"{token.source} ({token.evidence}, checked {token.checked})"),
    ):
        if text:
            yield from paragraph(text, label.ljust(_LABEL_WIDTH), "dim")


def facts(token: Token, registry: Registry) -> Iterator[tuple[str, str | None]]:
    yield "Status", _STATUS[token.status]
    yield "Successor", token.successor
    for use, title in USE_TITLES.items():
        if products := [each.name for each in products_of(token, registry) if each.use == use]:
            yield "Governs", f"{title}: {listed(products)}"
    for vendor in registry.vendors:
        if token.token == USAGE_TOKEN and (usage := vendor.usage_token):
            when = f"from {usage.since}" if usage.since else "with no date yet"
            yield "Read by", f"{vendor.name}, {when}. {usage.note}"
    yield "robots.txt", _obedience(token)
    wildcard = ["*"] if token.follows_wildcard else []
    yield (
        "Groups",
        ", then ".join([token.token, *token.fallbacks, *wildcard])
        + ("" if wildcard else "; never *"),
    )
    if token.unconfirmed_fallbacks:
        yield "", f"Once also {listed(token.unconfirmed_fallbacks)}, which is no longer confirmed."
    if token.crawls:
        yield "Crawl-delay", _CRAWL_DELAY[token.crawl_delay]
    if token.cache_hours is not None:
        yield "Cache lag", f"up to {token.cache_hours:g} hours"


def _obedience(token: Token) -> str:
    return "varies by vendor" if token.token == USAGE_TOKEN else OBEDIENCE[token.obeys]


def _ways_to_verify(token: Token) -> list[str]:
    if not token.crawls:
        return []
    verification = token.verification
    ways = [f"addresses in {each}" for each in (*verification.range_urls, *verification.networks)]
    if verification.reverse_dns:
        ways.append(f"reverse DNS under {listed(verification.reverse_dns, last='or')}")
    if verification.signature_agent:
        ways.append(f"requests signed by {verification.signature_agent}")
    if verification.runs_on_user_machines:
        ways.append("it may also run on a user's own machine, where no check applies")
    return ways or ["no published method"]
