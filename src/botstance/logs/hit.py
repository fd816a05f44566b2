"""One request that claims to come from a known crawler."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.verification.signatures.proofs import Proof

NO_TIME = -1
# What a server or CDN answers when it turns a client away. 444 is nginx closing the connection.
REFUSALS: Final = frozenset([401, 403, 406, 429, 444, 451])


def is_denial(status: int) -> bool:
    return status in REFUSALS or status == 402


def is_served(status: int) -> bool:
    return 200 <= status < 300 or status == 304


@mypyc_attr(acyclic=True, serializable=True)
class Hit:
    """Fields that the log lacks are empty, 0 or `NO_TIME`."""

    def __init__(
        self,
        token: str,
        agent: str,
        address: str,
        time: i64,
        host: str,
        method: str,
        target: str,
        status: i64,
        size: i64,
        forwarded: str,
        file: str,
        line: i64,
    ) -> None:
        # As the registry spells it.
        self.token = token
        # The whole User-Agent, unescaped.
        self.agent = agent
        # The client as logged, with no port, or as a trusted proxy gave it. It may be a name.
        self.address = address
        # Seconds since 1970, in UTC.
        self.time = time
        # Lower case, with no default port.
        self.host = host
        self.method = method
        # Path and query, with the log's own escapes undone. Empty if the request line is junk.
        self.target = target
        self.status = status
        self.size = size
        # Text that may hold a forwarding header, which nobody vouches for.
        self.forwarded = forwarded
        # As the report names it.
        self.file = file
        # Its number in its file, from 1.
        self.line = line
        # What its signature shows, if it has one.
        self.proof: Proof | None = None
