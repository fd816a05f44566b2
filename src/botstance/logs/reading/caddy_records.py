"""The parts of Caddy's access record that matter. Decoding skips the rest."""

from msgspec import Struct, field, json


class Headers(Struct, gc=False):
    agent: tuple[str, ...] = field(default=(), name="User-Agent")
    referer: tuple[str, ...] = field(default=(), name="Referer")
    forwarded: tuple[str, ...] = field(default=(), name="X-Forwarded-For")
    connecting: tuple[str, ...] = field(default=(), name="Cf-Connecting-Ip")
    real_ip: tuple[str, ...] = field(default=(), name="X-Real-Ip")
    signed: tuple[str, ...] = field(default=(), name="Signature-Input")


class CaddyRequest(Struct, gc=False):
    uri: str
    method: str = ""
    host: str = ""
    client_ip: str = ""
    remote_ip: str = ""
    remote_addr: str = ""
    headers: Headers = field(default_factory=Headers)


class CaddyRecord(Struct, gc=False):
    request: CaddyRequest
    status: int
    size: int = 0
    ts: float | str = ""
    logger: str = ""


class AllHeaders(Struct, gc=False):
    headers: dict[str, list[str]]


class SignedRecord(Struct, gc=False):
    """A signature may cover any header."""

    request: AllHeaders


decode_signed = json.Decoder(SignedRecord).decode
decode_record = json.Decoder(CaddyRecord).decode
