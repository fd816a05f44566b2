"""Every statement of a site on how its content may be used, in one shape."""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import shortened
from botstance.robots.file import WILDCARD
from botstance.robots.index import RuleIndex, RuleTrie
from botstance.signals.legal import clauses
from botstance.signals.page_facts import PageFacts
from botstance.signals.preferences import SYNTAX_OF_KEY, DeclaredUse, read_declaration
from botstance.signals.rsl import Licence, read_rsl
from botstance.signals.tdmrep_and_ai_txt import (
    WHOLE_SITE,
    TdmFile,
    page_reservation,
    read_ai_txt,
    read_tdmrep,
    rule_from_text,
    scope_of,
)
from botstance.site.parsed_site import Site, per_site
from botstance.site.urls import absolute, joined, site_name
from botstance.stance.capture import Capture
from botstance.stance.declared import Declared, addressed_lines

Kind = Literal["tdmrep", "content-signal", "content-usage", "rsl", "ai.txt", "prose"]
# A page's tags and headers that only `filter` takes for reservations, of that page.
NoAi = Literal["noai", "noimageai"]
Carrier = Literal["file", "robots.txt", "header", "meta", "script", "text"]

# Real files state a handful of things. So many are compared in pairs, or listed from robots.txt.
MOST_OF_A_SOURCE = 200


class Reservation(Struct, frozen=True, kw_only=True):
    """A refusal of a use or, where `allowed`, a permission. Mining counts as training."""

    kind: Kind | NoAi
    source: str
    carrier: Carrier
    use: DeclaredUse = "training"
    allowed: bool
    # A robots.txt pattern. "/" is the whole site, and "/about$" one page.
    scope: str = WHOLE_SITE
    quote: str
    # Prose, which a person must confirm.
    is_candidate: bool = False
    # What an RSL licence asks in return, such as a payment.
    condition: str | None = None
    # The lower-case tokens that it is addressed to. None are listed if it is for everyone.
    agents: tuple[str, ...] = ()
    line: int | None = None
    language: str | None = None

    @property
    def reserves(self) -> bool:
        """Whether the use is refused, or at least not free to all."""
        return not self.allowed or self.condition is not None


class StatementGroup:
    """The statements of one syntax on one use to one audience. No group outranks another."""

    def __init__(self, statements: list[Reservation]) -> None:
        self.statements = statements
        rules = [rule_from_text(each.scope) for each in statements]
        # Among rules of one rank, an index finds the earliest, as TDMRep's file asks.
        for position, (rule, each) in enumerate(zip(rules, statements, strict=True)):
            rule.offset = position
            if each.kind == "tdmrep":
                rule.rank = int(each.carrier != "file")
            else:
                rule.rank = 2 * len(rule.pattern) + each.reserves
        self._index = RuleIndex([RuleTrie(rules)])

    def at(self, path: str) -> Reservation | None:
        """The statement that holds for a normalised path."""
        rule = self._index.best(path)
        return None if rule is None else self.statements[rule.offset]


def statement_groups(statements: Iterable[Reservation]) -> list[StatementGroup]:
    grouped: dict[tuple[object, ...], list[Reservation]] = {}
    for each in statements:
        key = each.kind, each.use, each.carrier == "robots.txt", each.agents
        grouped.setdefault(key, []).append(each)
    return [StatementGroup(each) for each in grouped.values()]


@per_site
def reservations(site: Site) -> list[Reservation]:
    """All the site's statements."""
    readers = (_tdmrep, _robots_lines, _headers, _rsl, _ai_txt, _prose)
    return list(dict.fromkeys(each for read in readers for each in read(site)))


def no_ai(site: Site) -> Iterator[Reservation]:
    for page in site.pages:
        for name in get_args(NoAi):
            for each in (x for x in page.directives if x.name == name):
                said = _of_page(page, name, "header" if each.carrier == "header" else "meta", name)
                yield replace(said, agents=(each.scope,) if each.scope else ())


def tdm_file(site: Site) -> tuple[str, TdmFile | None]:
    """The URL of the well-known file, and what it holds."""
    for capture in site.files("tdmrep"):
        return _url(capture), read_tdmrep(capture.body)
    return "", None


def licences(site: Site) -> Iterator[tuple[str, Carrier, Licence]]:
    for capture in site.files("licence"):
        if not capture.truncated:
            yield _url(capture), "file", read_rsl(capture.body)
    for page in site.pages:
        for document in page.inline_licences:
            yield page.url, "script", read_rsl(document)


def _url(capture: Capture) -> str:
    return capture.url or capture.final_url or ""


def _path(url: str) -> str:
    return "/" + "".join(url.partition("#")[0].split("/", 3)[3:])


def _page_scope(url: str) -> str:
    return _path(url).replace("*", "%2A").replace("$", "%24") + "$"


def _of_page(
    page: PageFacts, kind: Kind | NoAi, carrier: Carrier, quote: str, allowed: bool = False
) -> Reservation:
    """A statement in a page's tag or header, which speaks for that page alone."""
    scope = _page_scope(page.url)
    return Reservation(
        kind=kind, source=page.url, carrier=carrier, allowed=allowed, scope=scope, quote=quote
    )


def _tdmrep(site: Site) -> Iterator[Reservation]:
    url, file = tdm_file(site)
    entries = file.entries if file else []
    for index, entry in enumerate(entries):
        # An earlier pattern that matches this one, stars and all, takes every path from it.
        earlier = entries[: min(index, MOST_OF_A_SOURCE)]
        is_hidden = any(each.rule.matches(entry.rule.glob()) for each in earlier)
        if entry.reserved is not None and not is_hidden:
            yield Reservation(
                kind="tdmrep",
                source=url,
                carrier="file",
                allowed=not entry.reserved,
                scope=scope_of(entry.location),
                quote=f"tdm-reservation: {entry.reserved:d}",
            )
        if scope_of(entry.location) == WHOLE_SITE:
            break
    for page in site.pages:
        if own := page_reservation(page):
            carrier, reserved = own
            yield _of_page(page, "tdmrep", carrier, f"tdm-reservation: {reserved:d}", not reserved)


def _robots_lines(site: Site) -> Iterator[Reservation]:
    for agents, line, declaration in Declared(site.robots).lines[:MOST_OF_A_SOURCE]:
        for use, allowed in declaration.allowed.items():
            yield Reservation(
                kind=cast(Kind, line.key),
                source=_url(site.capture.robots),
                carrier="robots.txt",
                use=use,
                allowed=allowed,
                scope=scope_of(declaration.path),
                quote=shortened(f"{declaration.syntax}: {line.value()}", 200),
                agents=_addressees(agents),
                line=line.number,
            )


def _headers(site: Site) -> Iterator[Reservation]:
    for page in site.pages:
        for key, value in page.preference_headers:
            quote = shortened(f"{SYNTAX_OF_KEY[key]}: {value}", 200)
            for use, allowed in read_declaration(SYNTAX_OF_KEY[key], value).allowed.items():
                yield replace(_of_page(page, cast(Kind, key), "header", quote, allowed), use=use)


def _rsl(site: Site) -> Iterator[Reservation]:
    audiences = _licence_audiences(site)
    for url, carrier, licence in licences(site):
        for term in licence.terms:
            if "://" in term.url:
                if site_name(term.url) != site_name(site.capture.origin):
                    continue
                scope = scope_of(_path(term.url))
            else:
                scope = _page_scope(url) if carrier == "script" and not term.url else term.url
            yield Reservation(
                kind="rsl",
                source=url,
                carrier=carrier,
                use=term.use,
                allowed=term.allowed,
                scope=scope_of(scope),
                quote=term.quote + (f", on condition: {term.condition}" if term.condition else ""),
                condition=term.condition,
                agents=audiences.get(url, ()),
            )


def _licence_audiences(site: Site) -> dict[str, tuple[str, ...]]:
    """The tokens that each licence addresses: its group's, or all if it stands above the groups."""
    base = site.capture.origin.rstrip("/") + "/"
    read = {_url(each) for each in site.files("licence")}
    audiences = {url: {WILDCARD} for page in site.pages for url in absolute(page.licence_urls)}
    for agents, lines in addressed_lines(site.robots, {"license"}):
        for url in joined(base, (line.value() for line in lines)):
            if url in read:
                audiences.setdefault(url, set()).update(agents or [WILDCARD])
    return {url: _addressees(names) for url, names in audiences.items()}


def _addressees(tokens: Collection[str]) -> tuple[str, ...]:
    return () if WILDCARD in tokens else tuple(sorted({each.lower() for each in tokens}))


def _ai_txt(site: Site) -> Iterator[Reservation]:
    for capture in site.files("ai.txt"):
        for scope, allowed, quote, agents in read_ai_txt(capture.body, site.registry.token):
            yield Reservation(
                kind="ai.txt",
                source=_url(capture),
                carrier="file",
                allowed=allowed,
                scope=scope,
                quote=quote,
                agents=agents,
            )


def _prose(site: Site) -> Iterator[Reservation]:
    for page in site.legal_pages:
        for clause in clauses(page.text):
            yield Reservation(
                kind="prose",
                source=page.url,
                carrier="text",
                allowed=False,
                quote=clause.quote,
                is_candidate=True,
                language=clause.language,
            )
