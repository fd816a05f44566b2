"""The options that say what a guard enforces, and by what it knows a bot."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from botstance.cli.bulk_options import (
    keys_option,
    nameserver_option,
    offline_option,
    ranges_option,
)
from botstance.cli.options import complete_path, policy_options, registry_option, with_options
from botstance.errors import InputError
from botstance.net.settings import FetchSettings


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
    """Options from which a command receives one argument, `guard`."""

    @with_options(
        click.option(
            "--robots",
            metavar="[HOST=]FILE",
            multiple=True,
            callback=_by_host,
            shell_complete=complete_path,
            help="The robots.txt to enforce, as a local file. With HOST=, one for each site.",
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
            help="The HTTP status of a denial. 402 links to the License in "
            "robots.txt, and 429 has Retry-After.",
        ),
        ranges_option,
        keys_option,
        offline_option,
        nameserver_option,
        registry_option,
    )
    @wraps(command)
    def with_guard(nameservers: tuple[str, ...], **given: Any) -> Any:
        from botstance.guard.guard import Guard

        robots, policy = given.pop("robots"), given.pop("policy")
        if not robots and policy is None:
            raise InputError("nothing to enforce; give --robots FILE, a policy, or both")
        typed = click.get_current_context().params
        # Where a file is the whole policy, the guard follows its changes.
        if not (typed["refuse"] or typed["allow"]):
            policy = next(filter(os.path.isfile, typed["policy_files"]), policy)
        names = "exempt", "status", "ranges", "keys", "offline", "registry"
        options = {name: given.pop(name) for name in names}
        settings = FetchSettings(nameservers=nameservers)
        return command(guard=Guard(robots, policy=policy, settings=settings, **options), **given)

    return with_guard
