"""What to do about a log report, the most urgent first, each with its command."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from botstance._util.wording import counted, listed
from botstance.logs.report import LogReport
from botstance.registry.model import CLASSIC_SEARCH
from botstance.render.document import Block, Code, Prose
from botstance.render.logs.summary import total
from botstance.verification import PROXY_REASONS

_MOST_FILES = 12


class Call(NamedTuple):
    """The words of the command that made the report."""

    files: Sequence[str]
    # Those that `guard try` takes too.
    options: Sequence[str] = ()
    # Those that ask for suspects.
    search: Sequence[str] = ()

    def command(self, name: str, *more: str) -> str:
        files = self.files if len(self.files) <= _MOST_FILES else ["YOUR-LOGS"]
        return f"botstance {name} {shlex.join([*files, *self.options, *more])}"


class NextStep(NamedTuple):
    text: str
    command: str = ""

    def blocks(self) -> Iterator[Block]:
        yield Prose(self.text)
        if self.command:
            yield Code("Run", "sh", self.command)


def next_steps(report: LogReport, call: Call) -> list[NextStep]:
    steps = [*_to_see(report, call), *_to_let_in(report), *_to_stop(report, call)]
    if report.suspects is None and report.with_agent:
        said = "" if steps else "Nothing in this log calls for a step against a named crawler. "
        text = "Look for the scrapers that pose as browsers, which this report leaves out."
        steps.append(NextStep(said + text, call.command("logs", "--suspects")))
    return steps or [
        NextStep("Nothing that was seen calls for a step, though a log shows only so much.")
    ]


def _to_see(report: LogReport, call: Call) -> Iterator[NextStep]:
    """What keeps the report from knowing."""
    if report.unparsed > report.with_agent:
        text = "Most lines could not be read. Give the format from your server's configuration."
        yield NextStep(text, call.command("logs", "--log-format", "YOUR FORMAT"))
    elif not report.bots and report.is_unknown:
        yield NextStep("Give a log of this site that holds its visitors' User-Agents.")
    reasons = [why for bot in report.bots for why in bot.reasons]
    hidden = sum(why.hits for why in reasons if why.reason in PROXY_REASONS)
    if 4 * hidden > total(report.bots, "hits") or report.suspects_hidden_by == "proxy":
        text = (
            "Many requests came through a CDN or proxy, which hides who sent them. Name it, and if "
            "nothing changes, have your server log X-Forwarded-For."
        )
        is_named = "--trusted-proxy" in call.options
        more = "--trusted-proxy", "YOUR-PROXY" if is_named else "private,cloudflare"
        yield NextStep(text, call.command("logs", *more, *call.search))
    if report.suspects_hidden_by == "no-habits" and not report.suspects:
        yield NextStep(
            "Scrapers cannot be told from readers here. Give a log with readers in it, and with "
            "their Referers or the images and styles that they load."
        )
    if report.bots and report.robots is None:
        text = "Give your robots.txt, as a file or your site's name, to see who obeyed it."
        yield NextStep(text, call.command("logs", "--robots", "robots.txt", *call.search))
    elif report.bots and report.is_unknown:
        yield NextStep("Give the robots.txt that the site had at the time, and its `--host`.")


def _to_let_in(report: LogReport) -> Iterator[NextStep]:
    """What may cost the site its readers."""
    site = report.hosts[0] if len(report.hosts) == 1 else "YOUR-SITE"
    audit = f"botstance audit {shlex.quote(site)}"
    denied = [
        bot for bot in report.bots if bot.purpose == "search" and 50 * bot.refused > bot.verified
    ]
    if denied:
        text = (
            f"Your server turned away {counted(total(denied, 'refused'), 'request')} of the real "
            f"{listed((bot.token for bot in denied), 3)} that robots.txt allows, which can take "
            "pages out of search. Let them in at your firewall or CDN, and then check."
        )
        yield NextStep(text, audit)
    unread = [
        bot.token
        for bot in report.bots
        if not bot.robots_txt_reads and bot.robots_txt_failures.keys() - {404, 410}
    ]
    if unread:
        text = f"{listed(unread, 3)} never got robots.txt. Serve it to everyone, and check."
        yield NextStep(text, audit)


def _to_stop(report: LogReport, call: Call) -> Iterator[NextStep]:
    if report.suspects:
        text = (
            f"Read the evidence against the {counted(len(report.suspects), 'suspect network')}. "
            "If you agree, write the list for your firewall."
        )
        yield NextStep(
            text, call.command("logs", *call.search, "--format", "cidr", "-o", "cidrs.txt")
        )
    # The guard lets search engines in whatever robots.txt says, since they obey by themselves.
    bound = [bot for bot in report.bots if bot.token not in CLASSIC_SEARCH]
    served = total([*bound, *report.other_bots], "violations_served")
    forged = total(report.bots, "forged")
    marked = total(report.marks, "hits")
    if total(report.marks, "let_in"):
        yield NextStep("Your guard is on a dry run. If its marks are right, turn `--dry-run` off.")
    elif report.robots is not None and (served or (forged and not marked)):
        harms = [f"served {counted(served, 'request')} that robots.txt blocks"] * bool(served)
        harms += [f"got {counted(forged, 'request')} in a forged name"] * bool(forged)
        text = (
            f"Your server {listed(harms)}. A guard can deny such requests. First see what it would "
            "have denied; this changes nothing."
        )
        yield NextStep(text, call.command("guard try"))
    engines = [x for x in report.bots if x.token in CLASSIC_SEARCH and x.violations_verified]
    if engines:
        yield NextStep(
            f"The real {listed(bot.token for bot in engines)} asked for blocked URLs, which search "
            "engines seldom do. Check that this robots.txt was the one served at the time."
        )
    if flooded := total(report.floods or (), "through_proxies"):
        yield NextStep(
            f"{counted(flooded, 'POST')} of a flood came through a CDN or proxy. Do not block its "
            "addresses, which readers share: deny the path there, or limit its rate."
        )
