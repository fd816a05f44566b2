import bz2
import gzip
import io
import lzma
import random
import sys
import zipfile

import pytest

from botstance.census.collecting.host_lists import read_hosts
from botstance.errors import InputError
from botstance.inputs import text
from botstance.inputs.columns import URLS, URLS_AND_PATHS
from botstance.inputs.delimited import records
from botstance.inputs.files import DamagedError, open_input
from botstance.inputs.layout import find_layout
from botstance.inputs.url_lists import read_urls

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

A, B, C = (f"https://x.test/{name}" for name in "abc")
TABLE = f"title,url\ncafé,{A}\nÜber,{B}\n"


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("list.csv", data)
        archive.writestr("README.txt", "")
    return file.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress, zipped]


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.fixture
def urls(write):
    return lambda saved, column=None: [
        each if isinstance(each, str) else None for each in read_urls(str(write(saved)), column)
    ]


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_a_file_or_a_pipe_is_unpacked_by_its_content(write, monkeypatch, pack):
    data = pack(TABLE.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe(data)))
    for name in (str(write(data, "misnamed.gz")), "-"):
        with open_input(name) as opened:
            assert opened.read() == TABLE.encode()
            assert opened.is_plain == (pack is bytes and name != "-")


@pytest.mark.parametrize("pack", PACKERS)
def test_a_cut_archive_is_named(write, pack):
    path = str(write(pack(TABLE.encode())[:-12]))
    with pytest.raises(DamagedError, match="cut off"), open_input(path) as opened:
        opened.read()


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
)
@pytest.mark.parametrize("title", ["", "日本のニュースサイト一覧\n", "😀\n"])
@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_stream_reads_as_the_whole_does(write, monkeypatch, encoding, title, end):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    wanted = title + TABLE * 9
    data = wanted.replace("\n", end).encode(encoding)
    assert text.decode(data, "list") == wanted
    with open_input(str(write(data))) as opened:
        assert b"".join(text.line_blocks(opened)) == wanted.encode()
    with open_input(str(write(data))) as opened:
        ended = [line for each in text.line_chunks(opened, 99) for line in each.split("\n")[:-1]]
        assert ended == wanted.split()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_short_list_is_not_taken_for_another_encoding(encoding):
    words = ["a.test", "/café", "Größe", "1", ",", "\n", "€5", "l\u2019été", "\t", A]
    choose = random.Random(1).choices
    for count in range(300):
        wanted = "/a" + "".join(choose(words, k=count % 9))
        assert text.decode(wanted.encode(encoding), "list") == wanted


def test_a_range_list_may_be_compressed(cli, write):
    line = '192.0.2.1 - - [01/Jan/2027:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "GPTBot/1.2"\n'
    log, ranges = write(zipped(line), "log.zip"), write(gzip.compress(b"192.0.2.0/28\n"), "list")
    [report] = cli("logs", log, "--offline", f"--ranges=GPTBot={ranges}", "--format=json").records
    assert [(bot["token"], bot["verified"]) for bot in report["bots"]] == [("GPTBot", 1)]


def test_binary_data_is_no_list(urls):
    with pytest.raises(InputError, match="not text"):
        urls(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))


@pytest.mark.parametrize(
    "saved",
    [
        f'url\ttitle\n{A}\t"Best of\n{B}\tplain\n{C}\t27"\n',
        f'"Best of\t{A}\nplain\t{B}\n27"\t{C}\n',
        f'{A}\t"Best of\t1\n{B}\tplain\t2\n{C}\t27"\t3\n',
        f'url\ttitle\n{A}\t"Best of\n{B}\tplain\n{C}\tlast\n',
        f'n\ttext\turl\n1\t"two\nlines"\t{A}\n2\t"a\ttab"\t{B}\n3\tx\t{C}\n',
        f'url,text\n{A},"see\n{A}/other,too\nand, so on"\n{B},x\n{C},y\n',
    ],
)
def test_quotation_marks_neither_join_nor_part_rows(urls, saved):
    assert urls(saved) == [A, B, C]


def test_an_end_is_an_offset_in_the_text():
    rows = [(["a", 'b"\nc'], 11, False), (['"d', "e"], 16, True)]
    assert list(records('a,"b""\nc"\r\n"d,e\n', ",")) == rows


@pytest.mark.parametrize("first", ["data:image/png;base64,AAAA", "ftp://x.test/a", "admin/x"])
@pytest.mark.parametrize("other", ["200", "a cat"])
def test_a_first_row_with_a_bad_url_is_no_header(urls, first, other):
    assert urls(f"{first}\t{other}\n{A}\t{other}\n") == [None, A]


@pytest.mark.parametrize(
    ("saved", "wanted"),
    [
        (f"{A}.pdf,200", [f"{A}.pdf"]),
        (f"{A}?q=1,200\n{B},404", [f"{A}?q=1", B]),
        (f"{A};1,5\n{B};2,5", [A, B]),
        (f"{A};1", [f"{A};1"]),
        (f"{A};1;b\r\n", [f"{A};1;b"]),
        (f"{A};a cat", [A]),
        (f"{A},One\n{B},Two, and more", [A, B]),
        (f"{A},1\n{B}", [f"{A},1", B]),
        (f"url\n{A},1", [f"{A},1"]),
        *((A + rest, [A + rest]) for rest in (",12,story.html", "?ids=1,2", ";sid=1", ",_Texas")),
    ],
)
def test_a_separator_after_a_url(urls, saved, wanted):
    assert urls(saved) == wanted


@pytest.mark.parametrize("kind", [URLS, URLS_AND_PATHS])
@pytest.mark.parametrize("saved", [f"link,url\n{A},{B}\n", f"path,url\n/a,{B}\n", f"n,to\n1,{B}\n"])
def test_one_rule_picks_the_column(kind, saved):
    assert find_layout(saved, kind, "list").column == 1


def test_columns_that_are_as_likely_need_a_choice(urls):
    saved = f"old,new\n{A},{B}\n"
    with pytest.raises(InputError, match="'old' and 'new'; choose one with --column"):
        urls(saved)
    assert urls(saved, "New") == urls(saved, "2") == [B]


@pytest.mark.parametrize(
    "saved",
    [
        "a.test,b.test,c.test",
        "a.test b.test; c.test # mine",
        "domain\na.test\nb.test, c.test",
        "https://a.test/,https://b.test/\nhttps://c.test/x,y.html",
    ],
)
def test_hosts_that_share_a_line_are_all_read(saved):
    found = [each.origin.authority for each in read_hosts(saved.encode(), "list")]
    assert found == ["a.test", "b.test", "c.test"]


def test_a_titled_column_of_other_hosts_stays_a_column():
    [row] = read_hosts(b"site,rival\na.test,b.test", "list")
    assert (row.origin.authority, row.columns) == ("a.test", {"rival": "b.test"})
