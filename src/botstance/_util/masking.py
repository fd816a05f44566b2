"""Show a request's target without telling of the visitor."""

import re

from botstance._util.patterns import regex

MASK = "[masked]"
# Where parameters start: a query, a session, a fragment, or any of them escaped or misplaced.
_PARAMETERS = regex(r"[?;#&]|%(?:25)?(?:3F|3B|23)", re.IGNORECASE)
_PARAMETER = regex(r"(?P<name>(?<=[?;#&])[A-Za-z_][\w.\[\]-]{0,29}=(?!=|&|$))?[^&]*")
# In a path: a mail address, a value, an IP address, a UUID, a phone number or a long key.
_PERSONAL = regex(
    r"(?<![^/])[^/]+?(?:@|%40|%2540)(?![1-4]x\.)[^/]+"
    r"|(?:(?<==)|(?<=%3D))[^/]+"
    r"|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\d)"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![a-z\d])(?=[a-z]*\d)[a-z\d]{24,}|(?:\+|%2B)\d{9,15}(?!\d)"
    r"|(?-i:eyJ)[\w.-]{10,}"
    r"|(?<![\w-])(?=[\w-]{20})(?=[\w-]*?(?:\d[a-z]+\d+[a-z]+\d))[\w-]+",
    re.IGNORECASE,
)


def masked_target(target: str) -> str:
    """A path with its parameters' names, but no value, and nothing like an address or a key."""
    start = _PARAMETERS.search(target)
    if start is None:
        return _PERSONAL.sub(MASK, target)
    values = _PARAMETER.sub(_masked_value, "&" + target[start.end() :])
    return _PERSONAL.sub(MASK, target[: start.start()]) + start[0] + values[1:]


def _masked_value(match: re.Match[str]) -> str:
    return (match["name"] or "") + MASK if match[0] else ""
