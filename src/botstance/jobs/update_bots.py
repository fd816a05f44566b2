"""The `bots update` job: save the new names of a list in ai.robots.txt's JSON shape.

Anyone may have written the list, so none of it is trusted.
"""

import os
import re
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
from filelock import FileLock
from msgspec import Struct, json

from botstance._util.cache_folder import cache_folder
from botstance._util.files import write_atomically
from botstance._util.patterns import regex
from botstance._util.wording import without_credentials
from botstance.errors import InputError
from botstance.inputs.files import open_input
from botstance.inputs.text import decode
from botstance.net.origin import has_scheme
from botstance.net.settings import FetchSettings
from botstance.registry.added_names import (
    LONGEST_NAME,
    MOST_NAMES,
    AddedName,
    AddedNames,
    StatedPurpose,
    added_path,
    read_added,
)
from botstance.registry.catalog import Registry, load_registry, stated_registry
from botstance.registry.model import TOKEN_PATTERN
from botstance.registry.user_agents import TokenFinder, is_borrowed
from botstance.stance.capture import Capture

LIST_URL = "https://raw.githubusercontent.com/ai-robots-txt/ai.robots.txt/main/robots.json"
MAX_BYTES = 4 * 1024 * 1024

_FIELDS = frozenset({"operator", "respect", "function", "frequency", "description"})
_MOST_CHARACTERS_READ = 1_000

# Words of people's browsers, apps and devices, and of general HTTP libraries.
_NO_CRAWLERS = regex(
    r"[\d_-]+|\w*browser|\w*webview|\w*webkit|mobile\w*|windows\w*|android\w*|i(pad|phone|pod)\w*"
    r"|macintosh|macos|ios|darwin|dalvik|cfnetwork|intel|x86(_64)?|i686|wow64|aarch64|arm\w{0,3}"
    r"|vivaldi|brave|whale|silk|presto|seamonkey|waterfox|palemoon|konqueror|epiphany|lynx|ucweb"
    r"|electron|gsa|ddg|instagram|facebook|fb(an|av|_iab)|twitter|snapchat|pinterest|linkedin\w{3}"
    r"|tiktok|musical_ly|micromessenger|wechat|whatsapp|telegram|line|slack|discord|teams|outlook"
    r"|pixel|nexus|galaxy|redmi|xiaomi|oppo|vivo|oneplus|moto(rola)?|cubot\w*|sm-\w+|tizen|webos"
    r"|fedora|debian|freebsd|playstation|xbox|smart-?tv|tablet|phone|desktop|[a-z]{2}[_-][a-z]{2}"
    r"|curl|wget|python(-\w+)?|java|okhttp|axios|node(-fetch)?|go-http-client|aiohttp|httpx"
    r"|https?|www|com|html?|web|app|api|all|any|none|null|true|false|unknown|default|test|user"
    r"|user-?agent|(dis)?allow|sitemap|crawl-delay|search|crawl|scraper|fetch|assistant"
    r"|(ai|web)?[_-]?(bot|robot|crawler|spider|scraper|agent)s?",
    re.IGNORECASE,
)

# The list's own categories, and the few other ways in which it says one purpose alone.
_PURPOSES: dict[StatedPurpose, str] = {
    "search": r"(ai )?search (engine )?(crawlers?|index(ing|er)|result generation)",
    "user": r"ai assistants?|.*\buser-initiated\b.*",
    "agent": r"ai agents?",
}
_TRAINING = regex(
    r"\b(ai|llms?|models?|learning)\b.{0,20}\btraining\b|^training( data| crawler)?$"
    r"|\btrain(s|ing)?\b.{0,50}\b(ai|llms?|models?|products)\b"
)
_DOUBT = regex(
    r"\b(no|not|non|never|nor|without|unclear|unknown|undocumented|may|might|could|can|likely"
    r"|possibly|potentially|probably|presumably|suspected|whether|variety|library|framework)\b"
    r"|n['\u2019]t\b"
)


class BotsUpdate(Struct, frozen=True, kw_only=True):
    """What one update, or a reset, did to the registry."""

    source: str | None = None
    added: list[str] = []
    # Added earlier, and now with another purpose.
    changed: list[str] = []
    # Added earlier, and kept though this list lacks them.
    unlisted: list[str] = []
    removed: list[str] = []
    # _Entries whose name the registry had already.
    known: int = 0
    # _Entries that are malformed, or whose name is no token or could match people.
    skipped: int = 0
    registry_version: str


def update_bots(source: str, settings: FetchSettings, paths: tuple[str, ...] = ()) -> BotsUpdate:
    """Save the list's new names. On any failure it raises InputError and changes nothing."""
    stated, label, today = stated_registry(*paths), _label(source), date.today()
    try:
        data = _fetched(source, settings) if has_scheme(source) else _read(source)
        entries = _read_entries(decode(data, "it") if data else "", stated)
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


class _Entries(NamedTuple):
    purposes: dict[str, StatedPurpose]
    """The usable names that the registry lacks."""
    known: int
    skipped: int


def _read_entries(text: str, registry: Registry) -> _Entries:
    """What the list adds to the registry. Raises InputError if it is no such list."""
    finder = TokenFinder(registry)
    major = [
        each.token.lower() for vendor in registry.vendors if vendor.major for each in vendor.tokens
    ]
    fresh: dict[str, tuple[str, StatedPurpose]] = {}
    known = skipped = 0
    for name, entry in _document(text).items():
        if not _is_entry(entry) or not TOKEN_PATTERN.fullmatch(name):
            skipped += 1
        # A token of its own would take a variant's requests away from the packaged one.
        elif registry.token(name) or finder.find(f"{name}/1.0"):
            known += 1
        elif _is_unsafe(name, registry, major):
            skipped += 1
        else:
            fresh.setdefault(name.lower(), (name, _purpose(entry)))
    if not fresh and not known:
        raise InputError("none of its entries has a usable name")
    return _Entries(dict(fresh.values()), known, skipped)


def _document(text: str) -> dict[str, Any]:
    if not text.strip():
        raise InputError("it is empty")
    if text.lstrip().startswith("<"):
        raise InputError("it is a web page, not JSON; on GitHub, use the raw file's address")
    try:
        document = msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON, or is cut off ({error})") from error
    if not isinstance(document, dict) or not any(map(_is_entry, document.values())):
        raise InputError('it has no entry such as "ExampleBot": {"function": "..."}')
    return document


def _is_entry(entry: object) -> bool:
    return isinstance(entry, dict) and not _FIELDS.isdisjoint(entry)


def _is_unsafe(name: str, registry: Registry, major: list[str]) -> bool:
    """Whether a rule for the name could hit people, or a crawler that it does not mean."""
    return (
        len(name) > LONGEST_NAME
        or not name[0].isalnum()
        or registry.is_generic(name)
        or is_borrowed(name)
        or _NO_CRAWLERS.fullmatch(name) is not None
        # Some parsers bind a crawler by the start of its name.
        or any(token.startswith(name.lower()) for token in major)
    )


def _purpose(entry: dict[str, Any]) -> StatedPurpose:
    """The one purpose that the entry states outright."""
    function, description = (
        str(entry.get(key, ""))[:_MOST_CHARACTERS_READ].lower().strip(". ")
        for key in ("function", "description")
    )
    for purpose, pattern in _PURPOSES.items():
        if re.fullmatch(pattern, function) and not _DOUBT.search(function):
            return purpose
    said = [each for each in re.split(r"\.\s", f"{function}. {description}") if "train" in each]
    # A refusal of training must never close a search crawler.
    if re.search(r"\bsearch", f"{function} {description}") or any(map(_DOUBT.search, said)):
        return "unknown"
    return "training" if any(map(_TRAINING.search, said)) else "unknown"
