"""Look up tokens by what a person has at hand: a name, a header, a vendor or a product."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from botstance._util.wording import closest
from botstance.registry import Registry, Token, Use, Vendor
from botstance.registry.typos import skeleton
from botstance.registry.user_agents import Claims, with_spaces
from botstance.stance.fallbacks import fallbacks_for
from botstance.stance.parsed import ParsedFile

# Several times the longest real User-Agent.
LONGEST_QUERY = 4000
_HEADER_MARKS = re.compile(r"[/;:(]|\s+v?\d+\.\d")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_TIME = re.compile(r"\d\d:\d\d:\d\d|\|\d{13}\|")
_NO_HEADER = re.compile(r"[A-Z]{3,7} |/|https?:|-?$")
_PRODUCT = re.compile(r"(?!HTTP/)[A-Za-z][\w.-]*/\d")
_ESCAPE = re.compile(r"%(?:25)?(?:20|2[fF])")
# GPTBott is this alike to GPTBot; AhrefsBot is not to any AI crawler.
_TYPO_LIKENESS = 0.85
_MOST_MEANT = 4
_WORD = re.compile(r"[^\W_]+")


class Product(NamedTuple):
    """What a token governs. It may be another vendor's, as Brave Search is for Googlebot."""

    name: str
    use: Use
    vendor: Vendor


class Match(NamedTuple):
    token: Token
    products: tuple[Product, ...] = ()
    """Those of its products that the query names."""


def products_of(token: Token, registry: Registry) -> list[Product]:
    return _products(registry).get(token.token, [])


@lru_cache(maxsize=4)
def _products(registry: Registry) -> dict[str, list[Product]]:
    products: dict[str, list[Product]] = {}
    for vendor in registry.vendors:
        for use, policy in vendor.uses.items():
            for each in policy.controls:
                products.setdefault(each.token, []).append(Product(each.product, use, vendor))
    return products


def header_in(pasted: str, registry: Registry) -> str:
    """The User-Agent in a whole log line, or in one that is escaped. Else the text as it is."""
    text = pasted[:LONGEST_QUERY].strip()
    # The header follows the request and the Referer, either of which may name a crawler.
    fields = [each for each in _QUOTED.findall(text) if not _NO_HEADER.match(each)]
    is_line = _TIME.search(text) is not None or text.startswith("{")
    if is_line and not fields:
        fields = re.split(r"[\t|]" if "\t" in text or "|" in text else " ", text)
        fields = [each for each in fields if not _NO_HEADER.match(each)]
    claims = Claims(registry)
    headers = [_unescaped(each) for each in (reversed(fields) if is_line else [text])]
    found = [each for each in headers if claims.token_of(each)]
    found += [each for each in headers if _PRODUCT.match(each)]
    return found[0] if found else text if is_line else headers[0]


def _unescaped(header: str) -> str:
    header = unquote(unquote(header)) if _ESCAPE.search(header) else header
    return with_spaces(header.replace("\\/", "/"))


def meant_by(robots: ParsedFile, agent: str) -> list[str] | None:
    """None for a crawler that is known or that the file names. Else the tokens that it may mean.

    Any other name falls to the `*` group, whose verdict would pass for a real answer.
    """
    registry = robots.fallbacks.registry
    name = robots.fallbacks.token_in(agent)
    token = registry.token(name)
    if len(words := agent.split()) > 1 and all(map(registry.token, words)):
        return [registry[each].token for each in words][:_MOST_MEANT]
    if agent.strip() == "*" or (token and token.status == "current"):
        return None
    vendor = registry.vendor(agent)
    if token and not vendor:
        return None
    matches = search(agent, registry)
    products = [each for match in matches for each in match.products]
    # Whoever says ChatGPT may as well mean the crawler that trains it.
    uses = [product.vendor.uses[product.use] for product in products]
    uses += [use for product in products[:1] for use in product.vendor.uses.values()]
    governing = [control.token for use in uses for control in use.controls]
    if name.lower() in robots.names() and not governing:
        return None
    near = closest(name, (each.token for each in registry.tokens), likeness=_TYPO_LIKENESS)
    near += [each.token.token for each in matches if len(agent) > 3]
    return list(dict.fromkeys(governing or near))[:_MOST_MEANT]


def token_named(query: str, registry: Registry) -> Token | None:
    """The token that a name, a name with its version, or a whole header stands for."""
    name = header_in(query, registry).strip("\"'")
    if _HEADER_MARKS.search(name):
        name = fallbacks_for(registry).token_in(name)
    return registry.token(name)


def search(query: str, registry: Registry) -> list[Match]:
    """The token named, then those that govern a product named, then others that hold each word."""
    query = query[:LONGEST_QUERY]
    if not query.strip():
        return [Match(token) for token in registry.tokens]
    named = token_named(query, registry)
    words = _words(query)
    found: dict[str, Match] = {}
    if words:
        found.update(_holding(set(words), registry))
        # People type a name in parts, as in "chat gpt".
        joined = _holding({"".join(words)}, registry) if len(words) > 1 else ()
        found.update(each for each in joined if each[1].products)
    if named:
        for name in filter(None, (named.token, named.successor)):
            found.setdefault(name, Match(registry[name]))

    def order(match: Match) -> tuple[bool, ...]:
        token = match.token
        # OpenAI is an undocumented token too, and whoever types it means the vendor.
        is_meant = token is named and not registry.vendor(token.token)
        return not is_meant, not match.products, token.minor, token.status != "current"

    return sorted(found.values(), key=order)


def suggestions(query: str, registry: Registry) -> list[str]:
    """The tokens and vendors that a query with no match may have meant."""
    known = [each.token for each in registry.tokens] + [each.name for each in registry.vendors]
    return closest(query[:LONGEST_QUERY], known, most=3)


def _holding(words: set[str], registry: Registry) -> Iterator[tuple[str, Match]]:
    for vendor in registry.vendors:
        for token in vendor.tokens:
            products = products_of(token, registry)
            named = tuple(each for each in products if _begin(words, _names_of(each)))
            # A name is matched anywhere, since GPT is in the middle of ChatGPT-User.
            names = f"{skeleton(token.token)} {skeleton(vendor.name)}"
            rest = {word for word in words if word not in names}
            prose = [token.summary, vendor.name, *(each.name for each in products)]
            if named or _begin(rest, prose + list(vendor.other_names if products else ())):
                yield token.token, Match(token, named)


def _names_of(product: Product) -> list[str]:
    vendor = product.vendor
    names = [product.name, product.use, vendor.name]
    if assistant := vendor.assistant:
        # Where products carry its name, the rest are not its own: Google Search is not Gemini.
        controls = (each for policy in vendor.uses.values() for each in policy.controls)
        if not any(assistant.name in each.product for each in controls):
            known_as = [assistant.name, assistant.former_name]
            names += [*known_as, *map(skeleton, known_as)]
    return names


def _begin(words: set[str], texts: Iterable[str]) -> bool:
    """Whether each word begins a word of the texts."""
    held = _words(" ".join(texts))
    return all(any(each.startswith(word) for each in held) for word in words)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
