"""Read the registry's TOML files into plain tables, and name the file in any error."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tomli  # Its compiled wheels parse faster than tomllib, and every run pays for the parse.
from tomli import TOMLDecodeError

from botstance._util.wording import printable
from botstance.errors import InputError

Table = dict[str, Any]

PACKAGED_FOLDER = os.path.join(os.path.dirname(__file__), "vendors")
PROVENANCE = ("source", "evidence", "checked")
MAX_TOML_BYTES = 16 * 1024 * 1024


def toml_files(folder: str) -> list[str]:
    """The folder's TOML files in name order, without the hidden ones that editors leave."""
    return [
        os.path.join(folder, name)
        for name in sorted(os.listdir(folder))
        if name.lower().endswith(".toml") and not name.startswith(".")
    ]


def read_table(path: str) -> Table:
    return tomli.loads(toml_text(path))


def packaged_table(name: str) -> Table:
    return read_table(os.path.join(os.path.dirname(__file__), name))


def toml_text(path: str | os.PathLike[str]) -> str:
    with open(path, encoding="utf-8-sig") as file:
        text = file.read(MAX_TOML_BYTES + 1)
    if len(text.encode()) > MAX_TOML_BYTES:
        raise InputError(f"the file is larger than {MAX_TOML_BYTES >> 20} MiB")
    return text


def packaged_tables() -> list[Table]:
    """The vendors' own files, with the names that only a community list knows."""
    vendors = {table["name"]: table for table in map(read_table, toml_files(PACKAGED_FOLDER))}
    listed = packaged_table("listed.toml")
    defaults = listed["defaults"]
    provenance = {key: defaults[key] for key in PROVENANCE}
    for name, tokens in listed["operators"].items():
        vendor = vendors.setdefault(name, {"name": name, "tokens": [], **provenance})
        vendor["tokens"] += [defaults | facts | {"token": token} for token, facts in tokens.items()]
    return list(vendors.values())


def with_inheritance(vendor: Table) -> Table:
    """The vendor, with its name and provenance on each token that states none of its own."""
    inherited = {"vendor": vendor["name"]} | {key: vendor[key] for key in PROVENANCE}
    return vendor | {"tokens": [inherited | token for token in vendor.get("tokens", ())]}


def cdn_networks() -> dict[str, list[str]]:
    """Ranges in CIDR notation, by the CDN's name in lower case."""
    table = packaged_table("cdns.toml")
    return {name: entry["networks"] for name, entry in table.items()}


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Turn a failure to read or validate into an `InputError` that starts with `place`."""
    try:
        yield
    except OSError as error:
        raise error_at(place, error.strerror or str(error)) from error
    except UnicodeDecodeError as error:
        raise error_at(place, "not UTF-8 text; save it as UTF-8") from error
    except (TOMLDecodeError, RecursionError) as error:
        raise error_at(place, f"not valid TOML: {error}") from error
    except ValueError as error:
        raise error_at(place, str(error)) from error


def error_at(place: str, cause: str) -> InputError:
    return InputError(printable(f"{place}: {cause}"))
