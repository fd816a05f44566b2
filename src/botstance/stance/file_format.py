"""A body's format and encoding, and the text that was meant where those hide it from crawlers."""

import re
import zlib
from typing import Literal

from botstance._util.patterns import regex
from botstance.registry.typos import visible
from botstance.robots.file import RobotsFile
from botstance.robots.readings import SIZE_LIMIT

Format = Literal["text", "html", "UTF-16", "UTF-32", "gzip", "RTF", "binary"]

# An optional byte-order mark and XML declaration, then a comment, a doctype or a common tag.
_HTML_START = regex(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml[^>]*+>\s*+)?"
    rb"<(?:!--|(?:!doctype\s++html|html|head|body|meta|title|link|script|noscript|style|iframe"
    rb"|frameset|div|span|center|table|form|font|pre|img|h[1-6]|br|hr|a|b|p)[\s/>])",
    re.IGNORECASE,
)
# A byte-order mark, or the zero bytes that go with two ASCII characters.
_STARTS: dict[Format, re.Pattern[bytes]] = {
    "UTF-32": regex(rb"\xff\xfe\0\0|\0\0\xfe\xff|(?:[\t-~]\0{3}){2}|(?:\0{3}[\t-~]){2}"),
    "UTF-16": regex(rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){2}|(?:\0[\t-~]){2}"),
    "gzip": regex(rb"\x1f\x8b"),
    "RTF": regex(rb"\{\\rtf"),
}
_SIGNATURES = {
    "an archive": rb"PK\x03\x04|PK\x05\x06|BZh[1-9]1AY|\xfd7zXZ\0|\(\xb5/\xfd|7z\xbc\xaf|Rar!\x1a"
    rb"|(?s:.{257})ustar[\0 ]",
    "a Parquet file": rb"PAR1",
    "a database": rb"SQLite format 3\0|(?s:.{8})DUCK|ARROW1",
    "an office document": rb"\xd0\xcf\x11\xe0|%PDF-",
    "an image": rb"\x89PNG|GIF8[79]a|\xff\xd8\xff",
}
_SIGNED = regex(b"|".join(b"(%s)" % each for each in _SIGNATURES.values()))
_CONTROLS = bytes([*range(9), *range(14, 32)])
SAMPLE_BYTES = 1024
_TAG = regex(rb"</?[A-Za-z]")

_BOM = b"\xef\xbb\xbf"
# What is left of a byte-order mark that an editor could not convert.
_LOST_BOM = regex("\\A(?:\\?{1,3}|\ufffd+)")
_SPACES = regex("[\t\xa0\u2000-\u200a\u202f\u3000]")
_LINE_END = regex(r"\r\n?|\n")
_RTF_LINE_END = regex(r"\\(?:(?:par|line)\b ?|\r?\n)")
_RTF_CODE = regex(r"\{\\(?:\*|\w+tbl)(?:[^{}]|\{[^{}]*\})*\}|\\[a-z]+-?\d* ?|[{}]")


def looks_like_html(body: bytes) -> bool:
    """Whether the body opens as an HTML page. Content-Type is too often wrong to be asked."""
    return _HTML_START.match(body) is not None


def binary_kind(body: bytes) -> str | None:
    """What a body is by its signature, such as "an archive"."""
    signed = _SIGNED.match(body)
    return list(_SIGNATURES)[signed.lastindex - 1] if signed and signed.lastindex else None


def format_of(robots: RobotsFile) -> Format:
    return sniff(robots.source.body, bool(robots.agent_lines()))


def sniff(body: bytes, has_groups: bool) -> Format:
    """The format of a body, given whether its parse found a User-agent group."""
    for name, pattern in _STARTS.items():
        if pattern.match(body):
            return name
    if binary_kind(body):
        return "binary"
    if looks_like_html(body):
        # Some servers put an HTML comment above an ordinary file.
        return "html" if not has_groups or _TAG.search(body) else "text"
    if has_groups:
        return "text"
    start = body[:SAMPLE_BYTES]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) // 3, 3) and not min(even, odd):
        return "UTF-16"
    controls = len(start) - len(start.translate(None, _CONTROLS))
    return "binary" if controls > max(len(start) // 20, 3) else "text"


def unpacked(body: bytes, limit: int) -> bytes:
    """The start of gzip data, or nothing if it is damaged."""
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, limit)
    except zlib.error:
        return b""


def as_meant(body: bytes) -> bytes | None:
    """The body as plain UTF-8, or None if it is that already."""
    body = body.removeprefix(_BOM)
    if body.isascii() and b"\0" not in body and not body.startswith((b"{\\rtf", b"?")):
        return None
    text = _LOST_BOM.sub("", _text(body))
    plain = [_SPACES.sub(" ", line.partition("#")[0]) for line in _LINE_END.split(text)]
    meant = [(line if line.isprintable() and line.isascii() else visible(line)) for line in plain]
    seen = (line.partition(b"#")[0].replace(b"\t", b" ") for line in body.splitlines())
    octets = "\n".join(meant).encode()
    return None if octets.rstrip(b"\n") == b"\n".join(seen).rstrip(b"\n") else octets


def _text(body: bytes) -> str:
    form = sniff(body, has_groups=False)
    if form == "gzip" and (inner := unpacked(body, SIZE_LIMIT)):
        return "" if sniff(inner, has_groups=False) == "gzip" else _text(inner)
    if form.startswith("UTF"):
        order = "BE" if body.startswith((b"\0", b"\xfe\xff")) else "LE"
        return body.decode(f"{form}-{order}", "replace")
    try:
        text = body.decode()
    except UnicodeDecodeError:
        text = body.decode("cp1252", "replace")
    return _RTF_CODE.sub("", _RTF_LINE_END.sub("\n", text)) if form == "RTF" else text
