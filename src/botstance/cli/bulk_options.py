"""Options of the commands that fetch many hosts, work in shards or verify crawlers."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from ipaddress import ip_address
from typing import Any

import click
from msgspec.structs import replace

from botstance.cli.options import (
    allow_private_option,
    number_option,
    option_group,
    registry_option,
    timeout_option,
    user_agent_option,
)
from botstance.net.settings import POLITE, FetchSettings
from botstance.parallel.engines import ENGINES, Engine
from botstance.registry import Registry

_LIMITS = {
    "concurrency": "Fetches at once, in each worker.",
    "per_host": "Requests at once to one host name.",
    "per_address": "Requests at once to one IP address.",
}
fetch_options = option_group(
    "settings",
    partial(replace, POLITE),
    allow_private_option,
    user_agent_option,
    timeout_option,
    *(
        number_option(
            f"--{name.replace('_', '-')}", click.IntRange(1, 10_000), getattr(POLITE, name), text
        )
        for name, text in _LIMITS.items()
    ),
    number_option(
        "--max-retry-wait",
        click.FloatRange(0, 3600),
        POLITE.max_retry_wait,
        "The longest Retry-After to wait for.",
        metavar="SECONDS",
    ),
)

_WITH_PORT = re.compile(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,5})")


@contextmanager
def progress_bar(unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """A progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=f" {unit}s", leave=False, miniters=0, smoothing=0.05) as bar:
        yield bar.update


engine_options = option_group(
    "engine",
    lambda engine, workers: Engine(engine, workers),
    click.option(
        "--engine",
        type=click.Choice(ENGINES, case_sensitive=False),
        default="local",
        help="Work on this machine's cores, or on the Ray cluster at RAY_ADDRESS. Default: local.",
    ),
    click.option(
        "--workers",
        metavar="N",
        type=click.IntRange(min=1),
        help="How many worker processes to use. Default: one a core.",
    ),
)


def _files_by_name(
    example: str, _ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, path = pair.partition("=")
        if not name or not path:
            raise click.BadParameter(f"write {pair!r} as {param.metavar}, such as {example}")
        # A shell leaves a tilde after = alone.
        files.setdefault(name, []).append(os.path.expanduser(path))
    return files


def _nameservers(
    _ctx: click.Context, _param: click.Parameter, servers: tuple[str, ...]
) -> tuple[str, ...]:
    for server in servers:
        match = _WITH_PORT.fullmatch(server)
        try:
            ip_address(match[1] or match[2] if match else server)
        except ValueError:
            raise click.BadParameter(f"{server!r} is not ADDRESS or ADDRESS:PORT") from None
        if match and not 0 < int(match[3]) < 65536:
            raise click.BadParameter(f"{match[3]} is no port")
    return servers


def _verifier(registry: Registry, nameservers: tuple[str, ...], **sources: Any) -> object:
    from botstance.verification import Verifier

    return Verifier(registry, settings=FetchSettings(nameservers=nameservers), **sources)


nameserver_option = click.option(
    "--nameserver",
    "nameservers",
    metavar="ADDRESS[:PORT]",
    multiple=True,
    callback=_nameservers,
    help="A DNS server to ask in place of the system's. May be repeated.",
)
ranges_option = click.option(
    "--ranges",
    metavar="TOKEN=FILE",
    multiple=True,
    callback=partial(_files_by_name, "GPTBot=gptbot.json"),
    help="Take this list as the bot's addresses. May be repeated.",
)
keys_option = click.option(
    "--keys",
    metavar="ORIGIN=FILE",
    multiple=True,
    callback=partial(_files_by_name, "https://chatgpt.com=keys.json"),
    help="Take this key directory as the signer's own. May be repeated.",
)
offline_option = click.option(
    "--offline", is_flag=True, help="Make no request: no DNS, and only saved lists and keys."
)
verifier_options = option_group(
    "verifier",
    _verifier,
    ranges_option,
    keys_option,
    offline_option,
    nameserver_option,
    registry_option,
)
