"""Which reservations stand on a path, and whether robots.txt and the policy agree with them."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.findings.problem import Snippet
from botstance.lint.token_classes import token_classes_in
from botstance.policy.file import checked_path
from botstance.policy.goals import goals_of, to_be_closed
from botstance.policy.model import Wish
from botstance.robots.compare import FRESH
from botstance.robots.file import WILDCARD
from botstance.signals.tdmrep_and_ai_txt import WELL_KNOWN_PATH, WHOLE_SITE, rule_from_text
from botstance.site.parsed_site import Site, outcome_of, per_site
from botstance.site.reservations import (
    MOST_OF_A_SOURCE,
    Reservation,
    reservations,
    statement_groups,
)
from botstance.stance.declared import Declared
from botstance.stance.uses import controls

NAMES = {
    "tdmrep": "TDMRep",
    "content-signal": "Content-Signal",
    "content-usage": "Content-Usage",
    "rsl": "the RSL licence",
    "ai.txt": "ai.txt",
    "prose": "a clause in the terms",
}
PURPOSES = {
    "training": "AI training",
    "search": "search",
    "answers": "use in AI answers",
    "user": "fetching at a user's request",
}
REFUSE_TRAINING = "refuse the AI training crawlers in robots.txt"

_PLACES = {"robots.txt": " in robots.txt", "header": " in a header", "meta": " in a meta tag"}


def name_of(statement: Reservation) -> str:
    return NAMES[statement.kind] + _PLACES.get(statement.carrier, "")


def cited(statement: Reservation) -> str:
    place = statement.source + (f", line {statement.line}" if statement.line else "")
    is_scoped = statement.scope != WHOLE_SITE and statement.carrier == "file"
    scope = f" for {shortened(statement.scope)}" if is_scoped else ""
    return f'{place}: "{statement.quote}"{scope}'


def path_in(scope: str) -> str:
    """A normalised path that the scope covers, and that no narrower pattern does."""
    path = rule_from_text(scope).glob().replace("*", FRESH)
    return path if path.startswith("/") else f"/{path}"


@per_site
def in_force(site: Site) -> dict[str, list[Reservation]]:
    """The statements to everyone that hold on a path in each scope, by each syntax's precedence."""
    groups = statement_groups(each for each in reservations(site) if not each.agents)
    return {
        path: [said for group in groups if (said := group.at(path))]
        for path in map(path_in, _scopes(site)[0])
    }


def has_uncompared(site: Site) -> bool:
    """Whether statements to everyone lie past the limit, so that no all-clear covers them."""
    further = Declared(site.robots).lines[MOST_OF_A_SOURCE:]
    return bool(_scopes(site)[1]) or any(not x or WILDCARD in x for x, _, _ in further)


def _scopes(site: Site) -> tuple[list[str], set[str]]:
    """The scopes to compare, shortest first, and those past the limit. Each page read counts."""
    public = [each for each in reservations(site) if not each.agents]
    scopes = sorted(dict.fromkeys(each.scope for each in public), key=len)
    of_pages = {each.scope for each in public if each.carrier in ("header", "meta")}
    left_out = set([each for each in scopes if each not in of_pages][MOST_OF_A_SOURCE:])
    return [each for each in scopes if each not in left_out], left_out


def unreserved(site: Site) -> tuple[str, ...]:
    """The parts of the site that a statement frees for training, and that none reserves."""
    statements = [
        (path, each)
        for path, said in in_force(site).items()
        for each in said
        if each.use == "training"
    ]
    reserved = [path for path, each in statements if each.reserves]
    spared = []
    for scope in dict.fromkeys(each.scope for _, each in statements if not each.reserves):
        if scope != WHOLE_SITE and not any(map(rule_from_text(scope).matches, reserved)):
            # The site wrote the scope, and it must not add lines of its own to the fix.
            with suppress(InputError):
                spared.append(checked_path(scope))
    return tuple(spared)


def training_crawlers(site: Site, path: str) -> dict[str, bool]:
    """Whether each training token may have the path, but for those that the policy lets in."""
    judge, registry = site.judge, site.registry
    goals = goals_of(site.policy, registry, judge.as_of) if site.policy else {}
    training = token_classes_in(registry).training
    is_open = {}
    for vendor in registry.vendors:
        tokens = controls(judge, vendor, "training") if "training" in vendor.uses else []
        allowed = all(judge.binding(token).rules.blocker(path) is None for token in tokens)
        for name in (token.token for token in tokens if token.token in training):
            if name not in goals or goals[name].choice == "refuse":
                is_open[name] = allowed
    majors = {vendor.name for vendor in registry.vendors if vendor.major}
    return dict(sorted(is_open.items(), key=lambda item: training[item[0]].vendor not in majors))


def prose_alone(site: Site) -> list[Reservation]:
    """The clauses, if nothing that a crawler reads backs them and some crawler is let in."""
    refusals = [each for each in reservations(site) if each.use == "training" and each.reserves]
    is_backed = not all(each.is_candidate for each in refusals)
    if is_backed or not refusals or not site.robots_txt.is_known:
        return []
    return refusals if any(training_crawlers(site, path_in(WHOLE_SITE)).values()) else []


def policy_breakers(site: Site) -> Iterator[Reservation]:
    wishes = site.policy.uses if site.policy else {}
    for path, statements in in_force(site).items():
        for each in statements:
            wish = wishes.get(each.use)
            if wish is not None and each.condition is None:
                refuses = wish.choice == "refuse"
                is_excepted = (to_be_closed(wish).blocker(path) is None) != refuses
                if each.allowed == refuses and not is_excepted:
                    yield each


def training_wish(site: Site) -> Wish | None:
    return site.policy.uses.get("training") if site.policy else None


def tdm_file_is_unknown(site: Site) -> bool:
    outcomes = (outcome_of(each) for each in site.capture.files.get("tdmrep", []))
    return any(outcome in ("refused", "unreachable") for outcome in outcomes)


def tdmrep_snippets(site: Site) -> list[Snippet]:
    """A reservation of the whole site, but for the paths that the policy spares."""
    wish = training_wish(site)
    spared = wish.paths if wish and wish.choice == "refuse" else ()
    entries = [
        {"location": location, "tdm-reservation": int(location not in spared)}
        for location in (*spared, WHOLE_SITE)
    ]
    text = msgspec.json.format(msgspec.json.encode(entries).decode())
    file = Snippet(WELL_KNOWN_PATH, "json", text)
    header = Snippet("Or as a header on every response", "http", "tdm-reservation: 1")
    # The header would override the file's exceptions.
    return [file] if spared else [file, header]
