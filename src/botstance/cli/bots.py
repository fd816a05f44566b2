"""`botstance bots`."""

from collections.abc import Sequence
from typing import Any, get_args

import click

from botstance._util.wording import listed
from botstance.cli.options import (
    complete_path,
    complete_token,
    completing,
    format_option,
    registry_files_option,
    registry_option,
    timeout_option,
)
from botstance.cli.output import complain, show
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.registry import Purpose, Registry, load_registry
from botstance.render.bots.text import directory, page, update_text
from botstance.render.json_lines import json_line
from botstance.stance.token_lookup import Match, search, suggestions, token_named

_complete_vendor = completing(lambda: (vendor.name for vendor in load_registry().vendors))


class _Bots(click.Command):
    """A command with one subcommand. In a group, every token would be taken for a command."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        # Every option of ours but help takes a value, and may stand before the word.
        at = 0
        while at < len(args) and args[at].startswith("--") and args[at] != "--help":
            at += 1 if "=" in args[at] else 2
        if args[at : at + 1] == ["update"]:
            rest = args[:at] + args[at + 1 :]
            return update_command.make_context(f"{info_name} update", rest, parent, **extra)
        return super().make_context(info_name, args, parent, **extra)


@click.command("update")
@click.argument("source", metavar="[FILE_OR_URL]", required=False, shell_complete=complete_path)
@click.option("--reset", is_flag=True, help="Forget every added name, and fetch nothing.")
@format_option()
@timeout_option
@registry_files_option()
def update_command(
    source: str | None, reset: bool, output_format: str, timeout: float, registry: tuple[str, ...]
) -> None:
    """Add newer crawlers' names from a block list.

    The list has the JSON shape of ai.robots.txt's robots.json, which is fetched from GitHub by
    default. Its new names are saved in BOTSTANCE_CACHE as unconfirmed tokens, and override nothing.

    \b
    Example:
      botstance bots update
      botstance bots update robots.json
    """
    from botstance.jobs.update_bots import LIST_URL, reset_bots, update_bots

    if reset and source is not None:
        raise click.UsageError("--reset takes no list; reset first, then update")
    if reset:
        update = reset_bots(registry)
    else:
        chosen = LIST_URL if source is None else source
        update = update_bots(chosen, FetchSettings(timeout=timeout), registry)
    if output_format == "json":
        show([json_line(update)])
    else:
        show(update_text(update, load_registry(*registry)))


@click.command("bots", cls=_Bots)
@click.argument("name", metavar="[TOKEN]", required=False, shell_complete=complete_token)
@click.option(
    "--vendor", metavar="NAME", shell_complete=_complete_vendor, help="Only this vendor's crawlers."
)
@click.option(
    "--purpose",
    type=click.Choice(get_args(Purpose), case_sensitive=False),
    help="Only crawlers with this purpose.",
)
@format_option()
@registry_option
def command(
    name: str | None,
    vendor: str | None,
    purpose: str | None,
    output_format: str,
    registry: Registry,
) -> None:
    """List the known crawlers, or describe one.

    TOKEN may also be a vendor, a product such as Siri, or a whole User-Agent header. To learn
    newer names, see 'botstance bots update --help'.

    \b
    Example:
      botstance bots Applebot-Extended
    """
    token = token_named(name, registry) if name else None
    matches = [Match(token)] if token else _matches(name or "", output_format, registry)
    if vendor:
        if not (owner := registry.vendor(vendor)):
            if misplaced := registry.token(vendor):
                raise InputError(f"{misplaced.token} is a token; its vendor is {misplaced.vendor}")
            raise _unknown(vendor, "vendor", registry)
        matches = [each for each in matches if each.token in owner.tokens]
    matches = [each for each in matches if purpose in (None, each.token.purpose)]
    if not matches:
        complain("no token matches")
    elif output_format == "json":
        show(json_line(each.token) for each in matches)
    else:
        show(page(token, registry) if token else directory(matches))


def _matches(name: str, output_format: str, registry: Registry) -> Sequence[Match]:
    if vendor := registry.vendor(name):
        # Brave follows Googlebot's rules. A program that names a vendor gets only its tokens.
        found = search(name, registry) if output_format == "text" else []
        borrowed = [each for each in found if each.products and each.token not in vendor.tokens]
        return [*borrowed, *map(Match, vendor.tokens)]
    for vendor in registry.vendors:
        if name.lower() in (other.lower() for other in vendor.other_names):
            raise InputError(
                f"{name!r} is in block lists but is no token; see --vendor {vendor.name}"
            )
    if matches := search(name, registry):
        return matches
    raise _unknown(name, "token or vendor", registry)


def _unknown(name: str, kind: str, registry: Registry) -> InputError:
    close = suggestions(name, registry)
    hint = f"; did you mean {listed(close, last='or')}?" if close else ""
    return InputError(f"no {kind} is called {name!r}{hint}")
