"""A test that passes over rule lines which plainly cannot match a path, without reading them."""

from mypy_extensions import i64, mypyc_attr

from botstance.robots.octets import (
    CASE_BIT,
    COLON,
    LOWER_A,
    LOWER_D,
    LOWER_I,
    LOWER_S,
    SPACE,
    STAR,
    is_plain,
    symbol_bit,
    symbols_in,
)
from botstance.robots.readings import GOOGLE_LINE_LIMIT, Reading


@mypyc_attr(acyclic=True, free_list_len=1)
class Prefilter:
    """A quick test of lines for one path. A line that it lets through is matched in full."""

    def __init__(self, path: str, reading: Reading) -> None:
        self._path = path
        # Worked out for the first pattern with a wildcard.
        self._symbols: i64 = 0
        # To Google, an Allow rule for `index.html` also matches a shorter path.
        self._takes_allows = not reading.google_quirks

    def rejection(self, body: bytes, line: i64, limit: i64) -> i64:
        """How many bytes show that a line holds no rule that matches. 0 if it may hold one."""
        colon = self._colon(body, line, limit)
        if colon < 0:
            return 0
        position = colon + 1
        if body[position] == SPACE:
            position += 1
        # Google cuts a longer line, and what follows the cut decides nothing.
        end = min(limit, line + GOOGLE_LINE_LIMIT)
        path = self._path
        matched: i64 = 0
        while position < end:
            octet: i64 = body[position]
            if not is_plain(octet):
                break
            if matched == len(path) or ord(path[matched]) != octet:
                return position - line
            matched += 1
            position += 1
        while position < end:
            octet = body[position]
            if is_plain(octet):
                if self._symbols == 0:
                    self._symbols = symbols_in(path)
                if self._symbols & symbol_bit(octet) == 0:
                    return position - line
            elif octet != STAR:
                break
            position += 1
        return 0

    def _colon(self, body: bytes, line: i64, limit: i64) -> i64:
        """Where the colon is, if the line looks like a rule as it is usually written. Else -1.

        The bytes that are not looked at are too few to hide a line end and another rule's key.
        """
        if line + len("disallow:") >= limit:
            return -1
        if _lower(body[line]) == LOWER_A and self._takes_allows:
            colon = line + len("allow")
        elif (
            _lower(body[line]) == LOWER_D
            and _lower(body[line + 1]) == LOWER_I
            and _lower(body[line + 2]) == LOWER_S
        ):
            colon = line + len("disallow")
        else:
            return -1
        # A conditional expression would be compiled to an allocation for each line.
        if body[colon] != COLON:
            return -1
        return colon


def _lower(letter: i64) -> i64:
    return letter | CASE_BIT
