"""A robots tag has no effect.

A misspelt directive, an expired one under a crawler's name such as `bingbot`, or one for a token
that fetches nothing, is a warning. `noai`, tags before their date and others that no vendor reads
are notes.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from botstance._util.wording import closest
from botstance.audit.page_signals import (
    SignalEffect,
    closing_signals,
    outcomes,
    own_pages,
    readers,
    signal_name,
)
from botstance.audit.snippets import tag_snippets
from botstance.findings.problem import Problem, Severity
from botstance.signals.page_facts import PLAIN, VALUED, PageFacts, is_known
from botstance.site.parsed_site import Site
from botstance.site.urls import paths_shown

SEVERITY = "warning"
WHY = "Someone added the tag to limit how the page is used, and it does not do that."

_MOST_DIRECTIVES_A_PAGE = 100
_LONGEST_DIRECTIVE = 60


class _Cause(NamedTuple):
    message: str
    fix: str
    severity: Severity
    # Tags that would work, as (crawler, directive).
    tags: tuple[tuple[str, str], ...] = ()


def check(site: Site) -> Iterator[Problem]:
    places: dict[_Cause, dict[str, None]] = {}
    for page in own_pages(site):
        for cause in (*_out_of_date(site, page), *_unread(site, page)):
            places.setdefault(cause, {})[page.url] = None
    for cause, urls in places.items():
        yield Problem(
            message=f"{cause.message} It is on {paths_shown(urls)}.",
            fix=cause.fix,
            urls=list(urls),
            snippets=tag_snippets(cause.tags, urls) if cause.tags else [],
            severity=cause.severity,
        )


def _out_of_date(site: Site, page: PageFacts) -> Iterator[_Cause]:
    lapsed: dict[tuple[str, SignalEffect], list[tuple[str, str]]] = {}
    for reader in readers(site):
        found = outcomes(site, reader, page)
        if any(each.effect == "closes" for each in found):
            continue
        closing = [(reader.token, each.name) for each in closing_signals(reader, site.judge.as_of)]
        for each in found:
            if each.effect in ("early", "expired"):
                tags = lapsed.setdefault((reader.vendor.name, each), [])
                tags += [] if each.signal.partial or each.signal.opens else closing
    for (vendor, (directive, signal, effect)), tags in lapsed.items():
        if effect == "early":
            fix = "Keep it. Until then, these tags do the job." if tags else "Keep it."
            yield _Cause(
                f"{vendor} reads {signal.name} only from {signal.since}.", fix, "note", tuple(tags)
            )
        else:
            yield _Cause(
                f"{vendor} stopped reading {signal.name} as an AI preference after {signal.until}.",
                f"If it was meant for {vendor}, use its newer tags.",
                "warning" if directive.scope else "note",
                tuple(tags),
            )


def _unread(site: Site, page: PageFacts) -> Iterator[_Cause]:
    signals = {signal.name for reader in readers(site) for signal in reader.signals}
    heard = {each.directive for reader in readers(site) for each in outcomes(site, reader, page)}
    for directive in islice(page.directives, _MOST_DIRECTIVES_A_PAGE):
        name, token = directive.name, site.registry.token(directive.scope or "")
        if name in ("noai", "noimageai"):
            yield _Cause(
                "No major AI vendor says that it reads noai or noimageai; some dataset tools do.",
                "Keep it if you like, and refuse training in robots.txt.",
                "note",
            )
        elif signal_name(directive) not in signals:
            if meant := _meant(name, signals):
                tags = ((token.token if token else "robots", meant),)
                message = f'Crawlers ignore "{name}", which looks like {meant} misspelt.'
                yield _Cause(message, f"Write {meant}.", "warning", tags)
        elif token and directive not in heard:
            why = "is not documented to read it" if token.crawls else "fetches no pages"
            yield _Cause(
                f"{name} is addressed to {token.token}, which {why}.",
                f"Control {token.token} in robots.txt.",
                "note" if token.crawls else "warning",
            )


def _meant(name: str, signals: set[str]) -> str | None:
    """The directive that an unknown one is close to."""
    key, _, value = name.partition(":")
    if len(name) > _LONGEST_DIRECTIVE or (
        is_known(name) and not (key.startswith("ai-") and value != "allow")
    ):
        return None
    if key not in VALUED and value.lstrip("-").isdigit():
        return next((f"{each}:{value}" for each in closest(key, VALUED, likeness=0.8)), None)
    known = [*PLAIN, *(each for each in signals if each.islower())]
    return next(iter(closest(name, known, likeness=0.8)), None)
