"""Logs that change while they are read give the right count, or an error."""

import gzip
import os

import pytest
from logs.samples import combined

from botstance import Verifier, read_logs
from botstance.errors import InputError

renames_open_files = pytest.mark.skipif(os.name == "nt", reason="Windows renames no open file")


def read_while(change, files, workers=1):
    """The change comes once the first hits have been read."""

    class Slow(Verifier):
        def checkers(self, tokens):
            change()
            return super().checkers(tokens)

    return read_logs(files, verifier=Slow(offline=True), workers=workers)


@renames_open_files
def test_renamed_files_are_an_error(write):
    files = [write(combined() * (300 + each), f"a.log.{each}") for each in range(3)]

    def rotate():
        files[1].replace(files[2])
        files[0].replace(files[1])
        files[0].write_text(combined())

    with pytest.raises(InputError, match="rotated"):
        read_while(rotate, files)


@pytest.mark.parametrize("after", ["", combined("192.0.2.9") * 9_000], ids=["empty", "refilled"])
def test_a_file_emptied_meanwhile_is_an_error(write, after):
    log = write(combined() * 5_000, "a.log")
    with pytest.raises(InputError, match="rotated"):
        read_while(lambda: log.write_text(after), [log])


@renames_open_files
def test_a_file_may_grow_or_be_renamed_once_it_is_open(write):
    log = write(combined() * 5_000, "a.log")

    def change():
        with log.open("a") as file:
            file.write(combined())
        log.rename(log.with_suffix(".1"))

    assert read_while(change, [log]).lines == 5_001


@pytest.mark.parametrize(("packed", "lines"), [(combined() * 2, 2), (combined("192.0.2.9"), 3)])
def test_a_log_and_its_compressed_copy_count_once(write, packed, lines):
    files = [write(combined() * 2, "a.log.1"), write(gzip.compress(packed.encode()), "a.log.1.gz")]
    assert read_logs(files, verifier=Verifier(offline=True)).lines == lines
