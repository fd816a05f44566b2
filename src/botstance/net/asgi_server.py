"""Run an ASGI application on a port."""

import logging
import os
import signal
import socket
from collections.abc import Callable
from typing import Any

import uvicorn

from botstance.errors import InputError
from botstance.net.origin import Origin

_SECONDS_TO_FINISH = 1


def run_server(app_at: Callable[[str], Any], host: str, port: int, **options: Any) -> None:
    """Run until a signal comes. `app_at` is given the URL, and `options` are uvicorn's."""
    with _listener(host, port) as listener:
        config = uvicorn.Config(
            app_at(Origin("http", host, listener.getsockname()[1]).url("/")),
            ws="none",
            lifespan="on",
            log_level="error",
            access_log=False,
            server_header=False,
            # A client could otherwise name any address as its own.
            proxy_headers=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            **options,
        )
        # asyncio warns of an "unknown child" when a worker ends just as it is killed.
        logging.getLogger("asyncio").setLevel(logging.ERROR)
        # Uvicorn passes the signal on, whose default would end us before we have cleaned up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        uvicorn.Server(config).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"cannot listen on {host} port {port}: {why}") from None
    # Connections inherit this. Without it, a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
