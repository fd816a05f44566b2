"""The options that say what a guard enforces, and by what it knows a bot."""

import os
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from botstance.cli.fetch_options import (
    keys_option,
    nameserver_option,
    offline_option,
    ranges_option,
)
from botstance.cli.options import complete_path, policy_options, registry_option, with_options
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.registry import Registry

if TYPE_CHECKING:
    from botstance.guard.live import Guard
    from botstance.policy.model import Policy


class GuardSources(NamedTuple):
    robots: dict[str, str]
    policy: "Policy | None"
    exempt: tuple[str, ...]
    status: int
    ranges: dict[str, list[str]]
    keys: dict[str, list[str]]
    offline: bool
    nameservers: tuple[str, ...]
    registry: Registry
    policy_file: str | None = None
    """The file to follow for changes, where it is the whole policy."""

    def guard(self) -> "Guard":
        from botstance.guard.live import Guard

        return Guard(
            self.robots,
            policy=self.policy_file or self.policy,
            exempt=self.exempt,
            status=self.status,
            ranges=self.ranges,
            keys=self.keys,
            offline=self.offline,
            registry=self.registry,
            settings=FetchSettings(nameservers=self.nameservers),
        )


def _by_host(_ctx: click.Context, _param: click.Parameter, values: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for value in values:
        host, sign, path = value.partition("=")
        if not sign or os.path.exists(value):
            host, path = "*", value
        if files.setdefault(host.strip(), path) != path:
            raise InputError("--robots gives one site two files; write HOST=FILE for each site")
    return files


def guard_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Options that a command receives as one argument, `sources`."""

    @with_options(
        click.option(
            "--robots",
            metavar="[HOST=]FILE",
            multiple=True,
            callback=_by_host,
            shell_complete=complete_path,
            help="The robots.txt to enforce. With HOST=, one for each site.",
        ),
        policy_options,
        click.option(
            "--exempt",
            metavar="WHAT",
            multiple=True,
            help="Always serve this address range, path prefix or bot. May be repeated.",
        ),
        click.option(
            "--status",
            type=click.Choice([402, 403, 429]),
            default=403,
            show_default=True,
            help="The HTTP status of a denial.",
        ),
        ranges_option,
        keys_option,
        offline_option,
        nameserver_option,
        registry_option,
    )
    @wraps(command)
    def with_sources(**given: Any) -> Any:
        sources = GuardSources(*map(given.pop, GuardSources._fields[:-1]))
        typed = click.get_current_context().params
        if not (typed["refuse"] or typed["allow"]):
            file = next(filter(os.path.isfile, typed["policy_files"]), None)
            sources = sources._replace(policy_file=file)
        if not sources.robots and sources.policy is None:
            raise InputError("nothing to enforce; give --robots FILE, a policy, or both")
        return command(sources=sources, **given)

    return with_sources
