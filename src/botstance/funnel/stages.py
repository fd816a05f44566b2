"""Each vendor's row, and the first stage at which it fails."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import asdict

from botstance._util.wording import counted, day_text, listed
from botstance.ask.records import AskReport, AssistantResult
from botstance.audit.grading.weights import worth
from botstance.audit.reach.stages import IN_THE_LOG, STAGES, Stage
from botstance.audit.reach.table import TENTH, Reach
from botstance.audit.report import AuditReport
from botstance.funnel.crawled_pages import JoinedLog
from botstance.funnel.records import FunnelRow, FunnelStage, VendorCounts
from botstance.funnel.site_log import LoggedBot
from botstance.logs.hit import is_served
from botstance.registry import Registry

# In a shorter log, it is no sign that a crawler or a reader did not come.
FEWEST_DAYS = 3
# A smaller loss that was meant, such as a members' area, leaves enough to be cited.
_MOST_MEANT = 0.5


class _Break(NamedTuple):
    cause: str
    fix: str


# True where the stage passes, and None where it was not seen.
_Outcome = _Break | bool | None


def funnel_rows(
    audit: AuditReport, log: JoinedLog | None, answers: AskReport | None, registry: Registry
) -> list[FunnelRow]:
    rows = (each for each in audit.reach if each.use == "search")
    ordered = sorted(rows, key=lambda each: -worth(each.vendor, "search"))
    log = log if log and log.counts else None
    return [_VendorStages(each, audit, log, answers, registry).row() for each in ordered]


class _VendorStages:
    def __init__(
        self,
        reach: Reach,
        audit: AuditReport,
        log: JoinedLog | None,
        answers: AskReport | None,
        registry: Registry,
    ) -> None:
        self.reach, self.audit, self.log, self.answers = reach, audit, log, answers
        bots = log.counts.bots if log and log.counts else []
        self.bots = [each for each in bots if each.vendor == reach.vendor]
        self.bot: LoggedBot | None = next((x for x in bots if x.token == reach.token), None)
        self.crawler = log.crawlers.get(reach.token) if log else None
        assistants = answers.assistants if answers else []
        self.assistant: AssistantResult | None = next(
            (x for x in assistants if x.vendor == reach.vendor and x.cited_rate), None
        )
        self.shows_absence = bool(
            log and log.period and log.period.days >= FEWEST_DAYS and not log.is_behind_cdn
        )
        self.counts = self._counts(registry)

    def row(self) -> FunnelRow:
        outcomes = dict(self._outcomes())
        failures = ((x, y) for x, y in outcomes.items() if isinstance(y, _Break))
        stage, failure = next(failures, (None, _Break("", "")))
        return FunnelRow(
            **asdict(self.counts),
            product=self.reach.product,
            token=self.reach.token,
            is_partial=bool(self.bot and self.bot.is_unsure),
            fails_at=stage,
            cause=failure.cause,
            fix=failure.fix,
            unseen=[stage for stage, outcome in outcomes.items() if outcome is None],
        )

    def _counts(self, registry: Registry) -> VendorCounts:
        reach, bot, crawler = self.reach, self.bot, self.crawler
        seen: dict[str, int | None] = {}
        share = crawler.share_of_pages if crawler else None
        if self.assistant and self.assistant.cited_rate:
            seen |= {"cited": self.assistant.cited, "answers": self.assistant.cited_rate.of}
        if self.log and (counts := self.log.counts):
            seen["crawls"] = sum(x.hits - x.forged for x in self.bots if x.kind != "service")
            if bot and crawler:
                seen |= {"search_crawls": bot.verified, "denied": crawler.denied}
            elif not bot or bot.hits == bot.forged:
                seen |= {"search_crawls": 0, "denied": 0}
                share = 0 if self.log.has_pages else None
            vendor = registry.vendor(reach.vendor)
            visits = sum(x.visits for x in counts.referrals if x.vendor == reach.vendor)
            if visits or (vendor and vendor.assistant and self.log.shows_readers):
                seen["visits"] = visits
        return VendorCounts(vendor=reach.vendor, reach=reach.share, pages_crawled=share, **seen)

    def _outcomes(self) -> Iterator[tuple[FunnelStage, _Outcome]]:
        for stage in STAGES:
            yield stage, self._reached(stage)
        yield "crawled", self._crawled()
        yield "cited", self._cited()
        yield "visited", self._visited()

    def _reached(self, stage: Stage) -> _Outcome:
        reach = self.reach
        loss = next((each for each in reach.lost if each.stage == stage), None)
        is_slip = loss is not None and loss.share - loss.meant >= TENTH
        if loss is None or not (is_slip or loss.meant >= _MOST_MEANT):
            is_judged = stage == "allowed" and self.audit.is_judged
            return True if reach.share is not None or is_judged else None
        causes = (x for x in reach.causes if x.stage == stage and x.meant != is_slip)
        cause = max(causes, key=lambda each: each.share)
        pages = "every page" if cause.share == 1 else f"{min(cause.share, 0.99):.0%} of the pages"
        text = {
            "allowed": f"{cause.detail} from {pages}",
            "served": f"{reach.token} misses {pages} ({cause.detail})",
            "readable": f"{reach.token} finds {pages} empty ({cause.detail})",
            "usable": f"it may not use {pages} ({cause.detail})",
        }[stage]
        if cause.detail.endswith(IN_THE_LOG) and self.crawler and (logged := self.crawler.logged):
            about = "perhaps " * (logged.is_rough and cause.share < 1)
            last = f", the last on {day_text(logged.until)}" if logged.until else ""
            text = (
                f"the log shows {counted(logged.denied, 'request')} of the verified {reach.token} "
                f"answered with HTTP {logged.status}{last}, so it now misses {about}{pages}"
            )
        fixes = (each.title for each in self.audit.fixes if cause.rule in each.clears)
        advice = (each.fix for each in self.audit.findings if each.rule == cause.rule)
        fix = next(fixes, None) or next(advice, "Mend what the audit names.")
        if cause.meant:
            fix = f"This is taken as meant. To be found in {reach.product}, lift it."
        return _Break(text, fix)

    def _crawled(self) -> _Outcome:
        token, came = self.reach.token, self.counts.search_crawls
        if self.crawler and self.crawler.got_pages:
            return True
        if came is None or not self.shows_absence or (self.bot and self.bot.is_unsure):
            return None
        answered = (self.bot.verified_statuses or self.bot.statuses) if self.bot else {}
        if came and (statuses := listed((x for x in answered if x and not is_served(x)), 3)):
            return _Break(
                f"{token} made {counted(came, 'request')} and got no page; it met HTTP {statuses}",
                f"Look up {token}'s requests in the log, and mend what answers them.",
            )
        cause = f"{token} never came"
        if came:
            cause = f"{token} asked for other files, and never for a page"
        elif self.bot:
            cause += f"; {counted(self.bot.forged, 'request')} only forged its name"
        elif others := [x.token for x in self.bots if x.hits > x.forged]:
            cause += f"; {listed(others, 2)} did, but not for search"
        return _Break(
            cause + ". It cites you from an older copy or another index" * bool(self.counts.cited),
            "Check that no CDN or firewall stops the crawler before this log, and that robots.txt "
            "names a fresh sitemap. Links from sites that it crawls bring it too.",
        )

    def _cited(self) -> _Outcome:
        assistant, answers = self.assistant, self.answers
        if assistant is None or answers is None:
            return None
        is_thin = assistant.failed + assistant.unmarked > (self.counts.answers or 0)
        if assistant.cited or is_thin or assistant.unsearched == assistant.answers:
            return True if assistant.cited else None
        cause = f"it cited you in none of {counted(self.counts.answers or 0, 'answer')}"
        if (obstacle := assistant.obstacle) and obstacle.kind == "robots":
            day = day_text(answers.started)
            cause += f"; on {day}, in the robots.txt of {obstacle.host}, {obstacle.message}"
            is_same = obstacle.host == self.audit.origin.partition("://")[2]
            if is_same and not obstacle.urls and answers.started <= self.audit.captured_at:
                return _Break(f"{cause}. That block has gone", "Ask again in a few weeks.")
            return _Break(cause, f"See that this rule no longer binds {obstacle.token}.")
        if assistant.retrieved:
            cause += f", though its search found you for {assistant.retrieved:,}"
        return _Break(
            cause,
            "Read the pages that were cited in your place, and answer those questions as directly.",
        )

    def _visited(self) -> _Outcome:
        cited, visits = self.counts.cited, self.counts.visits
        if visits:
            return True
        if visits is None or not self.shows_absence:
            return None
        # With no citation seen, there was no link to follow.
        return bool(cited) and _Break(
            f"it cited you in {counted(cited or 0, 'answer')}, and sent no reader",
            "Give the cited pages something that an answer cannot hold, and check that redirects "
            "and caches keep the Referer. Apps may send none.",
        )
