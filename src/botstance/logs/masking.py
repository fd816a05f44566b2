"""Hide what would tell of a visitor or of this machine: in a line, a host or a file's name."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from botstance._util.masking import MASK
from botstance._util.patterns import regex
from botstance._util.wording import printable, shortened

_LONGEST_SAMPLE = 160
_HOLDS_ADDRESS = regex(r"\d[._-]\d+[._-]\d|:.*:")

# The layout of an unparsed line is unknown, so only what is known to be harmless is kept.
_HARMLESS = (
    r"(?<=[ \"])(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT)(?=[ \"\t])"
    r"|(?:HTTP|Mozilla)/\d(?:\.\d)?"
    r"|\d\d/(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r"(?:/\d{4}(?::\d\d){0,3}(?:\.\d+)?(?: [-+]\d{4})?)?"
    r"|(?:\d{4}-\d\d-\d\dT?)?\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?|\d{4}-\d\d-\d\d"
    r"|(?<=[ \t|])\d{1,3}(?=[ \t|])|(?<![^ \t|\"])[-/a-z](?![^ \t|\"])"
    r"|(?<=\")[A-Za-z_][A-Za-z_()-]{0,29}(?=\": ?)"
)
_WORD_CHARACTER = r"[^\s\"{}\[\](),|]"
_WORD = regex(
    rf"(?P<kept>(?:{_HARMLESS})(?!{_WORD_CHARACTER})"
    r"|(?<![^ \t])[a-z_]{1,30}=(?![=\s])|(?:client|server|request|host):(?= )"
    r"|(?<=\w\"):)"
    rf"|(?<=[?&]){_WORD_CHARACTER}+|{_WORD_CHARACTER}*\?[^\s\"]*|{_WORD_CHARACTER}+"
)


def masked(line: str) -> str:
    """The shape of a line: its punctuation, keys, times, methods and statuses."""
    text = _WORD.sub(lambda match: match["kept"] or MASK, line[: _LONGEST_SAMPLE * 10])
    text = re.sub(r"\[masked\](?:[ (),]+\[masked\]){3,}", f"{MASK} ...", text)
    return shortened(printable(text), _LONGEST_SAMPLE)


def could_be_a_visitor(host: str) -> bool:
    """Whether it is or holds an address, as a home connection's name does."""
    return _HOLDS_ADDRESS.search(host) is not None


class FileNames:
    """A relative path as it was given; of a full one, the shortest end that no other shares."""

    def __init__(self, paths: Iterable[str]) -> None:
        parts = {path: PurePath(path).parts for path in paths}
        ends = Counter(each[-size:] for each in parts.values() for size in range(1, len(each) + 1))
        self._short: dict[str, str] = {}
        for path, each in parts.items():
            if os.path.isabs(path) and len(each) > 1:
                sizes = (size for size in range(1, len(each)) if ends[each[-size:]] == 1)
                self._short[path] = os.path.join(*each[-next(sizes, len(each) - 1) :])

    def of(self, path: str) -> str:
        return "<stdin>" if path == "-" else self._short.get(path, path)

    def within(self, text: str, path: str) -> str:
        """The text with the path, and those of files under it, by their names here."""
        if path not in self._short:
            return text
        return text.replace(str(PurePath(path)), self._short[path]).replace(path, self._short[path])
