"""Regexes for a request's target as it was sent, in every spelling that has one normal form.

They hold no quote, backtick, space, `#` or brace, so they can stand in any server's syntax.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote

from botstance.guard.export.model import Model, PathRule, PathRules
from botstance.robots.octets import NON_ASCII, is_unreserved, is_unsafe

# nginx reads a parameter of up to 4,096 characters.
LONGEST_REGEX = 3800
DOT = r"(?:\.|%2[Ee])"

_HEX = "[0-9A-Fa-f]"
_BACKSLASH = r"(?:%5[Cc]|\x5c)"
_REST = r"(?:/(.*)|(\?.*))?$"
# Rewrite a target by the first that matches, to `$1/$2$3`, until none does. That resolves it as
# `paths_of` does: slashes are decoded and merged, and then dots are resolved from the left.
RESOLVING = (
    r"^([^?]*?)(?:/(?:/|%2[Ff])+|%2[Ff](?:/|%2[Ff])*)(.*)()$",
    rf"^([^?]*?(?:/|{_BACKSLASH}){DOT}{DOT}){_BACKSLASH}(.*)()$",
    rf"^([^?]*?){_BACKSLASH}({DOT}{DOT})([/?].*|)$",
    rf"^([^?]*?)/{DOT}{_REST}",
    rf"^()/{DOT}{DOT}{_REST}",
    rf"^([^?]*?)/[^/?]*/{DOT}{DOT}{_REST}",
)
_PIECE = re.compile("%[0-9A-F]{2}|.", re.DOTALL)
_CHARACTER = re.compile(f"%[C-F][0-9A-F](?:%[89AB][0-9A-F]){{1,3}}|{_PIECE.pattern}", re.DOTALL)
_CUT_ESCAPE = re.compile("%([0-9A-F]?)$")
_STAY_ESCAPED = [octet for octet in range(256) if not is_unreserved(octet)]
# Neither Caddy nor Apache can loop, so each step of resolving a target is written out.
STEPS = 16


class RegexSyntax(NamedTuple):
    """How one server's regexes find the start and the end of the target."""

    start: str = "^"
    end: str = "$"
    # False for RE2, which has no look-around, needs no guard against backtracking, and reads UTF-8.
    pcre: bool = True

    @property
    def robots_txt(self) -> str:
        return rf"{self.start}{self._literal('/robots.txt')}(?:\?|{self.end})"

    @property
    def unresolved(self) -> str:
        """A target that has to be resolved before rules can judge it."""
        slash = r"(?:/|%2[Ff]|%5[Cc]|\x5c)"
        climb = rf"{slash}{DOT}{DOT}(?:{slash}|[?\x23]|{self.end})"
        return rf"{self.start}[^?\s]*(?://|%2[Ff]|/{DOT}(?:[/?\x23]|{self.end})|{climb})"

    def regexes(self, paths: PathRules, longest: int = LONGEST_REGEX) -> Iterator[tuple[bool, str]]:
        """Whether each allows, and its regex. Neighbours with one verdict share a regex."""
        for allow, rules in groupby(paths, lambda rule: rule.allow):
            for either in alternations((self._fitted(rule, longest) for rule in rules), longest):
                yield allow, f"{self.start}(?:{either})"

    def overlong(self, paths: PathRules, longest: int = LONGEST_REGEX) -> list[PathRule]:
        """The rules that `regexes` cannot give in full. It errs towards open for them."""
        return [rule for rule in paths if len(self._body(rule)) > longest]

    def _fitted(self, rule: PathRule, longest: int) -> str:
        allow, glob = rule
        if len(body := self._body(rule)) > longest and not allow:
            body = self._body(rule, bare=True)
        while len(body) > longest:
            if not allow:
                return r"\b\B"
            glob = _CUT_ESCAPE.sub("", glob[: min(len(glob) * 9 // 10, longest)]).rstrip("*")
            body = self._body(PathRule(True, f"{glob}*"))
        return body

    def _body(self, rule: PathRule, bare: bool = False) -> str:
        """`bare` leaves out the spellings in which a letter or a digit is escaped."""
        first, *rest = rule.glob.split("*")
        if not rest:
            return self._literal(first, bare) + self.end
        *floating, last = rest
        pieces = [self._open_ended(first, bare)]
        for part in floating:
            found = self._after_skip(part, bare, ends=False)
            # The leftmost match is always good enough, and never retrying it keeps the time linear.
            pieces.append(f"(?>{found})" if self.pcre else found)
        if last:
            pieces.append(self._after_skip(last, bare, ends=True) + self.end)
        return "".join(pieces)

    def _after_skip(self, part: str, bare: bool, ends: bool) -> str:
        """A wildcard and the text after it, which may start inside an escape of the normal form."""
        spell = self._literal if ends else self._open_ended
        if not re.match(_HEX, part):
            return rf"\S*?{spell(part, bare)}"
        ways = [spell(part, bare)]
        if digits := re.match("[0-9A-F]{1,2}", part):
            inside = [(f".{part[0]}", part[1:])]
            if len(digits[0]) == 2 or (len(part) == 1 and not ends):
                inside.append((digits[0].ljust(2, "."), part[2:]))
            ways += [
                escape + spell(rest, bare)
                for shape, rest in inside
                if (escape := _escapes(shape, self.pcre))
            ]
        skip = rf"(?:[^%\s]|%{_HEX}{_HEX}|%{_HEX}?[^0-9A-Fa-f%\s])*"
        if self.pcre:
            skip = rf"\S*?(?!(?<=%){_HEX}{_HEX}|(?<=%{_HEX}){_HEX})"
        return f"{skip}(?:{'|'.join(ways)})"

    def _open_ended(self, text: str, bare: bool) -> str:
        """Text before a wildcard, which may end inside an escape, as in `/*%`."""
        cut = _CUT_ESCAPE.search(text)
        if not cut:
            return self._literal(text, bare)
        stray = rf"%(?!{_HEX}{_HEX})" if self.pcre else rf"%(?:[^0-9A-Fa-f]|{self.end})"
        if cut[1]:
            stray = rf"%{cut[1]}(?:[^0-9A-Fa-f]|{self.end})"
        escape = _escapes(cut[1].ljust(2, "."), self.pcre)
        return f"{self._literal(text[: cut.start()], bare)}(?:{escape}|{stray})"

    def _literal(self, text: str, bare: bool = False) -> str:
        pieces = (_PIECE if self.pcre else _CHARACTER).findall(text)
        return "".join(_spellings(piece, self.pcre, bare) for piece in pieces)


def batches(texts: Iterable[str], room: int, separator: str) -> Iterator[list[str]]:
    """The texts in order, in lists that stay within `room` characters once they are joined."""
    batch: list[str] = []
    used = 0
    for text in texts:
        if batch and used + len(text) > room:
            yield batch
            batch, used = [], 0
        batch.append(text)
        used += len(text) + len(separator)
    if batch:
        yield batch


def alternations(alternatives: Iterable[str], longest: int = LONGEST_REGEX) -> Iterator[str]:
    """The alternatives, joined with `|` into as few regexes as stay within a length."""
    return map("|".join, batches(alternatives, longest, "|"))


def quoted(text: str) -> str:
    """A regex for some ASCII text."""
    return re.sub(r"[^\w/=,:-]", lambda sign: rf"\x{ord(sign[0]):02x}", text)


@cache
def _spellings(piece: str, pcre: bool, bare: bool) -> str:
    """Every way to send one byte, escape or UTF-8 character of the normal form."""
    if len(piece) > len("%00"):
        escapes = "".join(_spellings(each, pcre, bare) for each in _PIECE.findall(piece))
        letter = unquote(piece, errors="surrogateescape")
        return f"(?:{letter}|{escapes})" if letter.isprintable() and not bare else escapes
    was_escaped = len(piece) > 1
    octet = int(piece[1:], 16) if was_escaped else ord(piece)
    escape = f"%{_digits([octet >> 4])}{_digits([octet & 15])}"
    plain = quoted(chr(octet)) if octet < NON_ASCII else rf"\x{octet:02x}"
    if was_escaped:
        both = _is_escaped_for_us(octet, pcre) and not bare
    else:
        both = is_unreserved(octet) and not bare
    if both:
        return f"(?:{plain}|{escape})"
    return escape if was_escaped else plain


def _is_escaped_for_us(octet: int, pcre: bool) -> bool:
    """Whether the byte can be sent as it is, and its normal form is an escape."""
    if octet >= NON_ASCII:
        return pcre
    return chr(octet) > " " and (is_unsafe(octet) or chr(octet) in "*$")


@cache
def _escapes(shape: str, pcre: bool) -> str:
    """Whatever has an escape as its normal form, with hex digits like `2.`. Empty if nothing."""
    octets = [octet for octet in _STAY_ESCAPED if re.fullmatch(shape, f"{octet:02X}")]
    highs: dict[str, list[int]] = {}
    for high, same in groupby(octets, lambda octet: octet >> 4):
        highs.setdefault(_digits([octet & 15 for octet in same]), []).append(high)
    ways = [f"%{_digits(high)}{low}" for low, high in highs.items()]
    raw = "".join(rf"\x{octet:02x}" for octet in octets if _is_escaped_for_us(octet, pcre))
    if not pcre and shape == "..":
        ways.append(r"[^\x00-\x7f]")
    if raw:
        ways.append(f"[{raw.replace(_ALL_HIGH, _HIGH_RANGE)}]")
    return f"(?:{'|'.join(ways)})" if ways else ""


_ALL_HIGH = "".join(rf"\x{octet:02x}" for octet in range(NON_ASCII, 256))
_HIGH_RANGE = r"\x80-\xff"


def _digits(values: list[int]) -> str:
    symbols = "".join(dict.fromkeys(f"{each:{case}}" for case in "Xx" for each in values))
    return symbols if len(symbols) == 1 else f"[{symbols}]"


def up_to(seconds: int) -> str:
    """A regex for the ten-digit numbers that are at most this one."""
    digits = f"{min(seconds, 10**10 - 1):010}"
    smaller = (
        f"{digits[:place]}[0-{int(digit) - 1}]" + r"\d" * (9 - place)
        for place, digit in enumerate(digits)
        if digit != "0"
    )
    return f"(?:{'|'.join([*smaller, digits])})"


def path_notes(model: Model, syntax: RegexSyntax, longest: int = LONGEST_REGEX) -> list[str]:
    """What rules that resolve a target in `STEPS` steps leave out."""
    lists = model.path_lists
    notes = [f"A path that takes more than {STEPS} steps to resolve is judged only as it was sent."]
    if overlong := sum(len(syntax.overlong(paths, longest)) for paths in lists):
        notes.append(f"Rules that are too long for a regex err towards open: {overlong:,}.")
    return notes if lists else []
