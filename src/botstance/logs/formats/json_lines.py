"""Parse logs that hold one JSON object a line."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final

import msgspec
from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.counts.referrers import is_tagged
from botstance.logs.counts.requests import RequestCounter
from botstance.logs.formats import field_names
from botstance.logs.formats.cdn_records import CdnRecords
from botstance.logs.formats.field_values import (
    Clock,
    from_epoch,
    number_in,
    request_in,
    unescaped,
    with_query,
)
from botstance.logs.formats.json_decoders import (
    FlatLayout,
    decode_record,
    decode_signed,
    keys_by_role,
    producer_of,
)
from botstance.logs.formats.parser import AGENT_ABSENT, INTERNAL, PARSED, UNPARSED, LineParser
from botstance.logs.formats.w3c import cloudfront_agent, cloudfront_hops, cloudfront_target

_MOST_LAYOUTS: Final = 256
_TOO_LARGE: Final = 1_000_000_000_000_000_000
# No name with a role is longer. This bounds the depth of flattening, and the cache's size.
_LONGEST_NAME: Final = 32
_role_of: Final = lru_cache(maxsize=4096)(field_names.role_of)
_DECODE_OBJECT: Final = msgspec.json.Decoder(dict).decode
_BYTE_ESCAPES: Final = regex(r"\\\\|(?:\\x[0-9A-Fa-f]{2})+")
_COLOUR: Final = regex(r"\x1b\[[0-9;]*m")
_UNSET: Final[Any] = msgspec.UNSET
_VALUES_OF: Final[Callable[[Any], tuple[Any, ...]]] = msgspec.structs.astuple
# Cloudflare's sources for a request from outside: by name, by number, or not logged.
_VISITS: Final[tuple[object, ...]] = (None, "eyeball", 1, "")
_NEEDED: Final = {
    "the path (such as request_uri or url)": (field_names.TARGET, field_names.REQUEST),
    "the User-Agent (such as user_agent)": (field_names.AGENT,),
    "the client's address (such as remote_addr)": (field_names.ADDRESS,),
    "the time (such as timestamp)": (field_names.TIME, field_names.DATE),
    "the status (such as status)": (field_names.STATUS,),
}
# CloudFront's JSON has the names and the escapes of its W3C logs.
_CLOUDFRONT_AGENT: Final = "cs(User-Agent)"


class CaddyParser(LineParser):
    def __init__(self, counter: RequestCounter) -> None:
        super().__init__("caddy", counter, reads_objects=True)
        self._clock = Clock()

    def parse(self, line: str) -> i64:
        record = _decoded(line, decode_record)
        if record is None:
            return UNPARSED
        # The error log and the proxy's debug log repeat a request, and often share the file.
        logger: str = record.logger or line[: line.find("{")]
        if "http.log.error" in logger or "http.handlers." in logger:
            return UNPARSED
        counter, request, size = self.counter, record.request, _number(record.size)
        headers = request.headers
        agents: tuple[str, ...] = headers.agent
        if not agents:
            counter.add_anonymous(request.host, size)
            return AGENT_ABSENT
        referers: tuple[str, ...] = headers.referer
        sender, referer = counter.senders.of(agents[0]), referers[0] if referers else ""
        if headers.signed:
            self._sign(line)
        target: str = request.uri
        if counter.wants(sender, size, referer, is_tagged(target, 0, len(target))):
            peer = request.client_ip or request.remote_ip or request.remote_addr
            forwarded = ",".join(headers.forwarded or headers.connecting or headers.real_ip)
            # The console encoder writes the time before the object.
            when = record.ts or _COLOUR.sub("", line.partition("\t")[0])
            counter.add(
                sender,
                counter.client(peer, forwarded),
                _seconds(self._clock, when),
                request.host,
                request.method,
                target,
                _status(record.status),
                size,
                referer,
            )
        return PARSED

    def _sign(self, line: str) -> None:
        record = _decoded(line, decode_signed)
        headers: dict[str, list[str]] = record.request.headers if record else {}
        self.counter.sign({name.lower(): ", ".join(lines) for name, lines in headers.items()})


class JsonParser(LineParser):
    """Objects whose keys say what they hold, as nginx, Traefik and Cloudflare write them."""

    def __init__(self, counter: RequestCounter) -> None:
        super().__init__("json", counter, reads_objects=True)
        self._clock = Clock()
        self._cdns = CdnRecords()
        self._layouts: dict[tuple[str, ...], list[str]] = {}
        self._flat = FlatLayout()

    def parse_in(self, text: str, start: i64, end: i64) -> i64:
        flat = self._flat
        decode = flat.decode
        if decode is None:
            return UNPARSED
        try:
            record = decode(text[start:end])
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            return UNPARSED
        self.may_be_marked = flat.has_spare_keys
        return self._read(_VALUES_OF(record), flat.keys)

    def parse(self, line: str) -> i64:
        logged: dict[str, Any] | None = _decoded(line, _DECODE_OBJECT)
        if logged is None:
            return UNPARSED
        record = self._cdns.visit_in(logged)
        if self._cdns.name:
            self.name = self._cdns.name
        if record is None:
            return INTERNAL
        # An object under `request` is Caddy's, whose own parser tells its requests from its errors.
        has_objects = any(type(value) is dict for value in record.values())
        if has_objects and not isinstance(record.get("request"), dict):
            record = _flattened(record, "", {})
        keys = self._keys_of(record)
        self.may_be_marked = True
        values = tuple([record.get(key, _UNSET) if key else _UNSET for key in keys])
        outcome = self._read(values, keys)
        if outcome == PARSED and record.keys() <= logged.keys():
            self._flat.learn(logged)
        return outcome

    def _read(self, values: tuple[Any, ...], keys: list[str]) -> i64:
        """`values` and `keys` are by role."""
        if _is_internal(values):
            return INTERNAL
        if values[field_names.TARGET] is _UNSET and type(values[field_names.REQUEST]) is not str:
            return UNPARSED
        counter, size = self.counter, _number(values[field_names.SIZE])
        if values[field_names.AGENT] is _UNSET:
            counter.add_anonymous(_text(values[field_names.HOST]), size)
            return AGENT_ABSENT
        agent = _text(values[field_names.AGENT])
        is_cloudfront = keys[field_names.AGENT] == _CLOUDFRONT_AGENT
        sender = counter.senders.of(cloudfront_agent(agent) if is_cloudfront else agent)
        referer: str | None = None
        if values[field_names.REFERER] is not _UNSET:
            referer = _text(values[field_names.REFERER])
        if values[field_names.SIGNATURE_INPUT] is not _UNSET:
            names = field_names.SIGNING_HEADERS
            counter.sign({name: _text(values[role]) for role, name in names.items()})
        request = _text(values[field_names.REQUEST])
        # The request line is the surer source: `uri` is decoded, and changed by rewrites.
        method, target = request_in(request, 0, len(request))
        if not method:
            method = _text(values[field_names.METHOD])
            path = _text(values[field_names.TARGET]) or request
            target = with_query(path, _text(values[field_names.QUERY]))
        if counter.wants(sender, size, referer, is_tagged(target, 0, len(target))):
            forwarded = _text(values[field_names.FORWARDED])
            if is_cloudfront:
                target, forwarded = cloudfront_target(target), cloudfront_hops(forwarded)
            counter.add(
                sender,
                counter.client(_text(values[field_names.ADDRESS]), forwarded),
                self._time_in(values[field_names.DATE], values[field_names.TIME]),
                _text(values[field_names.HOST]),
                method,
                target,
                _status(values[field_names.STATUS]),
                size,
                referer,
            )
        return PARSED

    def _time_in(self, date: object, time: object) -> i64:
        if date is not _UNSET and isinstance(time, str) and time[2:3] == ":":
            time = f"{_text(date)} {time}"
        return _seconds(self._clock, date if time is _UNSET else time)

    def _keys_of(self, record: dict[str, Any]) -> list[str]:
        layout = tuple(record)
        keys = self._layouts.get(layout)
        if keys is None:
            if len(self._layouts) >= _MOST_LAYOUTS:
                self._layouts.clear()
            keys = self._layouts[layout] = keys_by_role(list(layout))
            self.name = producer_of(keys) or self.name
        return keys


def fields_lacking(line: str) -> list[str]:
    """The fields of a request that a JSON object has no known key for."""
    record = _decoded(line, _DECODE_OBJECT) if line.startswith("{") else None
    if record is None:
        return []
    keys = keys_by_role(list(_flattened(record, "", {})))
    return [name for name, roles in _NEEDED.items() if not any(keys[role] for role in roles)]


def _is_internal(values: tuple[Any, ...]) -> bool:
    """Cloudflare logs its own requests, and Fastly's shield what the edge asked it for."""
    source, is_edge = values[field_names.SOURCE], values[field_names.IS_EDGE]
    if is_edge is not _UNSET and is_edge in (False, "false"):
        return True
    is_subrequest: bool = values[field_names.IS_SUBREQUEST] is True
    return is_subrequest or (source is not _UNSET and source not in _VISITS)


def _decoded(line: str, decode: Callable[[str], Any]) -> Any:
    start = line.find("{")
    if start < 0:
        return None
    text = line[start:]
    if text.find("\\") >= 0 and text.find("\\x") >= 0:
        # Without escape=json, nginx writes \x22, which JSON does not have.
        text = _BYTE_ESCAPES.sub(_as_json, text)
    try:
        return decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


def _flattened(record: dict[str, Any], prefix: str, flat: dict[str, Any]) -> dict[str, Any]:
    """The record with dotted keys: `{"url": {"path": 1}}` as `{"url.path": 1}`.

    Keys with no role are left out, or varying headers would give each line a layout of its own.
    """
    for key, value in record.items():
        name = prefix + key
        if len(name) >= _LONGEST_NAME:
            continue
        if isinstance(value, dict):
            _flattened(value, f"{name}.", flat)
        elif _role_of(name) != field_names.IGNORED:
            flat[name] = value
    return flat


def _as_json(match: re.Match[str]) -> str:
    return msgspec.json.encode(unescaped(match[0])).decode()[1:-1]


def _text(value: object) -> str:
    if value is _UNSET:
        return ""
    if isinstance(value, list) and value:
        value = value[0]
    return value if isinstance(value, str) and value != "-" else ""


def _number(value: object) -> i64:
    if isinstance(value, str):
        return max(0, int(number_in(value, 0, len(value))))
    if isinstance(value, int):
        return value if 0 <= value < _TOO_LARGE else 0
    return int(value) if isinstance(value, float) and 0 <= value < _TOO_LARGE else 0


def _status(value: object) -> i64:
    status = _number(value)
    return status if status <= 999 else 0


def _seconds(clock: Clock, when: object) -> i64:
    return from_epoch(when) if isinstance(when, float) else clock.seconds(str(when))
