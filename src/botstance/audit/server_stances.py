"""What the server's answers do to each vendor's stances, and to a policy."""

from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.probe_results import ProbeResult, pages_named, probe_table, tokens_of, urls_of
from botstance.policy.gate import Compliance
from botstance.policy.goals import goals_of, to_be_closed
from botstance.policy.model import Policy, Wish
from botstance.registry import Use
from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD
from botstance.site.parsed_site import Site
from botstance.stance.access import VERDICTS, Level
from botstance.stance.explain import NO_EXCEPTIONS
from botstance.stance.outcome import is_about_the_file
from botstance.stance.uses import Stance, governed_uses, with_access

_UNSEEN = "Whether the server lets some crawlers in was not seen, so their stances are unknown."


def stances_with_server(site: Site, stances: list[Stance]) -> list[Stance]:
    rows = {row.token: _with_log(site, row) for row in probe_table(site)}
    controls = {
        (vendor.name, use): vendor.uses[use].controls
        for vendor, use in governed_uses(site.registry)
    }

    def rows_of(vendor: str, use: Use) -> list[ProbeResult]:
        return [rows[each.token] for each in controls.get((vendor, use), ()) if each.token in rows]

    folded = []
    for stance in stances:
        if own := rows_of(stance.vendor, stance.use):
            products = [each.product for each in controls[stance.vendor, stance.use]]
            folded.append(_folded(stance, own, products))
        else:
            folded.append(_without_crawler(stance, rows_of(stance.vendor, "search")))
    return folded


def _with_log(site: Site, row: ProbeResult) -> ProbeResult:
    logged = site.capture.logged.get(row.token or "")
    if logged is None or not any(logged.lost.values()):
        return row
    urls = [site.capture.origin + path for path in logged.examples] or [row.url]
    served = row.served_urls if min(logged.lost.values()) < 1 else []
    return replace(row, refused_urls=urls, served_urls=served, charged=logged.status == 402)


def with_own_copies(site: Site, verdict: Compliance) -> Compliance:
    """The verdict, given that a crawler may get another robots.txt than the one judged, or none."""
    misled, no_file = [], []
    goals = goals_of(site.policy or Policy(), site.registry, site.judge.as_of)
    for row in probe_table(site):
        if goal := goals.get(row.token or ""):
            if is_misled(site, row) and _goes_against(goal, row):
                misled.append(row)
            elif row.served_urls and row.robots_answer != "served":
                no_file.append(row)
    if misled and verdict.status != "broken":
        who = listed(tokens_of(misled), 5)
        reason = f"the server gives {who} another robots.txt, which goes against it"
        return replace(verdict, status="broken", reason=reason)
    if no_file and verdict.status == "met":
        reason = f"the server did not give its robots.txt to {listed(tokens_of(no_file), 5)}"
        return replace(verdict, status="unknown", reason=reason)
    return verdict


def is_misled(site: Site, row: ProbeResult) -> bool:
    """Whether the crawler's own copy of robots.txt answers otherwise for the page probed."""
    if row.token is None or row.allowed is None or not site.robots_txt.is_known:
        return False
    return row.allowed != site.robots.allowed(row.url, row.token)


def _goes_against(goal: Wish, row: ProbeResult) -> bool:
    if not row.allowed:
        return _opens(goal, row.url)
    return bool(row.served_urls) and to_be_closed(goal).allows(path_of(row.url, STANDARD))


def _opens(goal: Wish, url: str) -> bool:
    return goal.opens and to_be_closed(goal).blocker(path_of(url, STANDARD)) is not None


def is_unseen(row: ProbeResult) -> bool:
    """Whether it got no page, for a reason that may be ours. A missing page bars no one."""
    is_missing = row.status not in (None, 401, 402, 403) and is_about_the_file(row.status or 0)
    return row.answer == "unknown" and row.allowed is not False and not is_missing


def _folded(stance: Stance, rows: list[ProbeResult], products: list[str]) -> Stance:
    denied = [row for row in rows if row.refused_urls]
    if not denied:
        unseen = list(filter(is_unseen, rows))
        return _unknown(stance, unseen, _UNSEEN)
    is_whole = any(not row.served_urls for row in denied)
    access: Level = "closed" if is_whole else stance.access
    if access == "open":
        access = "open-except"
    urls, is_charged = urls_of(denied), all(row.charged for row in denied)
    # It names no crawler, so that one note serves all the stances that share the cause.
    note = (
        f"The server {'charges' if is_charged else 'refuses'} some crawlers "
        f"on {'every page probed' if is_whole else pages_named(urls)}."
    )
    # With the crawler kept out, a product that has a token of its own gets nothing either.
    levels: dict[str, Level] = dict.fromkeys(products, "closed" if is_whole else "open-except")
    stance = replace(
        with_access(stance, access),
        server="charges" if is_charged else "refuses",
        server_urls=urls,
        notes=[*stance.notes, note],
        products=stance.products | levels if is_whole else levels | stance.products,
    )
    if not is_whole:
        return stance
    return replace(
        stance, exceptions=NO_EXCEPTIONS, contested=False, alternatives=[], may_not_obey=False
    )


def _without_crawler(stance: Stance, search: list[ProbeResult]) -> Stance:
    """The stance of a use with only a switch, such as Google-Extended, by its search crawler."""
    shut_out = [row for row in search if row.refused_urls and not row.served_urls]
    if not shut_out:
        return _unknown(stance, list(filter(is_unseen, search)), _UNSEEN)
    note = f"{stance.vendor} does not say what denying its crawler means for {stance.use}."
    return _unknown(stance, shut_out, note)


def _unknown(stance: Stance, rows: list[ProbeResult], note: str) -> Stance:
    if not rows or VERDICTS[stance.access] != "open":
        return stance
    return replace(
        with_access(stance, "unknown"),
        server="unknown",
        server_urls=urls_of(rows),
        notes=[*stance.notes, note],
        exceptions=NO_EXCEPTIONS,
    )
