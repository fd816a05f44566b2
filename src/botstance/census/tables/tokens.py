"""Tables with a row for each token, and one for the crawlers that only `*` speaks to."""

from collections.abc import Sequence
from functools import partial

from botstance.census.packed_verdicts import DEEP_PATH, unpacked, unpacking
from botstance.census.tables.model import (
    MEASURES,
    PARSED,
    Column,
    CountQuery,
    FactQuery,
    Questions,
    ReportTopic,
)

WILDCARD_ROW = "*"
# Files that do not name a token are counted by subtraction, not by a row for each pair.
_VERDICTS = FactQuery(
    "verdicts",
    f"""SELECT grp, site, token, n, {unpacked("code")},
        {unpacking("wildcard")["access"]} AS wildcard_access,
        {unpacking("wildcard")["root_allowed"]} AS wildcard_root_allowed
    FROM (
        WITH bound AS (
            SELECT grp, site, wildcard, token, code, sum(n) AS n FROM (
                SELECT grp, site, wildcard, n,
                    unnest(map_keys(agents)) AS token, unnest(map_values(agents)) AS code
                FROM profiles
            ) GROUP BY ALL
        ), totals AS (SELECT grp, site, wildcard, sum(n) AS n FROM profiles GROUP BY ALL)
        FROM bound UNION ALL
        SELECT grp, site, wildcard, token, verdict_of(MAP {{'': 0}}, wildcard, token), sum(n) FROM (
            SELECT grp, site, wildcard, token, n
            FROM totals, (SELECT token FROM tokens UNION ALL SELECT '*')
            UNION ALL SELECT grp, site, wildcard, token, -n FROM bound
        ) GROUP BY ALL HAVING sum(n) > 0
    )""",
)
_CLOSED = "access = 'closed'"
_PARTIAL = "access IN ('open-except', 'closed-except')"
_BOTH_PATHS = "NOT root_allowed AND NOT deep_allowed"
_SOME_RULE = f"has_disallow AND NOT ({_BOTH_PATHS})"
_NAMED = Column("named", "Sites that name it", "named", shows_share=True)
_OF_NAMED = _NAMED._replace(shows_share=False)


def _by_group(total: str, verb: str, where: str, of: str | None = None) -> list[Column]:
    """A column's count, parted by the kind of group that binds."""
    kinds = [
        ("by-name", "by name", "named", False),
        ("by-prefix", "by part of its name", "bound_by = 'own' AND NOT named", True),
        ("by-fallback", "by rules for another crawler", "bound_by = 'fallback'", True),
        ("by-wildcard", "by rules for all crawlers", "bound_by = 'wildcard'", False),
        ("by-none", "by no rules", "bound_by = 'none'", True),
    ]
    return [
        Column(
            f"{total}-{name}", f"{verb} {how}", f"({where}) AND {test}", of or total, False, rare
        )
        for name, how, test, rare in kinds
    ]


def _parted(name: str, title: str, verb: str, where: str) -> list[Column]:
    return [Column(name, title, where, shows_share=True), *_by_group(name, verb, where)]


def _tally(
    questions: Questions, name: str, title: str, columns: Sequence[Column], note: str = ""
) -> CountQuery:
    rows = [*(token.token for token in questions.registry.tokens), WILDCARD_ROW]
    return CountQuery(name, title, _VERDICTS, "token", columns, note, rows)


def access(questions: Questions) -> ReportTopic:
    exact = [
        _NAMED,
        *_parted("closed", "Blocked everywhere", "Blocked", _CLOSED),
        Column("partial", "Blocked in part", _PARTIAL),
        Column("open", "Open everywhere", "access = 'open'"),
        Column("unknown", "Unknown", "access = 'unknown'", optional=True),
    ]
    partly = [
        *_parted("partial", "Blocked in part", "Limited", _PARTIAL),
        Column("closed-except", "Blocked but for some pages", "access = 'closed-except'"),
        Column("open-except", "Open but for some pages", "access = 'open-except'"),
    ]
    measures = [
        Column("exact", MEASURES["exact"], _CLOSED, shows_share=True),
        Column("root", MEASURES["root"], "NOT root_allowed", shows_share=True),
        Column("deep", MEASURES["deep"], _BOTH_PATHS, shows_share=True),
        Column(
            "root-not-closed",
            "Home page blocked, but some page open",
            f"NOT root_allowed AND NOT {_CLOSED}",
            "root",
        ),
    ]
    deep = [
        *_parted("blocked", "Both pages blocked", "Blocked", _BOTH_PATHS),
        Column("partial", "Some other ban applies", _SOME_RULE),
        Column(
            "partial-by-wildcard",
            "That ban is for all crawlers",
            f"{_SOME_RULE} AND bound_by = 'wildcard'",
            "partial",
        ),
        Column("allowed", "No ban applies", "NOT has_disallow"),
    ]
    contested = [
        Column("contested", "Contested", "contested", shows_share=True),
        *(
            Column(name, f"Counted as {words}", f"contested AND {test}", "contested", False, rare)
            for name, words, test, rare in (
                ("closed", "blocked everywhere", _CLOSED, False),
                ("partial", "blocked in part", _PARTIAL, False),
                ("open", "open everywhere", "access = 'open'", False),
                ("unknown", "unknown", "access = 'unknown'", True),
            )
        ),
    ]
    tally = partial(_tally, questions)
    return ReportTopic(
        "access",
        "Who is blocked",
        "Every possible page of a site is judged, not a sample. A site can block a crawler by "
        "name, or through its rules for all crawlers (`User-agent: *`).",
        [
            tally(
                "access",
                "How many sites block each crawler",
                exact,
                "Blocked in part is often no more than a ban on pages such as /admin.",
            ),
            tally(
                "partial",
                "Sites that block a crawler in part",
                partly,
                "The total is split twice: by whose rules apply, and by how much they block.",
            ),
            tally(
                "measures",
                "Blocked, by three measures",
                measures,
                "These are the measures exact, root and deep. Many studies test only the home "
                f"page (/). The deep page is {DEEP_PATH}.",
            ),
            tally(
                "deep",
                "Blocked, going by the home page and one deep page",
                deep,
                "A ban is a Disallow rule.",
            ),
            tally(
                "contested",
                "Sites whose file can be read in two ways",
                contested,
                "Contested: the crawler's access differs if it reads the file more strictly, takes "
                "part of its name for its own, or keeps a promise that its maker no longer "
                "confirms. The other tables count these sites by the chosen reading.",
            ),
        ],
    )


def groups(questions: Questions) -> ReportTopic:
    def named(name: str, title: str, where: str) -> Column:
        return Column(name, title, f"named AND {where}", "named")

    def borrowed(name: str, title: str, where: str) -> Column:
        return Column(name, title, f"bound_by = 'fallback' AND {where}", "falls-back")

    shape = [
        _OF_NAMED,
        named("disallow-all", "One rule: block all", "shape = 'disallow-all'"),
        named("allow-all", "One rule: allow all", "shape = 'allow-all'"),
        named("one-rule", "One other rule", "shape = 'one-rule'"),
        named("several-rules", "Several rules", "shape = 'several-rules'"),
        named("no-rules", "No rules", "shape = 'no-rules'"),
        named("deeper-disallow", "Bans, but not the home page", "root_allowed AND has_disallow"),
    ]
    naming = [
        _OF_NAMED,
        named("matters", "Naming it matters", "naming_matters"),
        named("changes-nothing", "Naming it changes nothing", "NOT naming_matters")._replace(
            shows_share=True
        ),
        named("unknown", "Unknown", "naming_matters IS NULL")._replace(optional=True),
        named("root-changed", "It matters for the home page", "naming_changes_root"),
        named("root-unchanged", "It does not for the home page", "NOT naming_changes_root"),
        named(
            "root-as-wildcard",
            "Home page as for any crawler",
            "root_allowed = wildcard_root_allowed",
        ),
    ]
    sharing = [
        _OF_NAMED,
        named("shared", "Same rules as all crawlers", "shares_wildcard_group"),
        named("apart", "Rules of its own", "NOT shares_wildcard_group"),
        named("escapes", "Escapes a ban on all crawlers", "escapes_wildcard"),
        named("by-platform", "Named by the site's platform", "named_by_platform"),
        Column(
            "by-platform-allowed",
            "Of those, home page open",
            "named_by_platform AND root_allowed",
            "by-platform",
        ),
    ]
    fallback = [
        _OF_NAMED,
        Column(
            "falls-back",
            "Follows another crawler's rules",
            "bound_by = 'fallback'",
            shows_share=True,
        ),
        borrowed("differs", "Of those, treated unlike other crawlers", "differs_from_wildcard"),
        borrowed(
            "root-differs",
            "Of those, unlike on the home page",
            "root_allowed <> wildcard_root_allowed",
        ),
        borrowed(
            "let-in",
            "Of those, let into a site that blocks others",
            f"wildcard_{_CLOSED} AND NOT {_CLOSED}",
        ),
    ]
    tally = partial(_tally, questions)
    return ReportTopic(
        "groups",
        "Whose rules apply, and what they say",
        "A crawler obeys the rules under its own name. Failing those, some obey another crawler's, "
        "as Applebot does Googlebot's. Failing that, it obeys the rules for all crawlers.",
        [
            tally("binding", "Whose rules apply", _by_group("bound", "Governed", "true", PARSED)),
            tally(
                "root-disallowed",
                "Home page blocked, by whose rules apply",
                _parted("disallowed", "Home page blocked", "Blocked", "NOT root_allowed"),
            ),
            tally(
                "root-allowed",
                "Home page open, by whose rules apply",
                _parted("allowed", "Home page open", "Open", "root_allowed"),
            ),
            tally(
                "shape",
                "What sites write under a crawler's name",
                shape,
                "Block all is `Disallow: /` and allow all is `Allow: /`. A repeated rule counts "
                "once. The last column overlaps the others.",
            ),
            tally(
                "naming",
                "Whether naming a crawler changed anything",
                naming,
                "Naming matters if deleting the name would change what the crawler may fetch. "
                "Shares are of the sites that name it.",
            ),
            tally(
                "sharing",
                "Named along with all crawlers, or by a platform",
                sharing,
                "A crawler with rules of its own ignores those for all crawlers, and so may escape "
                "a ban. Named by the platform: its default wrote every line with the name.",
            ),
            tally(
                "fallback",
                "Crawlers that follow another's rules",
                fallback,
                "The file names the other crawler, and not this one.",
            ),
        ],
    )
