"""The stored record of a `--signals` visit, and the report's rows that are judged from it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from botstance.census.body_verdicts import Method
from botstance.census.rows import digest_of
from botstance.census.verdict_cache import CachedJob
from botstance.net.origin import split_url
from botstance.signals.page_facts import PageFacts, is_known
from botstance.site.capture import Role, SiteCapture
from botstance.site.parsed_site import Site, was_served
from botstance.site.reservations import reservations, tdm_file
from botstance.site.urls import licence_urls
from botstance.stance.capture import Capture
from botstance.stance.outcome import classify
from botstance.stance.parsed import parse_file

_TEXT, _FLAG = pa.string(), pa.bool_()
_DIRECTIVE = pa.struct(dict.fromkeys(["signal", "name", "scope", "carrier"], _TEXT))
_RESERVATION = pa.struct(
    {
        **dict.fromkeys(["kind", "source", "carrier", "use", "scope", "quote", "language"], _TEXT),
        "agents": pa.list_(_TEXT),
        "reserves": _FLAG,
        "is_candidate": _FLAG,
    }
)
_JUDGED = pa.schema(
    {
        "host": _TEXT,
        "time": pa.timestamp("us", "UTC"),
        "home": _TEXT,
        "cause": _TEXT,
        "home_url": _TEXT,
        "legal_linked": pa.int32(),
        "legal_read": pa.int32(),
        "tdmrep_file": _TEXT,
        "page_signals": pa.list_(_DIRECTIVE),
        "reservations": pa.list_(_RESERVATION),
    }
)
_SIDE_FILES = pa.schema(
    {
        **dict.fromkeys(["host", "file", "url"], _TEXT),
        "captured_at": pa.timestamp("us", "UTC"),
        "digest": _TEXT,
        "body": pa.binary(),
    }
)


class VisitRecord(Struct, frozen=True):
    """One visit as it is stored. A new field has a default, and none changes meaning."""

    # With robots.txt and the small files. Pages take too much room, so their facts stand in.
    capture: SiteCapture
    home: PageFacts | None = None
    legal_links: list[str] = []
    legal: list[PageFacts] = []
    # The listed host's own robots.txt, where its home page is on another host.
    listed_robots: Capture | None = None
    # The home page's time and the SHA-256 of its HTML.
    home_at: datetime | None = None
    home_digest: str | None = None


class SideFile(Struct, frozen=True, array_like=True):
    """What a visit read, as evidence. A page whose HTML was never hashed has no digest."""

    time: datetime
    digest: str | None = None


def side_files(visit: VisitRecord) -> Iterator[tuple[str, str, SideFile, bytes | None]]:
    """The role, URL, evidence and stored body of each file and page that the visit read."""
    began = visit.capture.started_at
    asked: list[tuple[str, Sequence[Capture | None]]] = [
        ("robots.txt", [visit.capture.robots, visit.listed_robots]),
        *visit.capture.files.items(),
    ]
    for role, captures in asked:
        for each in filter(None, captures):
            # Only the text of a legal page is kept, and nothing of a page in place of a file.
            body = each.body or None
            if was_served(each):
                found = SideFile(each.fetched_at or began, body and digest_of(body))
                yield role, each.url or each.final_url or "", found, body
    if visit.home:
        yield "home page", visit.home.url, SideFile(visit.home_at or began, visit.home_digest), None


def sites_in(evidence: VisitRecord, method: Method) -> list[Site]:
    """The home page's site, and then the listed host with its own files, if that is another."""
    capture, home = evidence.capture, evidence.home
    listed = split_url(capture.target)[0]
    captures = [capture]
    if listed.authority != split_url(capture.origin)[0].authority:
        robots = evidence.listed_robots or Capture()
        named = licence_urls(capture.target, parse_file(robots.body), [])
        shared = licence_urls(
            capture.origin + "/", parse_file(capture.robots.body), home.licence_urls if home else []
        )
        theirs = dict(capture.files)
        own: dict[Role, list[Capture]] = {}
        for role in ("tdmrep", "ai.txt"):
            asked = capture.files.get(role, [])
            own[role] = [each for each in asked if (each.url or "").startswith(capture.target)]
            theirs[role] = [each for each in asked if each not in own[role]]
        licences = capture.files.get("licence", [])
        own["licence"] = [each for each in licences if each.url in named]
        theirs["licence"] = [each for each in licences if each.url in shared]
        captures = [
            replace(capture, files=theirs),
            replace(capture, origin=listed.url(""), robots=robots, files=own),
        ]
    sites = [Site(each, method.registry, method.as_of, None) for each in captures]
    sites[0].pages, sites[0].legal_pages = [home] if home else [], evidence.legal
    return sites


def is_answered(capture: Capture) -> bool:
    """Whether it is the whole of a file, or says that there is none."""
    if was_served(capture):
        return not capture.truncated or not capture.body
    return classify(capture, False).outcome == "absent"


def cause_of(capture: Capture) -> str:
    return capture.failure.value if capture.failure else f"HTTP {capture.status}"


def judge_visits(rows: pa.Table, method: Method) -> pa.Table:
    judged = [
        row | _judged(msgspec.msgpack.decode(row["evidence"], type=VisitRecord), method)
        for row in rows.to_pylist()
    ]
    return pa.Table.from_pylist(judged, _JUDGED)


JUDGE_VISITS = CachedJob(
    "signals",
    judge_visits,
    _JUDGED,
    few=500,
    table="signals",
    columns=("host", "time", "home", "cause", "evidence"),
)


def list_side_files(rows: pa.Table, method: Method) -> pa.Table:
    listed = [
        dict(zip(_SIDE_FILES.names, (host, role, url, file.time, file.digest, body), strict=True))
        for host, packed in zip(rows["host"].to_pylist(), rows["evidence"].to_pylist(), strict=True)
        for role, url, file, body in side_files(msgspec.msgpack.decode(packed, type=VisitRecord))
    ]
    return pa.Table.from_pylist(listed, _SIDE_FILES)


LIST_SIDE_FILES = JUDGE_VISITS._replace(
    name="side-files", shard=list_side_files, schema=_SIDE_FILES
)


def _judged(evidence: VisitRecord, method: Method) -> dict[str, object]:
    home = evidence.home
    sites = sites_in(evidence, method)
    return {
        "home_url": home.url if home else None,
        "legal_linked": len(evidence.legal_links),
        "legal_read": len(evidence.legal),
        "tdmrep_file": _tdmrep_file(sites),
        "page_signals": [
            {"signal": _signal(each.name, each.carrier), **msgspec.structs.asdict(each)}
            for each in (home.directives if home else ())
        ],
        "reservations": [
            {field.name: getattr(each, field.name) for field in _RESERVATION}
            for site in sites
            for each in reservations(site)
        ],
    }


def _signal(name: str, carrier: str) -> str:
    """The row that counts a directive. Free text and lengths would make a row for each site."""
    key, _, value = name.partition(":")
    if carrier == "markup":
        return name
    if not is_known(name):
        return "other"
    if key in ("ai-training", "ai-grounding"):
        return f"{key}:{'disallow' if value.startswith('disallow') else 'other'}"
    if key == "max-snippet":
        return name if value in ("0", "-1") else "max-snippet:N"
    return key


def _tdmrep_file(sites: list[Site]) -> str:
    for site in sites:
        if (file := tdm_file(site)[1]) is not None:
            return "invalid" if file.is_invalid else "valid"
    asked = [each for site in sites for each in site.capture.files.get("tdmrep", [])]
    return "absent" if asked and all(map(is_answered, asked)) else "unknown"
