"""What closes a host or a page to a vendor's search and answers, by robots.txt and an audit."""

from datetime import date
from functools import cache
from typing import NamedTuple

from botstance._util.wording import shortened
from botstance.ask.compared_sites import LinkedPage
from botstance.ask.records import Barrier, Obstacle, SourceStance
from botstance.ask.robots_files import with_twin
from botstance.jobs.check import Report, report_on
from botstance.registry import Registry, Use
from botstance.site.urls import paths_shown, place_of
from botstance.stance.access import VERDICTS
from botstance.stance.capture import Capture
from botstance.stance.explain import explain
from botstance.stance.judge import Judge
from botstance.stance.outcome import RobotsTxt, read_capture
from botstance.stance.uses import Stance, controls

USES: tuple[Use, ...] = ("search", "answers")


class Openness(NamedTuple):
    """Whether a host or a page is open, which is None if that was not seen, and what closes it."""

    allowed: bool | None
    obstacle: Obstacle | None = None


class ObstacleFinder:
    """Judges hosts and pages by a run's captures and an audit. Each file is judged once."""

    def __init__(
        self, captures: dict[str, Capture], audit: Report | None, registry: Registry, as_of: date
    ) -> None:
        self._captures = dict(captures)
        for capture in captures.values():
            # A redirect to another host's robots.txt has read that host's file too.
            if capture.ends_at_robots_txt and (place := place_of(capture.final_url or "")):
                self._captures.setdefault(place[0].authority, capture)
        self._audit, self._registry, self._as_of = audit, registry, as_of
        urls = (audit.url, audit.final_url) if audit else ()
        hosts = [place[0].authority for url in urls if (place := place_of(url or ""))]
        self.audited = [host for host in hosts if host in with_twin(hosts[0])]
        self._files: dict[str, RobotsTxt] = {}
        self._judges: dict[str, Judge] = {}
        self._reports: dict[str, Report] = {}
        # Many questions cite the same page, and a blocked one is slow to explain.
        self.of_page = cache(self._judge_page)

    def host_for(self, host: str) -> str:
        """The host, or its `www` twin if that alone was audited or read."""
        return max(with_twin(host), key=lambda x: (x in self.audited, bool(self._known(x))))

    def report(self, host: str) -> Report | None:
        """What `check` says of the host. The audit stands in for a file that was not read."""
        if host in self.audited and not self._known(host):
            return self._audit
        if host not in self._reports and (file := self._file(host)):
            self._reports[host] = report_on(host, file, self._as_of, lints=False)
        return self._reports.get(host)

    def stance(self, host: str, vendor: str, use: Use) -> SourceStance:
        report = self.report(host)
        own = _stance_in(report, vendor, use)
        if report is None or own is None:
            return SourceStance(vendor, use)
        agents = {each.token: each for each in report.agents}
        tokens = [agents[each.token] for each in own.controls]
        # The control that keeps the vendor out, if one does.
        agent = min(tokens, key=lambda each: VERDICTS[each.access] != "blocked", default=None)
        if agent is None:
            return SourceStance(vendor, use)
        audited = self._beyond_robots(host, vendor, use)
        if audited and VERDICTS[agent.access] != "blocked":
            kind: Barrier = "server" if audited.server else "page"
            return SourceStance(vendor, use, audited.access, agent.token, decided_by=kind)
        line, rule = (agent.rule.line, str(agent.rule)) if agent.rule else (None, None)
        return SourceStance(
            vendor, use, own.access, agent.token, line, rule, agent.group, own.contested
        )

    def of_host(self, host: str, vendor: str) -> Openness:
        """The verdict on the host's ordinary pages. A closed corner such as /admin is none."""
        stances = [self.stance(host, vendor, use) for use in USES]
        for each in stances:
            if VERDICTS[each.access] == "blocked":
                return Openness(False, self._obstacle(host, each, []))
        return Openness(True if all(each.access != "unknown" for each in stances) else None)

    def _judge_page(self, page: LinkedPage, vendor: str) -> Openness:
        """The verdict of the page's own host: no robots.txt speaks for a subdomain."""
        host, url = page.origin.authority, page.url
        file, known = self._known(host), self._registry.vendor(vendor)
        uses = [use for use in USES if known and use in known.uses]
        if file and known:
            judge = self._judges.setdefault(host, Judge(file.robots, self._as_of))
            for token, use in {t.token: u for u in uses for t in controls(judge, known, u)}.items():
                if not file.robots.allowed(url, token):
                    why = explain(file.robots, url, token)
                    contested = bool(judge.alternatives(self._registry[token]))
                    closed = SourceStance(
                        vendor, use, "closed", token, why.line, str(why.rule), why.group, contested
                    )
                    return Openness(False, self._obstacle(host, closed, [url]))
        for use in uses if host in self.audited else ():
            stance, audited = self.stance(host, vendor, use), self._beyond_robots(host, vendor, use)
            if stance.access == "closed":
                return Openness(False, self._obstacle(host, stance, []))
            if audited and stance.decided_by != "robots":
                refused = audited.server_urls if audited.server != "unknown" else []
                if url in (*refused, *audited.pages):
                    return Openness(False, self._obstacle(host, stance, [url]))
        return Openness(True if file and uses else None)

    def _obstacle(self, host: str, stance: SourceStance, urls: list[str]) -> Obstacle:
        audited = self._beyond_robots(host, stance.vendor, stance.use)
        verb = "charges" if audited and audited.server == "charges" else "denies"
        cause = {
            "robots": f"line {stance.line} ({shortened(stance.rule or '')}) blocks {stance.token}",
            "server": f"the server {verb} {stance.token}",
            "page": f"page signals block {stance.vendor}'s {stance.use}",
        }[stance.decided_by]
        return Obstacle(
            kind=stance.decided_by,
            host=host,
            token=stance.token or "",
            line=stance.line,
            rule=stance.rule,
            group=stance.group,
            urls=urls,
            contested=stance.contested,
            message=f"{cause} on {paths_shown(urls)}" if urls else cause,
        )

    def _beyond_robots(self, host: str, vendor: str, use: Use) -> Stance | None:
        """The audit's stance, if the server or page signals had a part in it."""
        stance = _stance_in(self._audit, vendor, use) if host in self.audited else None
        return stance if stance and (stance.server or stance.pages) else None

    def _file(self, host: str) -> RobotsTxt | None:
        if host not in self._files and host in self._captures:
            self._files[host] = read_capture(self._captures[host], registry=self._registry)
        return self._files.get(host)

    def _known(self, host: str) -> RobotsTxt | None:
        file = self._file(host)
        return file if file and file.is_known else None


def _stance_in(report: Report | None, vendor: str, use: Use) -> Stance | None:
    stances = report.stances if report else []
    return next((each for each in stances if (each.vendor, each.use) == (vendor, use)), None)
