"""Real servers on loopback, for tests. Each runs in threads and is a context manager."""

import select
import socket
import socketserver
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.client import parse_headers
from ipaddress import ip_address
from urllib.parse import urlsplit

from web_servers import free_port

ROBOTS = b"User-agent: GPTBot\nDisallow: /\n"


def reply(body=ROBOTS, status=200, headers=()):
    """The bytes of a whole response. `headers` is a sequence of pairs."""
    lines = [f"HTTP/1.1 {status} X", f"Content-Length: {len(body)}"]
    lines += [f"{name}: {value}" for name, value in headers]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body


def redirect(location, status=301, headers=()):
    return reply(b"", status, [("Location", location), *headers])


def reset(connection):
    """End a connection with a TCP reset."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    socket.close(connection.detach())


def closed_port():
    return free_port()


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    connection: socket.socket
    stream: object = None
    """The body is still to be read from this."""


class _Running:
    daemon_threads = True

    def __enter__(self):
        self.host, self.port = self.server_address
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()


class Site(_Running, socketserver.ThreadingTCPServer):
    """An HTTP server, or HTTPS given a server `tls` context.

    `routes` maps a path to the bytes of a response, or to a function of the Request. The function
    returns such bytes, or writes to the connection itself and returns None, which closes it.
    """

    request_queue_size = 128

    def __init__(self, routes=None, host="127.0.0.1", tls=None):
        super().__init__((host, 0), None)
        self.routes = {"/robots.txt": reply()} if routes is None else routes
        self.tls = tls
        self.requests = []
        self.connections = 0

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://{self.host}:{self.port}"

    def finish_request(self, connection, client_address):
        self.connections += 1
        # Clients hang up on purpose in many tests.
        with suppress(OSError):
            if self.tls:
                with self.tls.wrap_socket(connection, server_side=True) as secured:
                    self._converse(secured)
            elif connection.recv(1, socket.MSG_PEEK) == b"\x16":
                connection.recv(65536)
                connection.sendall(reply(b"This port does not speak TLS.", 400))
            else:
                self._converse(connection)

    def _converse(self, connection):
        with connection.makefile("rb") as stream:
            while line := stream.readline():
                method, path, _ = line.decode().split()
                request = Request(method, path, parse_headers(stream), connection, stream)
                self.requests.append(request)
                if (response := self.answer(request)) is None:
                    return
                connection.sendall(response)

    def answer(self, request):
        route = self.routes.get(request.path, reply(b"Not found", 404))
        return route(request) if callable(route) else route


class Proxy(Site):
    """A forward proxy that knows only the hosts in `sites`, a map of host name to Site."""

    def __init__(self, sites):
        super().__init__()
        self.sites = sites

    def answer(self, request):
        is_tunnel = request.method == "CONNECT"
        url = urlsplit(f"//{request.path}" if is_tunnel else request.path)
        if (site := self.sites.get(url.hostname)) is None:
            return reply(b"", 502)
        if not is_tunnel:
            return site.answer(Request("GET", url.path, request.headers, request.connection))
        with socket.create_connection((site.host, site.port)) as upstream:
            request.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: request.connection, request.connection: upstream}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)
        return None


class Dns(_Running, socketserver.UDPServer):
    """A name server. `records` maps a name to its addresses, or a reverse name to its host names.

    Other names do not exist. A name may also map to SERVFAIL, or to SILENCE for no reply.
    """

    SERVFAIL, SILENCE = object(), object()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.records = {}
        self.default = None
        self.queries = []

    @property
    def address(self):
        return f"{self.host}:{self.port}"

    def finish_request(self, request, client_address):
        query, channel = request
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        name, kind = ".".join(labels), int.from_bytes(query[at + 1 : at + 3])
        self.queries.append(name)
        known = self.records.get(name, self.default)
        if known is self.SILENCE:
            return
        flags = 0x8183 if known is None else 0x8182 if known is self.SERVFAIL else 0x8180
        records = map(_dns_record, known) if flags == 0x8180 else []
        answers = [data for its_kind, data in records if its_kind == kind]
        packet = query[:2] + struct.pack(">5H", flags, 1, len(answers), 0, 0) + query[12 : at + 5]
        for data in answers:
            packet += struct.pack(">3HIH", 0xC00C, kind, 1, 0, len(data)) + data
        channel.sendto(packet, client_address)


def _dns_record(value):
    """The type (A, AAAA or PTR) and the data."""
    try:
        address = ip_address(value)
    except ValueError:
        return 12, b"".join(bytes([len(each)]) + each.encode() for each in [*value.split("."), ""])
    return 1 if address.version == 4 else 28, address.packed
