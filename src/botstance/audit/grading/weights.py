"""The numbers behind the grade: what each crawler is worth, and what each rule can cost."""

from typing import Literal, NamedTuple

ScoreId = Literal["access", "content", "refusals"]
POLICY_BROKEN = "policy-broken"

# How much of a point off each score comes off the grade.
BEARING: dict[ScoreId, float] = {"access": 1, "content": 1, "refusals": 0.5}
# A broken policy costs at least this much, which rules out an A.
LEAST_FOR_POLICY = 11
# The least share of a site that its home page stands for.
HOME_SHARE = 0.2
# The share that stands for "some paths", where no list of pages can measure it.
SOME_PATHS = 0.1
# A CDN that checks addresses refuses a forged search engine and admits the real one.
UNCONFIRMED_SHARE = 0.25


class Tier(NamedTuple):
    """The percentage that one crawler stands for, and all of its tier together."""

    each: float
    most: float


# Kept out. A public site is taken to want the three engines.
CLASSIC_SEARCH = {"Googlebot": Tier(60, 60), "bingbot": Tier(28, 28), "Applebot": Tier(12, 12)}
AI_SEARCH = Tier(11, 35)
OTHER_MAJOR = Tier(2, 8)
MINOR = Tier(0.5, 3)
# Let in against the owner's wish.
MAJOR_LET_IN = Tier(30, 100)
MINOR_LET_IN = Tier(1, 6)

# How a finding's share of the site is measured:
# site: all of it. pages: its pages among those read. listed: its URLs among the sitemaps'.
# closed: the known pages that robots.txt closes. probed: the sections that the server refuses.
# path: all if the path that shows it stands for any, else some. either: the same, and it counts
# against access when that path is closed.
Measure = Literal["site", "pages", "listed", "closed", "probed", "path", "either"]


class Weight(NamedTuple):
    score_id: ScoreId
    # Off that score, when the fault touches the whole site and every crawler.
    points: int
    measure: Measure = "site"
    # Rules with one cause are charged once for the same crawler on the same page.
    cause: Literal["kept-out", "let-in"] | None = None


# A tag such as nosnippet ends a use that the policy allows, and leaves the page in search.
OUT_OF_ANSWERS = Weight("content", 40, "pages")
WEIGHTS = {
    "search-blocked": Weight("access", 100, "closed", "kept-out"),
    "server-refuses-allowed-bot": Weight("access", 100, "probed", "kept-out"),
    "challenge-page": Weight("access", 100, "probed", "kept-out"),
    "sitemap-lists-closed-urls": Weight("access", 100, "listed", "kept-out"),
    "search-closed-training-open": Weight("access", 100, "site", "kept-out"),
    "page-unreachable": Weight("access", 100, "pages", "kept-out"),
    "robots-unreachable": Weight("access", 30),
    "robots-differs-by-agent": Weight("access", 30),
    "sitemap-broken": Weight("access", 6),
    "html-body": Weight("access", 4),
    "bad-sitemap": Weight("access", 2),
    "bad-crawl-delay": Weight("access", 1),
    "crawl-delay-ignored": Weight("access", 1),
    "bad-ignore-comment": Weight("access", 0),
    "inherits-googlebot": Weight("access", 0),
    "search-unmentioned": Weight("access", 0),
    "sitemap-missing": Weight("access", 0),
    "page-noindex": Weight("content", 100, "pages", "kept-out"),
    "page-expired": Weight("content", 100, "pages", "kept-out"),
    "page-signal-breaks-policy": Weight("content", 100, "pages", "kept-out"),
    "empty-without-javascript": Weight("content", 40, "pages"),
    "canonical-faulty": Weight("content", 25, "pages"),
    "render-resource-blocked": Weight("content", 12),
    "json-ld-invalid": Weight("content", 6, "pages"),
    "json-ld-unknown-type": Weight("content", 4, "pages"),
    "canonical-missing": Weight("content", 0),
    "json-ld-missing": Weight("content", 0),
    "page-not-described": Weight("content", 0),
    POLICY_BROKEN: Weight("refusals", 100, "either", "let-in"),
    "block-cancelled": Weight("refusals", 100, "path", "let-in"),
    "dead-pattern": Weight("refusals", 100, "either", "let-in"),
    "groups-fused": Weight("refusals", 100, "either", "let-in"),
    "invalid-token": Weight("refusals", 100, "either", "let-in"),
    "joined-records": Weight("refusals", 100, "path", "let-in"),
    "markup-in-rule": Weight("refusals", 100, "path", "let-in"),
    "named-group-drops-rules": Weight("refusals", 100, "path", "let-in"),
    "near-miss-token": Weight("refusals", 100, "either", "let-in"),
    "over-size-limit": Weight("refusals", 100, "path", "let-in"),
    "retired-token-only": Weight("refusals", 100, "path", "let-in"),
    "rule-outside-group": Weight("refusals", 100, "path", "let-in"),
    "shadowed-rule": Weight("refusals", 100, "either", "let-in"),
    "shares-wildcard-group": Weight("refusals", 100, "path", "let-in"),
    "unreadable-encoding": Weight("refusals", 100, "path", "let-in"),
    "reserved-in-prose-only": Weight("refusals", 70, "site", "let-in"),
    "reservation-not-enforced": Weight("refusals", 60, "site", "let-in"),
    "signal-conflict": Weight("refusals", 40, "site", "let-in"),
    "host-breaks-policy": Weight("refusals", 40),
    "fragment-in-pattern": Weight("refusals", 30, "path"),
    "misspelt-key": Weight("refusals", 30, "path"),
    "reservation-breaks-policy": Weight("refusals", 30),
    "signal-unseen": Weight("refusals", 30, "pages"),
    "signal-without-effect": Weight("refusals", 30, "pages"),
    "reservations-conflict": Weight("refusals", 24),
    "hosts-differ": Weight("refusals", 20),
    "reservation-invalid": Weight("refusals", 20),
    "bad-content-signal": Weight("refusals", 10),
    "bad-content-usage": Weight("refusals", 10),
    "llms-txt": Weight("refusals", 10),
    "bad-license": Weight("refusals", 6),
    "blank-line-in-group": Weight("refusals", 0),
    "contested-binding": Weight("refusals", 0),
    "disallowed-bot-gets-in": Weight("refusals", 0),
    "duplicate-rule": Weight("refusals", 0),
    "ignores-robots": Weight("refusals", 0),
    "naming-changes-nothing": Weight("refusals", 0),
    "reservation-missing": Weight("refusals", 0),
    "training-partly-refused": Weight("refusals", 0),
    "unknown-record": Weight("refusals", 0),
    "usage-token-grants-rest": Weight("refusals", 0),
}
