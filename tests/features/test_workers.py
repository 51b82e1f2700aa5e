import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

import bench
from bench.features import pool
from bench.features.workers import Workers
from tests.evaluation.toys import traced, write_dataset, write_plugin


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A run on an empty cache: its predictions, and the processes that worked on it."""
    method, data = write_plugin(tmp_path), write_dataset(tmp_path / "data")

    def call(name, **options):
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path / name))
        (tmp_path / "trace").write_text("")
        done = bench.run(method, data, results=tmp_path, figures=False, mlflow=False, **options)
        return done.predictions(), {*traced(tmp_path, "extract"), *traced(tmp_path, "fit")}

    return call


def test_other_processes_join_a_long_job_and_change_nothing(run, tmp_path):
    alone, here = run("alone", jobs=1)
    (tmp_path / "await-company").touch()
    pooled, everywhere = run("pooled", jobs=2)
    assert pooled == alone
    assert here == {os.getpid()}
    assert len(everywhere - here) == 1


def test_a_job_that_ends_before_the_wait_starts_no_process(run, monkeypatch):
    monkeypatch.setattr(pool, "START_AFTER_S", 600)
    assert run("short", jobs=2)[1] == {os.getpid()}


@pytest.mark.parametrize(
    ("task", "message"),
    [(partial(os._exit, 1), "worker process died"), (threading.Lock().locked, "--jobs 1")],
)
def test_a_task_that_another_process_cannot_do_ends_the_work(task, message, monkeypatch):
    begun, failed = threading.Event(), threading.Event()

    def wait_here():
        begun.set()
        failed.wait(60)

    class Telling(queue.SimpleQueue):
        def put(self, item):
            super().put(item)
            failed.set()

    monkeypatch.setattr(pool, "SimpleQueue", Telling)
    monkeypatch.setattr(pool, "START_AFTER_S", 0)
    monkeypatch.setattr(pool, "_shield_new_processes", begun.wait)  # So that the first task stays here.
    with pytest.raises(bench.BenchError, match=message):
        list(Workers(2).run({"here": wait_here, "there": task}, "testing"))


def test_a_dask_cluster_changes_nothing(run):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    unseen = {
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
        "worker_dashboard_address": None,
    }
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, **loopback, **unseen
    ) as cluster:
        spread, there = run("dask", scheduler=cluster.scheduler_address)
    assert spread == run("alone", jobs=1)[0]
    assert os.getpid() not in there


@pytest.mark.parametrize(
    "stop",
    [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGKILL)],
    ids=["ctrl-c", "kill"],
)
def test_no_worker_is_left_behind(tmp_path, stop):
    method, data = write_plugin(tmp_path), write_dataset(tmp_path / "data")
    (tmp_path / "pause").write_text("300")
    code = (
        "import signal, bench.cli.main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); bench.cli.main.main()"
    )
    command = [sys.executable, "-c", code, "run", "--method", method, "--dataset", data, "--jobs", "2"]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, stderr=subprocess.PIPE) as process:
        try:
            while len(traced(tmp_path, "extract")) < 2:
                assert process.poll() is None
                time.sleep(0.05)
            children = psutil.Process(process.pid).children(recursive=True)
            stop(process.pid)
            assert (
                b"Traceback" not in process.communicate(timeout=60)[1]
            )  # It ends when all have closed the pipe.
            assert children
            assert not [child for child in children if _works(child)]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _works(process):
    with suppress(psutil.NoSuchProcess):
        for _ in range(100):
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            time.sleep(0.05)
        return True
    return False


def test_a_kept_process_follows_the_working_folder_the_environment_and_the_import_path(tmp_path, monkeypatch):
    def surroundings(marker):
        """The first task waits for the second, so the two run in different processes."""
        Path(marker).touch()
        while len(list(Path(marker).parent.iterdir())) < 2:
            time.sleep(0.02)
        return os.getpid(), (Path.cwd(), os.environ["MY_DATA"], sys.path[0])

    monkeypatch.setattr(pool, "START_AFTER_S", 0)
    for folder in (tmp_path / "first", tmp_path / "second"):
        folder.mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("MY_DATA", folder.name)
        monkeypatch.syspath_prepend(folder)
        found = dict(pool.shared_out([partial(surroundings, folder / name) for name in "ab"], 1))
        assert list(found.values()) == [(folder, folder.name, str(folder))] * 2


def test_a_process_is_born_deaf_to_ctrl_c():
    """In a new program, since starting the first process also starts helpers that change the signal mask."""
    code = """
import signal, time
from bench.features import pool

def blocked():
    if signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, []):
        return "blocked"
    time.sleep(0.05)

pool.START_AFTER_S = 0
assert "blocked" in pool.shared_out([blocked] * 1000, 1)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
