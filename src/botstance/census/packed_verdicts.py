"""What a file says to one token, packed into an integer so that millions of them group quickly."""

from functools import cache
from typing import Literal, NamedTuple, get_args

from botstance.stance.access import Level
from botstance.stance.parsed import BoundBy

RuleLayout = Literal["no-rules", "disallow-all", "allow-all", "one-rule", "several-rules"]
# The second path of the `deep` measure. No real file has a rule meant for it.
DEEP_PATH = "/some/deep/path/page"


class TokenVerdict(NamedTuple):
    """Where a comparison over all paths ran out of budget, its field is None."""

    access: Level
    bound_by: BoundBy
    root_allowed: bool
    deep_allowed: bool
    has_disallow: bool
    shape: RuleLayout
    # The defaults hold for a token that `*` binds, or nothing.
    named: bool = False
    # A platform's default wrote every line that names it.
    named_by_platform: bool = False
    shares_wildcard_group: bool = False
    # Deleting its User-agent lines would change its verdict on some path, and on `/`.
    naming_matters: bool | None = False
    naming_changes_root: bool = False
    differs_from_wildcard: bool | None = False
    # Some path that `*` closes is open.
    escapes_wildcard: bool | None = False
    # Another reading gives another access, or a statement that the vendor no longer confirms.
    contested: bool = False


_FLAG = (False, True, None)
_WORDS = {"access": get_args(Level), "bound_by": get_args(BoundBy), "shape": get_args(RuleLayout)}
_DOMAINS: list[tuple[object, ...]] = [_WORDS.get(field, _FLAG) for field in TokenVerdict._fields]


@cache
def packed(verdict: TokenVerdict) -> int:
    code = 0
    for value, domain in zip(reversed(verdict), reversed(_DOMAINS), strict=True):
        code = code * len(domain) + domain.index(value)
    return code


@cache
def unpack(code: int | None) -> dict[str, object]:
    """The fields of a packed verdict. None stands for a file that could not be read."""
    if code is None:
        return {**dict.fromkeys(TokenVerdict._fields), "access": "unknown"}
    fields = {}
    for field, domain in zip(TokenVerdict._fields, _DOMAINS, strict=True):
        code, digit = divmod(code, len(domain))
        fields[field] = domain[digit]
    return fields


def unpacking(code: str) -> dict[str, str]:
    """The SQL that reads each field from the SQL expression `code`."""
    fields = {}
    place = 1
    for field, domain in zip(TokenVerdict._fields, _DOMAINS, strict=True):
        cases = " ".join(
            f"WHEN {digit} THEN {value!r}"
            for digit, value in enumerate(domain)
            if value is not None
        )
        fields[field] = f"CASE {code} // {place} % {len(domain)} {cases} END"
        place *= len(domain)
    return fields


def unpacked(code: str) -> str:
    """Every field as a column."""
    return ", ".join(f"{sql} AS {field}" for field, sql in unpacking(code).items())


UNBOUND_VERDICT = TokenVerdict("open", "none", True, True, False, "no-rules")
UNBOUND = packed(UNBOUND_VERDICT)
