"""What each visit found beyond robots.txt's rules, and what it could not read, for `filter`."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

import msgspec
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from botstance.census.body_verdicts import Method
from botstance.census.visit_records import (
    JUDGE_VISITS,
    SideFile,
    VisitRecord,
    cause_of,
    is_answered,
    side_files,
    sites_in,
)
from botstance.net.origin import split_url
from botstance.net.privacy import MASK
from botstance.robots.paths import escape_wildcards
from botstance.signals.rsl import read_rsl
from botstance.signals.tdmrep_and_ai_txt import read_ai_txt
from botstance.site.capture import Role
from botstance.site.parsed_site import Site, was_served
from botstance.site.reservations import Reservation, no_ai, reservations, tdm_file
from botstance.site.urls import FIXED_FILES, TOKEN, licence_urls
from botstance.stance.capture import Capture
from botstance.stance.declared import Declared, names_a_licence
from botstance.stance.error_pages import challenge_in
from botstance.stance.file_format import as_meant
from botstance.stance.outcome import cause_may_pass, should_ask_again

TDM_FILE, AI_TXT, LICENCE, HOME_PAGE = "tdmrep.json", "ai.txt", "RSL licence", "home page"
ROBOTS, VISIT = "robots.txt", "visit"
_FIXED: dict[Role, str] = {"tdmrep": TDM_FILE, "ai.txt": AI_TXT}
_FILE_OF_KIND = {"tdmrep": TDM_FILE, "ai.txt": AI_TXT, "rsl": LICENCE}
# In the scope of a page that a redirect led to, where its query had a value.
_MASKED = escape_wildcards(MASK)
_SCHEMA = pa.schema(
    {
        "host": pa.string(),
        # The scheme that was visited; null if a visit to another host led here.
        "scheme": pa.string(),
        "time": pa.timestamp("us", "UTC"),
        # A list of OptOuts. Null if all was read and nothing is reserved.
        "said": pa.binary(),
    }
)


class OptOuts(Struct, frozen=True, omit_defaults=True):
    """One origin's opt-outs. They hold no URL, so that sites which say the same share them."""

    statements: list[Reservation] = []
    # The robots.txt that the visit read, if it declares preferences or names a licence.
    robots: bytes = b""
    # Each file that could not be read, with the cause.
    unread: dict[str, str] = {}
    may_pass: bool = False
    # Where evidence is wanted: each statement's `source`, `ROBOTS`, and the `VISIT` for the rest.
    files: dict[str, SideFile] = {}


def carrier_of(statement: Reservation) -> str:
    """What must be read again to learn that a statement is withdrawn."""
    return _FILE_OF_KIND[statement.kind] if statement.carrier == "file" else HOME_PAGE


def judge_opt_outs(rows: pa.Table, method: Method, with_evidence: bool = False) -> pa.Table:
    judged: list[tuple[str, str | None, datetime, bytes | None]] = []
    for row in rows.to_pylist():
        evidence = msgspec.msgpack.decode(row["evidence"], type=VisitRecord)
        read = {url: file for _, url, file, _ in side_files(evidence)}
        # A visit counts once all its files have come.
        time = max([row["time"], *(each.time for each in read.values())])
        files = read | {VISIT: SideFile(time)} if with_evidence else {}
        sites = sites_in(evidence, method)
        found = [_opt_outs(site, evidence, files) for site in sites]
        if row["home"] not in ("read", "absent"):
            unread = {**found[0].unread, HOME_PAGE: row["cause"] or "closed by robots.txt"}
            may_pass = found[0].may_pass or cause_may_pass(row["cause"])
            found[0] = replace(found[0], unread=unread, may_pass=may_pass)
        scheme = evidence.capture.target.partition(":")[0]
        listed = [_at_root(found[0]), *found[1:]]
        judged.append((row["host"], scheme, time, _packed(listed)))
        for site, own in zip(sites, found, strict=True):
            others = _hosts_speaking_in(site) - {row["host"]}
            judged += [(host, None, time, _packed([own])) for host in sorted(others)]
    return pa.Table.from_pylist(
        [dict(zip(_SCHEMA.names, each, strict=True)) for each in judged], _SCHEMA
    )


JUDGE_OPT_OUTS = JUDGE_VISITS._replace(name="opt-outs", shard=judge_opt_outs, schema=_SCHEMA)
EVIDENCED_OPT_OUTS = JUDGE_OPT_OUTS._replace(
    name="evidenced-opt-outs", shard=partial(judge_opt_outs, with_evidence=True)
)


def _hosts_speaking_in(site: Site) -> set[str]:
    """The site's own host, and any whose side file a redirect led to."""
    hosts = {split_url(site.capture.origin)[0].authority}
    for role in _FIXED:
        for capture in site.files(role):
            origin, path = split_url(capture.final_url or site.capture.origin)
            if path == FIXED_FILES[role]:
                hosts.add(origin.authority)
    return hosts


def _packed(found: list[OptOuts]) -> bytes | None:
    telling = [each for each in found if replace(each, files={}) != OptOuts()]
    return msgspec.msgpack.encode(telling) if telling else None


def _opt_outs(site: Site, evidence: VisitRecord, files: dict[str, SideFile]) -> OptOuts:
    statements = [
        replace(
            each,
            source=each.source if each.source in files else "",
            quote="",
            scope=each.scope.replace(_MASKED, "*"),
        )
        for each in (*reservations(site), *no_ai(site))
        if each.carrier != "robots.txt"
    ]
    sources = {VISIT: VISIT, ROBOTS: site.capture.robots.url} | {
        x.source: x.source for x in statements
    }
    unread = dict(_unread(site, evidence))
    asked = (each for role in (*_FIXED, "licence") for each in site.capture.files.get(role, []))
    return OptOuts(
        list(dict.fromkeys(statements)) if any(each.reserves for each in statements) else [],
        site.capture.robots.body
        if Declared(site.robots).lines or names_a_licence(site.robots)
        else b"",
        unread,
        bool(unread) and any(should_ask_again(each.status, each.failure) for each in asked),
        {name: files[url] for name, url in sources.items() if url in files},
    )


def _at_root(found: OptOuts) -> OptOuts:
    """The opt-outs with the home page's repeated at `/`, from which a redirect may have led."""
    of_page = [
        replace(each, scope="/$")
        for each in found.statements
        if each.reserves and each.carrier in ("header", "meta")
    ]
    return replace(found, statements=list(dict.fromkeys([*of_page, *found.statements])))


def _unread(site: Site, evidence: VisitRecord) -> Iterator[tuple[str, str]]:
    capture = site.capture
    is_home = capture.origin == evidence.capture.origin
    for role, name in _FIXED.items():
        # A visit that kept no robots.txt of the listed host took the home page's ai.txt for its.
        if role == "tdmrep" or is_home or evidence.listed_robots is not None:
            url = capture.origin + FIXED_FILES[role]
            if cause := _lack(site, url, capture.files.get(role, [])):
                yield name, cause
    _, file = tdm_file(site)
    if file is not None and file.is_invalid:
        yield TDM_FILE, "invalid"
    for each in site.files("ai.txt"):
        heard, meant = (
            [rule for *rule, _, _ in read_ai_txt(body, site.registry.token)]
            for body in (each.body, as_meant(each.body) or each.body)
        )
        if heard != meant:
            yield AI_TXT, "broken encoding"
    linked = [url for page in site.pages for url in page.licence_urls]
    for url in licence_urls(capture.origin + "/", site.robots, linked):
        if cause := _lack(site, url, capture.files.get("licence", [])):
            yield LICENCE, cause
            break
    for each in site.files("licence"):
        licence = read_rsl(each.body)
        if b"<rsl" in each.body and licence.problems and not licence.terms:
            yield LICENCE, "invalid"


def _lack(site: Site, url: str, asked: list[Capture]) -> str | None:
    """Why the URL gave neither its whole file nor word that there is none."""
    capture = next((each for each in asked if each.url == url), None)
    if capture is None:
        is_closed = not site.robots.allowed(url, TOKEN)
        return "closed by robots.txt" if is_closed else "not requested"
    if is_answered(capture):
        return None
    if was_served(capture):
        return "too large"
    return "bot challenge" if challenge_in(capture) else cause_of(capture)
