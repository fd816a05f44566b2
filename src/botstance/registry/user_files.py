"""Read a user's vendor files, and forgive or reject what the packaged ones never hold."""

import os
from datetime import date
from ipaddress import ip_network
from typing import Any, NamedTuple, get_args

import msgspec

from botstance.errors import InputError
from botstance.registry.model import (
    USAGE_TOKEN,
    USES,
    Control,
    Evidence,
    Obedience,
    Purpose,
    Status,
    Support,
    Token,
    Use,
    UsePolicy,
    Vendor,
    require_token,
)
from botstance.registry.toml_files import (
    PROVENANCE,
    Table,
    blaming,
    error_at,
    packaged_tables,
    read_table,
    toml_files,
    with_inheritance,
)

CHOICES: dict[str, tuple[str, ...]] = {
    "purpose": get_args(Purpose),
    "status": get_args(Status),
    "obeys": get_args(Obedience),
    "crawl_delay": get_args(Support),
    "evidence": get_args(Evidence),
    "uses": get_args(Use),
}

KEYS_NAMING_TOKENS = frozenset(
    {
        "token",
        "fallbacks",
        "unconfirmed_fallbacks",
        "successor",
        "unknown_if_closed",
        "overridden_by",
    }
)
USES_OF_PURPOSE: dict[str, tuple[Use, ...]] = {
    "training": ("training",),
    "search": ("search", "answers"),
    "user": ("user",),
    "agent": ("user",),
}
DEFAULT_PRODUCTS: dict[Use, str] = {
    "training": "{}'s model training",
    "search": "{}'s search",
    "answers": "{}'s answers",
    "user": "fetches for {} users",
}


class Patch(NamedTuple):
    """What one file says about one vendor."""

    path: str
    table: Table
    # The provenance of whatever the file adds without stating any.
    provenance: Table


def read_patches(path: str) -> list[Patch]:
    """The vendors in a file, or in every TOML file of a folder."""
    with blaming(path):
        files = toml_files(path) if os.path.isdir(path) else [path]
        if not files:
            raise InputError("the folder holds no .toml files")
    return [patch for file in files for patch in _read_file(file)]


def _read_file(path: str) -> list[Patch]:
    with blaming(path):
        document = _normalised(read_table(path))
        provenance = {
            "source": os.path.basename(path),
            "evidence": "unconfirmed",
            "checked": date.fromtimestamp(os.path.getmtime(path)),
        }
        tables = _array_of_tables(document, "vendors") or [document]
        if "vendors" in document and (stray := document.keys() - {"vendors"}):
            raise InputError(f"{min(stray)!r} must be inside a [[vendors]] table")
        for table in tables:
            _check_names(table)
        return [Patch(path, table, provenance) for table in tables]


def _normalised(value: Any, key: str = "") -> Any:
    """The value with plain single spaces, and with its keys and choices in lower case."""
    if isinstance(value, dict):
        table = {name.lower(): _normalised(item, name.lower()) for name, item in value.items()}
        if len(table) < len(value):
            raise InputError(f"a key is given twice, in different letter case, among {[*value]}")
        if key == "uses":
            for use in table:
                _choice("uses", use)
        return table
    if isinstance(value, list):
        return [_normalised(item, key) for item in value]
    if key in CHOICES:
        return _choice(key, value)
    return " ".join(value.split()) if isinstance(value, str) else value


def _choice(key: str, value: object) -> str:
    choice = str(value).strip().lower()
    if choice not in CHOICES[key]:
        raise InputError(f"{key} cannot be {value!r}; choose from {', '.join(CHOICES[key])}")
    return choice


def _array_of_tables(table: Table, key: str) -> list[Table]:
    items = table.get(key, [])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"write each of the {key} under a [[{key}]] heading")
    return items


def _check_names(vendor: Table) -> None:
    """Merging goes by name, so names are checked before anything else."""
    name = vendor.get("name")
    if not isinstance(name, str) or not name or not name.isprintable():
        raise InputError('a vendor needs a name above its tables, such as name = "Example"')
    seen = set()
    for entry in _array_of_tables(vendor, "tokens"):
        token = entry.get("token")
        if not isinstance(token, str):
            raise InputError(f'each token of {name} needs a name, such as token = "ExampleBot"')
        require_token(token)
        if token.lower() in seen:
            raise InputError(f"token {token} is listed twice")
        seen.add(token.lower())


def overridden_vendors(paths: list[str]) -> list[Vendor]:
    """Every vendor, after the files have been applied in order.

    A changed token keeps its `source`, `evidence` and `checked` unless the file sets them too.
    """
    tables = {table["name"].lower(): table for table in packaged_tables()}
    patches = [patch for path in paths for patch in read_patches(path)]
    _drop_redefined(tables, patches)
    # Names are gathered first, so that a file can refer to a token from a later one.
    spellings = _token_spellings(list(tables.values()), patches)
    packaged = {
        key
        for key, table in tables.items()
        if not all(entry.get("minor") for entry in table["tokens"])
    }
    for patch in patches:
        key = patch.table["name"].lower()
        with blaming(patch.path):
            tables[key] = _patched(tables.get(key), patch, spellings)
            _validated(tables[key])
    vendors = {key: _validated(table) for key, table in tables.items()}
    stated_uses = packaged | {key for key, table in tables.items() if "uses" in table}
    return [
        vendor if key in stated_uses else _with_implied_uses(vendor)
        for key, vendor in vendors.items()
    ]


def _drop_redefined(tables: dict[str, Table], patches: list[Patch]) -> None:
    """Let a user's whole entry displace a minor token, or one that it gives to another vendor.

    The file may be older than the packaged entry. Only the major vendors keep their tokens.
    """
    vendor_of = {
        entry["token"].lower(): patch.table["name"].lower()
        for patch in patches
        for entry in patch.table.get("tokens", ())
        if "purpose" in entry and not entry.get("minor")
    }
    for key, table in list(tables.items()):
        dropped = {
            entry["token"]
            for entry in table["tokens"]
            if (vendor := vendor_of.get(entry["token"].lower()))
            and (entry.get("minor") or (vendor != key and not table.get("major")))
        } - {USAGE_TOKEN}
        table["tokens"] = [entry for entry in table["tokens"] if entry["token"] not in dropped]
        for use in table.get("uses", {}).values():
            use["controls"] = [each for each in use["controls"] if each["token"] not in dropped]
        if not table["tokens"]:
            del tables[key]


def _token_spellings(packaged: list[Table], patches: list[Patch]) -> dict[str, str]:
    """Each token's first spelling, by its lower case. A token has one vendor."""
    spellings: dict[str, str] = {}
    owners: dict[str, str] = {}
    files = [("", table) for table in packaged] + [(patch.path, patch.table) for patch in patches]
    for path, vendor in files:
        for entry in vendor.get("tokens", ()):
            token = spellings.setdefault(entry["token"].lower(), entry["token"])
            owner = owners.setdefault(token, vendor["name"])
            if owner.lower() != vendor["name"].lower():
                cause = f"token {token} of {vendor['name']} already belongs to {owner}"
                raise error_at(path, cause)
    return spellings


def _respelt(value: Any, spellings: dict[str, str], key: str = "") -> Any:
    """The value, with every token that it names checked and in its registered letter case."""
    if isinstance(value, dict):
        return {name: _respelt(item, spellings, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_respelt(item, spellings, key) for item in value]
    if key not in KEYS_NAMING_TOKENS or not isinstance(value, str):
        return value
    if value.lower() not in spellings:
        place = "controls" if key == "token" else key
        hint = "; the * group is tried last without being listed" if value == "*" else ""
        raise InputError(f"{place} names {value!a}, which is not a known token{hint}")
    return spellings[value.lower()]


def _patched(vendor: Table | None, patch: Patch, spellings: dict[str, str]) -> Table:
    changes = _respelt(patch.table, spellings)
    if vendor is None:
        # Otherwise an override with a misspelt name would silently do nothing.
        if not changes.get("tokens") and not changes.get("uses"):
            raise InputError(
                f"{changes['name']} is not a known vendor, and a new one needs a token"
            )
        vendor = {"name": changes["name"], **patch.provenance}
    # A token that the user adds must not borrow the authority of the vendor's documentation.
    provenance = {key: changes.get(key, patch.provenance[key]) for key in PROVENANCE}
    tokens = {entry["token"]: entry for entry in vendor.get("tokens", ())}
    for entry in changes.get("tokens", ()):
        name = entry["token"]
        if str(entry.pop("vendor", vendor["name"])).lower() != vendor["name"].lower():
            raise InputError(
                f"token {name} is listed under {vendor['name']} but sets another vendor"
            )
        tokens[name] = _merged(tokens.get(name, provenance), entry)
    if "usage_token" in changes and "usage_token" not in vendor:
        vendor = vendor | {"usage_token": {key: provenance[key] for key in ("source", "evidence")}}
    return _merged(vendor, changes) | {"name": vendor["name"], "tokens": list(tokens.values())}


def _merged(old: Table, changes: Table) -> Table:
    """Tables merge key by key. Any other value, a list too, replaces the old one."""
    merged = old | changes
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            merged[key] = _merged(old[key], value)
    return merged


def _validated(table: Table) -> Vendor:
    table = with_inheritance(table)
    with blaming(f"vendor {table['name']}"):
        vendor = msgspec.convert(table | {"tokens": []}, Vendor, strict=False)
        controls = (control for policy in vendor.uses.values() for control in policy.controls)
        if any(control.token == USAGE_TOKEN for control in controls):
            raise InputError(f"{USAGE_TOKEN} belongs in [usage_token], not in controls")
    # TOML has no null, so an empty list of controls is how a file removes a use.
    uses = {use: policy for use in USES if (policy := vendor.uses.get(use)) and policy.controls}
    tokens = tuple(_validated_token(entry) for entry in table["tokens"])
    return msgspec.structs.replace(vendor, tokens=tokens, uses=uses)


def _validated_token(entry: Table) -> Token:
    with blaming(f"token {entry['token']}"):
        token = msgspec.convert(entry, Token, strict=False)
        for network in token.verification.networks:
            ip_network(network)
        return token


def _with_implied_uses(vendor: Vendor) -> Vendor:
    """A new vendor that states no uses, with those that its tokens' purposes give."""
    uses = {}
    for use in USES:
        product = DEFAULT_PRODUCTS[use].format(vendor.name)
        controls = tuple(
            Control(token=token.token, product=product)
            for token in vendor.tokens
            if token.status != "retired"
            and not token.minor
            and use in USES_OF_PURPOSE.get(token.purpose, ())
        )
        if controls:
            uses[use] = UsePolicy(controls=controls)
    return msgspec.structs.replace(vendor, uses=uses)
