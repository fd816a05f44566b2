"""`botstance serve`."""

from contextlib import suppress

import click

from botstance.cli.options import (
    allow_private_option,
    number_option,
    registry_option,
    timeout_option,
    user_agent_option,
)
from botstance.cli.output import show
from botstance.cli.registry_age import tell_age
from botstance.net.settings import FetchSettings
from botstance.registry import Registry


@click.command("serve")
@click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="Where to listen."
)
@number_option("--port", click.IntRange(0, 65535), 8309, "0 takes any free port.")
@click.option(
    "--allow-host",
    "other_hosts",
    metavar="NAME",
    multiple=True,
    help="A further name by which clients reach this server. May be repeated.",
)
@allow_private_option
@number_option("--rate", click.IntRange(1), 2000, "Requests a second from one address.")
@number_option(
    "--fetch-rate", click.IntRange(1), 60, "Fetches and audits a minute from one address."
)
@number_option(
    "--max-work",
    click.FloatRange(0, 3600, min_open=True),
    10,
    "The longest that one request may compute.",
    metavar="SECONDS",
)
@registry_option
@user_agent_option
@timeout_option
def command(
    host: str,
    port: int,
    other_hosts: tuple[str, ...],
    allow_private: bool,
    rate: int,
    fetch_rate: int,
    max_work: float,
    registry: Registry,
    user_agent: str,
    timeout: float,
) -> None:
    """Run the web tester and its JSON API.

    \b
    Example:
      botstance serve --port 8309
    """
    from botstance.net.origin import parse_origin
    from botstance.web.limits import ServerSettings
    from botstance.web.server import serve

    settings = ServerSettings(
        fetch=FetchSettings(user_agent=user_agent, timeout=timeout, allow_private=allow_private),
        host=parse_origin(host).host,
        other_hosts=tuple(parse_origin(name).host for name in other_hosts),
        rate=rate,
        fetch_rate=fetch_rate,
        work_seconds=max_work,
    )
    tell_age(registry)
    # Ctrl-C is the ordinary way to end a server.
    with suppress(KeyboardInterrupt):
        serve(registry, settings, port, lambda url: show([f"Serving on {url} (Ctrl-C stops)"]))
