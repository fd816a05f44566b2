"""How long a response may be kept (RFC 9111, section 4.2)."""

from botstance._util.patterns import regex

_MAX_AGE = regex(r'(?i)(?<![\w-])max-age\s*=\s*"?([0-9]+)')
_NO_CACHE = regex(r"(?i)\bno-(?:cache|store)\b(?!=)")


def lifetime(cache_control: str, age: str, *, least: int, usual: int, most: int) -> int:
    """Seconds for which a response with these two headers stays fresh, within the bounds."""
    if _NO_CACHE.search(cache_control):
        return least
    if (max_age := _MAX_AGE.search(cache_control)) is None:
        return usual
    # As floats, since a header may hold more digits than `int` reads.
    left = float(max_age[1]) - (float(age) if age.isdecimal() else 0)
    return int(min(max(least, left), most))
