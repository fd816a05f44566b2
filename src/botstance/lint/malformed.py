"""Malformed lines: an unexpected key, a record or markup inside a value, or a faulty token."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from botstance.registry import Registry, Token
from botstance.registry.model import TOKEN_PATTERN
from botstance.registry.typos import NearName, is_one_slip, near_name, skeleton, visible
from botstance.robots.agent_lines import AgentLine
from botstance.robots.lines import Line

TITLES = {
    "user-agent": "User-agent",
    "disallow": "Disallow",
    "allow": "Allow",
    "sitemap": "Sitemap",
    "crawl-delay": "Crawl-delay",
    "content-signal": "Content-Signal",
    "content-usage": "Content-Usage",
    "license": "License",
}
_AS_USUAL = tuple(f"{title}:" for title in TITLES.values())
_BY_SKELETON = {skeleton(key): key for key in TITLES}
# A key that is run into its value, or parted from it by something other than a colon.
_KEY_AND_REST = re.compile(r"((?:user|crawl|content)[ _-]?[a-z]+|[a-z]+)[\s=;\uff1a]*(.*)", re.I)
# Without these, prose such as "Disallow the admin pages" would pass for a record.
_VALUE_SHAPES = {
    "user-agent": re.compile(r"\*$|[\w-]+$"),
    "disallow": re.compile(r"[/*]"),
    "allow": re.compile(r"[/*]"),
    "sitemap": re.compile(r"https?://|/"),
    "crawl-delay": re.compile(r"\d"),
    "content-signal": re.compile(r"\S*\s*[\w-]+="),
    "content-usage": re.compile(r"\S*\s*[\w-]+="),
    "license": re.compile(r"https?://"),
}
_LONGEST_KEY = 40
# Each key must be followed by its kind of value, since paths such as `/wiki/Sitemap:Help` exist.
_SECOND_RECORD = re.compile(
    r"(?:dis|(?<!dis))allow ?:(?:\s*+[/*]|\s|$)|(?<![/=])user-agent ?:"
    r"|sitemap ?:\s*+https?:|crawl-delay ?:\s*+\d",
    re.IGNORECASE,
)
# Sites do block `/*<script` and `/user/<id>`, so an opening tag counts only if it is one of HTML's
# and no star stands before it.
_MARKUP = re.compile(
    r"<!(?:--|doctype)|(?<!\*)<(?:/[a-z]\w*+>|\?xml|(?:html|head|body|meta|link|script|style|iframe"
    r"|div|span|font|pre|img|h[1-6]|br|hr|a|b|p)(?:/?>|\s))",
    re.IGNORECASE,
)
_KEYS = ("user-agent", "allow", "disallow", "sitemap", "crawl-delay", "content-signal")

# `other`: no record that we know. `longer`: another word, which Google takes for the key in it.
Fault = Literal["spelling", "colon", "invisible", "longer", "other"]

_ADDRESS = re.compile(r"https?://[^\s;)]*|\S*@\S*")
_PLAIN_WORDS = re.compile(r"(?: +[A-Za-z]+)+")
_LONGEST_VALUE = 400


class MalformedLine(NamedTuple):
    """A line whose key is unknown, misspelt or without its colon."""

    line: Line
    fault: Fault
    # The key and value that were meant.
    key: str = ""
    value: bytes = b""

    @property
    def is_forgiven(self) -> bool:
        line = self.line
        return line.key == self.key and line.value_end - line.value_start == len(self.value)

    def mended(self) -> bytes:
        return (f"{TITLES[self.key]}: ".encode() + self.value).rstrip()


def malformed_lines(lines: list[Line]) -> list[MalformedLine]:
    if not lines:
        return []
    text, found = lines[0].source.text, []
    for line in lines:
        if line.value_end <= line.key_start or text.startswith(_AS_USUAL, line.key_start):
            continue
        has_colon = bool(line.key) and ":" in text[line.key_end : line.value_start]
        is_spelt = text[line.key_start : line.key_end].lower() == line.key
        if not (line.key in TITLES and has_colon and is_spelt):
            found.append(_examine(line, has_colon))
    return found


def _examine(line: Line, has_colon: bool) -> MalformedLine:
    body = line.source.body
    value = body[line.value_start : line.value_end]
    written = line.written_key()
    if has_colon and len(written) <= _LONGEST_KEY and (key := _key_like(written)):
        is_hidden = visible(written).strip().lower() == key
        return MalformedLine(line, "invisible" if is_hidden else "spelling", key, value)
    whole = body[line.key_start : line.value_end].decode("utf-8", "surrogateescape")
    parts = _KEY_AND_REST.fullmatch(whole)
    key = _key_like(parts[1]) if parts and len(parts[1]) <= _LONGEST_KEY else None
    if parts and key and _VALUE_SHAPES[key].match(parts[2]):
        return MalformedLine(line, "colon", key, parts[2].encode("utf-8", "surrogateescape"))
    if line.key in TITLES and has_colon:
        return MalformedLine(line, "longer", line.key, value)
    if line.key in TITLES and line.is_rule():
        return MalformedLine(line, "colon", line.key, value)
    return MalformedLine(line, "other")


# Junk repeats its words.
@lru_cache(maxsize=4096)
def _key_like(written: str) -> str | None:
    # Markup, JSON, or a comment in another language's syntax.
    if written.startswith(('"', "<", "/", ";", "{")):
        return None
    letters = skeleton(written)
    if letters in _BY_SKELETON:
        return _BY_SKELETON[letters]
    for known, key in _BY_SKELETON.items():
        is_clipped = len(letters) >= max(len(known) - 2, 6) and letters in known
        if is_clipped or letters == f"{known}ed" or is_one_slip(letters, known):
            return key
    return "disallow" if letters in ("dissalow", "dissallowed") else None


def joined_records(by_key: dict[str, list[Line]]) -> dict[Line, list[int]]:
    """For each line that holds further records, the offsets at which they start."""
    joined = {}
    for key in _KEYS:
        if lines := by_key.get(key):
            text = lines[0].source.text
            # A URL has a colon of its own.
            skipped = len("https:") if key == "sitemap" else 0
            for line in lines:
                if text.find(":", line.value_start + skipped, line.value_end) >= 0:
                    found = _SECOND_RECORD.finditer(text, line.value_start, line.value_end)
                    if starts := [each.start() for each in found]:
                        joined[line] = starts
    return joined


def glued_markup(by_key: dict[str, list[Line]]) -> dict[Line, int]:
    """For each rule whose pattern runs on into markup, the offset at which the markup starts."""
    glued = {}
    for key in ("allow", "disallow"):
        lines = by_key.get(key)
        if lines and "<" in (text := lines[0].source.text):
            for line in lines:
                if found := _MARKUP.search(text, line.value_start, line.value_end):
                    glued[line] = found.start()
    return glued


class MalformedAgent(NamedTuple):
    """A User-agent line that does not hold exactly one token, or holds a near miss of one."""

    line: Line
    agent: AgentLine
    value: str
    near: NearName | None
    # Registry tokens that stand later in the value, where no crawler looks.
    buried: list[Token]
    # A registry token with more words after it, as in `ByteSpider Desktop`.
    padded: Token | None


def malformed_agents(
    registry: Registry, pairs: Iterable[tuple[Line, AgentLine]]
) -> list[MalformedAgent]:
    odd = []
    for line, agent in pairs:
        value = line.value()[:_LONGEST_VALUE]
        if value == "*":
            continue
        near = near_name(registry, value) or _vendor_for_crawler(registry, value)
        if value and agent.end == line.value_end:
            if near is not None:
                odd.append(MalformedAgent(line, agent, value, near, [], None))
            continue
        first = registry.token(agent.token())
        rest = value[agent.end - agent.start :]
        words = dict.fromkeys(map(str.lower, TOKEN_PATTERN.findall(_ADDRESS.sub("", rest))))
        known = filter(None, map(registry.token, words))
        buried = [token for token in known if token is not first and not token.minor]
        # `Mediapartners (Googlebot)` says whose crawler it is, and does not name Googlebot.
        if first is None and rest.lstrip().startswith("(") and len(words) == 1:
            buried = []
        if near is not None and (near.meant[0] is first or buried not in ([], near.meant)):
            near = None
        is_padded = near is None and not buried and _PLAIN_WORDS.fullmatch(rest)
        odd.append(MalformedAgent(line, agent, value, near, buried, first if is_padded else None))
    return odd


def _vendor_for_crawler(registry: Registry, value: str) -> NearName | None:
    """The registry knows `OpenAI` from block lists, but no crawler answers to it."""
    token = registry.token(value)
    if token is None or token.token != token.vendor or token.purpose != "unknown":
        return None
    meant = [
        each
        for each in registry.tokens
        if each.vendor == token.vendor and each.purpose in ("training", "search") and not each.minor
    ]
    return NearName("stem", meant) if meant else None
