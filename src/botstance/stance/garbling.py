"""The file that an owner meant, where a broken encoding hides its rules from crawlers."""

import zlib
from contextlib import suppress

from botstance._util.patterns import regex
from botstance.registry.spelling import visible
from botstance.robots.readings import SIZE_LIMIT
from botstance.stance.formats import sniff

_BOM = b"\xef\xbb\xbf"
# What is left of a byte-order mark that an editor could not convert.
_LOST_BOM = regex("\\A(?:\\?{1,3}|\ufffd+)")
_SPACES = regex("[\t\xa0\u2000-\u200a\u202f\u3000]")
_LINE_END = regex(r"\r\n?|\n")
_RTF_LINE_END = regex(r"\\(?:(?:par|line)\b ?|\r?\n)")
_RTF_CODE = regex(r"\{\\(?:\*|\w+tbl)(?:[^{}]|\{[^{}]*\})*\}|\\[a-z]+-?\d* ?|[{}]")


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
    if form == "gzip":
        with suppress(zlib.error):
            unpacked = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, SIZE_LIMIT)
            return "" if sniff(unpacked, has_groups=False) == "gzip" else _text(unpacked)
    if form.startswith("UTF"):
        order = "BE" if body.startswith((b"\0", b"\xfe\xff")) else "LE"
        return body.decode(f"{form}-{order}", "replace")
    try:
        text = body.decode()
    except UnicodeDecodeError:
        text = body.decode("cp1252", "replace")
    return _RTF_CODE.sub("", _RTF_LINE_END.sub("\n", text)) if form == "RTF" else text
