"""Tables about what files hold besides their verdicts."""

from typing import get_args

from botstance.census.packed_verdicts import unpacking
from botstance.census.sql_text import literal
from botstance.census.tables.model import (
    REPORT,
    SERVED,
    SITES,
    Column,
    CountQuery,
    FactQuery,
    Questions,
    ReportTopic,
    steps,
)
from botstance.registry import USAGE_TOKEN
from botstance.signals.preferences import SIGNAL_LABELS, SYNTAX_OF_KEY
from botstance.stance.outcome import Outcome

_ANSWERS = FactQuery(
    "answers",
    """SELECT grp, site, outcome, status, outcome || ': ' || cause AS cause,
    weights.cause = 'saved file' AS is_saved, sum(n) AS n FROM weights GROUP BY ALL""",
)
_ALL = [Column("sites", "Sites", "true", SITES, shows_share=True)]
# A saved file has no status, and counts as an answer of 200 unless it is an error page.
_OK = "(status = 200 OR (status IS NULL AND outcome NOT IN ('refused', 'unreachable')))"

_PARSED_FILES = "weights JOIN judged USING (body_key) WHERE outcome = 'parsed'"
_NAMES = FactQuery(
    "named_values",
    f"""SELECT grp, site, name, n, sum(n) OVER (PARTITION BY grp, name) AS sites,
        name IN (SELECT lower(token) FROM tokens) AS known,
        name IN (SELECT lower(token) FROM tokens WHERE status = 'retired') AS retired
    FROM (
        SELECT grp, site, name, sum(n) AS n
        FROM (SELECT grp, site, n, unnest(names) AS name FROM {_PARSED_FILES}) GROUP BY ALL
    )""",
)
_PLATFORMS = FactQuery(
    "platform_files",
    f"""SELECT grp, site, platform, sum(n) AS n
    FROM (SELECT grp, site, n, unnest(platforms) AS platform FROM {_PARSED_FILES}) GROUP BY ALL""",
)
_SYNTAXES = list(SYNTAX_OF_KEY.values())
_DECLARED = FactQuery(
    "declared",
    f"""SELECT grp, site, n, syntax, list_filter(preferences, lambda p: p.syntax = syntax) AS said
    FROM (
        SELECT grp, site, preferences, sum(n) AS n
        FROM {_PARSED_FILES} AND len(preferences) > 0 GROUP BY ALL
    ), (SELECT unnest({_SYNTAXES}) AS syntax)""",
)
_USAGE = FactQuery(
    "usage_token",
    f"""SELECT grp, site, n, {unpacking("code")["access"]} AS access
    FROM (SELECT *, agents[{literal(USAGE_TOKEN)}] AS code FROM profiles)
    WHERE {unpacking("code")["named"]}""",
)
_FINDINGS = FactQuery(
    "rule_hits",
    f"""SELECT grp, site, rule, severity, sum(n) AS n
    FROM (
        SELECT grp, site, n, unnest(map_keys(rules)) AS rule, unnest(map_values(rules)) AS severity
        FROM weights JOIN linted USING (body_key) WHERE {REPORT.populations[SERVED]}
    ) GROUP BY ALL""",
)
_SITES = [Column("sites", "Sites", "true", shows_share=True)]
_MOST_NAMES = 100


def funnel(_questions: Questions) -> ReportTopic:
    rows = [
        ("sites", "Sites", "true"),
        ("answered", "Gave an answer", "status NOT NULL OR outcome <> 'unreachable' OR is_saved"),
        ("ok", "Answered OK (200), or is a saved file", _OK),
        ("text", "Served a file that is not an HTML page", "outcome IN ('parsed', 'empty')"),
        ("parsed", "Served a file with rules for crawlers", "outcome = 'parsed'"),
        ("no-file", "No file: absent, or an HTML page", "outcome IN ('absent', 'html')"),
        ("unknown", "Unknown: denied or unreachable", "outcome IN ('refused', 'unreachable')"),
    ]
    return ReportTopic(
        "funnel",
        "What was found",
        "Each site counts once, by one capture.",
        [
            CountQuery(
                "outcomes",
                "What came of asking for robots.txt",
                _ANSWERS,
                "outcome",
                _ALL,
                "A file has rules if it has a User-agent line. A site without rules is open to "
                "all. Of one that denied the request or was unreachable, nothing is known.",
                rows=get_args(Outcome),
            ),
            steps(
                "funnel", "From sites to files with rules", _ANSWERS, [(*x, SITES) for x in rows]
            ),
            CountQuery("causes", "The same, by cause", _ANSWERS, "cause", _ALL),
        ],
    )


def names(_questions: Questions) -> ReportTopic:
    kinds = [
        ("distinct", "Different names", "true"),
        ("singletons", "In one site's file only", "sites = 1"),
        ("invalid", "Not a valid name", "NOT regexp_full_match(name, '[a-z_-]+')"),
        (
            "invalid-with-digits",
            "... even if digits pass",
            "NOT regexp_full_match(name, '[a-z0-9_-]+')",
        ),
        ("known", "Known crawlers", "known"),
        ("retired", "... and retired", "retired"),
    ]
    return ReportTopic(
        "names",
        "The names that sites write",
        "Every User-agent value but *, as written, in lower case.",
        [
            CountQuery(
                "values",
                "Kinds of name",
                _NAMES,
                None,
                [Column(*kind, "distinct", shows_share=True) for kind in kinds],
                "These figures count names, not sites. RFC 9309 allows letters, _ and - only.",
                counts="count(DISTINCT name)",
                transposed=True,
            ),
            CountQuery("names", "The names written most", _NAMES, "name", _SITES, most=_MOST_NAMES),
        ],
    )


def declarations(_questions: Questions) -> ReportTopic:
    signals = [Column("sites", "States any preference", "len(said) > 0", shows_share=True)]
    signals += [
        Column(
            f"{use}-{word}",
            f"... {word} to {use}",
            f"len(list_filter(said, lambda p: p.use = '{use}' AND p.allowed = {allowed})) > 0",
            "sites",
        )
        for use in SIGNAL_LABELS.values()
        for word, allowed in (("no", False), ("yes", True))
    ]
    usage = [
        Column("named", "Names it", "true", shows_share=True),
        Column("closed", "... and blocks everywhere", "access = 'closed'", "named"),
        Column("partial", "... and blocks in part", "access LIKE '%-except'", "named"),
        Column("open", "... and allows everywhere", "access = 'open'", "named"),
    ]
    return ReportTopic(
        "declarations",
        "Platforms and newer signals",
        "A platform's default shows what the platform ships, which its customer may never have "
        "chosen.",
        [
            CountQuery(
                "platforms", "Files with a platform's lines", _PLATFORMS, "platform", _SITES
            ),
            CountQuery(
                "signals",
                "Declared preferences",
                _DECLARED,
                "syntax",
                signals,
                "A file that says yes in one place and no in another counts under both.",
                _SYNTAXES,
                transposed=True,
            ),
            CountQuery(
                "usage-token", f"Adoption of {USAGE_TOKEN}", _USAGE, None, usage, transposed=True
            ),
        ],
    )


def lint(questions: Questions) -> ReportTopic:
    queries = []
    if questions.lint:
        from botstance.lint.rules import LINT_RULES

        columns = [Column("sites", "Sites", "true", SERVED, shows_share=True)]
        columns += [
            Column(level, f"Sites with {level}s", f"severity = '{level}'", "sites")
            for level in ("error", "warning", "note")
        ]
        note = "Each site counts once a rule, by its gravest finding."
        queries.append(
            CountQuery(
                "lint",
                "Sites by kind of mistake",
                _FINDINGS,
                "rule",
                columns,
                note,
                [*LINT_RULES.rules],
            )
        )
    return ReportTopic("lint", "Mistakes", "Lint always uses the standard reading.", queries)
