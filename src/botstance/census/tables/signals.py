"""Tables about what `collect --signals` gathered beyond robots.txt."""

from typing import get_args

from botstance.census.packed_verdicts import unpacking
from botstance.census.sql_text import literal
from botstance.census.tables.model import (
    HOME,
    LEGAL,
    SITES,
    VISITED,
    Column,
    CountQuery,
    FactQuery,
    Questions,
    ReportTopic,
    steps,
)
from botstance.stance.refusal_questions import about_use

_VISITS = "weights JOIN visits USING (visit_id)"
_STEPS = FactQuery(
    "visit_steps",
    f"""SELECT grp, site, home || coalesce(': ' || visits.cause, '') AS home, is_home_read,
        is_legal_read, legal_linked > 0 AS links_legal, tdmrep_file, sum(n) AS n
    FROM {_VISITS} GROUP BY ALL""",
)
_DIRECTIVES = FactQuery(
    "directives",
    f"""SELECT grp, site, visit_id, said.signal AS signal, any_value(n) AS n,
        bool_or(said.scope IS NULL) AS is_for_all, list(said.carrier) AS carriers
    FROM (SELECT grp, site, visit_id, n, unnest(page_signals) AS said FROM {_VISITS})
    GROUP BY ALL""",
)
_STATEMENTS = FactQuery(
    "statements",
    f"""SELECT grp, site, visit_id, said.kind AS kind, any_value(n) AS n,
        bool_or(said.reserves AND said.use = 'training') AS reserves,
        bool_or(said.reserves AND said.use = 'training' AND said.scope = '/') AS reserves_root
    FROM (SELECT grp, site, visit_id, n, unnest(reservations) AS said FROM {_VISITS})
    WHERE NOT said.is_candidate GROUP BY ALL""",
)
_CARRIERS = {"header": "In an HTTP header", "meta": "In a meta tag", "markup": "In the page itself"}
_SIGNALS = (
    "noindex",
    "none",
    "nosnippet",
    "max-snippet:0",
    "max-snippet:N",
    "data-nosnippet",
    "noarchive",
    "nocache",
    "noai",
    "noimageai",
    "ai-training:disallow",
    "ai-grounding:disallow",
    "isAccessibleForFree",
)


def _reserved(test: str) -> str:
    reserves = "r.reserves AND r.use = 'training'"
    return f"len(list_filter(reservations, lambda r: {reserves} AND {test})) > 0"


def _prose(tokens: tuple[str, ...]) -> FactQuery:
    def all_open(test: str) -> str:
        """NULL where robots.txt is unknown. Without a group, a site is open."""
        return f"""CASE WHEN outcome = 'parsed' THEN list_bool_and(list_transform(codes,
            lambda code: {test})) WHEN outcome IN ('empty', 'html', 'absent') THEN true END"""

    field = unpacking("code")
    codes = ", ".join(f"verdict_of(agents, wildcard, {literal(token)})" for token in tokens)
    return FactQuery(
        "prose_sites",
        f"""SELECT grp, site, n, tdmrep_file,
            {_reserved("r.is_candidate")} AS has_prose,
            {_reserved("NOT r.is_candidate")} AS has_machine,
            {_reserved("r.kind = 'tdmrep'")} AS has_tdmrep,
            tdmrep_file <> 'unknown' AND outcome NOT IN ('refused', 'unreachable') AS is_known,
            {all_open(field["root_allowed"])} AS is_root_open,
            {all_open(field["access"] + " = 'open'")} AS is_open
        FROM (
            SELECT grp, site, n, outcome, tdmrep_file, reservations, [{codes}] AS codes
            FROM {_VISITS} JOIN judged USING (body_key) WHERE is_legal_read
        )""",
    )


def signals(questions: Questions) -> ReportTopic:
    return ReportTopic(
        "beyond",
        "Beyond robots.txt",
        "Each site's home page, the legal pages that it links and its well-known files, read "
        "without JavaScript. A clause in prose is a candidate until a person has read it.",
        [*_found(), *_declared(), *_compared(questions)] if questions.signals else [],
    )


def _found() -> list[CountQuery]:
    funnel = [
        ("visited", "Signals collected, of all sites", "true", SITES),
        ("home", "... home page read", "is_home_read", VISITED),
        ("legal-linked", "... it links a legal page", "links_legal", VISITED),
        ("legal", "... a legal page read", "is_legal_read", VISITED),
        (
            "tdmrep-known",
            "... known whether it has a tdmrep.json",
            "tdmrep_file <> 'unknown'",
            VISITED,
        ),
        ("tdmrep-file", "... serves a valid tdmrep.json", "tdmrep_file = 'valid'", VISITED),
        ("tdmrep-invalid", "... serves an invalid one", "tdmrep_file = 'invalid'", VISITED),
    ]
    homes = [Column("sites", "Sites", "true", VISITED, shows_share=True)]
    note = "After the first, shares are of the sites whose signals were collected."
    return [
        steps("pages", "From sites to legal pages", _STEPS, funnel, note),
        CountQuery("homes", "Home page by outcome", _STEPS, "home", homes),
    ]


def _declared() -> list[CountQuery]:
    from botstance.site.reservations import Kind

    directives = [
        Column("sites", "Sites", "true", HOME, shows_share=True),
        Column("all-crawlers", "To all crawlers", "is_for_all", "sites"),
        *(
            Column(carrier, title, f"'{carrier}' IN carriers", "sites")
            for carrier, title in _CARRIERS.items()
        ),
    ]
    statements = [
        Column("sites", "States anything", "true", VISITED, shows_share=True),
        Column("reserves", "Reserves training", "reserves", VISITED, shows_share=True),
        Column("root", "Of those, for the whole site", "reserves_root", "reserves"),
    ]
    return [
        CountQuery(
            "page-signals",
            "Signals on home pages",
            _DIRECTIVES,
            "signal",
            directives,
            rows=_SIGNALS,
        ),
        CountQuery(
            "reservations",
            "Machine-readable reservations",
            _STATEMENTS,
            "kind",
            statements,
            "Mining counts as training, and a licence with a condition as a reservation.",
            [kind for kind in get_args(Kind) if kind != "prose"],
        ),
    ]


def _compared(questions: Questions) -> list[CountQuery]:
    tokens = about_use("training", questions.registry).tokens
    facts = _prose(tokens)
    lacks = "is_known AND NOT has_machine"
    against = [
        ("both", "Candidate and machine-readable", "has_prose AND has_machine", LEGAL),
        ("prose-only", "Candidate only", f"has_prose AND {lacks}", LEGAL),
        ("machine-only", "Machine-readable only", "NOT has_prose AND has_machine", LEGAL),
        ("neither", "Neither", f"NOT has_prose AND {lacks}", LEGAL),
        (
            "unknown",
            "Unknown: robots.txt or tdmrep.json unread",
            "NOT is_known AND NOT has_machine",
            LEGAL,
        ),
    ]
    among = [
        ("tdmrep", "... reserves by TDMRep too", "has_tdmrep"),
        ("machine-readable", "... reserves in any machine-readable way", "has_machine"),
        ("root-open", "... every training crawler let in on the home page", "is_root_open"),
        ("open", "... every training crawler let in everywhere", "is_open"),
        (
            "nothing-else",
            "... home page open, and nothing machine-readable",
            f"is_root_open AND {lacks}",
        ),
        ("robots-unknown", "... robots.txt unknown", "is_root_open IS NULL"),
    ]
    candidates = [("candidates", "Has a candidate clause", "has_prose", LEGAL)]
    candidates += [
        (id_, title, f"has_prose AND {test}", "candidates") for id_, title, test in among
    ]
    note = (
        f"After the first, shares are of the candidates. The {len(tokens)} training tokens are "
        "the vendors' training controls that are not search crawlers too."
    )
    return [
        steps(
            "prose", "Prose candidates: clauses on AI training or mining", facts, candidates, note
        ),
        steps("prose-machine", "Prose against machine-readable reservations", facts, against),
    ]
