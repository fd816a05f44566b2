"""The four stages of reach, and the one at which a page fails for a vendor's use."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple, get_args

from botstance.audit.page_signals import NOINDEX, SignalReader, is_noindex, outcomes, readers
from botstance.audit.probe_results import ProbedPage, probed_pages, rules_for
from botstance.audit.reach.wishes import UseWish, wish_for, wishes_of
from botstance.registry import USAGE_TOKEN, Use, Vendor
from botstance.registry.model import CLASSIC_SEARCH
from botstance.robots.compare import GENERIC_PATH
from botstance.robots.ruleset import RuleSet
from botstance.signals.page_facts import EXPIRY, PageFacts
from botstance.site.broken_pages import Flaw, Kind, flaws_among, flaws_of, pages_read
from botstance.site.chromium import SLIGHT_TEXT, only_rendered
from botstance.site.inventory import inventory_of
from botstance.site.parsed_site import Site, facts_of, remembered, was_served
from botstance.site.probe_answers import TURNED_AWAY, is_copy
from botstance.stance.capture import Capture
from botstance.stance.uses import controls

Stage = Literal["allowed", "served", "readable", "usable"]
STAGES: tuple[Stage, ...] = get_args(Stage)

_OF_FLAW: dict[Kind, tuple[Stage, str]] = {
    "error": ("served", "page-unreachable"),
    "redirect": ("served", "page-redirected"),
    "shell": ("readable", "empty-without-javascript"),
    "no-text": ("readable", "page-without-own-text"),
    "canonical": ("usable", "canonical-faulty"),
}
_OF_SIGNAL = {NOINDEX: "page-noindex", EXPIRY: "page-expired"}
DENIED = "server-refuses-allowed-bot"
# How the detail of a fault that the access log shows ends.
IN_THE_LOG = " in the log"


class Fault(NamedTuple):
    """Why a page fails a stage."""

    stage: Stage
    # The check that reports it.
    rule: str
    detail: str
    is_meant: bool = False
    # The one that robots.txt blocks.
    token: str = ""


class Fate(NamedTuple):
    """A page's result for one use. Later faults are those that mending the first would uncover."""

    faults: tuple[Fault, ...] = ()
    # Why it is not known whether the page passes the stages that show no fault.
    unseen: str = ""
    # It passes if the vendor's browser finds the text, which was not tried.
    is_assumed: bool = False
    # It is only another address of a page, and is not counted.
    is_alias: bool = False
    # The policy wants it closed.
    is_refused: bool = False


class ControlRules(NamedTuple):
    """The rules of robots.txt for one control of a use."""

    rules: RuleSet
    # The fault of a blocked page where `*` is blocked too, and where it is not.
    with_all: Fault
    apart: Fault


class VendorUse:
    """One vendor's use, and the crawler that fetches for it."""

    def __init__(self, site: Site, vendor: Vendor, use: Use) -> None:
        self.site, self.vendor, self.use = site, vendor, use
        self.wish: UseWish = wish_for(site, vendor, use)
        # A use with only a switch, such as Google-Extended, lives on what search fetches.
        fetching = [
            *vendor.uses[use].controls,
            *vendor.uses.get("search", vendor.uses[use]).controls,
        ]
        crawling = (each.token for each in fetching if site.registry[each.token].crawls)
        self.crawler = next(crawling, fetching[0].token)
        self._renders = site.registry[self.crawler].renders
        self._reader: SignalReader | None = next(
            (each for each in readers(site) if each.vendor is vendor and each.use == use), None
        )
        self.controls = [self._control(token.token) for token in controls(site.judge, vendor, use)]

    def as_audited(self) -> dict[str, Fate]:
        """The fate of each page read, if the crawler is given what the audit was."""
        flaws = flaws_of(self.site)
        return {path: self._fate(page, flaws[path]) for path, page in pages_read(self.site).items()}

    def as_probed(self, usual: dict[str, Fate]) -> dict[str, Fate]:
        """The fate of each page that was asked for under the crawler's name."""
        site, pages = self.site, pages_read(self.site)
        probes = [each for each in probed_pages(site).get(self.crawler, []) if each.path in pages]
        own = {
            each.path: each.whole
            for each in probes
            if each.reply.answer in ("served", "redirected")
            and not is_copy(each.whole, pages[each.path])
        }
        flaws = flaws_of(site)
        if own:
            compare = partial(flaws_among, site, inventory_of(site), pages | own)
            flaws = remembered(site, ("flaws", frozenset(own.items())), compare)
        fates = {}
        for each in probes:
            fate = usual[each.path]
            if each.path in own:
                seen = self._fate(own[each.path], flaws[each.path])
                # Only the start of a probed page is read.
                fate = fate if seen.unseen and own[each.path].truncated else seen
            fates[each.path] = self._answered(each, fate, pages[each.path])
        return fates

    def _answered(self, probe: ProbedPage, fate: Fate, usual: Capture) -> Fate:
        reply = probe.reply
        if reply.answer in TURNED_AWAY:
            rule = "challenge-page" if reply.answer == "challenged" else DENIED
            fault = Fault("usable" if reply.noindex else "served", rule, reply.detail)
            faults = sorted((fault, *fate.faults), key=lambda each: STAGES.index(each.stage))
            return fate._replace(faults=tuple(faults))
        if reply.answer != "unknown" or (not was_served(usual) and fate.faults):
            return fate
        if probe.page.status == usual.status and probe.page.status in (404, 410):
            return fate
        return fate._replace(unseen=reply.detail)

    def _fate(self, page: Capture, flaws: list[Flaw]) -> Fate:
        faults: list[Fault] = []
        is_assumed = False
        for kind, detail in flaws:
            if kind in ("unseen", "alias"):
                return Fate(unseen=detail, is_alias=kind == "alias")
            if kind == "shell" and self._renders:
                faults += self._unrendered(facts_of(page))
                is_assumed = not self.site.capture.rendered
            else:
                faults.append(Fault(*_OF_FLAW[kind], detail))
        if was_served(page) and not any(each.kind == "redirect" for each in flaws):
            faults += self._tags(facts_of(page))
            if page.redirects and self.site.is_on_origin(url := page.final_url or ""):
                closed = (x.apart for x in self.controls if not x.rules.allows(self.site.path(url)))
                faults[:0] = list(closed)[:1]
        faults.sort(key=lambda each: (STAGES.index(each.stage), each.is_meant))
        return Fate(tuple(faults), is_assumed=is_assumed)

    def _unrendered(self, page: PageFacts) -> Iterator[Fault]:
        """Why a browser finds no more in a shell than any crawler does."""
        site = self.site
        own = (url for url in page.scripts if site.is_on_origin(url) and "/cdn-cgi/" not in url)
        if not all(site.robots.allowed(url, self.crawler) for url in own):
            yield Fault("readable", "render-resource-blocked", "robots.txt blocks its scripts")
        tried = (each for each in site.pages if each.url in site.capture.rendered)
        alike = [each for each in tried if each.content.lines == page.content.lines]
        added = (only_rendered(each.text, site.capture.rendered[each.url]) for each in alike)
        if alike and not any(sum(map(len, lines)) >= SLIGHT_TEXT for lines in added):
            yield Fault("readable", "page-without-own-text", "no text, even in a browser")

    def _tags(self, page: PageFacts) -> Iterator[Fault]:
        if self._reader is None or not page.directives:
            return
        found = outcomes(self.site, self._reader, page, is_seen=True)
        for name in dict.fromkeys(each.signal.name for each in found if each.effect == "closes"):
            is_by_name = name == NOINDEX and not (
                self.crawler in CLASSIC_SEARCH or is_noindex(page)
            )
            is_slip = name in _OF_SIGNAL and not is_by_name
            is_meant = name in self.wish.needed_tags or not (is_slip or self.wish.is_stated)
            rule = _OF_SIGNAL.get(name, "page-signal-breaks-policy")
            yield Fault("usable", rule, name, is_meant)

    def _control(self, token: str) -> ControlRules:
        binding = rules_for(self.site, self.crawler).binding(token)
        rules = binding.rules
        is_shut = not rules.allows(GENERIC_PATH)
        rule = "search-blocked" if is_shut else "sitemap-lists-closed-urls"
        if rules_for(self.site, self.crawler) is not self.site.robots:
            rule = "robots-differs-by-agent"
        detail = f"robots.txt blocks {token}"
        uses = self.vendor.uses[self.use].controls
        is_switch = token != self.crawler
        if is_switch and self.crawler in (x.token for x in uses) and token != USAGE_TOKEN:
            detail += f" ({next(x.product for x in uses if x.token == token)} only)"
        # A crawler that the policy lets in for one use is wanted for its others too.
        goal = wishes_of(self.site).get(token)
        is_free = not self.wish.is_stated and not (goal and goal.choice == "allow" and goal.opens)
        is_named = binding.bound_by == "own"
        # To let the crawler in and not its switch is how a site opts out.
        with_all = is_free and (is_switch or (is_named and is_shut))
        apart = is_free and (is_switch or is_named)
        return ControlRules(
            rules, *(Fault("allowed", rule, detail, each, token) for each in (with_all, apart))
        )
