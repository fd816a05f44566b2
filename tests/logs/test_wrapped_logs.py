"""Wrappers come off before any format, and JSON arrays are split into their records."""

import gzip
import json
import tracemalloc

import pytest
from logs.samples import (
    BOT,
    EXPECTED,
    IP,
    ISO,
    LOGS,
    NESTED,
    WHEN,
    combined,
    read_path,
    values,
)

from botstance.errors import InputError
from botstance.logs import line_counts
from botstance.logs.formats.wrappers import has_dependent_lines

STAMP = "2031-01-02T03:04:05.123456789Z"
RECORD = NESTED["Google Cloud Logging"]


def docker(text, stream="stdout"):
    return json.dumps({"log": text, "stream": stream, "time": STAMP})


def cri(text, stream="stdout"):
    return f"{STAMP} {stream} {'F' if text.endswith(chr(10)) else 'P'} {text.rstrip(chr(10))}"


PREFIXES = [
    f"{STAMP} ",
    "[pod/web-5d/nginx] ",
    f"[pod/web-5d/nginx] {STAMP} ",
    f"web-1  | {STAMP} ",
    "\x1b[36mweb_1  |\x1b[0m ",
    "Jan  2 03:04:05 box nginx[12]: ",
    "<190>Jan 02 03:04:05 nginx: ",
    "2031-01-02T03:04:05.123456+01:00 box nginx: ",
    '<134>1 2031-01-02T03:04:05Z box nginx 12 - [a@1 b="c\\] d"][e] \ufeff',
    "<134>1 - - - - - - ",
]
WRAPPERS = [
    *(prefix.__add__ for prefix in PREFIXES),
    lambda line: docker(line + "\n"),
    lambda line: cri(line + "\n", "stderr"),
    lambda line: "Jan  2 03:04:05 box k8s: " + docker(f"<14>Jan  2 03:04:05 app[1]: {line}\n"),
]


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_every_format_is_read_inside_every_wrapper(read, wrap):
    for name, log in LOGS:
        lines = log.strip().split("\n")
        hits, summary = read("\n".join(map(wrap, lines)))
        assert [(values(hit), hit.line) for hit in hits] == [(EXPECTED, len(lines))], log
        assert (summary.format, summary.lines, summary.unparsed) == (name, 1, 0)


@pytest.mark.parametrize("wrap", [str, *WRAPPERS])
def test_a_users_format_may_start_as_a_prefix_does(read, wrap):
    line = wrap(f'{ISO}+00:00 {IP} "{BOT}"')
    (hit,), _ = read(line, log_format='$time_iso8601 $remote_addr "$http_user_agent"')
    assert (hit.time, hit.address) == (WHEN, IP)


@pytest.mark.parametrize("wrap", [docker, cri])
def test_split_lines_are_joined_within_their_stream(read, wrap):
    line = combined()
    pieces = [
        wrap(line[:30]),
        wrap("warning: ", "stderr"),
        wrap(line[30:60]),
        wrap("low on disk\n", "stderr"),
        wrap(line[60:]),
    ]
    log = "\n".join(pieces * 500)
    hits, summary = read(log)
    assert [(hit.agent, hit.line) for hit in hits] == [(BOT, n) for n in range(5, 2501, 5)]
    assert (summary.lines, summary.unparsed) == (1000, 500)
    assert has_dependent_lines(log.encode())


@pytest.mark.parametrize("wrap", [docker, cri])
def test_a_line_that_the_file_ends_within_is_read(read, wrap):
    (hit,), _ = read(wrap(combined().strip()) + "\n")
    assert (hit.address, hit.line) == (IP, 1)


def test_endless_parts_are_one_overlong_line(read):
    _, summary = read("\n".join([cri("x" * 16384)] * 40 + [cri("\n"), cri(combined())]))
    assert (summary.lines, summary.problems) == (2, ("1 line longer than 256 KB",))


def test_chatter_never_ends_the_run(read, monkeypatch):
    monkeypatch.setattr(line_counts, "MOST_LINES_WITHOUT_AGENT", 10)
    chatter = (cri("[notice] start worker process\n", "stderr") + "\n") * 3000
    hits, summary = read(chatter + cri(combined()))
    assert (len(hits), summary.unparsed) == (1, 3000)
    assert read(chatter)[1].unparsed == 3000
    with pytest.raises(InputError, match="no User-Agent field"):
        read(cri(combined().partition(' "-"')[0] + "\n", "stderr"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (json.dumps([RECORD] * 2), [1, 1]),
        (json.dumps([RECORD] * 2, indent=2), [2, 15]),
        (f"{json.dumps([RECORD])}\n[]\n{json.dumps([RECORD])}\n", [1, 3]),
        (f"{json.dumps(RECORD, indent=1)}\n" * 2, [1, 14]),
        (json.dumps({"records": [RECORD] * 2}), [1, 1]),
    ],
)
def test_arrays_keep_the_files_line_numbers(read, text, numbers, encoding):
    hits, summary = read(text.encode(encoding))
    assert [(values(hit), hit.line) for hit in hits] == [(EXPECTED, n) for n in numbers]
    assert (summary.lines, summary.unparsed) == (2, 0)


@pytest.mark.parametrize("bad", ['{"a": tru}', '{"a": "b', "7", json.dumps({"a": "x" * 900_000})])
def test_a_bad_record_costs_only_itself(read, bad):
    good = json.dumps(RECORD)
    hits, summary = read(f"[{good},{bad},{good},{good[:50]}")
    assert (len(hits), summary.unparsed) == (2, 2)


def test_a_cut_off_array_keeps_what_came_before(read):
    hits, summary = read(gzip.compress(json.dumps([RECORD] * 50).encode())[:-8])
    assert (len(hits), summary.is_cut) == (50, True)


def test_an_array_on_one_line_is_never_held_whole(write):
    person = {"uri": "/", "ua": "Mozilla/5.0", "note": "x" * 20_000}
    read_path(write(json.dumps([person]), "small.json"))
    path = write(json.dumps([person] * 1000), "large.json")
    tracemalloc.start()
    _, summary = read_path(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (summary.lines, summary.unparsed) == (1000, 0)
    assert peak < 8 << 20
