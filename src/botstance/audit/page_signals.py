"""What the signals on a site's pages do to each vendor's stances, by the registry and the date."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import listed, shortened
from botstance.policy.model import Policy
from botstance.registry import USAGE_TOKEN, PageSignal, Use, Vendor
from botstance.signals.page_facts import EXPIRY, Carrier, Directive, PageFacts
from botstance.site.broken_pages import flaws_of, pages_read
from botstance.site.parsed_site import Site, per_site
from botstance.site.urls import paths_shown
from botstance.stance.access import Level
from botstance.stance.explain import NO_EXCEPTIONS
from botstance.stance.uses import Stance, controls, governed_uses, with_access

Effect = Literal["closes", "limits", "opens", "unseen", "early", "expired", "cancelled"]

NOINDEX = "noindex"
_MOST_ROWS_A_PAGE = 100


class SignalReader(NamedTuple):
    """A use that page signals govern, and the crawler that must fetch a page to see them."""

    vendor: Vendor
    use: Use
    token: str
    product: str

    @property
    def signals(self) -> tuple[PageSignal, ...]:
        return self.vendor.uses[self.use].page_signals

    def is_addressed(self, directive: Directive) -> bool:
        # A vendor that borrows another's robots.txt group does not answer to its name in a tag.
        own = (each.token for each in self.vendor.tokens)
        return directive.scope is None or (
            directive.scope == self.token.lower() and self.token in own
        )


class SignalEffect(NamedTuple):
    directive: Directive
    signal: PageSignal
    effect: Effect


@per_site
def readers(site: Site) -> list[SignalReader]:
    found = []
    for vendor, use in governed_uses(site.registry):
        policy = vendor.uses[use]
        if policy.page_signals:
            crawling = (each for each in policy.controls if site.registry[each.token].crawls)
            control = next(crawling, policy.controls[0])
            found.append(SignalReader(vendor, use, control.token, control.product))
    return found


@per_site
def own_pages(site: Site) -> list[PageFacts]:
    """The pages that this robots.txt governs: the first may redirect anywhere."""
    return [page for page in site.pages if site.is_on_origin(page.url)]


def html_pages(site: Site) -> list[PageFacts]:
    return [page for page in own_pages(site) if page.is_html]


def signal_name(directive: Directive) -> str:
    """The directive's name, as the registry spells it."""
    if length := re.fullmatch(r"max-snippet:(\d+)", directive.name):
        return "max-snippet:N" if length[1].strip("0") else "max-snippet:0"
    return NOINDEX if directive.name == "none" else directive.name


def is_noindex(page: PageFacts) -> bool:
    return any(each.scope is None and signal_name(each) == NOINDEX for each in page.directives)


def sound_pages(site: Site) -> list[PageFacts]:
    """The pages that are no wall, copy or shell."""
    flaws = flaws_of(site)
    sound = {page.final_url for path, page in pages_read(site).items() if not flaws[path]}
    return [page for page in html_pages(site) if page.url in sound]


def public_pages(site: Site) -> list[PageFacts]:
    """The sound pages that any crawler may fetch and index."""
    indexable = (page for page in sound_pages(site) if not is_noindex(page))
    return [page for page in indexable if site.robots.allowed(page.url, "*")]


def outcomes(
    site: Site, reader: SignalReader, page: PageFacts, *, is_seen: bool = False
) -> list[SignalEffect]:
    """What the page's signals do. With `is_seen`, as if robots.txt let the reader see them."""
    if not page.directives:
        return []
    known = {signal.name: signal for signal in reader.signals}
    addressed = [
        (each, EXPIRY if each.has_expired(site.judge.as_of) else signal_name(each))
        for each in page.directives
        if reader.is_addressed(each)
    ]
    names = {name for _, name in addressed}
    is_seen = is_seen or site.robots.allowed(page.url, reader.token)
    return [
        SignalEffect(directive, known[name], _effect(known[name], site.judge.as_of, is_seen, names))
        for directive, name in addressed
        if name in known
    ]


def out_of_date(signal: PageSignal, day: date) -> Literal["early", "expired"] | None:
    if signal.since and day < signal.since:
        return "early"
    return "expired" if signal.until and day > signal.until else None


def policy_refuses(policy: Policy, reader: SignalReader) -> bool:
    wish = policy.wish(reader.vendor.name, reader.use)
    return wish is not None and wish.choice == "refuse"


def closes_page(site: Site, reader: SignalReader, page: PageFacts) -> bool:
    return any(each.effect == "closes" for each in outcomes(site, reader, page))


def closing_signals(reader: SignalReader, day: date) -> list[PageSignal]:
    """The tags to write so that the use is closed on this day and stays closed."""
    usable = [
        signal
        for signal in reader.signals
        if not (signal.partial or signal.opens or out_of_date(signal, day) == "expired")
        # Leaving the index is no way to refuse answers alone.
        and (signal.name != NOINDEX or reader.use == "search")
        and signal.name != EXPIRY
    ]
    lasting = [signal for signal in usable if signal.until is None][:1]
    if lasting and not out_of_date(lasting[0], day):
        return lasting
    return [signal for signal in usable if signal.until][:1] + lasting


def _effect(signal: PageSignal, day: date, is_seen: bool, names: set[str]) -> Effect:
    if lapse := out_of_date(signal, day):
        return lapse
    if not is_seen:
        return "unseen"
    if signal.yields_to in names:
        return "cancelled"
    return "opens" if signal.opens else "limits" if signal.partial else "closes"


class SignalRow(Struct, frozen=True):
    page: str
    signal: str
    scope: str | None
    carrier: Carrier
    # In words; just "unseen" when no crawler that reads the signal may fetch the page.
    effect: str


def stances_with_pages(site: Site, stances: list[Stance]) -> list[Stance]:
    by_use = {(reader.vendor.name, reader.use): reader for reader in readers(site)}
    pages = own_pages(site)
    return [
        _folded(site, reader, stance, pages)
        if (reader := by_use.get((stance.vendor, stance.use)))
        else stance
        for stance in stances
    ]


def is_open(site: Site, url: str, tokens: list[str], found: list[SignalEffect]) -> bool:
    """Whether the tokens and the signals found leave a page open."""
    effects = {each.effect for each in found}
    return "closes" not in effects and all(
        site.robots.allowed(url, token) or (token == USAGE_TOKEN and "opens" in effects)
        for token in tokens
    )


def signal_rows(site: Site) -> list[SignalRow]:
    rows = []
    for page in own_pages(site):
        applied: dict[Directive, list[tuple[SignalReader, SignalEffect]]] = {}
        for reader in readers(site):
            for outcome in outcomes(site, reader, page):
                applied.setdefault(outcome.directive, []).append((reader, outcome))
        shown = sorted(page.directives, key=lambda each: each not in applied)[:_MOST_ROWS_A_PAGE]
        for each in shown:
            scope = each.scope and shortened(each.scope)
            effect = _in_words(applied.get(each, []))
            rows.append(SignalRow(page.url, shortened(each.name), scope, each.carrier, effect))
    return rows


def _folded(site: Site, reader: SignalReader, stance: Stance, pages: list[PageFacts]) -> Stance:
    tokens = [token.token for token in controls(site.judge, reader.vendor, reader.use)]
    found = {page.url: outcomes(site, reader, page) for page in pages}
    changed = [
        url
        for url, effects in found.items()
        if effects and is_open(site, url, tokens, effects) != is_open(site, url, tokens, [])
    ]
    notes = [*stance.notes, *_notes(reader, found)]
    stance = replace(stance, notes=notes, products=_closed_products(site, reader, stance, found))
    if not changed:
        return stance
    access = _level(stance.access, [is_open(site, url, tokens, found[url]) for url in found])
    stance = replace(with_access(stance, access), pages=changed)
    if access in ("open", "closed"):
        return replace(stance, exceptions=NO_EXCEPTIONS, contested=False, alternatives=[])
    return stance


def _closed_products(
    site: Site, reader: SignalReader, stance: Stance, found: dict[str, list[SignalEffect]]
) -> dict[str, Level]:
    """The products that signals close. Only leaving the index reaches past the reader's own."""
    products: dict[str, Level] = {}
    for control in stance.controls:
        is_own = control.product == reader.product
        closed = {
            url
            for url, effects in found.items()
            for each in effects
            if each.effect == "closes" and (is_own or each.signal.name == NOINDEX)
        }
        if closed:
            left = [url not in closed and site.robots.allowed(url, control.token) for url in found]
            if products.get(control.product) != "closed":
                products[control.product] = _level(control.access, left)
    return products


def _level(before: Level, verdicts: list[bool]) -> Level:
    """The access, once signals have changed the verdict on some page."""
    if not any(verdicts):
        return "closed"
    if before == "unknown":
        return before
    if before.startswith("open"):
        return "open-except"
    return "open" if all(verdicts) else "closed-except"


def _notes(reader: SignalReader, found: dict[str, list[SignalEffect]]) -> Iterator[str]:
    places: dict[str, dict[str, None]] = {}
    for url, each_page in found.items():
        for outcome in each_page:
            name = outcome.signal.name
            said = f"{name} {_verb(outcome)} {reader.product}"
            if outcome.signal.named_only and outcome.directive.scope is None:
                said += f", if it counts without the name {reader.token}, which is unconfirmed"
            places.setdefault(said, {})[url] = None
    for said, urls in places.items():
        yield f"On {len(urls)} of {len(found)} pages read ({paths_shown(urls)}), {said}."


def _verb(outcome: SignalEffect) -> str:
    return {
        "closes": "closes",
        "limits": "limits",
        "opens": f"sets {USAGE_TOKEN} aside for",
        "unseen": "is unseen for",
        "early": f"counts from {outcome.signal.since} for",
        "expired": f"counted until {outcome.signal.until} for",
        "cancelled": f"yields to {outcome.signal.yields_to} for",
    }[outcome.effect]


def _in_words(applied: list[tuple[SignalReader, SignalEffect]]) -> str:
    if not applied:
        return "changes no stance"
    if all(outcome.effect == "unseen" for _, outcome in applied):
        return "unseen"
    uses: dict[str, dict[str, list[str]]] = {}
    for reader, outcome in applied:
        uses.setdefault(_verb(outcome), {}).setdefault(reader.use, []).append(reader.vendor.name)
    return "; ".join(
        f"{verb} {listed(f'{use} ({listed(vendors)})' for use, vendors in by_use.items())}"
        for verb, by_use in uses.items()
    )
