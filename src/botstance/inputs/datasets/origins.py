"""Many URLs split into origins and paths. Each distinct origin is worked out once."""

from array import array
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from botstance.errors import InputError
from botstance.net.origin import has_scheme, parse_origin

_UP_TO_PATH = r"^(?P<start>(?:[^/?#]*://|//)?[^/?#]*)"
# Most are written as `parse_origin` would spell them, and need not go through it.
_CANONICAL = r"^(?:https?://)?(?:[a-z0-9_-]{1,40}\.){1,4}[a-z][a-z0-9-]{0,40}$"


class SplitUrls(NamedTuple):
    """URLs as origins and paths."""

    # Distinct. One is spelt `https://example.com:8080`, has no scheme if its URL has none, or is
    # null if it is not valid.
    origins: pa.Array
    # For each URL, the position of its origin.
    positions: pa.Array
    # Two for each URL: up to its path, and the rest.
    halves: pa.Array

    def paths(self, rows: pa.Array) -> pa.Array:
        return self.halves.take(pc.add(pc.multiply(rows.cast(pa.int64()), 2), 1))

    def is_empty(self) -> pa.Array:
        lengths = pc.binary_length(self.halves)
        return pc.equal(pc.add(lengths[0::2], lengths[1::2]), 0)


def split_urls(urls: pa.Array) -> SplitUrls:
    # The pattern is slow, so it sees only the distinct texts up to a slash beyond `https://`.
    lengths = pc.binary_length(urls)
    skipped = pc.min_element_wise(lengths, pa.scalar(len("https://"), pa.int32()))
    slashes = pc.find_substring(_halves(urls, skipped), "/")[1::2]
    ends = pc.if_else(pc.less(slashes, 0), lengths, pc.add(slashes, skipped))
    roughly = _halves(urls, ends)[0::2].dictionary_encode()
    starts = pc.extract_regex(roughly.dictionary, _UP_TO_PATH).field(0).dictionary_encode()
    origins = starts.dictionary
    is_odd = pc.invert(pc.match_substring_regex(origins, _CANONICAL))
    if is_odd.true_count:
        spelt = pa.array(map(_origin, origins.filter(is_odd).to_pylist()), pa.string())
        origins = pc.replace_with_mask(origins, is_odd, spelt)
    positions = starts.indices.take(roughly.indices)
    cuts = pc.binary_length(starts.dictionary).take(positions)
    return SplitUrls(origins, positions, _halves(urls, cuts))


def _halves(urls: pa.Array, lengths: pa.Array) -> pa.Array:
    """The same bytes under twice the offsets: Arrow cannot cut each string at its own place."""
    _, offsets, data = urls.buffers()
    bounds = pa.Array.from_buffers(pa.int32(), len(urls) + 1, [None, offsets], offset=urls.offset)
    cuts = pc.add(bounds[:-1], lengths)
    both = array("i", bytes(4 * (2 * len(urls) + 1)))
    both[0::2], both[1::2] = _integers(bounds), _integers(cuts)
    return pa.Array.from_buffers(pa.string(), 2 * len(urls), [None, pa.py_buffer(both), data])


def _integers(numbers: pa.Array) -> "array[int]":
    return array("i", numbers.buffers()[1].slice(4 * numbers.offset, 4 * len(numbers)).to_pybytes())


def _origin(start: str) -> str | None:
    # A page's `//host/a.jpg` has the page's scheme, which the row does not say.
    start = start.removeprefix("//")
    try:
        origin = parse_origin(start)
    except InputError:
        return None
    # With no scheme, any word or number would pass for a host.
    if not has_scheme(start) and not _is_plainly_host(start, origin.host):
        return None
    return origin.url("") if origin.scheme else origin.authority


def _is_plainly_host(written: str, host: str) -> bool:
    if host.replace(".", "").isdigit():
        return written.startswith(host)
    return "." in host or ":" in host or host == "localhost"
