"""Finds the broken pages among those read: errors, redirects, copies and wrong canonicals."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple

from msgspec.structs import replace

from botstance._util.wording import shortened
from botstance.net.politeness import asks_for_pause
from botstance.net.privacy import public_text, public_url
from botstance.signals.page_facts import PageContent, PageFacts
from botstance.site.inventory import Inventory, inventory_of, origin_of, read_paths
from botstance.site.own_text import Lack, OwnText
from botstance.site.parsed_site import Site, facts_of, per_site, was_served
from botstance.site.urls import folder_of, page_key, path_on, path_shown, place_of
from botstance.stance.capture import Capture, Failure
from botstance.stance.error_pages import challenge_in
from botstance.stance.outcome import classify, is_about_the_file

# `unseen`: the answer says nothing of the page. `alias`: a link that leads to no further page.
Kind = Literal["unseen", "alias", "error", "redirect", "shell", "no-text", "canonical"]

_ENDLESS = (Failure.REDIRECT_LOOP, Failure.TOO_MANY_REDIRECTS, Failure.BAD_REDIRECT)
_LACKS: dict[Lack, tuple[Kind, str]] = {
    "shell": ("shell", "no text without JavaScript"),
    "shared": ("no-text", "the same text as other addresses"),
    "blank": ("no-text", "no text but the site's template"),
    "error": ("no-text", "an error page that is sent as a success"),
    "unsure": ("unseen", "the home page is the same as other addresses, so it may be a wall"),
}
# So many links to one address are no longer its old names.
_MANY = 3


class Flaw(NamedTuple):
    kind: Kind
    detail: str


@per_site
def pages_read(site: Site) -> dict[str, Capture]:
    """The pages by the path that was asked for."""
    pages: dict[str, Capture] = {}
    for path, page in zip(read_paths(site), site.capture.pages, strict=True):
        pages.setdefault(path, page)
    return pages


@per_site
def flaws_of(site: Site) -> dict[str, list[Flaw]]:
    """The flaws of each page as the audit got it, in the order that a crawler meets them."""
    return flaws_among(site, inventory_of(site), pages_read(site))


def flaws_among(
    site: Site, inventory: Inventory, pages: Mapping[str, Capture]
) -> dict[str, list[Flaw]]:
    comparison = _Comparison(site, inventory, pages)
    return {path: comparison.flaws(path) for path in pages}


def states_of(site: Site, inventory: Inventory) -> dict[str, Hashable]:
    """For each page read, a value that is equal where every crawler would fare alike."""
    pages = pages_read(site)
    flaws = flaws_among(site, inventory, pages)
    return {
        path: (
            tuple(flaw.kind for flaw in flaws[path]),
            frozenset(
                (each.name.partition(":")[0], each.scope)
                for each in (facts_of(page).directives if was_served(page) else ())
            ),
        )
        for path, page in pages.items()
    }


def other_canonical(facts: PageFacts, asked: str) -> str | None:
    """The page that the canonical link prefers. Engines ignore one that is unclear or no URL."""
    targets = {page_key(url): url for url in facts.canonicals if place_of(url)}
    own = {page_key(facts.url), page_key(asked)}
    if len(targets) != 1 or own & targets.keys():
        return None
    (target,) = targets.values()
    # The parameters of an address that was redirected to are masked.
    return None if page_key(public_url(target)) in own else target


class _Comparison:
    """The pages read, set beside each other to find shared targets and copies."""

    def __init__(self, site: Site, inventory: Inventory, pages: Mapping[str, Capture]) -> None:
        self._origin, self._pages = origin_of(site), pages
        self._is_linked = inventory.source == "links"
        self._first = next(iter(pages), "/")
        served = {path: page for path, page in pages.items() if was_served(page)}
        self._is_admitted = bool(served)
        self._moved = {
            path: target
            for path, page in served.items()
            if page.redirects
            and (target := page.final_url or "")
            and page_key(target) != page_key(self._origin.url(path))
        }
        # Masked addresses may look alike and lead to different pages.
        self._arrivals = Counter(_place(served[path]) for path in self._moved)
        # Of many targets in one folder, a sample meets some only once.
        targets_in: dict[str, list[int]] = {}
        for (place, _), count in self._arrivals.items():
            targets_in.setdefault(folder_of(place), []).append(count)
        self._catch_alls = {
            folder
            for folder, counts in targets_in.items()
            if "/" in folder
            and not self._is_linked
            and sum(x > 1 for x in counts) >= max(_MANY, len(counts) / 5)
        }
        home = served.get(self._first)
        self._home = {page_key(self._origin.url("/")), page_key((home and home.final_url) or "")}
        self._home = {each for each in self._home if "?" not in each}
        targets = {path_on(self._origin, each) for each in self._moved.values()}
        self._known = {x for part in inventory.parts for x in part.paths if x in targets}
        # A page is no copy of itself under another spelling, nor of those that call it canonical.
        self._originals: dict[str, str] = {}
        by_key: dict[str, str] = {}
        for path, page in sorted(served.items(), key=lambda each: each[0] in self._moved):
            by_key.setdefault(page_key(page.final_url or path), path)
        for path, page in served.items():
            facts = _comparable(page)
            preferred = by_key.get(page_key(other_canonical(facts, page.url or "") or facts.url))
            is_copy = preferred and _comparable(served[preferred]).content == facts.content
            if preferred and preferred != path and is_copy:
                self._originals[path] = preferred
        # Many copies are a wall or a shell, unless they lead to a page that is at its own address.
        copies = Counter(to for path, to in self._originals.items() if "?" not in path)
        for path, original in list(self._originals.items()):
            if copies[original] >= _MANY and (path not in self._moved or original in self._moved):
                del self._originals[path]
        self._witnesses = {x: _comparable(served[x]) for x in served if x not in self._originals}
        missing, made_up = site.capture.missing_page, None
        is_page = missing and (was_served(missing) or missing.status in (404, 410))
        if missing and is_page and page_key(missing.final_url or "") not in by_key:
            made_up = path_shown(missing.url or ""), _comparable(missing)
        self._text = OwnText(self._witnesses, self._first, made_up)

    def flaws(self, path: str) -> list[Flaw]:
        page = self._pages[path]
        if not was_served(page):
            return [self._unserved(page)]
        facts, original = facts_of(page), self._originals.get(path, path)
        lack = self._text.lack(original) if original in self._witnesses else None
        if moved := self._redirect(path, lack):
            return [moved]
        if facts.refresh and page_key(facts.refresh) != page_key(facts.url):
            is_home = page_key(facts.refresh) in self._home
            if path == self._first or (self._is_linked and not is_home):
                return [Flaw("alias", "")]
            return [Flaw("redirect", f"a redirect to {'the home' if is_home else 'another'} page")]
        if lack and not facts.is_whole:
            return [Flaw("unseen", "the page is over the size limit")]
        found = [Flaw(*_LACKS[lack])] if lack else []
        target = other_canonical(facts, page.url or "")
        if self._is_linked and path != self._first:
            is_variant = target and path_on(self._origin, target) and (lack or "?" in path)
            if not facts.is_html or original != path or (is_variant and lack != "shell"):
                return [Flaw("alias", "")]
        if target:
            is_own = path_on(self._origin, target) is not None
            where = "another page" if is_own else shortened(page_key(target).partition("/")[0])
            found.append(Flaw("canonical", f"the canonical link names {where}"))
        return found

    def _unserved(self, page: Capture) -> Flaw:
        status, reason = page.status or 0, public_text(classify(page, False).reason)
        is_error = is_about_the_file(status) or status >= 500 or page.failure in _ENDLESS
        # A server that gave us nothing may have something against us alone.
        is_personal = status in (401, 403, 406) and not self._is_admitted
        if not is_error or is_personal or challenge_in(page) or asks_for_pause(page):
            return Flaw("unseen", reason)
        return Flaw("error", reason if page.failure is None else "an endless redirect")

    def _redirect(self, path: str, lack: Lack | None) -> Flaw | None:
        if (target := self._moved.get(path)) is None:
            return None
        key, own = page_key(target), path_on(self._origin, target)
        place = _place(self._pages[path])
        is_shared = self._arrivals[place] >= (_MANY if self._is_linked else 2)
        is_sound = key not in self._home and lack not in ("shared", "error")
        if own and is_sound and _name(own) == _name(path) != "":
            # It has moved, and counts once if it is listed at its new address too.
            return Flaw("alias", "") if own in self._known else None
        if own and folder_of(place[0]) in self._catch_alls:
            folder = shortened(folder_of(own))
            return Flaw("redirect", f"a redirect to one of a few pages in {folder}/")
        if path == self._first:
            is_lost = own is None or lack in ("shared", "error")
        elif key in self._home or is_shared or lack in ("shared", "error"):
            is_lost = True
        elif self._is_linked and (own is None or own in self._known):
            return Flaw("alias", "")
        else:
            is_lost = own is None or own in self._known
        if not is_lost:
            return None
        where = "another page" if own else shortened(key.partition("/")[0])
        if own and (is_shared or key in self._home):
            where = "the home page" if own == "/" else shortened(own.partition("?")[0])
        return Flaw("redirect", f"a redirect to {where}")


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2].removesuffix(".html")


def _place(page: Capture) -> tuple[str, frozenset[str]]:
    return page_key(page.final_url or "").partition("?")[0], _comparable(page).content.lines


def _comparable(page: Capture) -> PageFacts:
    """The page's facts, with the start of any other kind of file for its text."""
    facts = facts_of(page)
    if facts.is_html:
        return facts
    lines = frozenset([page.body[:4096].decode("latin-1").strip()]) - {""}
    return replace(facts, content=PageContent(lines, lines))
