"""A bot's request, and the tests and plain forms of any request's fields."""

import ipaddress
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance._util.patterns import regex
from botstance.robots.paths import resolved_path
from botstance.verification import Verdict, Verifier
from botstance.verification.ranges import HiddenBits
from botstance.verification.signatures.proofs import Proof

NO_TIME: Final = -1
MOST_OTHER_HOSTS: Final = 1_000
# Shorter text, such as `"-"`, holds no public address.
SHORTEST_HOP: Final = 7
# What a server or CDN answers when it turns a client away. 444 is nginx closing the connection.
REFUSALS: Final = frozenset([401, 403, 406, 429, 444, 451])
_URL: Final = regex(r"[A-Za-z0-9]{2,8}://(?:[^/?@]*@)?([^/?]*)(.*)", re.DOTALL)
_HOST: Final = regex(r"(?:[^\W_][\w.-]*|\[[0-9a-f:.]+\])(?::[0-9]+)?")
# What a page loads, or an assistant shows inside its answer.
_ASSETS: Final = frozenset(
    "css js mjs map json webmanifest wasm png jpg jpeg gif webp avif svg ico bmp"  # noqa: SIM905
    " woff woff2 otf ttf eot mp3 mp4 webm m3u8 m4s vtt".split()
)
_ASSET_FOLDERS: Final = ("/_next/image", "/_next/data", "/_next/static")


def is_denial(status: int) -> bool:
    return status in REFUSALS or status == 402


def is_served(status: int) -> bool:
    return 200 <= status < 300 or status == 304


@mypyc_attr(acyclic=True, serializable=True)
class Hit:
    """A request in a bot's name. Fields that the log lacks are empty, 0 or `NO_TIME`."""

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


def served_target(target: str) -> str:
    """The target without dot segments, which the server resolves before it serves anything."""
    # One character is found much sooner than two.
    if (target.find(".") >= 0 and "/." in target) or (
        target.find("%") >= 0 and ("/%2e" in target or "/%2E" in target)
    ):
        return resolved_path(target)
    return target


def is_asset(target: str) -> bool:
    end: i64 = target.find("?")
    if end < 0:
        end = len(target)
    dot: i64 = target.rfind(".", 0, end)
    if dot >= 0 and target[dot + 1 : end].lower() in _ASSETS:
        return True
    return target.startswith("/_") and target.startswith(_ASSET_FOLDERS)


def host_and_target(target: str) -> tuple[str, str]:
    """The host and path of a target that does not start with `/`. Only a URL has either."""
    url = _URL.match(target)
    if url is None:
        return "", ""
    path: str = url[2]
    return url[1], path if path.startswith("/") else "/" + path


def plain_host(host: str) -> str:
    """The host name, or nothing for such as the time or the pod that kubectl puts first."""
    host = host.lower().removesuffix(":443").removesuffix(":80").removesuffix(".")
    return host if _HOST.fullmatch(host) else ""


def plain_address(address: str) -> str:
    """The address without a port, brackets or a zone."""
    colon = address.find(":")
    if colon < 0:
        return "" if address == "-" else address
    if address.startswith("["):
        address = address[1:].partition("]")[0]
    elif address.find(":", colon + 1) < 0:
        return address[:colon]
    return address.partition("%")[0]


@lru_cache(maxsize=4096)
def is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def may_be_zeroed(address: str) -> bool:
    """Whether an anonymiser may have replaced its last bits with zeros."""
    return address.endswith((":", ".0")) or (address.endswith("0") and ":" in address)


def verdicts_on(hits: list[Hit], verifier: Verifier, hidden: HiddenBits) -> list[Verdict]:
    """The verdict on each hit's sender, by its address and by its signature, if any."""
    claims = [(hit.token, hit.address, hit.agent, int(hit.time)) for hit in hits]
    forwarded = {
        place: hit.forwarded for place, hit in enumerate(hits) if len(hit.forwarded) >= SHORTEST_HOP
    }
    found = verifier.verify_all(claims, forwarded=forwarded, hidden=hidden)
    return [
        hit.proof.verdict(verdict) if hit.proof else verdict
        for hit, verdict in zip(hits, found, strict=True)
    ]


def on_site(hits: list[Hit], site: str, left_out: dict[str, int]) -> list[Hit]:
    """The hits that name the site or no host. The others are counted in `left_out`."""
    kept: list[Hit] = []
    for hit in hits:
        host = hit.host
        if not host or host == site:
            hit.host = site
            kept.append(hit)
        else:
            count_host(left_out, host, 1)
    return kept


def count_host(left_out: dict[str, int], host: str, hits: int) -> None:
    key = host if host in left_out or len(left_out) < MOST_OTHER_HOSTS else ""
    left_out[key] = left_out.get(key, 0) + hits


def time_of(time: int) -> datetime | None:
    return None if time == NO_TIME else datetime.fromtimestamp(time, UTC)
