"""Which column holds the wanted values: one rule for every list and table."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from botstance._util.patterns import regex
from botstance._util.wording import listed, shortened
from botstance.errors import InputError
from botstance.inputs.delimited import SEPARATORS

_HOST = r"[^/\s:,;?#]+\.[^\W\d_][^\s./:,;?#]+|localhost|\d+(\.\d+){3}"
_URL = regex(rf"\s*(https?://[^/\s]|(//)?({_HOST})(:\d+)?[/?])", re.IGNORECASE)
_WEB_URL = regex(r"\s*https?://\S", re.IGNORECASE)
_WORDS = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Kind(NamedTuple):
    """A kind of value to look for."""

    plural: str
    titles: frozenset[str]
    matches: Callable[[str], object]
    # With `--column` the user can settle a tie. Without it, the fullest and first column wins.
    has_option: bool = True
    separators: str = SEPARATORS

    def is_title(self, cell: str, wanted: str | None = None) -> bool:
        return _plain(cell) in (self.titles if wanted is None else [_plain(wanted)])


_TITLES = frozenset({"url", "urls", "address", "loc", "link", "page", "path", "uri", "top pages"})
URLS = Kind("URLs", _TITLES, _URL.match)
URLS_AND_PATHS = URLS._replace(matches=lambda cell: cell.lstrip()[:1] == "/" or _URL.match(cell))


def pick_column(
    samples: Mapping[str, Sequence[object]], kind: Kind, label: str, wanted: str | None = None
) -> str:
    """The name of the column that is `wanted`, by name or number, or else of the likeliest."""
    found = _likeliest(samples, kind) if wanted is None else _named(samples, kind, wanted)
    if len(found) == 1 or not kind.has_option:
        return next(iter(found or samples))
    names = listed([repr(shortened(name, 40)) for name in found or samples], 12)
    if found:
        raise InputError(f"{label} has {kind.plural} in {names}; choose one with --column")
    if wanted is not None:
        raise InputError(f"{label} has no column {wanted!r}; it has {names}")
    raise InputError(f"{label} has no column of {kind.plural} among {names}; name it with --column")


def _named(samples: Mapping[str, object], kind: Kind, wanted: str) -> list[str]:
    if wanted in samples:
        return [wanted]
    alike = [name for name in samples if kind.is_title(name, wanted)]
    return alike or [name for number, name in enumerate(samples, 1) if str(number) == wanted]


def _likeliest(samples: Mapping[str, Sequence[object]], kind: Kind) -> list[str]:
    filled = {name: [each for each in cells if each] for name, cells in samples.items()}
    values = {
        name: [each for each in cells if isinstance(each, str) and kind.matches(each)]
        for name, cells in filled.items()
    }
    most = max(map(len, values.values()), default=0)

    def merit(name: str) -> tuple[int, ...]:
        count = len(values[name])
        # "Site" may hold names, a few of which look like hosts, beside a column of URLs.
        holds = count > 0 and (count == most or 2 * count >= len(filled[name]))
        is_titled = kind.is_title(name.rpartition(".")[2])
        if not kind.has_option:
            return holds, is_titled, 0 if is_titled else count
        says_url = any(word.lower() in ("url", "uri") for word in _WORDS.findall(name))
        has_scheme = holds and any(map(_WEB_URL.match, values[name]))
        return _plain(name) == "url", holds, is_titled, says_url, has_scheme

    merits = {name: merit(name) for name in samples}
    best = max(merits.values(), default=())
    return [name for name in samples if merits[name] == best and any(best)]


def _plain(name: str) -> str:
    return name.strip().lower()
