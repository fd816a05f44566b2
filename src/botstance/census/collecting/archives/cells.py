"""A file's bytes, from the cell to which a database, a spreadsheet or a script has written them."""

import ast
import base64
import binascii
import json
import zlib
from contextlib import suppress

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.net.targets import MAX_FILE_BYTES

# What programs write for a value that they lack, or that a spreadsheet took for a formula.
MISSING = regex(rb"(?i)null|none|nan|n/?a|<na>|\\n|#(?:n/a|name\?|value!|ref!|error!)")
_PRINTED_BYTES = regex(rb"""(?s)(?:bytearray\()?(b(['"]).*\2)\)?""")
_GZIP = b"\x1f\x8b"
_HEX = regex(rb"(?i)(?:\\x|0x)?((?:[0-9a-f]{2}){8,})")
_BASE64 = regex(rb"(?:[A-Za-z0-9+/]\s?){14,}={0,2}\s?")
_ESCAPED_LINE_END = regex(rb"(?i)\\(?:[nr]|x0[ad]|u000[ad])\s*(?:#|[a-z-]+ *:|$)")
_ESCAPE = regex(rb"\\(?:x|u00)([0-9a-fA-F]{2})|\\([nrt\\])")
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\"}
RECORD = regex(rb"(?i)user-agent *:|sitemap *:|allow *:|\A\W*#|<html|\A\x1f\x8b")


def body_in(cell: object, is_base64: bool) -> bytes | None:
    """The bytes, or None if the cell has none. Raises InputError."""
    body = _unwritten(cell, is_base64)
    # A table has no Content-Encoding to say that the body was stored as it was sent.
    if body and body.startswith(_GZIP):
        try:
            return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, MAX_FILE_BYTES + 1)
        except zlib.error:
            return None
    return body


def _unwritten(cell: object, is_base64: bool) -> bytes | None:
    body = cell.encode(errors="replace") if isinstance(cell, str) else cell
    if not isinstance(body, bytes) or MISSING.fullmatch(body):
        return None
    if is_base64:
        try:
            return base64.b64decode(body)
        except binascii.Error:
            raise InputError("the body is not Base64") from None
    # Excel's own files spell a carriage return so.
    body = body.replace(b"_x000D_", b"\r")
    if b":" not in body and RECORD.search(decoded := _decoded(body)):
        return decoded
    if b"\n" in body.strip():
        return body
    with suppress(ValueError, SyntaxError):
        if printed := _PRINTED_BYTES.fullmatch(body):
            return bytes(ast.literal_eval(printed[1].decode()))
        if body.startswith(b'"'):
            return str(json.loads(body)).encode(errors="replace")
    if _ESCAPED_LINE_END.search(body):
        return _ESCAPE.sub(lambda x: binascii.unhexlify(x[1]) if x[1] else _ESCAPED[x[2]], body)
    return body


def _decoded(cell: bytes) -> bytes:
    """What the cell holds if it is bytes as Postgres or BigQuery export them, or else nothing."""
    if digits := _HEX.fullmatch(cell):
        return binascii.unhexlify(digits[1])
    with suppress(binascii.Error):
        return base64.b64decode(cell) if _BASE64.fullmatch(cell) else b""
    return b""
