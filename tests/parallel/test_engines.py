import os
import signal
import subprocess
import sys
from itertools import count, islice
from unittest.mock import Mock

import pytest

from botstance.errors import InputError
from botstance.parallel.engines import Engine
from botstance.parallel.local_pool import _Task
from botstance.parallel.threads import behind


def test_results_come_in_order_from_an_endless_supply():
    shards = count()
    results = Engine(workers=2).map(pow, shards, 2)
    assert list(islice(results, 6)) == [0, 1, 4, 9, 16, 25]
    results.close()
    assert next(shards) <= 10


@pytest.mark.parametrize("arguments", [("nope",), (2,), ("local", 0), ("local", "2")])
def test_an_engine_that_cannot_be_is_rejected(arguments):
    with pytest.raises(InputError, match="one worker or more"):
        Engine(*arguments)


def test_a_small_job_stays_in_this_process():
    assert set(Engine().map(lambda _: os.getpid(), range(5), small=True)) == {os.getpid()}


def run_script(write, script):
    """The pipes stay open for as long as any worker lives."""
    path = write(f"import os, time\nfrom botstance import Engine\n{script}", "job.py")
    return subprocess.run([sys.executable, path], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("forks", [False, True])
def test_a_script_needs_no_main_guard_however_large_the_job(write, forks):
    job = f"Engine(workers=2).map(max, [b'', b'a'], bytes(9 << 20), forks={forks})"
    done = run_script(write, f"print(*map(len, {job}))")
    assert (done.stdout, done.stderr) == (f"{9 << 20} 1\n", "")


@pytest.mark.parametrize("forks", [False, True])
def test_busy_workers_end_with_a_killed_parent(write, forks):
    script = f"for _ in Engine(workers=2).map(time.sleep, [0, 600], forks={forks}): os._exit(9)"
    done = run_script(write, script)
    assert (done.returncode, done.stderr) == (9, "")


def test_a_worker_that_dies_as_it_starts_is_an_error(write, tmp_path, monkeypatch):
    write("import os; os._exit(7)", "sitecustomize.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match="ended with status 7"):
        list(Engine(workers=2).map(max, [b"", b""], bytes(9 << 20)))


def test_what_a_worker_prints_is_no_result(write, tmp_path, monkeypatch):
    write("print('a banner', end='', flush=True)", "sitecustomize.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert list(Engine(workers=2).map(print, "ab")) == [None, None]


def test_an_error_in_a_shard_comes_in_its_turn():
    results = Engine(workers=2).map(int, "12x4")
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ValueError, match="invalid literal"):
        next(results)


def test_unordered_results_do_not_wait_for_a_slow_shard():
    results = Engine(workers=2).map(
        eval, ["__import__('time').sleep(600)", "1", "2"], ordered=False
    )
    assert [next(results), next(results)] == [1, 2]
    results.close()


def test_workers_remove_their_temporary_folders():
    folder = "__import__('tempfile').TemporaryDirectory()"
    make = f"vars(__import__('os')).setdefault('kept', {folder}).name"
    folders = list(Engine(workers=2).map(eval, [make, make]))
    assert list(map(os.path.exists, folders)) == [False, False]


def test_a_job_runs_here_when_the_system_grants_no_process(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", Mock(side_effect=BlockingIOError))
    assert list(Engine(workers=2).map(pow, range(5), 2)) == [0, 1, 4, 9, 16]


def test_results_that_wait_on_disk_keep_their_order():
    task = _Task(b"")
    results = [bytes([number]) * 400_000 for number in range(9)]
    for result in results[:6]:
        task.add(result)
    taken = [task.take() for _ in range(4)]
    for result in results[6:]:
        task.add(result)
    assert taken + [task.take() for _ in range(5)] == results
    task.close()


def test_calls_behind_keep_their_order_and_their_errors():
    seen = []
    with behind() as later:
        for number in range(50):
            later(seen.append, number)
    assert seen == list(range(50))
    with pytest.raises(ValueError, match="invalid literal"), behind() as later:
        later(int, "the last call fails")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_a_killed_worker_is_one_clear_error():
    with pytest.raises(InputError, match="worker process was killed, perhaps for want of memory"):
        list(Engine(workers=2).map(signal.raise_signal, [signal.SIGKILL] * 2))


def test_a_missing_ray_names_the_install_line(tmp_path):
    script = "import sys; sys.modules['ray'] = None; from botstance.cli import main; main()"
    command = ["census", "collect", tmp_path, "--out", tmp_path / "store", "--engine", "ray"]
    done = subprocess.run([sys.executable, "-c", script, *command], capture_output=True, text=True)
    assert (done.returncode, 'pip install ".[ray]"' in done.stderr) == (2, True)


def test_a_ray_node_without_botstance_is_one_clear_error(monkeypatch):
    ray = pytest.importorskip("ray")
    from botstance.parallel.ray_pool import RayPool

    for cause in (
        RuntimeError("The remote function failed to import on the worker. This may be because"),
        ray.exceptions.RaySystemError("No module named 'botstance'"),
    ):
        error = ray.exceptions.RayTaskError("shard", "", cause, "worker", 1, "127.0.0.1")
        monkeypatch.setattr(ray, "get", Mock(side_effect=error))
        with pytest.raises(InputError, match="on every node"):
            next(RayPool.results(Mock(), "handle"))
