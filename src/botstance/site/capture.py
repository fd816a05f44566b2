"""The record of all that a visit read, and its file: a line with the format, then gzipped JSON."""

import gzip
import os
import re
import zlib
from collections.abc import Callable
from datetime import datetime
from typing import BinaryIO, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from botstance._util.files import write_atomically
from botstance._util.stored import StoredFormat
from botstance.errors import InputError
from botstance.net.privacy import public_url, without_parameters
from botstance.stance.capture import Capture
from botstance.stance.wrong_files import SAVED_AUDIT

Role = Literal["sitemap", "tdmrep", "ai.txt", "llms.txt", "licence", "legal", "other-robots"]

MIB = 1024 * 1024
FORMAT = StoredFormat("a saved audit", 1, "audit the site again")
USUAL_PAGES = 100
# Above the largest audit's bodies in Base64.
MAX_SAVED_BYTES = 768 * MIB
# Tiny records take far more memory than their JSON does.
_MOST_RECORDS = 4_000_000
_MARK = SAVED_AUDIT + b", format "
_FIRST_LINE = re.compile(re.escape(_MARK) + rb"([1-9][0-9]{0,8})\n")

_Path = str | os.PathLike[str]


class Probe(Struct, frozen=True):
    """The first page and robots.txt, as served to one User-Agent. No token: a browser's."""

    token: str | None
    page: Capture
    robots: Capture


class PageProbe(Struct, frozen=True):
    """One page, as served to one User-Agent. No token: a browser's."""

    token: str | None
    page: Capture


class Gap(Struct, frozen=True):
    """A part of the audit that a limit or a fault cut short, and so is unknown."""

    part: str
    reason: str


class LogEvidence(Struct, frozen=True, kw_only=True):
    """What the site's access log shows of a verified crawler, which outranks a probe."""

    # Its requests on allowed URLs that were turned away, or else that mostly met server errors.
    # Then their commonest status, and the time of the last.
    denied: int
    status: int
    until: datetime | None
    # The share of each part's pages that it does not get. The empty name stands for all others.
    lost: dict[str, float]
    # Paths that it was denied.
    examples: list[str]
    # The parts of which it got a page shortly before the visit.
    served: list[str]
    # It comes from the log's counts, which do not say which pages were denied.
    is_rough: bool = False

    def lost_in(self, part: str) -> float:
        return self.lost.get(part, self.lost.get("", 0))


class SiteCapture(Struct, frozen=True, kw_only=True):
    """One visit. It is stored: a new field has a default, and none changes meaning."""

    target: str
    # The origin whose pages were read, after any redirect of the first page.
    origin: str
    started_at: datetime
    robots: Capture
    pages: list[Capture] = []
    probes: list[Probe] = []
    files: dict[Role, list[Capture]] = {}
    # The text that Chromium showed, by the page's URL.
    rendered: dict[str, str] = {}
    gaps: list[Gap] = []
    # False for another's site: only what its robots.txt allows us was read, and nothing probed.
    as_owner: bool = True
    # Pages of each part, the browser's first. A crawler's copy of the page has no body.
    section_probes: list[PageProbe] = []
    # `named`: the pages were typed. `sized`: each part was sampled by its size. `even`: as earlier
    # versions sampled; see `audit.old_captures`.
    sampling: Literal["even", "sized", "named"] = "even"
    # The answer for an address that no site has.
    missing_page: Capture | None = None
    # In a comparison: the paths that an earlier audit's sitemaps listed, and these do not.
    once_listed: list[str] = []
    # By token, of the crawlers that a joined log verifies.
    logged: dict[str, LogEvidence] = {}


def masked(site: SiteCapture) -> SiteCapture:
    """The capture without the parameters of the addresses that a server redirected it to."""
    asked = {each.url for each in site.pages}
    # A page is probed where it was found.
    found = {each.final_url for each in site.pages if each.redirects} - asked

    def mask(capture: Capture) -> Capture:
        if capture.url in found or (capture.redirects and capture.final_url not in asked):
            return without_parameters(capture, capture.url in found)
        return capture

    rendered = {public_url(x) if x in found else x: text for x, text in site.rendered.items()}
    return replace(map_captures(site, mask), rendered=rendered)


def map_captures(site: SiteCapture, change: Callable[[Capture], Capture]) -> SiteCapture:
    """The capture with each of its responses changed."""
    return replace(
        site,
        robots=change(site.robots),
        pages=list(map(change, site.pages)),
        probes=[Probe(each.token, change(each.page), change(each.robots)) for each in site.probes],
        files={role: list(map(change, files)) for role, files in site.files.items()},
        section_probes=[PageProbe(each.token, change(each.page)) for each in site.section_probes],
        missing_page=site.missing_page and change(site.missing_page),
    )


def save_capture(capture: SiteCapture, path: _Path) -> None:
    data = gzip.compress(msgspec.json.encode(capture), 6, mtime=0)
    write_atomically(path, b"%s%d\n" % (_MARK, FORMAT.version) + data)


def is_capture(head: bytes) -> bool:
    """Whether a file that starts so was written by `save_capture`."""
    return head.startswith(SAVED_AUDIT)


def load_capture(path: _Path) -> SiteCapture:
    """The capture saved at the path. Raises InputError."""
    name = repr(os.fspath(path))
    try:
        with open(path, "rb") as file:
            return read_saved(file, name)
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}") from None


def read_saved(file: BinaryIO, name: str) -> SiteCapture:
    """The capture in an open file, which messages call `name`. Raises InputError."""
    try:
        line = _FIRST_LINE.fullmatch(file.readline(len(_MARK) + 10))
        if line is None:
            raise InputError(f"{name}: not a capture from `botstance audit --save`")
        FORMAT.check_version(int(line[1]), name)
        data = bytearray()
        with gzip.GzipFile(fileobj=file) as stream:
            while chunk := stream.read(MIB):
                data += chunk
                if len(data) > MAX_SAVED_BYTES:
                    raise InputError(f"{name}: holds more than {MAX_SAVED_BYTES // MIB} MiB")
        if data.count(b"{") + data.count(b"[") > _MOST_RECORDS:
            raise InputError(f"{name}: holds more than {_MOST_RECORDS:,} records")
        # Earlier versions saved the addresses unmasked.
        return masked(msgspec.json.decode(data, type=SiteCapture))
    except (
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        msgspec.DecodeError,
        UnicodeDecodeError,
        RecursionError,
    ) as error:
        raise FORMAT.damaged(name, error) from None
