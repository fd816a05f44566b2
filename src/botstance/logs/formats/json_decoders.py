"""Typed decoders that make only the values needed: for Caddy's records, and for flat ones."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import UNSET, Raw, Struct, defstruct, field, json

from botstance.logs.formats import field_names
from botstance.logs.formats.cdn_records import TELLING_KEYS

_NAMES_BY_KEY = {"ClientRequest": "cloudflare", "Downstream": "traefik", "fastly_is": "fastly"}
_MOST_KEYS = 300
_MOST_DECODERS = 32


class Headers(Struct, gc=False):
    agent: tuple[str, ...] = field(default=(), name="User-Agent")
    referer: tuple[str, ...] = field(default=(), name="Referer")
    forwarded: tuple[str, ...] = field(default=(), name="X-Forwarded-For")
    connecting: tuple[str, ...] = field(default=(), name="Cf-Connecting-Ip")
    real_ip: tuple[str, ...] = field(default=(), name="X-Real-Ip")
    signed: tuple[str, ...] = field(default=(), name="Signature-Input")


class CaddyRequest(Struct, gc=False):
    uri: str
    method: str = ""
    host: str = ""
    client_ip: str = ""
    remote_ip: str = ""
    remote_addr: str = ""
    headers: Headers = field(default_factory=Headers)


class CaddyRecord(Struct, gc=False):
    request: CaddyRequest
    status: int
    size: int = 0
    ts: float | str = ""
    logger: str = ""


class AllHeaders(Struct, gc=False):
    headers: dict[str, list[str]]


class SignedRecord(Struct, gc=False):
    """A signed request's record, with all its headers, since a signature may cover any."""

    request: AllHeaders


decode_signed = json.Decoder(SignedRecord).decode
decode_record = json.Decoder(CaddyRecord).decode


class _Empty(Struct, forbid_unknown_fields=True):
    pass


# An object may hold fields of its own, which only a whole decoding finds.
_FLAT: Any = str | int | float | bool | None | list | _Empty


def keys_by_role(names: list[str]) -> list[str]:
    """The best key for each role, or an empty one."""
    return [names[place] if place >= 0 else "" for place in field_names.places_of(names)]


def producer_of(keys: list[str]) -> str:
    starts = _NAMES_BY_KEY.items()
    return next((name for start, name in starts if any(x.startswith(start) for x in keys)), "")


class FlatLayout:
    """A fast path: a decoder for the keys seen so far, which refuses any record with others.

    What `decode` returns has a field for each role, in order, `UNSET` where the record has none.
    """

    def __init__(self) -> None:
        self._names: dict[str, None] = {}
        self._decoders = 0
        self.keys: list[str] = []
        self.has_spare_keys = False
        self.decode: Callable[[str], Any] | None = None

    def learn(self, names: Iterable[str]) -> None:
        # Docker's wrapper has `log`, and must come off first.
        new = {name: None for name in names if name not in self._names}
        if not new or "log" in new or not TELLING_KEYS.isdisjoint(new):
            return
        if len(self._names) + len(new) > _MOST_KEYS or self._decoders >= _MOST_DECODERS:
            return
        if not all(name.isprintable() and name and not {*name} & {*'"\\'} for name in new):
            return
        self._names |= new
        self._decoders += 1
        self.keys = keys_by_role(list(self._names))
        spare = [name for name in self._names if name not in self.keys]
        self.has_spare_keys = bool(spare)
        # Where the best key is missing a worse one would count, so then the best must be there.
        rivals = Counter(map(field_names.role_of, spare))
        fields: list[Any] = [
            (f"f{role}", _FLAT) if role and rivals[role] else (f"f{role}", _FLAT, UNSET)
            for role in range(field_names.COUNT)
        ]
        fields += [
            (f"f{place}", _FLAT if field_names.may_hold_roles(name) else Raw, UNSET)
            for place, name in enumerate(spare, len(fields))
        ]
        rename = {f"f{at}": key or f"no key {at}" for at, key in enumerate(self.keys + spare)}
        record = defstruct(
            "Record", fields, rename=rename, kw_only=True, forbid_unknown_fields=True, gc=False
        )
        self.decode = json.Decoder(record).decode
