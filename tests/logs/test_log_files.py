"""Whole files: compressed, damaged, refused and real."""

import bz2
import gzip
import io
import json
import lzma
import random
import re
import sys
import zlib
from collections import Counter

import pytest
import real_data
from fuzzing import damaged
from hypothesis import given
from hypothesis import strategies as st
from logs.samples import (
    CLF,
    IP,
    LOGS,
    REGISTRY,
    TRAEFIK,
    TRUST,
    combined,
    read_path,
)

from botstance.errors import InputError
from botstance.logs.hit import NO_TIME
from botstance.logs.reader import LogReader

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_compression_and_encoding_go_by_content(write, monkeypatch, pack, encoding):
    data = pack(((combined() + "\n") * 600).replace("\n", "\r\n").encode(encoding))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    for path in (write(data, "misnamed.gz"), "-"):
        hits, summary = read_path(path)
        assert [hit.line for hit in hits] == list(range(1, 1200, 2))
        assert (summary.lines, summary.unparsed, summary.problems) == (600, 0, ())


@pytest.mark.parametrize("count", [50, 5000])
def test_cut_off_gzip_counts_every_whole_line(read, count):
    data = gzip.compress("".join(combined(request=f"GET /{n**5}") for n in range(count)).encode())
    data = data[: len(data) * 2 // 3]
    hits, summary = read(data)
    whole_lines = zlib.decompressobj(31).decompress(data).count(b'gptbot)"')
    assert len(hits) == whole_lines > 0
    assert "cut off" in summary.problems[0]


def test_junk_after_gzip_is_reported(read):
    hits, summary = read(gzip.compress(combined().encode() * 50) + b"junk after the end")
    assert len(hits) == 50
    assert "damaged" in summary.problems[0]


@pytest.mark.parametrize(
    "junk", [random.Random(1).randbytes(200_000) + b"\n", b"\xff\xfe\x00\x01\n", b"\0" * 700_000]
)
def test_binary_junk_is_reported_and_the_rest_counted(read, junk):
    hits, summary = read((junk + combined().encode()) * 2)
    assert len(hits) == 2
    assert "binary junk" in summary.problems[0]


def test_lines_may_end_in_a_bare_carriage_return(read):
    assert len(read(combined().replace("\n", "\r") * 3)[0]) == 3


def test_giant_line_is_skipped(read):
    hits, summary = read(combined(extra=" x" * 2_000_000) + combined())
    assert [hit.line for hit in hits] == [2]
    assert (summary.unparsed, summary.problems) == (1, ("1 line longer than 256 KB",))


@pytest.mark.parametrize("cut", [22, 52, -9])
def test_line_run_into_a_broken_one_is_unparsed(read, cut):
    hits, summary = read(combined("198.51.100.1")[:cut] + combined() + combined())
    assert ([hit.line for hit in hits], summary.unparsed) == ([2], 1)


def test_batches_are_bounded(write):
    reader = LogReader(write(combined() * 1_500), REGISTRY)
    sizes = [len(batch) for batch in reader.batches(1_000)]
    assert (len(sizes), sum(sizes)) == (2, 1_500)


@pytest.mark.parametrize(
    "visitor", ["198.51.100.23", "2001:db8::beef", "::1", "dsl-7.isp.example", "jos-laptop"]
)
@pytest.mark.parametrize("shape", ["{} - - [04/Mar", '{{"remote_addr":"{}', "a client: {}, b"])
def test_visitors_are_masked_in_samples_and_errors(read, visitor, shape):
    line = shape.format(visitor)
    ((number, text),) = read(combined() + line)[1].samples
    assert (number, text) == (2, shape.format("[masked]"))
    with pytest.raises(InputError, match="no known log format") as error:
        read(line)
    assert visitor not in str(error.value)


@pytest.mark.parametrize(
    "log",
    [
        f'{IP} - - [{CLF}] "GET / HTTP/1.1" 200 5',
        f"#Fields: date time c-ip\n2025-03-04 05:06:07 {IP}",
        json.dumps(TRAEFIK),
    ],
)
def test_log_without_agents_says_so(read, log):
    with pytest.raises(InputError, match=r"no User-Agent field.*; (log|add|set) "):
        read(log)


@pytest.mark.parametrize(
    ("log_format", "message"),
    [
        ("apache2", "unknown log format"),
        ("%h %t", "no User-Agent field"),
        ("$status$http_user_agent", "nothing between"),
        ("log_format x '$status", "never closed"),
        ("alb", "does not fit"),
    ],
)
def test_wrong_format_option(read, log_format, message):
    with pytest.raises(InputError, match=message):
        read(combined().replace("200", "OK"), log_format=log_format)


def test_missing_file_and_folder(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="cannot read"):
            read_path(path)


def test_empty_file_is_no_error(read):
    hits, summary = read("")
    assert (hits, summary.format, summary.lines) == ([], "empty", 0)


@given(st.sampled_from(LOGS), st.integers(0, 300), st.integers(0, 9), st.text('" \\,:[]{}-9é\t'))
def test_damaged_line_never_ends_a_file(tmp_path_factory, example, start, cut, text):
    path = tmp_path_factory.getbasetemp() / "damaged.log"
    log = example[1]
    path.write_bytes(f"{log[:start]}{text}{log[start + cut :]}\n{combined()}".encode())
    assert read_path(path, **TRUST)[0][-1].address == IP


@pytest.mark.parametrize("name", ["production-2025-01.log", "study-site-2024.log"])
def test_real_log_matches_an_independent_count(name):
    path = real_data.path(f"logs/{name}")
    lines = path.read_text().splitlines()
    names = sorted({token.token for token in REGISTRY.tokens} - {"Spider"}, key=len, reverse=True)
    expected = Counter()
    for header, count in Counter(line.rsplit(' "', 1)[1] for line in lines).items():
        agent = re.sub(r"http\S+|\S+@\S+|\w+\.com|-Mobile", "", header).lower()
        words = re.split(r"[^\w-]+", agent)
        if "twitterbot" not in agent and (found := [n for n in names if n.lower() in words]):
            expected[found[0]] += count
    hits, summary = read_path(path)
    assert Counter(hit.token for hit in hits) == expected
    assert (summary.lines, summary.unparsed) == (len(lines), 0)


def test_huge_numbers_and_junk_give_hits_within_bounds(read):
    lines = damaged([log.encode() for _, log in LOGS], 3000)
    hits, _ = read(b"\n".join(lines))
    assert len(hits) > 500
    for hit in hits:
        assert (0 <= hit.status <= 999, 0 <= hit.size < 10**18) == (True, True)
        assert NO_TIME <= hit.time < 2**35
