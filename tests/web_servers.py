"""Real web servers on loopback, each running a piece of configuration under test."""

import atexit
import http.client
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import cycle
from typing import NamedTuple

import pytest

APACHE_MODULES = "/usr/lib/apache2/modules"
PORT_BLOCK = 200


class Site(NamedTuple):
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def status(self, target, agent):
        """Sends the target byte for byte, as no HTTP client would."""
        head = f"GET {target} HTTP/1.1\r\nHost: localhost\r\nUser-Agent: {agent}\r\n\r\n"
        with socket.create_connection(("127.0.0.1", self.port), timeout=10) as connection:
            connection.sendall(head.encode())
            with http.client.HTTPResponse(connection) as response:
                response.begin()
                return response.status


def program(name):
    if os.name != "posix":
        pytest.skip(f"the tests set up {name} as on POSIX")
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return found or pytest.skip(f"{name} is not installed")


def listener_on(port):
    with suppress(OSError):
        return socket.create_server(("127.0.0.1", port))


def unshared_ports():
    """Yields ports that nothing else takes before a server has started on them.

    They lie below those that the system hands out, in a block that this process claims by
    holding its first port.
    """
    claim = next(filter(None, map(listener_on, range(20_000, 32_000, PORT_BLOCK))))
    first = claim.getsockname()[1]
    atexit.register(claim.close)
    for port in cycle(range(first + 1, first + PORT_BLOCK)):
        if listener := listener_on(port):
            listener.close()
            yield port


def free_port(ports=unshared_ports(), lock=threading.Lock()):  # noqa: B008
    with lock:
        return next(ports)


@contextmanager
def running(command, port, folder):
    log = folder / "output.log"
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(folder))
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | homes, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 30
        while not is_listening(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.005)
        yield Site(port)
    finally:
        process.kill()
        process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run_apache(rules, folder, modules=()):
    """Has no pages, so a request that gets past the rules is a 404."""
    port = free_port()
    loads = "\n".join(f"LoadModule {m}_module {APACHE_MODULES}/mod_{m}.so" for m in modules)
    config = folder / "apache.conf"
    config.write_text(f"""
        LoadModule mpm_prefork_module {APACHE_MODULES}/mod_mpm_prefork.so
        LoadModule authz_core_module {APACHE_MODULES}/mod_authz_core.so
        {loads}
        ServerName localhost
        Listen 127.0.0.1:{port}
        PidFile {folder}/apache.pid
        ErrorLog {folder}/output.log
        <VirtualHost *>
            AllowEncodedSlashes On
            DocumentRoot /nonexistent
            {rules}
            <Location />
                Require all granted
            </Location>
        </VirtualHost>
    """)
    return running([program("apache2"), "-X", "-d", folder, "-f", config], port, folder)


def run_caddy(rules, folder):
    """Has handlers of its own, which the rules must come before."""
    port = free_port()
    config = folder / "Caddyfile"
    config.write_text(f"""
        {{
            admin off
            auto_https off
        }}
        :{port} {{
            bind 127.0.0.1
            {rules}
            rewrite /old /private/new
            handle /private/* {{
                respond 200
            }}
            handle {{
                rewrite * /index.php
                respond 200
            }}
        }}
    """)
    return running([program("caddy"), "run", "--config", config], port, folder)
