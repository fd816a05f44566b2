"""Which files are tables of captures, rows of an index or lists of replays, and their columns."""

from collections.abc import Collection
from contextlib import closing, suppress
from itertools import islice

from botstance._util.patterns import regex
from botstance.census.collecting.mementos import is_replay
from botstance.errors import InputError
from botstance.inputs.titled_tables import Record, Records, plain_title, read_table
from botstance.net.origin import split_url

# The titles of each column, the most exact first.
URL = (
    *("robotsurl", "robotstxturl", "url", "uri", "warctargeturi", "targeturi", "original"),
    *("originalurl", "requesturl", "origin", "host", "hostname", "domain", "site", "website"),
    *("page", "rootpage"),
)
TIME = (
    *("waybacktimestamp", "snapshottimestamp", "capturetimestamp", "archivetimestamp"),
    *("starteddatetime", "fetchedat", "fetchtime", "capturedat", "capturetime", "crawledat"),
    *("crawltime", "retrievedat", "warcdate", "timestamp", "datetime", "crawldate", "fetchdate"),
    *("capturedate", "snapshotdate", "date", "time", "day", "snapshot", "ts"),
    *("week", "month"),
)
STATUS = (
    *("httpstatus", "httpstatuscode", "statuscode", "responsestatus", "responsecode"),
    *("fetchstatus", "httpcode", "status", "code"),
)
BASE64 = ("bodybase64", "bodyb64", "contentbase64", "robotsb64")
BODY = (
    *("robotstxt", "robotstxtcontent", "robotstxtbody", "robotscontent", "robotsbody"),
    *("responsebody", "body", *BASE64, "content", "contents", "text", "robots", "raw", "response"),
)
ERROR = ("error", "fetcherror", "errormessage", "exception", "failure")
LOCATION = ("location", "resplocation", "redirecturl", "fetchredirect", "redirect")
SCHEME = ("scheme", "protocol", "urlprotocol")
PATH = ("path", "urlpath")
FINAL_URL = ("finalurl", "effectiveurl", "responseurl")
REPLAY = ("waybackurl", "archiveurl", "snapshoturl", "mementourl", *URL)
SIZE = ("contentlength", "bodysize", "respbodysize", "size")
TRUNCATED = ("truncated", "istruncated", "warctruncated", "contenttruncated")
FILE = ("warcfilename", "warcfile", "warcpath", "filename", "warc", "file")
OFFSET = ("warcrecordoffset", "warcoffset", "recordoffset", "offset")
LENGTH = ("warcrecordlength", "warclength", "recordlength", "length")

_SAMPLE_ROWS = 200
_SITE = regex(r"(?i)\s*(?:\w+://)?[^/?#\s]+(?:/|/robots\.txt)?\s*")
_GROUP = regex(r"(?i)user-agent *:")
_REPLAYED_FILE = regex(r"https?://[^\s\"',;|]+/\d{4,17}(?:[a-z]{2}_)?/[^\s\"',;|]+/robots\.txt")


def title_in(titles: Collection[str], column: tuple[str, ...]) -> str | None:
    return next((each for each in column if each in titles), None)


def text_in(record: Record, column: tuple[str, ...]) -> str:
    """The first of the column's cells that is not blank, as text."""
    for title in column:
        cell = record.get(title)
        text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
        if cell is not None and text.strip():
            return text.strip()
    return ""


def records_in(path: str, url_titles: Collection[str] = ()) -> Records:
    """A table's rows. The first of the `url_titles` names its column of URLs."""
    named = [plain_title(each) for each in url_titles][:1]

    def is_header(titles: Collection[str]) -> object:
        return _is_index(titles) or (title_in(titles, (*named, *URL)) and title_in(titles, BODY))

    with closing(read_table(path, is_header)) as records:
        for record in records:
            if named and isinstance(record, dict) and named[0] in record:
                record[URL[0]] = record[named[0]]
            yield record


def kind_of(path: str, start: bytes, url_titles: Collection[str]) -> str | None:
    """`table`, `index` or `replays` for a file that starts so, or None for any other."""
    sample: list[Record] = []
    with suppress(InputError), closing(records_in(path, url_titles)) as rows:
        sample += (each for each in islice(rows, _SAMPLE_ROWS) if isinstance(each, dict))
    titles = {title for each in sample for title in each}
    if title_in(titles, BODY) and _are_captures(sample):
        return "table"
    if _is_index(titles) and _are_of_robots_txt(sample):
        return "index"
    lines = start.replace(b"\0", b"").decode("latin-1").split()
    urls = [each for each in lines if "://" in each][:_SAMPLE_ROWS]
    urls = urls or [text_in(each, URL) for each in sample]
    return "replays" if 2 * sum(bool(replay_in(each)) for each in urls) >= len(urls) > 0 else None


def replay_in(text: str) -> str | None:
    """The URL in the text at which a known archive replays a robots.txt. Raises InputError."""
    found = _REPLAYED_FILE.search(text)
    return found[0] if found and is_replay(split_url(found[0])[0], found[0]) else None


def _is_index(titles: Collection[str]) -> bool:
    return all(title_in(titles, each) for each in (FILE, OFFSET, LENGTH))


def _are_captures(sample: list[Record]) -> bool:
    """Whether the bodies are robots.txt files, and not a dataset's pages."""
    urls = [text_in(each, URL) for each in sample]
    files = sum(url.lower().endswith("/robots.txt") for url in urls)
    if 10 * files >= len(urls):
        return True
    sites = [each for each, url in zip(sample, urls, strict=True) if _SITE.fullmatch(url)]
    is_titled = any(title_in(each, BODY[: BODY.index("content")]) for each in sites)
    has_rules = any(_GROUP.search(text_in(each, BODY)) for each in sites)
    return 2 * len(sites) > len(urls) and (is_titled or has_rules)


def _are_of_robots_txt(sample: list[Record]) -> bool:
    """Datasets of pages name each one's WARC record too."""
    urls = [text_in(each, URL) for each in sample]
    return not any(urls) or 10 * sum(url.endswith("/robots.txt") for url in urls) >= len(urls)
