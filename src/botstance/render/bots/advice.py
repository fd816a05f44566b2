"""What the directory tells a publisher: what a block costs, what to do instead, how to verify."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from botstance._util.wording import listed
from botstance.registry import USAGE_TOKEN, Registry, Token, Vendor
from botstance.registry.model import TOKEN_PATTERN, PageSignal
from botstance.registry.user_agents import is_borrowed
from botstance.stance.fallbacks import fallbacks_for
from botstance.stance.token_lookup import Match, Product, header_in, products_of


class Advice(NamedTuple):
    text: str
    tokens: Sequence[str] = ()
    """The tokens that it says to block."""


class VerifyStep(NamedTuple):
    text: str
    places: Sequence[str] = ()
    """The lists or networks that the text ends by pointing to."""


def block_snippet(names: Sequence[str]) -> str:
    """Lines for the end of any file. A last group with no rule would take in a bare group."""
    group = "".join(f"User-agent: {name}\n" for name in names)
    return f"# Ends the group above, and changes nothing in it.\nDisallow:\n\n{group}Disallow: /\n"


def followers_of(token: Token, registry: Registry) -> list[str]:
    """The crawlers that a group for this one would bind too, so that no snippet is safe."""
    return [each.token for each in registry.borrowers if token.token in each.fallbacks]


def unknown_name(query: str, registry: Registry) -> str:
    """The name by which robots.txt could address a crawler outside the directory, if it has one."""
    header = header_in(query, registry)
    name = fallbacks_for(registry).token_in(header)
    is_name = TOKEN_PATTERN.fullmatch(name) and (name == header or "/" in header)
    return name if is_name and not is_borrowed(name) and not registry.token(name) else ""


def governs(match: Match) -> str:
    """A sentence on the products that were looked for."""
    return f"{match.token.token} governs {_names(match.products)}."


def block_costs(token: Token, registry: Registry) -> list[str]:
    """What a site loses in search and in AI answers by blocking the token."""
    costs = []
    if lost := _showing(token, registry):
        costs.append(f"Blocking {token.token} takes your pages out of {_names(lost)}.")
    elif token.purpose == "search" and token.status == "current":
        costs.append(
            f"Blocking {token.token} takes what it covers out of {token.vendor}'s search results."
        )
    for other in registry.borrowers:
        if token.token in other.fallbacks and (lost := _showing(other, registry)):
            costs.append(
                f"{other.token} follows these rules unless it has its own, "
                f"so you could lose {_names(lost)}."
            )
    return costs


def instead_for_training(token: Token, registry: Registry) -> list[Advice]:
    """How to refuse the vendor's training and keep this search crawler. Empty for other tokens."""
    vendor = registry.vendor(token.vendor)
    if not vendor or token.purpose != "search" or token.status != "current":
        return []
    if not (names := vendor.controls("training")):
        return [Advice(f"{vendor.name} documents no token for training.")]
    if token.token in names:
        return list(_without_a_token(token, vendor))
    text = f"Leave {token.token} open, and block {listed(names)}."
    if lost := [each for name in names for each in _showing(registry[name], registry)]:
        text += f" That also takes your pages out of {_names(lost)}."
    return [Advice(text, names)]


def _without_a_token(token: Token, vendor: Vendor) -> Iterator[Advice]:
    yield Advice(f"{vendor.name} has no crawler for training alone, so leave {token.token} open.")
    if (usage := vendor.usage_token) and usage.since:
        text = f"From {usage.since}, {vendor.name} reads {USAGE_TOKEN} in robots.txt."
        yield Advice(text, [USAGE_TOKEN])
    for signal in vendor.uses["training"].page_signals:
        if signal.partial or signal.opens:
            continue
        name = token.token if signal.named_only else "robots"
        tag = f'<meta name="{name}" content="{signal.name}">'
        text = f"{_days(signal)} page can refuse with `{tag}`."
        also = [
            control.product
            for use, policy in vendor.uses.items()
            if use != "training" and any(each.name == signal.name for each in policy.page_signals)
            for control in policy.controls
        ]
        yield Advice(text + f" That also takes it out of {listed(also)}." * bool(also))


def _days(signal: PageSignal) -> str:
    days = [
        f"{word} {day}" for word, day in (("from", signal.since), ("until", signal.until)) if day
    ]
    return f"{' '.join(days).capitalize()}, a" if days else "A"


def steps_to_verify(token: Token) -> list[VerifyStep]:
    """How to tell a real request from a forged one. Empty if the vendor gives no way."""
    ways = token.verification
    steps = []
    if places := (*ways.range_urls, *ways.networks):
        steps.append(
            VerifyStep(f"See whether that address is among those of {token.vendor}:", places)
        )
    if ways.reverse_dns:
        start = f"start with {ways.reverse_dns_start} and " * bool(ways.reverse_dns_start)
        only = "" if ways.reverse_dns_ipv6 else " This works for IPv4 addresses only."
        steps += [
            VerifyStep(
                f"{'Or look' if steps else 'Look'} up the address's name (reverse DNS). "
                f"It must {start}end in {listed(ways.reverse_dns, last='or')}.{only}"
            ),
            VerifyStep("Then look up that name. It must lead back to the same address."),
        ]
    if steps:
        first = "Find the request's IP address in your server's log, or your CDN's if you use one."
        steps.insert(0, VerifyStep(first))
    if ways.signature_agent:
        signed = (
            f"If the request is signed, have your CDN check that {ways.signature_agent} signed it"
        )
        steps.append(VerifyStep(f"{signed} (Web Bot Auth)."))
    return steps


def _showing(token: Token, registry: Registry) -> list[Product]:
    """Its products that show a site to readers."""
    return [each for each in products_of(token, registry) if each.use in ("search", "answers")]


def _names(products: Sequence[Product]) -> str:
    return listed(dict.fromkeys(each.name for each in products))
