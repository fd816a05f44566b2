"""The names of a dataset's files on Windows, whose paths are simulated."""

import ntpath
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

from botstance.inputs import shards


class WindowsPath(PureWindowsPath):
    @classmethod
    def home(cls):
        return cls("C:/Users/me")


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        ([r"C:\data\en\0.csv", r"c:\data\de\0.csv"], ["de/0.csv", "en/0.csv"]),
        ([r"C:\data\0.csv", r"D:\data\0.csv"], ["C/data/0.csv", "D/data/0.csv"]),
        ([r"D:\0.csv", r"\\nas\crawl\a\0.csv"], ["D/0.csv", "nas_crawl/a/0.csv"]),
    ],
)
def test_files_on_any_drives_are_found_under_distinct_names(monkeypatch, sources, names):
    all_exist = SimpleNamespace(**vars(ntpath) | {"lexists": bool})
    monkeypatch.setattr(shards, "os", SimpleNamespace(path=all_exist))
    monkeypatch.setattr(shards, "Path", WindowsPath)
    found = shards.find_shards(sources)
    assert [each.name for each in found] == names
    assert sorted(each.path for each in found) == sorted(sources)
