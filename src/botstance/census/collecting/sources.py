"""What each SOURCE is: a list of hosts, a WARC, a list of WARCs, or a folder."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from botstance._util.patterns import regex
from botstance._util.wording import storable
from botstance.census.collecting.fetch_plan import DatasetHosts, Row
from botstance.census.collecting.host_lists import read_hosts
from botstance.census.collecting.saved_paths import has_robots_line
from botstance.errors import InputError
from botstance.inputs.files import STANDARD_INPUT, open_input
from botstance.inputs.text import decode
from botstance.net.origin import has_scheme

WARC_NAME = re.compile(r"\.warc(?:\.gz)?$", re.IGNORECASE)
_COMMON_CRAWL = "https://data.commoncrawl.org/"
_WARC_LIST = regex(rb"\s*+\S{1,2000}\.warc(?:\.gz)?(?:\?\S*)?\s*$", re.MULTILINE)
_URL_SECRETS = regex(r"(?<=://)[^/]*@|[?#].*")


@dataclass(slots=True)
class Input:
    kind: str
    location: str
    data: bytes = b""
    """A list's content, unpacked."""
    name: str = ""
    """What the store calls it. Until a store has named it, its `place`."""
    dataset: DatasetHosts | None = None
    """In place of `data`, for a list that is a dataset."""
    archive: str = ""
    """The archive in which a list's hosts are looked up."""

    def __post_init__(self) -> None:
        self.name = self.name or self.place

    def rows(self) -> Iterator[Row]:
        """A list's hosts and its other rows."""
        return self.dataset.rows(self.name) if self.dataset else read_hosts(self.data, self.name)

    @property
    def place(self) -> str:
        """The source's path or URL, without a URL's password and signature."""
        location = self.location
        place = storable(_URL_SECRETS.sub("", location) if has_scheme(location) else location)
        return f"{place} in {self.archive}" if self.archive else place


def gives_warcs(start: bytes) -> bool:
    """Whether a file that starts so is a WARC or a list of them."""
    return start.startswith(b"WARC/") or _WARC_LIST.match(start) is not None


def inputs_in(source: str) -> Iterator[Input]:
    if has_scheme(source):
        warc = Input("warc", source)
        if not WARC_NAME.search(warc.name):
            raise InputError(
                f"{warc.name!r}: only a WARC is read from a URL; put hosts in a file, or use -"
            )
        yield warc
    elif source == "-":
        yield from _by_content(source, STANDARD_INPUT)
    elif os.path.isdir(path := os.path.abspath(source)):
        yield Input("folder", path)
    elif not os.path.exists(path):
        raise InputError(f"{source!r}: no such file or folder")
    elif os.path.isfile(path) and WARC_NAME.search(path):
        yield Input("warc", path)
    else:
        yield from _by_content(source, path)


def find_inputs(
    sources: Iterable[str], expand: Callable[[str], Iterable[Input]] = inputs_in
) -> list[Input]:
    """Each distinct input. Raises InputError, before any work is done, for one that is unusable."""
    found = (each for source in dict.fromkeys(sources) for each in expand(source))
    return list({each.name: each for each in found}.values())


def _by_content(source: str, location: str) -> Iterator[Input]:
    with open_input(source) as opened:
        if opened.head.startswith(b"WARC/"):
            if not os.path.isfile(location):
                raise InputError(f"{location!r} is a WARC; name its file or URL")
            yield Input("warc", location)
            return
        data = opened.read()
    if data[257:262] == b"ustar":
        raise InputError(f"{location!r} is a tar archive; unpack it and name the folder")
    if has_robots_line(data):
        raise InputError(
            f"{location!r} is a robots.txt, not a list of hosts; name its folder, or for a "
            "table of captures, its file, with columns titled url, time and body"
        )
    if not _WARC_LIST.match(data):
        yield Input("list", location, data)
        return
    for line in filter(None, map(str.strip, decode(data, opened.label).split("\n"))):
        yield Input("warc", warc_location(line, location))


def warc_location(name: str, listing: str) -> str:
    """The URL or path of a WARC that the file `listing` names."""
    path = os.path.abspath(os.path.join(os.path.dirname(listing), name))
    if name.startswith("crawl-data/") and not os.path.exists(path):
        return _COMMON_CRAWL + name
    return name if has_scheme(name) else path
