"""The list of what an audit checked: whether each rule passed, failed or could not run."""

from typing import Literal

from msgspec import Struct

from botstance.audit.page_signals import html_pages
from botstance.audit.probe_results import probe_table
from botstance.audit.reservation_scopes import has_uncompared, tdm_file_is_unknown, training_wish
from botstance.findings.catalog import FindingRule
from botstance.findings.finding import Finding
from botstance.lint.runner import TOO_COMPLEX
from botstance.policy.gate import why_no_robots_file
from botstance.site.broken_pages import flaws_of
from botstance.site.inventory import inventory_of
from botstance.site.parsed_site import Site, outcome_of
from botstance.stance.outcome import read_capture

# What a rule needs before it can pass, and what is then true. `_obstacles` tells the needs apart.
CHECKED: dict[str, dict[str, str]] = {
    "": {
        "reach-unknown": "The reach of all that the site wants was measured",
        "robots-unreachable": "robots.txt can be fetched, or is plainly absent",
    },
    "robots": {
        "html-body": "robots.txt is not a web page",
        "search-blocked": "robots.txt lets in the search engines that the site wants",
        "sitemap-lists-closed-urls": "robots.txt blocks none of the site's pages",
        "unreadable-encoding": "robots.txt is plain UTF-8 text",
    },
    "robots rules": {
        "bad-content-signal": "No Content-Signal line is malformed",
        "bad-content-usage": "No Content-Usage line is malformed",
        "bad-crawl-delay": "No Crawl-delay line is malformed",
        "bad-ignore-comment": "No comment that silences a finding is malformed",
        "bad-license": "No License line is malformed",
        "bad-sitemap": "No Sitemap line is malformed",
        "blank-line-in-group": "No blank line parts a crawler from its rules",
        "block-cancelled": "No Allow line cancels a block",
        "contested-binding": "It is clear which rules each training crawler follows",
        "crawl-delay-ignored": "No crawler that ignores Crawl-delay is asked to keep one",
        "dead-pattern": "Every rule can match a page",
        "duplicate-rule": "No rule is written twice",
        "fragment-in-pattern": "No # sign cuts a rule short",
        "groups-fused": "No crawler gets the rules meant for the next one",
        "ignores-robots": "No blocked bot is known to ignore robots.txt",
        "inherits-googlebot": "Applebot does not take other rules from Googlebot unnoticed",
        "invalid-token": "Each User-agent line holds one name",
        "joined-records": "Each instruction has its own line",
        "markup-in-rule": "No rule holds HTML",
        "misspelt-key": "Instructions are spelt rightly",
        "named-group-drops-rules": "No named crawler escapes the rules for everyone",
        "naming-changes-nothing": "No crawler is named to no effect",
        "near-miss-token": "Crawlers' names are spelt rightly",
        "over-size-limit": "robots.txt is short enough for crawlers to read",
        "retired-token-only": "No crawler is blocked under its old name alone",
        "rule-outside-group": "Every rule is addressed to a crawler",
        "search-closed-training-open": "No vendor is let in for training and blocked from search",
        "search-unmentioned": "No search crawler is overlooked beside a blocked training crawler",
        "shadowed-rule": "No rule is always overridden",
        "shares-wildcard-group": "No AI crawler is grouped with everyone else by mistake",
        "signal-conflict": "No stated AI preference contradicts the rules",
        "training-partly-refused": "AI training is not blocked by halves",
        "unknown-record": "Crawlers understand every line",
        "usage-token-grants-rest": "No partial block permits AI training elsewhere",
    },
    "probes": {
        "challenge-page": "No allowed crawler gets a bot challenge",
        "server-refuses-allowed-bot": "The server admits the crawlers that robots.txt allows",
    },
    "probes blocks": {"disallowed-bot-gets-in": "The server stops the crawlers that you block"},
    "robots probes": {"robots-differs-by-agent": "Every crawler gets the same robots.txt"},
    "pages answers": {"page-unreachable": "Every page that was asked for was served"},
    "pages": {
        "canonical-faulty": "No page gives a wrong canonical address",
        "canonical-missing": "Each page has a canonical link",
        "empty-without-javascript": "Pages have text without JavaScript",
        "json-ld-invalid": "No structured data is malformed",
        "json-ld-missing": "The site describes itself in structured data",
        "json-ld-unknown-type": "Structured data uses only types that schema.org has",
        "page-expired": "No page has told search that it has expired",
        "page-noindex": "No page that should be found is marked noindex",
        "page-not-described": "No article or product page lacks structured data",
        "page-redirected": "No page leads only to another",
        "page-without-own-text": "Each page has text of its own",
        "signal-without-effect": "No robots tag is misspelt or out of date",
    },
    "robots pages": {
        "render-resource-blocked": "Crawlers may fetch the pages' scripts and styles",
        "signal-unseen": "No tag is hidden from the crawler that it is meant for",
    },
    "robots pages notices scopes": {
        "reservation-invalid": "No rights notice is malformed",
        "reservation-not-enforced": "No reservation of AI training lacks rules that back it",
        "reservations-conflict": "No rights notices contradict each other",
    },
    "robots pages terms": {
        "reserved-in-prose-only": "No reservation stands in the legal terms alone"
    },
    "policy robots pages": {"page-signal-breaks-policy": "The pages' robots tags meet the policy"},
    "policy pages notices scopes": {
        "reservation-breaks-policy": "The rights notices meet the policy"
    },
    "policy refusal pages notices": {
        "reservation-missing": "The refusal of AI training has a rights notice"
    },
    "policy hosts": {"host-breaks-policy": "The site's other hosts meet the policy"},
    "robots hosts": {"hosts-differ": "The site's hosts give crawlers the same rules"},
    "robots sitemap": {"sitemap-missing": "There is a sitemap, and robots.txt names it"},
    "sitemap": {"sitemap-broken": "The sitemaps can be read"},
    "robots listed": {"linked-pages-blocked": "No blocked page is left out of the sitemap"},
    "llms.txt": {"llms-txt": "llms.txt is a well-formed guide"},
}
_RULES = {
    rule: (needs.split(), title) for needs, each in CHECKED.items() for rule, title in each.items()
}
# A note from these says only that the audit could not see.
BLIND_NOTES = ("challenge-page", "page-unreachable", "reach-unknown", "sitemap-broken")


class Check(Struct, frozen=True):
    """A rule's outcome. One that could not run has not passed, and never scores."""

    rule: str
    # What was checked, as it reads when it holds.
    title: str
    status: Literal["passed", "failed", "not-run"]
    # Why it failed or did not run. Empty when it passed.
    why: str = ""


def checks_of(
    site: Site,
    rules: list[FindingRule],
    findings: list[Finding],
    ignored: list[str],
    unfinished: list[str],
) -> list[Check]:
    """A check for each rule. `findings` come gravest first."""
    gravest = {finding.rule: finding for finding in reversed(findings)}
    obstacles, checks = _obstacles(site), []
    for rule in rules:
        needs, title = _RULES.get(rule.name, ([], rule.title))
        why = next((obstacles[need] for need in needs if obstacles[need]), "")
        if rule.name in ignored:
            why = "It was left out."
        elif rule.name in unfinished or (rule.kind != "site" and TOO_COMPLEX.name in gravest):
            why = "robots.txt is too complex to check fully."
        if finding := gravest.get(rule.name):
            is_blind = finding.severity == "note" and rule.name in BLIND_NOTES
            status: Literal["not-run", "failed"] = "not-run" if is_blind else "failed"
            checks.append(Check(rule.name, title, status, finding.message))
        else:
            checks.append(Check(rule.name, title, "not-run" if why else "passed", why))
    return checks


def _obstacles(site: Site) -> dict[str, str]:
    """For each need, why it is not met, or nothing."""
    rows = [row for row in probe_table(site) if row.token]
    files, wish = site.capture.files, training_wish(site)
    others = (read_capture(each, registry=site.registry) for each in files.get("other-robots", []))
    guides = [outcome_of(each) for each in files.get("llms.txt", [])]
    has_rules = site.robots.source.body and not why_no_robots_file(site.robots_txt)
    needs = {
        "robots": (site.robots_txt.is_known, "robots.txt could not be read."),
        "rules": (has_rules, "There is no robots.txt with rules to check."),
        "probes": (
            any(row.answer != "unknown" and row.allowed is not None for row in rows),
            "The probes got no clear answer." if rows else "The server was not probed.",
        ),
        "blocks": (
            any(row.allowed is False for row in rows),
            "robots.txt blocks no crawler that was probed.",
        ),
        "pages": (any(page.is_whole for page in html_pages(site)), "No page was read whole."),
        "answers": (
            not any(x.kind == "unseen" for each in flaws_of(site).values() for x in each),
            "Some pages were not read whole.",
        ),
        "policy": (site.policy is not None, "No policy was given."),
        "refusal": (wish and wish.choice == "refuse", "The policy does not refuse AI training."),
        "notices": (
            files.get("tdmrep") and not tdm_file_is_unknown(site),
            "tdmrep.json could not be read.",
        ),
        "scopes": (not has_uncompared(site), "There are too many rights notices to compare all."),
        "terms": (site.files("legal"), "No legal terms were read."),
        "hosts": (any(each.is_known for each in others), "No other host of the site was read."),
        "sitemap": (any(each.sitemap for each in site.sitemaps), "No sitemap was read."),
        "listed": (inventory_of(site).source == "sitemaps", "No sitemap with pages was read."),
        "llms.txt": (
            guides and guides[0] == "empty",
            "No llms.txt was read. It is optional.",
        ),
    }
    return {need: "" if is_met else why for need, (is_met, why) in needs.items()}
