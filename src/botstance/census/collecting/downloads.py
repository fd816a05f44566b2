"""Downloads a WARC, or a range of one, through fsspec, with retries for a busy host."""

import random
import time
from collections.abc import Callable
from typing import Any

import aiohttp
import fsspec

from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.net.failures import FetchError
from botstance.net.machine import Proxies
from botstance.net.origin import parse_origin
from botstance.net.politeness import retry_wait
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture

# Seconds before each further try: of a host that is busy, and of a connection that broke.
BUSY_WAITS = (1, 2, 4, 8, 16, 32, 60, 60, 60)
_BROKEN_WAITS = (1, 4)
LONGEST_WAIT = 600
READ_ERRORS = (OSError, ImportError, ValueError, aiohttp.ClientError, FetchError)


class TurnedAwayError(InputError):
    """A host's refusal or lasting overload, which asking for the next file would make worse."""


def download(url: str, copy: str) -> None:
    """Download to a path, since s3fs and others cannot write to an open file."""
    _with_retries(url, lambda system, path: system.get_file(path, copy))


def read_range(url: str, offset: int, length: int) -> bytes:
    end = offset + length
    data: bytes = _with_retries(url, lambda system, path: system.cat_file(path, offset, end))
    # A server may ignore Range.
    return data[offset:end] if len(data) > length else data


def _with_retries(url: str, read: Callable[[Any, str], Any]) -> Any:
    options: dict[str, object] = {}
    if url.lower().startswith("http"):
        options = {
            "proxy": Proxies().choose(parse_origin(url)),
            "headers": {"User-Agent": FetchSettings().user_agent},
            "client_kwargs": {"timeout": aiohttp.ClientTimeout(sock_connect=30, sock_read=60)},
            # Escapes would be respelt otherwise, which spoils a signature.
            "encoded": "%" in url,
        }
    system, path = fsspec.core.url_to_fs(url, **options)
    busy, broken = list(BUSY_WAITS), list(_BROKEN_WAITS)
    while True:
        try:
            return read(system, path)
        except aiohttp.ClientResponseError as error:
            time.sleep(_wait_after(error, busy))
        except (OSError, aiohttp.ClientError) as error:
            if isinstance(error, FileNotFoundError | PermissionError) or not broken:
                raise
            time.sleep(broken.pop(0))
        except Exception as error:
            # Each file system has errors of its own, such as botocore's NoCredentialsError.
            raise InputError(type(error).__name__) from error


def _wait_after(error: aiohttp.ClientResponseError, waits: list[int]) -> float:
    status = error.status
    if status == 403:
        raise TurnedAwayError("HTTP 403") from None
    if status < 500 and status not in (408, 429):
        raise error
    retry_after = ("Retry-After", error.headers.get("Retry-After", "") if error.headers else "")
    asked = retry_wait(Capture(status=503, headers=(retry_after,))) or 0
    if asked > LONGEST_WAIT:
        raise TurnedAwayError(f"HTTP {status}, with a wait of {asked:,.0f} s") from None
    if not waits:
        raise TurnedAwayError(f"HTTP {status}, {len(BUSY_WAITS) + 1} times") from None
    # Workers that were turned away together must not come back together.
    return max(asked, waits.pop(0) * random.uniform(1, 1.5))


def why_unread(error: Exception) -> str:
    """The error in words, without the URL, which may be signed."""
    if isinstance(error, aiohttp.ClientResponseError):
        return f"HTTP {error.status}"
    if isinstance(error, FileNotFoundError):
        return "no such file"
    if isinstance(error, OSError | aiohttp.ClientError):
        return getattr(error, "strerror", None) or type(error).__name__
    return error.detail if isinstance(error, FetchError) else shortened(str(error), 200)
