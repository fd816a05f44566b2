import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from stores import site, store_of

LINE = '192.0.2.1 - - [01/Jan/2026:00:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "GPTBot/1.2"\n'
pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs sh and a symbolic link")


def in_shell(command):
    script = f"{shlex.quote(sys.executable)} -m botstance {command}"
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "store"
    return store_of(folder, [site("example.com", "User-agent: *\nDisallow: /a\n")])


@pytest.fixture
def files(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("saved")
    for name, text in {
        "r.txt": "User-agent: *\nDisallow: /a\n",
        "saved/example.com.txt": "User-agent: *\nDisallow: /a\n",
        "access.log": LINE,
        "ranges.txt": "192.0.2.0/24\n",
        "urls.txt": "https://example.com/\n",
        "vendors.toml": "",
        "p.toml": 'training = "refuse"',
    }.items():
        Path(name).write_text(text)
    shutil.copytree(store, "store")
    os.symlink("r.txt", "link")
    return lambda: {each: each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "apply r.txt --refuse user --export nginx -o r.txt",
        "apply r.txt --refuse training -o ./link",
        "apply r.txt --policy p.toml --out=p.toml",
        "apply r.txt --refuse training --registry vendors.toml -o vendors.toml",
        "audit r.txt -o r.txt",
        "audit http://127.0.0.1:9 --policy p.toml --save p.toml",
        "audit http://127.0.0.1:9 --save new -o new",
        "logs access.log --offline -o access.log",
        "logs access.log --offline --robots r.txt -o r.txt",
        "logs access.log --offline --robots saved -o saved/example.com.txt",
        "logs access.log --offline --ranges GPTBot=ranges.txt -o ranges.txt",
        "filter urls.txt --census store --use training -o urls.txt",
        "filter urls.txt --census store --use training -o store/captures/0.parquet",
        "census report store -o store/manifest.json",
        "census export store -o store/manifest.json",
        "watch urls.txt --store history --feed urls.txt",
    ],
)
def test_no_command_writes_over_an_input(cli, files, command):
    before = files()
    result = cli(*shlex.split(command))
    assert (result.status, result.out) == (2, "")
    assert "input" in result.err or "two outputs" in result.err
    assert files() == before


def test_a_registry_from_the_environment_is_an_input(cli, files, monkeypatch):
    monkeypatch.setenv("BOTSTANCE_REGISTRY", "vendors.toml")
    assert "also an input" in cli("apply", "r.txt", "--policy", "p.toml", "-o", "vendors.toml").err


def test_a_report_may_be_kept_in_its_store_and_made_again(cli, files):
    for _ in range(2):
        assert cli("census", "report", "store", "-o", "store/report.html").status == 0


@pytest.mark.parametrize(
    "command",
    [
        "filter urls.txt --census store --use training >>urls.txt",
        "logs - --offline -o access.log <access.log",
        "filter urls.txt --census store --use training >&-",
        "census export store >&-",
        "apply r.txt --refuse training -o - >&-",
        "logs - --offline <&-",
        "census sql store - <&-",
    ],
)
def test_redirected_and_closed_streams_get_one_line(files, command):
    before = files()
    done = in_shell(command)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "standard output is closed" in done.stderr or not command.endswith("training >&-")
    assert before.items() <= files().items()


def test_closed_streams_do_not_harm_an_output_file(files):
    command = "filter urls.txt --census store --use training -o out.csv <&- >&- 2>&-"
    assert in_shell(command).returncode == 0
    assert len(Path("out.csv").read_text().splitlines()) == 2
