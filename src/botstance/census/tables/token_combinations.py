"""Tables that look at several tokens of a file together."""

from collections.abc import Iterable

from botstance._util.wording import listed
from botstance.census.body_verdicts import stance_key
from botstance.census.packed_verdicts import unpacking
from botstance.census.sql_text import literal
from botstance.census.tables.model import (
    MEASURES,
    Column,
    CountQuery,
    FactQuery,
    Questions,
    ReportTopic,
)
from botstance.stance.uses import governed_uses

_WILDCARD_ACCESS = unpacking("wildcard")["access"]
_STANCES = FactQuery(
    "vendor_stances",
    f"""SELECT grp, site, stance, sum(n) AS n,
        coalesce(stances[stance], {_WILDCARD_ACCESS}) AS access
    FROM profiles, uses GROUP BY ALL""",
)
_TRADES = FactQuery(
    "trades",
    f"""SELECT grp, site, vendor, sum(n) AS n,
        coalesce(stances[vendor || '/training'], {_WILDCARD_ACCESS}) AS training,
        coalesce(stances[vendor || '/answers'], {_WILDCARD_ACCESS}) AS answers
    FROM profiles, (
        SELECT vendor FROM uses WHERE use IN ('training', 'answers')
        GROUP BY vendor HAVING count(*) = 2
    ) GROUP BY ALL""",
)
_LEVELS = {
    "closed": "Blocked everywhere",
    "closed-except": "Blocked but for some pages",
    "open-except": "Open but for some pages",
    "open": "Open everywhere",
    "unknown": "Unknown",
}


def _combinations(tokens: list[str]) -> FactQuery:
    """Whether, by each measure, each token is named, blocked, and open enough to be quoted."""
    codes = ", ".join(
        f"verdict_of(agents, wildcard, {literal(token)}) AS code_{index}"
        for index, token in enumerate(tokens)
    )
    columns = []
    for index in range(len(tokens)):
        field = unpacking(f"code_{index}")
        columns.append(
            f"""{field["named"]} AS named_{index},
            CASE measure WHEN 'exact' THEN nullif({field["access"]}, 'unknown') = 'closed'
                WHEN 'root' THEN NOT {field["root_allowed"]}
                ELSE NOT ({field["root_allowed"]} OR {field["deep_allowed"]})
            END AS blocked_{index},
            CASE measure WHEN 'exact' THEN {field["access"]} IN ('open', 'open-except')
                ELSE NOT blocked_{index}
            END AS open_{index}"""
        )
    return FactQuery(
        "combinations",
        f"""SELECT grp, site, measure, n, {", ".join(columns)}
        FROM (SELECT grp, site, sum(n) AS n, {codes} FROM profiles GROUP BY ALL),
            (SELECT unnest({list(MEASURES)}) AS measure)""",
    )


def choices(questions: Questions) -> ReportTopic:
    paired = [token for pair in questions.pairs for token in pair]
    tokens = [*dict.fromkeys([*questions.tokens, *questions.training, *questions.answers, *paired])]
    facts = _combinations(tokens)

    def test(what: str, names: Iterable[str], joint: str = "AND") -> str:
        return "(" + f" {joint} ".join(f"{what}_{tokens.index(name)}" for name in names) + ")"

    def query(name: str, title: str, rows: list[tuple[str, str, str]], note: str) -> CountQuery:
        columns = [Column(*row, shows_share=True, optional=row[0] == "unknown") for row in rows]
        return CountQuery(
            name, title, facts, "measure", columns, note, [*MEASURES], transposed=True
        )

    def cross(first: str, second: str) -> CountQuery:
        one, two = test("blocked", [first]), test("blocked", [second])
        names_one, names_two = test("named", [first]), test("named", [second])
        only_one, only_two = f"{one} AND NOT {two}", f"{two} AND NOT {one}"
        rows = [
            ("both", "Blocks both", f"{one} AND {two}"),
            ("first", f"Blocks only {first}", only_one),
            ("first-alone", f"... never naming {second}", f"{only_one} AND NOT {names_two}"),
            ("second", f"Blocks only {second}", only_two),
            ("second-alone", f"... never naming {first}", f"{only_two} AND NOT {names_one}"),
            ("neither", "Blocks neither", f"NOT {one} AND NOT {two}"),
            ("unknown", "Unknown", f"{one} IS NULL OR {two} IS NULL"),
        ]
        return query(f"cross:{first}:{second}", f"Blocking {first} and {second}", rows, "")

    chosen = questions.tokens
    together = [
        ("names-any", "Names at least one", test("named", chosen, "OR")),
        ("blocks-any", "Blocks at least one", test("blocked", chosen, "OR")),
        ("blocks-all", "Blocks all", test("blocked", chosen)),
        ("blocks-none", "Blocks none", f"NOT {test('blocked', chosen, 'OR')}"),
    ]
    refuses = test("blocked", questions.training)
    policy = [
        ("no-training", "Blocks training", refuses),
        (
            "yes-answers",
            "... and allows AI answers",
            f"{refuses} AND {test('open', questions.answers)}",
        ),
        (
            "no-answers",
            "... and blocks AI answers",
            f"{refuses} AND {test('blocked', questions.answers)}",
        ),
    ]
    return ReportTopic(
        "choices",
        "Training, AI answers and the choices between crawlers",
        "Where a table has a column for each measure of blocking, each counts the same sites anew.",
        [
            query(
                "policy",
                "No training, yes to answers",
                policy,
                f"Training: all of {listed(questions.training)} are blocked. "
                f"Answers: all of {listed(questions.answers)} are open, or all blocked.",
            ),
            *_by_vendor(questions),
            query("together", "Several crawlers together", together, f"Of {listed(chosen)}."),
            *(cross(*pair) for pair in questions.pairs),
        ],
    )


def _by_vendor(questions: Questions) -> list[CountQuery]:
    registry = questions.registry
    closed = "training = 'closed'"
    trades = [
        Column("no-training", "Blocks training", closed, shows_share=True),
        Column(
            "yes-answers",
            "Of those, allows AI answers",
            f"{closed} AND answers LIKE 'open%'",
            "no-training",
        ),
        Column(
            "no-answers",
            "Of those, blocks AI answers",
            f"{closed} AND answers LIKE 'closed%'",
            "no-training",
        ),
    ]
    levels = [
        Column(level, title, f"access = '{level}'", shows_share=level == "closed")
        for level, title in _LEVELS.items()
    ]
    return [
        CountQuery(
            "vendor-policy",
            "No training, yes to answers, by company",
            _TRADES,
            "vendor",
            trades,
            "By the controls that the company documents. Where one name governs both, as "
            "Google-Extended does, blocking training gives up answers too.",
            [each.name for each in registry.vendors if {"training", "answers"} <= set(each.uses)],
        ),
        CountQuery(
            "stances",
            "What each company may do",
            _STANCES,
            "stance",
            levels,
            rows=[stance_key(vendor, use) for vendor, use in governed_uses(registry)],
        ),
    ]
