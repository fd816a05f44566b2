"""A policy as TOML: text to `Policy`, and back with comments."""

import json
import re
from collections.abc import Iterable
from typing import get_args

import tomli

from botstance._util.wording import closest, listed, shortened
from botstance.errors import InputError
from botstance.policy.goals import to_be_closed
from botstance.policy.model import EVERY_BLOCK, Choice, Policy, Wish
from botstance.registry import USES, Registry, Use, Vendor
from botstance.registry.model import TOKEN_PATTERN, require_token
from botstance.registry.toml_files import Table, blaming
from botstance.registry.typos import near_name, skeleton
from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD

_CHOICES: tuple[Choice, ...] = get_args(Choice)
_WISH_FORMS = 'write "allow", "refuse" or { choice = "refuse", except = ["/press/"] }'
_EVERY_PATH = re.compile(r"/|/?\*+\$?|\*+/\**")
_URL = re.compile(r"/|https?://[^/]", re.IGNORECASE)
_URLS_KEY = "must_stay_open"
_EXEMPT_KEY = "exempt"
_IGNORE = "ignore"
_MEANINGS: dict[Use, str] = {
    "training": "Training AI models on your pages.",
    "search": "Listing your pages in search results, Google's and Bing's included.",
    "answers": "Quoting and citing your pages in AI answers.",
    "user": "Fetching a page because a person asked an assistant to.",
}
_HEADER = """\
# What this site wants from crawlers. `botstance apply` edits robots.txt to say so,
# and `botstance check --policy` fails when it does not.
#
# Each wish is "allow" or "refuse", or has paths that get the opposite:
#   { choice = "refuse", except = ["/press/"] }
# A use that is left out is neither edited nor checked.
"""


def did_you_mean(word: str, names: Iterable[str], otherwise: str) -> str:
    close = closest(word, names)
    return f'did you mean "{close[0]}"?' if close else otherwise


def use_named(word: str) -> Use:
    for use in USES:
        if use == word.strip().lower():
            return use
    hint = did_you_mean(word, USES, f"choose {listed(USES, last='or')}")
    raise InputError(f"{word!a} is not a use; {hint}")


def vendor_named(name: str, registry: Registry) -> Vendor:
    vendor = registry.vendor(name) or next(
        (each for each in registry.vendors if skeleton(each.name) == skeleton(name)), None
    )
    if vendor:
        return vendor
    if token := registry.token(name):
        hint = f'it is a token of "{token.vendor}", and belongs under [tokens]'
    else:
        names = (each.name for each in registry.vendors)
        hint = did_you_mean(name, names, "`botstance bots` lists them")
    raise InputError(f"{name!a} is not a known vendor; {hint}")


def unblocked(names: str | Iterable[str], registry: Registry) -> list[str]:
    """The tokens in some lists with commas. A vendor stands for all of its own."""
    text = names if isinstance(names, str) else ",".join(names)
    tokens = []
    for name in filter(None, map(str.strip, text.split(","))):
        vendor = registry.vendor(name)
        if name.lower() == EVERY_BLOCK:
            tokens.append(EVERY_BLOCK)
        elif vendor and registry.token(name) is None:
            tokens += [token.token for token in vendor.tokens]
        else:
            tokens.append(token_named(name, registry))
    return tokens


def token_named(name: str, registry: Registry) -> str:
    """The registry's spelling, or the name itself for a crawler that the registry lacks."""
    if known := registry.token(name):
        return known.token
    require_token(name)
    if closest(name, USES, likeness=0.8):
        raise InputError(f"{name} reads as a use, not a token; put uses above the first [heading]")
    if vendor := registry.vendor(name):
        raise InputError(f'{name} is a vendor, not a token; write [vendors."{vendor.name}"]')
    if near := near_name(registry, name, wary=True):
        raise InputError(
            f'{name} is not a known token; did you mean "{near.meant[0].token}"? '
            "If it is another crawler, add it in a registry file"
        )
    return name


def parse_policy(text: str, registry: Registry, for_guard: bool = False) -> Policy:
    """Anything that is not plainly a policy raises `InputError`."""
    return policy_of(_loads(text.removeprefix("\ufeff")), registry, for_guard)


def policy_of(table: Table, registry: Registry, for_guard: bool = False) -> Policy:
    """The same for a file's structure, as JSON also gives it."""
    document = _table(table)
    _check_keys(document, (*USES, _URLS_KEY, _EXEMPT_KEY, "vendors", "tokens"))
    document = _lower_keys(document)
    with blaming(_URLS_KEY):
        urls = tuple(dict.fromkeys(map(_url_path, _list(document.pop(_URLS_KEY, [])))))
    exempt = _list(document.pop(_EXEMPT_KEY, []))
    if not all(isinstance(each, str) for each in exempt):
        raise InputError(f'write {_EXEMPT_KEY} = ["/feeds/", "192.0.2.0/24", "ChatGPT-User"]')
    with blaming("[vendors]"):
        vendors = _vendors(document.pop("vendors", {}), registry)
    with blaming("[tokens]"):
        named = _table(document.pop("tokens", {}))
        left = [name for name, item in named.items() if str(item).strip().lower() == _IGNORE]
        ignored = tuple(token_named(name, registry) for name in left)
        wishes = _wishes({name: item for name, item in named.items() if name not in left})
        tokens = {token_named(name, registry): wish for name, wish in wishes.items()}
    uses = _uses(document)
    if not (uses or vendors or tokens or (for_guard and exempt)):
        raise InputError('the policy states no wish; add one, such as training = "refuse"')
    return Policy(uses, vendors, tokens, urls, ignored, tuple(map(str, exempt)))


def checked_urls(policy: Policy) -> Policy:
    """The policy, if an allow covers each URL of `must_stay_open`; else no gate would see it."""
    by_vendor = (wish for wishes in policy.vendors.values() for wish in wishes.values())
    wishes = (*policy.uses.values(), *by_vendor, *policy.tokens.values())
    closed = [to_be_closed(wish) for wish in wishes if wish.choice == "allow"]
    for url in policy.must_stay_open:
        if all(rules.allows(path_of(url, STANDARD)) for rules in closed):
            raise InputError(
                f'{_URLS_KEY}: no wish allows {url!r}; add one, such as search = "allow"'
            )
    return policy


def policy_text(policy: Policy) -> str:
    """A file that `parse_policy` reads back as the same policy."""
    lines = [_HEADER]
    for use in USES:
        wish = policy.uses.get(use)
        lines += [f"# {_MEANINGS[use]}", _line(use, wish) if wish else f'# {use} = "allow"', ""]
    urls = f"{_URLS_KEY} = {_quoted(policy.must_stay_open or ('/news/', '/shop/item?id=1'))}"
    lines += ["# URLs that must be open for every use that is allowed."]
    lines += [urls if policy.must_stay_open else f"# {urls}", ""]
    if policy.exempt:
        lines += ["# What a guard always serves.", f"{_EXEMPT_KEY} = {_quoted(policy.exempt)}", ""]
    lines.append("# A vendor's wish outranks the use's.")
    for vendor, wishes in policy.vendors.items():
        lines += [f"[vendors.{_key(vendor)}]", *(_line(*item) for item in wishes.items()), ""]
    if not policy.vendors:
        lines += ["# [vendors.OpenAI]", '# training = "allow"', ""]
    lines.append("# A token's wish outranks its vendor's. `botstance bots` lists the known ones.")
    if policy.tokens or policy.ignored:
        lines += ["[tokens]", *(_line(*item) for item in policy.tokens.items())]
        lines += [f'{token} = "{_IGNORE}"' for token in policy.ignored]
    else:
        lines += ["# [tokens]", '# AhrefsBot = "refuse"']
    return "\n".join(lines) + "\n"


def checked_path(path: object) -> str:
    """The path, if it can stand in a robots.txt rule and mean what it seems to."""
    if not isinstance(path, str):
        problem = "must be text in quotes"
    elif not path.isprintable():
        problem = "holds a line break, or a control or invisible character"
    elif path != path.strip():
        problem = "has a space at its start or end"
    elif not path.startswith(("/", "*")):
        problem = "must start with / or *"
    elif "#" in path:
        problem = "holds #, which starts a comment in robots.txt; write %23"
    elif re.search(" /|,/", path):
        problem = "looks like several paths; list them apart, or write %20 and %2C"
    elif _EVERY_PATH.fullmatch(path):
        problem = "covers the whole site; change the choice, or write /$ for the home page"
    else:
        return path
    raise InputError(f"the path {path!r} {problem}")


def _url_path(url: object) -> str:
    if not (isinstance(url, str) and url.isprintable() and _URL.match(url := url.strip())):
        raise InputError(f"{url!r} is no URL or path; start it with / or https://")
    if "*" in url:
        raise InputError(f"{url!r} is a pattern; give the URL of a page, with %2A for a star")
    return path_of(url, STANDARD)


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _loads(text: str) -> Table:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        # In ASCII, the line gives away a curly quote or a no-break space from a pasted page.
        line = shortened(error.doc.split("\n")[error.lineno - 1])
        raise InputError(
            f"not valid TOML: {error} in {line!a}; "
            'use plain spaces and straight quotes, as in training = "refuse"'
        ) from error


def _vendors(value: object, registry: Registry) -> dict[str, dict[Use, Wish]]:
    vendors = {}
    for name, table in _table(value).items():
        vendor = vendor_named(name, registry)
        with blaming(vendor.name):
            if vendor.name in vendors:
                raise InputError("the vendor is given twice")
            if not isinstance(table, dict) or not table:
                heading = f"[vendors.{_key(vendor.name)}]"
                raise InputError(f'write a wish per use under {heading}, such as search = "allow"')
            vendors[vendor.name] = _uses(table)
            _check_governable(registry, vendor, vendors[vendor.name])
    return vendors


def _check_governable(registry: Registry, vendor: Vendor, wishes: dict[Use, Wish]) -> None:
    tied = {use for token in vendor.tokens for use in registry.uses_of(token)}
    uses = [use for use in USES if use in vendor.uses or use in tied]
    if others := [use for use in wishes if use not in uses]:
        hint = f"it has tokens for {listed(uses)}" if uses else "use [tokens]"
        raise InputError(f"robots.txt cannot govern {listed(others)} for this vendor; {hint}")


def _uses(table: Table) -> dict[Use, Wish]:
    return {use_named(name): wish for name, wish in _wishes(table).items()}


def _wishes(value: object) -> dict[str, Wish]:
    wishes = {}
    for name, item in _table(value).items():
        if name.lower() in (_URLS_KEY, _EXEMPT_KEY):
            raise InputError(f"put {name.lower()} above the first [heading]")
        with blaming(name):
            wishes[name] = _wish(item)
    return wishes


def _wish(value: object) -> Wish:
    if not isinstance(value, dict):
        return Wish(_choice(value))
    table = _table(value)
    _check_keys(table, ("choice", "except"))
    table = _lower_keys(table)
    if "choice" not in table:
        raise InputError(f"the choice is missing; {_WISH_FORMS}")
    paths = _list(table.get("except", []))
    return Wish(_choice(table["choice"]), tuple(dict.fromkeys(map(checked_path, paths))))


def _choice(value: object) -> Choice:
    for choice in _CHOICES:
        if choice == str(value).strip().lower():
            return choice
    # No suggestion: the nearest spelling to "disallow" is its opposite.
    raise InputError(f"{value!a} is not a choice; {_WISH_FORMS}")


def _table(value: object) -> Table:
    """The table, with keys that stay distinct when letter case is ignored."""
    if not isinstance(value, dict):
        raise InputError("write it as a heading in single brackets, with the wishes below it")
    seen = set()
    for key in value:
        if key.strip().lower() in seen:
            raise InputError(f"{key!a} is given twice")
        seen.add(key.strip().lower())
    return {key.strip(): item for key, item in value.items()}


def _lower_keys(table: Table) -> Table:
    return {key.lower(): item for key, item in table.items()}


def _check_keys(table: Table, known: tuple[str, ...]) -> None:
    for key in table:
        if key.lower() not in known:
            hint = did_you_mean(key, known, f"the keys are {listed(known)}")
            raise InputError(f"unknown key {key!a}; {hint}")


def _line(name: str, wish: Wish) -> str:
    if not wish.paths:
        return f'{name} = "{wish.choice}"'
    return f'{name} = {{ choice = "{wish.choice}", except = {_quoted(wish.paths)} }}'


def _key(name: str) -> str:
    return name if TOKEN_PATTERN.fullmatch(name) else _quoted(name)


def _quoted(value: str | tuple[str, ...]) -> str:
    # JSON's strings, and its lists of them, are also TOML's.
    return json.dumps(value, ensure_ascii=False)
