"""The `bots update` job: save the names of a list that the registry lacks."""

import os
import re
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from msgspec import Struct, json

from botstance._util.cache_folder import cache_folder
from botstance._util.files import write_atomically
from botstance._util.wording import without_credentials
from botstance.errors import InputError
from botstance.inputs.files import open_input
from botstance.inputs.text import decode
from botstance.net.origin import has_scheme
from botstance.net.settings import FetchSettings
from botstance.registry.added import MOST_NAMES, AddedName, AddedNames, added_path, read_added
from botstance.registry.block_list import read_entries
from botstance.registry.catalog import load_registry, stated_registry
from botstance.stance.capture import Capture

LIST_URL = "https://raw.githubusercontent.com/ai-robots-txt/ai.robots.txt/main/robots.json"
MAX_BYTES = 4 * 1024 * 1024


class BotsUpdate(Struct, frozen=True, kw_only=True):
    """What one update, or a reset, did to the registry."""

    source: str | None = None
    added: list[str] = []
    # Added earlier, and now with another purpose.
    changed: list[str] = []
    # Added earlier, and kept though this list lacks them.
    unlisted: list[str] = []
    removed: list[str] = []
    # Entries whose name the registry had already.
    known: int = 0
    # Entries that are malformed, or whose name is no token or could match people.
    skipped: int = 0
    registry_version: str


def update_bots(source: str, settings: FetchSettings, paths: tuple[str, ...] = ()) -> BotsUpdate:
    """Save the list's new names. On any failure it raises InputError and changes nothing."""
    stated, label, today = stated_registry(*paths), _label(source), date.today()
    try:
        data = _fetched(source, settings) if has_scheme(source) else _read(source)
        entries = read_entries(decode(data, "it") if data else "", stated)
    except InputError as error:
        raise InputError(f"cannot use {label}: {error}. The registry is unchanged") from error
    added: list[str] = []
    changed: list[str] = []
    with _lock():
        earlier = {each.token.lower(): each for each in _saved()}
        names = dict(earlier)
        for name, purpose in entries.purposes.items():
            old = earlier.get(name.lower())
            # An entry that is the same keeps its date, and so the registry its version.
            if old is None or old.purpose != purpose:
                token = old.token if old else name
                names[name.lower()] = AddedName(token, purpose, label, today)
                (changed if old else added).append(token)
        if len(names) > MOST_NAMES:
            raise InputError(
                f"cannot use {label}: the added names would pass {MOST_NAMES:,}. "
                "The registry is unchanged"
            )
        saved = AddedNames(updated=today, names=list(names.values()))
        write_atomically(added_path(), json.encode(saved), ours=True)
    gone = earlier.keys() - {name.lower() for name in entries.purposes}
    return BotsUpdate(
        source=label,
        added=added,
        changed=changed,
        unlisted=[earlier[name].token for name in sorted(gone) if not stated.token(name)],
        known=entries.known + len(entries.purposes) - len(added),
        skipped=entries.skipped,
        registry_version=load_registry(*paths).version,
    )


def reset_bots(paths: tuple[str, ...] = ()) -> BotsUpdate:
    """Forget every added name."""
    stated = stated_registry(*paths)
    removed = []
    if os.path.lexists(added_path()):
        with _lock():
            removed = [each.token for each in _saved() if not stated.token(each.token)]
            Path(added_path()).unlink(missing_ok=True)
    return BotsUpdate(removed=removed, registry_version=stated.version)


def _label(source: str) -> str:
    """The source as reports may show it: with no password, query or folder."""
    if has_scheme(source):
        address = re.split("[?#]", without_credentials(source))[0]
        return quote(address, safe=":/%+", errors="replace")
    return quote(os.path.basename(source.rstrip("/")), errors="replace") or "-"


def _read(path: str) -> bytes:
    with open_input(path) as opened:
        data = bytearray()
        for chunk in opened.chunks(MAX_BYTES):
            data += chunk
            if len(data) > MAX_BYTES:
                raise _too_large()
    return bytes(data)


def _fetched(url: str, settings: FetchSettings) -> bytes:
    from botstance.net.client import Client, run_blocking

    async def fetch() -> Capture:
        async with Client(settings) as client:
            return await client.get(url, max_bytes=MAX_BYTES)

    capture = run_blocking(fetch())
    if capture.failure:
        raise InputError(f"{capture.failure}: {capture.detail}".rstrip(": "))
    if capture.status != 200:
        raise InputError(f"HTTP {capture.status}")
    if capture.truncated:
        raise _too_large()
    return capture.body


def _too_large() -> InputError:
    return InputError(f"it is larger than {MAX_BYTES >> 20} MiB")


def _saved() -> list[AddedName]:
    try:
        saved = read_added(added_path())
    except InputError:
        # Replacing or removing the file is the way out.
        return []
    return saved.names if saved else []


def _lock() -> AbstractContextManager[object]:
    """The held lock on the saved names. It waits, since another update holds it only briefly."""
    try:
        os.makedirs(cache_folder(), exist_ok=True)
        return FileLock(f"{added_path()}.lock").acquire()
    except OSError as error:
        raise InputError(
            f"cannot save names in {cache_folder()}: {error.strerror}; "
            "set BOTSTANCE_CACHE to another folder"
        ) from error
