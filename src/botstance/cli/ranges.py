"""`botstance ranges`."""

from typing import TYPE_CHECKING

import click

from botstance._util.wording import listed
from botstance.cli.bulk_options import nameserver_option
from botstance.cli.options import complete_token, format_option, registry_option, timeout_option
from botstance.cli.output import Status, complain, show
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.registry import Registry
from botstance.render.json_lines import json_line
from botstance.render.terminal import Cell, table

if TYPE_CHECKING:
    from botstance.verification.vendor_lists import ListSummary

_tokens_argument = click.argument(
    "names", metavar="[TOKEN]...", nargs=-1, shell_complete=complete_token
)


@click.group("ranges")
def command() -> None:
    """Show or refresh the vendors' saved address lists.

    \b
    Example:
      botstance ranges update
    """


@command.command("list")
@_tokens_argument
@format_option()
@registry_option
def list_command(names: tuple[str, ...], output_format: str, registry: Registry) -> Status:
    """Show each list and the date of its saved copy. Makes no request.

    \b
    Example:
      botstance ranges list GPTBot
    """
    from botstance.verification.vendor_lists import VendorLists

    _show(
        VendorLists(None, FetchSettings()).summaries(_tokens_by_url(registry, names)), output_format
    )
    return Status.FINE


@command.command("update")
@_tokens_argument
@format_option()
@timeout_option
@nameserver_option
@registry_option
def update_command(
    names: tuple[str, ...],
    output_format: str,
    timeout: float,
    nameservers: tuple[str, ...],
    registry: Registry,
) -> Status:
    """Fetch the lists now. One that fails keeps its last good copy, and the exit status is 3.

    \b
    Example:
      botstance ranges update GPTBot ClaudeBot
    """
    from botstance.verification.vendor_lists import VendorLists

    lists = VendorLists(None, FetchSettings(timeout=timeout, nameservers=nameservers))
    tokens = _tokens_by_url(registry, names)
    lists.refresh(tokens, force=True)
    if lists.saved.fault:
        raise InputError(f"{lists.saved.fault}; set BOTSTANCE_CACHE to another folder")
    summaries = lists.summaries(tokens)
    _show(summaries, output_format)
    failed = [each for each in summaries if each.failure]
    for each in failed:
        complain(f"{each.url}: {each.failure}")
    return Status.UNKNOWN if failed else Status.FINE


def _tokens_by_url(registry: Registry, names: tuple[str, ...]) -> dict[str, list[str]]:
    from botstance.verification.vendor_lists import tokens_by_url
    from botstance.verification.verifier import known_token

    tokens = [known_token(registry, name) for name in names]
    for token in tokens:
        if not token.verification.range_urls:
            raise InputError(f"{token.token} has no published address list")
    return tokens_by_url(tokens or registry.tokens)


def _show(summaries: list["ListSummary"], output_format: str) -> None:
    if output_format == "json":
        show(map(json_line, summaries))
        return
    rows: list[list[Cell]] = [
        [
            listed(each.tokens, most=1),
            f"{each.ranges:,}" if each.ranges else "-",
            str(each.fetched_at.date()) if each.fetched_at else "never",
            _state(each),
            each.url,
        ]
        for each in summaries
    ]
    show(table(["Bots", "Ranges", "Fetched", "State", "List"], rows))


def _state(summary: "ListSummary") -> Cell:
    if summary.failure:
        return "failed", "doubt"
    return "missing" if not summary.ranges else "stale" if summary.stale else "fresh"
