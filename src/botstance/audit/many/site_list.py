"""An agency's list of sites: its clients, their rivals, and the sectors of both."""

import os
import re
from bisect import bisect
from collections.abc import Iterable
from itertools import zip_longest
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import shortened
from botstance.census.collecting.host_lists import HOSTS, host_rows
from botstance.errors import InputError
from botstance.inputs.delimited import COMMENT
from botstance.inputs.files import open_input
from botstance.inputs.layout import Layout, find_layout
from botstance.inputs.text import decode
from botstance.jobs.apply import load_policy
from botstance.net.origin import Origin
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.site.capture import MIB, is_capture

# An unclear site is read as a rival is, but named in no client's report: it may be a client.
SiteRole = Literal["client", "rival", "unclear"]

MOST_SITES = 10_000
_MOST_BYTES = 64 * MIB
_ROBOTS_LINE = re.compile(r"^\s*(user-agent|disallow|allow)\s*:", re.IGNORECASE | re.MULTILINE)
_REMARK = re.compile(r"\s#.*")
_PAGE = re.compile(r"\s*(<[!?a-z]|\{\s*\")", re.IGNORECASE)
_RIVAL = re.compile(r"\brival|competi[td]|conc[ou]rren|konkurren|(wett|mit)bewerb")
_RIVAL_WORD = re.compile(r"\b(rival|competitor)s?\b", re.IGNORECASE)
_RIVALS = {"rival", "rivals", "competitor", "competitors", "competition"}
_CLIENTS = {"client", "clients", "customer", "customers", "own", "ours"}
_YES = {"yes", "y", "true", "x", "1", "1.0", "✓", "✔"}
_NO = {"no", "n", "false", "0", "0.0"}
# A spreadsheet saves a tick box in its own language.
_YES |= {"wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
_NO |= {"falsch", "faux", "falso", "onwaar"}
_RIVALS_HEADING = re.compile(r"(\w+ )?(rivals|competitors|competition)|(rival|competitor) \w+s")
_CLIENTS_HEADING = re.compile(r"(\w+ )?(clients|customers)|ours|(our|own|client) sites")
_ADDRESS = re.compile(r"\w\.\w|://")
_ROLE_TITLES = {"role", "type", "kind", "relation", "relationship", "site type", "site role"}
_NAME_TITLES = ("name", "site name", "company", "company name", "brand", "client name", "client")
_SECTOR_TITLES = ("sector", "industry", "vertical", "market", "category", "segment", "group")
_POLICY_TITLES = ("policy", "policy file")
_LOG_TITLES = ("logs", "log", "log file", "log files", "access log", "access logs", "log path")
_ANSWER_TITLES = ("answers", "answers folder", "answer folder", "answers dir", "ask", "ask folder")


class ListedSite(Struct, frozen=True, kw_only=True):
    """A row of the list. One with an `error` is not visited."""

    line: int
    origin: Origin | None = None
    name: str = ""
    sectors: tuple[str, ...] = ()
    role: SiteRole = "unclear"
    policy: Policy | None = None
    # A client's access logs, as a file, folder or pattern, and its folder of `ask`.
    logs: str = ""
    answers: str = ""
    # Why the role is not the one that the row may have meant.
    note: str = ""
    error: str = ""

    @property
    def target(self) -> str:
        if self.origin is None:
            return ""
        return self.origin.url("/") if self.origin.scheme else self.origin.authority


class _Heading(NamedTuple):
    """A line such as "Rivals" that sets the role of the rows below it. "Clients" sets None."""

    text: str
    role: SiteRole | None


def read_site_list(path: str, registry: Registry) -> list[ListedSite]:
    """Each site once, and each bad row, in the list's order. Raises InputError if it is no list."""
    text, label = list_text(path)
    layout = find_layout(text, HOSTS, label)
    titles = [_words(title.replace("?", "")) for title in layout.titles]
    rows = list(host_rows(layout, text))
    if not any(isinstance(origin, Origin) for _, origin, _ in rows):
        raise InputError(f"{label} lists no site, and is not a capture that --save wrote")
    # Where some rows are marked as clients, a row with no mark is not known to be one.
    names_clients = {
        at for _, _, cells in rows for at, cell in enumerate(cells) if _words(cell) in _CLIENTS
    }
    is_marked = any(
        title in _ROLE_TITLES or _RIVAL.search(title) or _is_client_title(title)
        for at, title in enumerate(titles)
        if at != layout.column
    )
    bad = {line for line, origin, _ in rows if isinstance(origin, InputError)}
    headings = _headings(text, layout, bad, is_marked or bool(names_clients))
    starts = list(headings)
    titles = titles or _untitled([cells for _, _, cells in rows if cells])
    sites: dict[object, ListedSite] = {}
    for line, origin, cells in rows:
        if isinstance(origin, InputError):
            if line not in headings or headings[line].role == "unclear":
                sites[line, len(sites)] = ListedSite(line=line, error=str(origin))
            continue
        above = bisect(starts, line)
        heading = headings[starts[above - 1]] if above else None
        width = max(len(titles), len(cells))
        padded = zip(_filled(titles, width), _filled(cells, width), strict=True)
        columns = {at: each for at, each in enumerate(padded) if at != layout.column}
        if remark := _REMARK.search(cells[layout.column]):
            columns[layout.column] = "remark", remark[0].strip()
        site = _site(line, origin, columns, names_clients, heading)
        if site.role == "client" and (policy := _first(columns.values(), _POLICY_TITLES)):
            site = _with_policy(site, _beside(path, policy) or policy, registry)
        if site.role == "client":
            logs, answers = (_first(columns.values(), x) for x in (_LOG_TITLES, _ANSWER_TITLES))
            site = replace(site, logs=_beside(path, logs), answers=_beside(path, answers))
        earlier = sites.get(origin.authority)
        sites[origin.authority] = _merged(earlier, site) if earlier else site
    if len(sites) > MOST_SITES:
        raise InputError(f"{label} has more than {MOST_SITES:,} rows; split it")
    return list(sites.values())


def list_text(path: str) -> tuple[str, str]:
    """The list's text, and what a message calls it. Raises InputError for another kind of file."""
    with open_input(path) as opened:
        if is_capture(opened.head):
            raise InputError(f"{opened.label} is a saved audit of one site, and not a list")
        text = decode(opened.read(_MOST_BYTES), opened.label) + "\n"
    if _ROBOTS_LINE.search(text, 0, MIB):
        raise InputError(
            f"{opened.label} is a robots.txt, which `botstance check` reads; an audit takes a "
            "site, a list of sites or a capture that --save wrote"
        )
    if _PAGE.match(text):
        raise InputError(f"{opened.label} is not a capture that --save wrote, nor a list of sites")
    return text, opened.label


def _headings(text: str, layout: Layout, bad: set[int], is_marked: bool) -> dict[int, _Heading]:
    """By line, what tells rivals from clients outside the rows: titles, comments and headings."""
    header = text.count("\n", 0, layout.start)
    found: dict[int, _Heading] = {}
    last: SiteRole | None = None
    for line, typed in enumerate(text.split("\n"), 1):
        role: SiteRole | None
        if line == header:
            typed = layout.titles[layout.column]
        elif not (line < header or line in bad or COMMENT.match(typed)):
            continue
        typed = typed.strip(f' \t\r#="{layout.separator}')
        words = _words(typed)
        # A column of marks says more than a title above it.
        if not words or _ADDRESS.search(typed) or (line <= header and is_marked):
            continue
        if line in bad and layout.separator != " " and layout.separator in typed:
            continue
        if _RIVAL.search(words):
            is_plain = line == header or _RIVALS_HEADING.fullmatch(words)
            role = "rival" if is_plain and "client" not in words else "unclear"
        elif _CLIENTS_HEADING.fullmatch(words):
            role = None
        elif last == "rival" and line > header:
            # It may head more rivals, or the clients of another sector.
            role = "unclear"
        else:
            continue
        found[line], last = _Heading(typed, role), role
    return found


def _untitled(rows: list[list[str]]) -> list[str]:
    """Titles for a table with none: a column of ones and zeros may mark either role."""
    columns = ({cell.strip() for cell in column} for column in zip_longest(*rows, fillvalue=""))
    return ["role" if {"1"} < values <= {"1", "0", ""} else "" for values in columns]


def _words(cell: str) -> str:
    return " ".join(re.findall(r"[^\s_:()*-]+", cell.lower()))


def _filled(cells: list[str], width: int) -> list[str]:
    return [" ".join(cell.split()) for cell in cells] + [""] * (width - len(cells))


def _first(columns: Iterable[tuple[str, str]], titles: Iterable[str]) -> str:
    cells = dict(columns)
    return next((cells[title] for title in titles if cells.get(title)), "")


def _site(
    line: int,
    origin: Origin,
    columns: dict[int, tuple[str, str]],
    names_clients: set[int],
    heading: _Heading | None,
) -> ListedSite:
    roles = {
        at: found
        for at, (title, cell) in columns.items()
        if (found := _role_in(title, _words(cell), at in names_clients))
    }
    said = [(columns[at][1], found) for at, found in roles.items()]
    # A heading that is unclear yields to the row's own mark.
    if heading and heading.role and (heading.role == "rival" or not said):
        said.append((heading.text, heading.role))
    role: SiteRole = said[0][1] if said else "client"
    if any(found != role for _, found in said):
        role = "unclear"
    marks = ", ".join(repr(shortened(mark, 30)) for mark, _ in said)
    note = f"line {line}: the mark {marks} says neither client nor rival, so it was not probed"
    others = [each for at, each in columns.items() if at not in roles]
    sector = _first(others, _SECTOR_TITLES)
    return ListedSite(
        line=line,
        origin=origin,
        name=shortened(_first(others, _NAME_TITLES), 120),
        sectors=(shortened(sector, 120),),
        role=role,
        note=note if role == "unclear" else "",
    )


def _role_in(title: str, value: str, names_clients: bool) -> SiteRole | None:
    """What a cell says of the site's role, if anything."""
    if title in (*_LOG_TITLES, *_ANSWER_TITLES):
        return None
    if value in _RIVALS:
        return "rival"
    is_role = title in _ROLE_TITLES or (names_clients and not _is_client_title(title))
    if _RIVAL.search(title) or is_role:
        if value in _CLIENTS or (not value and not names_clients):
            return "client" if value else None
        # Under "client or rival", a yes says neither.
        if not _RIVAL.search(title) or "client" in title or value not in _YES | _NO:
            return "unclear"
        return "rival" if value in _YES else "client"
    if _is_client_title(title):
        if value in _YES | _CLIENTS:
            return "client"
        # Any other value is the client's name.
        return "rival" if value in _NO else None if value else "unclear"
    # A mark under no title, or one that only resembles a known one, may be a rival's.
    is_mark = (not title and value in _YES - {"1", "1.0"}) or _RIVAL_WORD.search(value)
    return "unclear" if is_mark and title not in (*_NAME_TITLES, *_SECTOR_TITLES) else None


def _is_client_title(title: str) -> bool:
    return title.removeprefix("is ").removeprefix("our ").removesuffix(" site") in _CLIENTS


def _beside(list_path: str, name: str) -> str:
    """The path that a cell names, from the list's own folder."""
    if name.lower() in ("", "-", "n/a", "none"):
        return ""
    return os.path.join(os.path.dirname(list_path), os.path.expanduser(name))


def _with_policy(site: ListedSite, path: str, registry: Registry) -> ListedSite:
    try:
        return replace(site, policy=load_policy(path, registry=registry))
    except InputError as error:
        reason = str(error).replace(path, os.path.basename(path))
        return replace(site, error=f"line {site.line}: its policy cannot be used: {reason}")


def _merged(first: ListedSite, again: ListedSite) -> ListedSite:
    """One site of two rows, as a rival may be in two sectors."""
    sectors = tuple({each.casefold(): each for each in again.sectors + first.sectors}.values())
    lines = f"lines {first.line} and {again.line}"
    site = replace(
        first,
        name=first.name or again.name,
        sectors=tuple(sorted(filter(None, sectors))) or ("",),
        policy=first.policy or again.policy,
        logs=first.logs or again.logs,
        answers=first.answers or again.answers,
        error=first.error or again.error,
    )
    if first.role != again.role:
        note = f"{lines} differ on whether it is a client, so it was not probed"
        return replace(site, role="unclear", policy=None, note=note)
    if first.policy and again.policy and first.policy != again.policy:
        return replace(site, error=f"{lines} give it different policies")
    return site
