"""What a command leaves undone until it is needed."""

import gc
import pkgutil
import re
import subprocess
import sys
from importlib import import_module

import pytest

import botstance
from botstance._util.patterns import _Uncompiled, regex
from botstance.logs.formats.field_values import Clock
from botstance.logs.hit import NO_TIME

LINE = '192.0.2.1 - - [10/Oct/2025:13:55:36 -0700] "GET / HTTP/1.1" 200 5 "-" "GPTBot/1.4"\n'


def test_a_pattern_is_compiled_when_it_is_first_used():
    broken = regex("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.match("")
    assert regex("a+", re.IGNORECASE).findall("bAab") == ["Aa"]


def test_every_pattern_compiles_and_holds_no_other_one_by_mistake():
    for module in pkgutil.walk_packages(botstance.__path__, "botstance."):
        if module.name.split(".")[1] not in ("__main__", "integrations", "parallel"):
            import_module(module.name)
    patterns = [each for each in gc.get_objects() if type(each) is _Uncompiled]
    assert len(patterns) > 100
    for each in patterns:
        assert each.groups >= 0
        assert not re.search(r"_Uncompiled|re\.compile\(", str(each.pattern))


def test_a_small_log_loads_no_slow_module(tmp_path):
    (tmp_path / "a.log").write_text(LINE)
    (tmp_path / "robots.txt").write_text("User-agent: *\nDisallow: /*.pdf$\n")
    (tmp_path / "list.txt").write_text("192.0.2.0/24\n")
    script = """
import contextlib, sys
from botstance.cli import main
with contextlib.suppress(SystemExit):
    main()
print(*sys.modules, file=sys.stderr)
"""
    arguments = ["logs", "a.log", "--robots=robots.txt", "--offline", "--ranges=GPTBot=list.txt"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert "GPTBot" in done.stdout
    loaded = done.stderr.splitlines()[-1].split()
    slow = {"_strptime", "charset_normalizer", "concurrent", "html", "logging", "multiprocessing"}
    assert not slow.intersection(loaded)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("10/Oct/2025:13:55:36 -0700", 1_760_129_736),
        ("10/OCT/2025:20:55:36 +0000", 1_760_129_736),
        ("11/oct/2025:02:25:36 +0530", 1_760_129_736),
        ("31/Feb/2025:13:55:36 +0000", NO_TIME),
        ("10/Okt/2025:13:55:36 +0000", NO_TIME),
        ("10/Oct/2025:13:55:36 .0000", NO_TIME),
    ],
)
def test_the_common_time_is_read_without_strptime(text, seconds):
    clock = Clock()
    assert [clock.seconds_in(text, 0, len(text)) for _ in range(2)] == [seconds] * 2
