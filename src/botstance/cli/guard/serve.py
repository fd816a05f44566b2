"""`botstance guard serve`."""

import logging
import os
from contextlib import suppress
from queue import Full, Queue
from threading import Thread
from typing import TYPE_CHECKING

import click

from botstance._util.wording import words_in
from botstance.cli.guard.options import guard_options
from botstance.cli.options import number_option
from botstance.cli.output import show
from botstance.cli.registry_age import tell_age

if TYPE_CHECKING:
    from botstance.guard.guard import Guard

MOST_WAITING_LINES = 10_000


class _StandardError(logging.Handler):
    """Writes from a thread, so that a slow reader of the log never holds up the site."""

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
        self._lines: Queue[str | None] = Queue(MOST_WAITING_LINES)
        self._writer = Thread(target=self._write, daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(Full):
            self._lines.put_nowait(self.format(record))

    def close(self) -> None:
        with suppress(Full):
            self._lines.put_nowait(None)
        self._writer.join(1)
        super().close()

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            # Not through sys.stderr, whose lock a stalled write would hold at exit.
            with suppress(OSError):
                os.write(2, f"{line}\n".encode(errors="backslashreplace"))


@click.command("serve")
@guard_options
@click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="Where to listen."
)
@number_option("--port", click.IntRange(0, 65535), 8310, "0 takes any free port.")
@click.option(
    "--trusted-proxy",
    "proxies",
    metavar="RANGE",
    multiple=True,
    help="Believe forwarding headers from this address or range, a CDN (such as cloudflare) or "
    "private. May be repeated. Default: loopback, which stays only beside CDNs' names.",
)
@click.option("--dry-run", is_flag=True, help="Log and count denials, but let every request in.")
def command(guard: "Guard", host: str, port: int, proxies: tuple[str, ...], dry_run: bool) -> None:
    """Answer a proxy's forward-auth calls with 204 or a denial.

    For nginx's auth_request, Caddy's forward_auth and Traefik's ForwardAuth. Denials are logged
    on standard error. GET /_guard/health and /_guard/metrics say how it is doing.

    \b
    Example:
      botstance guard serve --robots public/robots.txt --port 8310
    """
    from botstance._util.background import log
    from botstance.guard.forward_auth import serve
    from botstance.guard.http_request import LOOPBACK
    from botstance.net.origin import parse_origin
    from botstance.registry.toml_files import cdn_networks

    def ready(url: str) -> None:
        log().addHandler(_StandardError())
        log().setLevel(logging.INFO)
        if guard.verifier.offline and not guard.verifier.list_ages():
            log().warning(
                "botstance: offline and with no lists of addresses, so forgers get in; run "
                "`botstance ranges update`"
            )
        show([f"Guarding on {url} ({'a dry run; ' if dry_run else ''}Ctrl-C stops)"])

    tell_age(guard.registry)
    # A CDN never asks by itself: the server on this machine does.
    if {word.lower() for word in words_in(proxies)} <= cdn_networks().keys():
        proxies = (*proxies, *LOOPBACK)
    # Ctrl-C is the ordinary way to end a server.
    with suppress(KeyboardInterrupt):
        serve(guard, parse_origin(host).host, port, dry_run, proxies, ready)
