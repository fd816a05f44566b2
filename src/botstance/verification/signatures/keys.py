"""Signers' public keys: from the user's JWK Sets, or fetched from their key directories."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from threading import Lock
from time import time as clock
from typing import Any

import msgspec
from msgspec.structs import replace

from botstance._util.background import Background, Complaints, now_and_after_fork
from botstance._util.cache_control import lifetime
from botstance._util.wording import counted, shortened
from botstance.errors import InputError
from botstance.inputs.files import open_input
from botstance.inputs.text import decode
from botstance.net.settings import FetchSettings
from botstance.registry.toml_files import blaming
from botstance.stance.capture import Capture
from botstance.verification.downloads import (
    DAY,
    Download,
    File,
    Files,
    SavedCopies,
    day_of,
    fetch_all,
    name_in_notes,
    paths_in,
    whole_body,
)

MOST_BYTES = 1024 * 1024
MOST_KEYS = 64
_RSA_BYTES = range(256, 1025)
# No time in seconds is this large, and some directories count milliseconds.
_MILLISECONDS = 10**11
MEDIA_TYPE = "application/http-message-signatures-directory+json"
# The least time between two fetches, so that no sender can make a server flood a signer.
RETRY_AFTER = 300
_USUAL_LIFE = 3600
_MOST_KEPT = 512
# RFC 9421 publishes the private halves of these.
_TEST_KEYS = (
    "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U",
    "oD0HwocPBSfpNy5W3bpJeyFGY_IQ_YpqxSjQ3Yd-CLA",
)
KEY_DIRECTORY = "/.well-known/http-message-signatures-directory"


class Key(msgspec.Struct, frozen=True):
    """An Ed25519 key, or with an `exponent` an RSA one. Times are seconds since 1970, or 0."""

    thumbprint: str
    kid: str
    material: bytes
    exponent: int = 0
    not_before: int = 0
    expires: int = 0
    # When a fetch first found it gone.
    withdrawn: int = 0


class Keys(msgspec.Struct, frozen=True):
    """What is known of one signer's keys."""

    keys: tuple[Key, ...] = ()
    source: str = "fetched"
    """`given`, `fetched`, or why there are none: `offline` or `failed`."""
    is_pending: bool = False

    def named(self, key_id: str) -> list[Key]:
        return [key for key in self.keys if key_id in (key.thumbprint, key.kid or None)]


def read_keys(text: str | bytes) -> list[Key]:
    """The usable keys of a JWK Set, or of one JWK. Those of other types are left out."""
    try:
        document = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        raise InputError('not JSON; a JWK Set looks like {"keys": [...]}') from None
    if isinstance(document, dict):
        document = [document] if "kty" in document else document.get("keys")
    if not isinstance(document, list):
        raise InputError('not a JWK Set, which looks like {"keys": [...]}')
    if len(document) > MOST_KEYS:
        raise InputError(f"more than {MOST_KEYS} keys")
    return [key for each in document if (key := _key(each))]


def _key(jwk: Any) -> Key | None:
    try:
        if jwk["kty"] == "OKP" and jwk["crv"] == "Ed25519":
            material, exponent = _decoded(jwk["x"]), b""
            members = {"crv": "Ed25519", "kty": "OKP", "x": _encoded(material)}
            is_sound = len(material) == 32
        elif jwk["kty"] == "RSA":
            material, exponent = (_decoded(jwk[name]).lstrip(b"\0") for name in "ne")
            members = {"e": _encoded(exponent), "kty": "RSA", "n": _encoded(material)}
            is_sound = len(material) in _RSA_BYTES and 0 < len(exponent) <= 4
        else:
            return None
        times = _seconds(jwk.get("nbf")), _seconds(jwk.get("exp"))
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    if not is_sound or jwk.get("use") == "enc":
        return None
    thumbprint = _encoded(sha256(msgspec.json.encode(members)).digest())
    return Key(thumbprint, str(jwk.get("kid") or ""), material, int.from_bytes(exponent), *times)


def _seconds(time: Any) -> int:
    if time is None:
        return 0
    seconds = int(time)
    return min(seconds // 1000, _MILLISECONDS) if seconds > _MILLISECONDS else max(seconds, 1)


def _decoded(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")


def _encoded(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


class DirectoryCopy(Download, frozen=True):
    """Every key that a directory has held, and the seconds for which the copy is fresh."""

    keys: tuple[Key, ...] = ()
    life: int = RETRY_AFTER

    def is_due(self, key_id: str) -> bool:
        """Whether to fetch again, which is sooner for a key that is unknown or has expired."""
        now = clock()
        keys = Keys(self.keys).named(key_id)
        is_held = any(not key.withdrawn and not 0 < key.expires < now for key in keys)
        return not 0 <= now - self.tried < (self.life if is_held else RETRY_AFTER)


class KeyDirectories:
    """Each signer's keys. Threads may share this. Ask it only of signers that are known."""

    def __init__(
        self,
        given: Mapping[str, Files],
        cache_dir: File | None,
        settings: FetchSettings,
        offline: bool,
    ) -> None:
        self._saved: SavedCopies[DirectoryCopy] = SavedCopies(cache_dir, "keys")
        self._settings = replace(settings, max_redirects=0)
        self._offline = offline
        self._copies: dict[str, DirectoryCopy] = {}
        self._due: Background[str] = Background(self._refresh_each)
        self._complaints = Complaints()
        now_and_after_fork(self, KeyDirectories._reset)
        self.notes: dict[str, str] = {}
        self.given: dict[str, Keys] = {}
        for origin, paths in given.items():
            for path in paths_in(paths):
                self._read_given(origin, path)

    def _reset(self) -> None:
        self._fetching: dict[str, Lock] = {}

    def cached(self, signer: str, key_id: str) -> Keys:
        """The keys that are known now. If a fetch is due, it goes on in the background."""
        keys = self._known(signer, key_id)
        if keys.is_pending:
            self._due.add(signer)
        return keys

    def waiting(self, signer: str, key_id: str) -> Keys:
        """The keys, after any fetch that is due."""
        if self._known(signer, key_id).is_pending:
            self._refresh(signer)
        return self._known(signer, key_id)

    def _known(self, signer: str, key_id: str) -> Keys:
        if signer in self.given:
            return self.given[signer]
        if signer not in self._copies:
            saved = self._saved.newest(signer, DirectoryCopy())
            self._note(signer, self._copies.setdefault(signer, saved))
        copy = self._copies[signer]
        source = "fetched" if copy.fetched else "offline" if self._offline else "failed"
        return Keys(copy.keys, source, not self._offline and copy.is_due(key_id))

    def _read_given(self, origin: str, path: str) -> None:
        if not (signer := signer_of(origin if "://" in origin else f"https://{origin}")):
            raise InputError(f"{shortened(origin)!r} is no https origin, as https://chatgpt.com is")
        with blaming(path), open_input(path) as opened:
            data = opened._replace(label="the file").read(MOST_BYTES)
            if not (keys := read_keys(decode(data, "the file"))):
                raise InputError("it holds no Ed25519 key, and no RSA key of 2,048 to 8,192 bits")
        held = self.given[signer].keys if signer in self.given else ()
        self.given[signer] = Keys((*held, *keys), "given")
        name = name_in_notes(path)
        self.notes[f"{signer} {path}"] = f"{signer}: {counted(len(keys), 'key')} from {name}."

    def _refresh_each(self, signers: set[str]) -> None:
        for signer in signers:
            self._refresh(signer)
            if failure := self._copies[signer].failure:
                self._complaints.warn(f"the keys of {signer} could not be fetched ({failure})")

    def _refresh(self, signer: str) -> None:
        with self._fetching.setdefault(signer, Lock()):
            copy = self._saved.newest(signer, self._copies[signer])
            if not 0 <= clock() - copy.tried < RETRY_AFTER:
                copy = self._fetched(signer, copy)
                self._saved.save(signer, copy)
            self._copies[signer] = copy
            self._note(signer, copy)

    def _fetched(self, signer: str, old: DirectoryCopy) -> DirectoryCopy:
        url = signer + KEY_DIRECTORY if _is_origin(signer) else signer
        try:
            return _renewed(old, fetch_all([url], self._settings, MOST_BYTES)[0], signer)
        except (InputError, OSError) as error:
            return replace(old, tried=int(clock()), life=RETRY_AFTER, failure=str(error))

    def _note(self, signer: str, copy: DirectoryCopy) -> None:
        count = counted(sum(not key.withdrawn for key in copy.keys), "key")
        note = f"{count}, fetched {day_of(copy.fetched)}" if copy.fetched else "no copy of its keys"
        self.notes[signer] = f"{signer}: {note}{copy.failure_note}."


def _is_origin(signer: str) -> bool:
    return signer.count("/") == 2


def _renewed(old: DirectoryCopy, capture: Capture, signer: str) -> DirectoryCopy:
    """The copy after a fetch. Keys that are gone stay, dated, to verify earlier requests."""
    if capture.redirects:
        raise InputError("it redirects")
    body = whole_body(capture, "the directory")
    headers = {name.lower(): value.lower() for name, value in capture.headers}
    media_type = headers.get("content-type", "").partition(";")[0].strip()
    if _is_origin(signer) and media_type != MEDIA_TYPE:
        raise InputError(f"its type is {shortened(media_type)!r}, not a key directory's")
    now = int(clock())
    held = {(key.thumbprint, key.kid): key for key in old.keys}
    keys = []
    for key in read_keys(body):
        before = held.pop((key.thumbprint, key.kid), key)
        # Some signers move a key's dates on at each fetch.
        if before.not_before < key.not_before <= now:
            key = replace(key, not_before=before.not_before)
        if key.thumbprint not in _TEST_KEYS:
            keys.append(key)
    keys += [replace(key, withdrawn=key.withdrawn or now) for key in held.values()]
    caching = headers.get("cache-control", ""), headers.get("age", "")
    life = lifetime(*caching, least=RETRY_AFTER, usual=_USUAL_LIFE, most=DAY)
    return DirectoryCopy(tuple(keys[:_MOST_KEPT]), life, fetched=now, tried=now)


def signer_of(url: str) -> str:
    """One spelling of a signer: its origin, or its keys' URL if that is not the usual one.

    Nothing if the text is no https URL.
    """
    parts = re.fullmatch(r"(?ai)https://([a-z0-9.:\[\]-]+)(/[^?#]*)?(?:[?#].*)?", url.strip())
    if not parts:
        return ""
    path = "" if parts[2] in (None, "/", KEY_DIRECTORY) else parts[2]
    return f"https://{parts[1].lower().removesuffix(':443')}{path}"
