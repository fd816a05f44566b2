"""Damage to a store is named, and `census repair` mends it."""

from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest
from collecting_helpers import counts_in, record, rows_in
from servers import ROBOTS, Site, reply
from stores import site, store_of

from botstance.census.store import Store


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


def flip(path):
    data = bytearray(path.read_bytes())
    group = pq.read_metadata(path).row_group(0)
    column = group.column(group.num_columns - 1)
    data[
        (column.dictionary_page_offset or column.data_page_offset)
        + column.total_compressed_size
        - 3
    ] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("table", "kind", "harm"),
    [
        *[
            ("captures", "list", cut),
            ("captures", "warc", flip),
            ("captures", "folder", Path.unlink),
        ],
        *[("bodies", "list", flip), ("bodies", "warc", Path.unlink), ("bodies", "folder", cut)],
    ],
)
def test_damage_is_named_and_repaired(
    cli, run, store, write, tmp_path, outcomes, harm, table, kind
):
    store_of(store, [site("sound.test", ROBOTS)])
    body = ROBOTS + b"# " + Random(0).randbytes(500).hex().encode()
    with Site({"/robots.txt": reply(body)}) as host:
        name = host.url.removeprefix("http://")
        (tmp_path / "saved").mkdir()
        source = {
            "list": write(host.url, "hosts"),
            "warc": write(record(f"{host.url}/robots.txt", reply(body)), "a.warc"),
            "folder": write(body, f"saved/{name.replace(':', '_')}.txt").parent,
        }[kind]
        run(source)
        harm(part := Path(Store(store).files(table)[-1]))
        urls = write(f"{host.url}/x", "urls")
        for command in (
            ["census", "report", store],
            ["filter", urls, "--census", store, "--agent", "GPTBot"],
        ):
            result = cli(*command)
            assert (result.status, part.name in result.err) == (2, True)
            assert "census repair" in result.err
        assert part.name in cli("census", "repair", store).out
        lost = {name: "unreachable"} if table == "bodies" else {}
        assert outcomes() == {"sound.test": "parsed", **lost}
        assert run(source).status == 0
    assert outcomes() == {"sound.test": "parsed", name: "parsed"}
    assert (rows_in(store)[-1]["body"], counts_in(store)[0]) == (body, 2)
    assert "No file" in cli("census", "repair", store).out
