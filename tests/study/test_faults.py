"""However a study is run or stopped, it ends in the same tables or in a clear message."""

import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from pdpe_r import InputError, replicate
from pdpe_r.runtime import parallel
from pdpe_r.runtime.parallel import WorkerError, run_tasks

pytestmark = pytest.mark.usefixtures("no_figures")
SMALL = Path(__file__).parent / "stored" / "small.toml"
REPLICATES = 20
OPTIONS = {"scenarios": SMALL, "replicates": REPLICATES, "stepmax": 20_000, "engine": "native"}
# These describe the run, and not its results.
ABOUT_THE_RUN = ("table_8", "versions")


def tables(folder):
    files = (folder / "tables").glob("*.csv")
    return {file.stem: file.read_bytes() for file in files if file.stem not in ABOUT_THE_RUN}


def stored(folder):
    return {file.name: file.read_bytes() for file in (folder / "replicates").glob("*")}


def everything(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    replicate(folder, jobs=1, **OPTIONS)
    assert {"scores_small", "pairs_small", "audit_shap"} < tables(folder).keys()
    return folder


@contextmanager
def running(folder, file_limit=None, **options):
    """The command in a process group of its own, as a terminal would start it."""

    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if file_limit:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))

    words = [f"--{name.replace('_', '-')}={value}" for name, value in (OPTIONS | options).items()]
    command = [sys.executable, "-c", "from pdpe_r.cli import main; main()", "replicate"]
    with subprocess.Popen(
        [*command, f"--out={folder}", *words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=prepare,
    ) as process:
        try:
            yield process
        finally:
            for member in group(process):
                member.kill()


def group(process):
    members = []
    for other in psutil.process_iter():
        with suppress(ProcessLookupError, psutil.Error):
            if os.getpgid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                members.append(other)
    return members


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def under_way(process, folder):
    wait_until(lambda: stored(folder) or process.poll() is not None)
    assert process.poll() is None, process.stderr.read()


def last_words(process):
    """What the run said, once it and all that it started have ended."""
    message = process.communicate(timeout=120)[1]
    wait_until(lambda: not group(process))
    return message


def assert_resumes(folder, serial):
    before = stored(folder)
    record = replicate(folder, jobs=1, **OPTIONS).record
    assert (record["resumed"], record["damaged"]) == (len(before), ())
    assert before.items() <= stored(folder).items()
    assert tables(folder) == tables(serial)


def test_two_workers_give_the_same_tables_while_a_second_run_is_refused(tmp_path, serial):
    with running(tmp_path, jobs=2) as process:
        under_way(process, tmp_path)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(InputError, match="Another run is using"):
            replicate(tmp_path, **OPTIONS)
        process.send_signal(signal.SIGCONT)
        assert (last_words(process), process.returncode) == ("", 0)
    assert tables(tmp_path) == tables(serial)


def test_a_killed_run_leaves_no_worker_and_resumes(tmp_path, serial):
    with running(tmp_path, jobs=2) as process:
        under_way(process, tmp_path)
        assert len(group(process)) >= 3
        process.kill()
        last_words(process)
    assert 0 < len(stored(tmp_path)) < 2 * REPLICATES
    assert_resumes(tmp_path, serial)


def test_a_killed_worker_is_reported_and_the_run_resumes(tmp_path, serial):
    with running(tmp_path, jobs=2) as process:
        under_way(process, tmp_path)
        next(each for each in group(process) if "LokyProcess" in " ".join(each.cmdline())).kill()
        message = last_words(process)
    assert process.returncode == 1
    assert message.startswith("Error: A worker process was killed")
    assert len(message.splitlines()) == 1
    assert_resumes(tmp_path, serial)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("engine", ["native", pytest.param("r", marks=pytest.mark.r)])
def test_ctrl_c_keeps_whole_replicates(tmp_path, serial, engine, jobs):
    with running(tmp_path, jobs=jobs, engine=engine) as process:
        under_way(process, tmp_path)
        os.killpg(process.pid, signal.SIGINT)
        message = last_words(process)
    assert process.returncode == 130
    assert [line for line in message.splitlines() if line] == [
        "Finished replicates are kept, and the same command resumes.",
        "Interrupted.",
    ]
    assert 0 < len(stored(tmp_path)) < 2 * REPLICATES
    for name, content in stored(tmp_path).items():
        ours, theirs = (json.loads(text)["result"] for text in (content, stored(serial)[name]))
        assert ours["fits"][0]["steps"] == theirs["fits"][0]["steps"]


@pytest.mark.parametrize("limit", [600, 30_000], ids=["while storing", "while reporting"])
def test_a_full_disk_is_reported_and_nothing_is_lost(tmp_path, serial, limit):
    shutil.copytree(serial, tmp_path, dirs_exist_ok=True)
    lost = tmp_path / "replicates" / "small_002_stage1.json"
    if limit < lost.stat().st_size:
        lost.unlink()
    before = everything(tmp_path)
    with running(tmp_path, file_limit=limit, jobs=1) as process:
        message = last_words(process)
    assert process.returncode == 1
    assert f"Error: Cannot write to {tmp_path}: File too large. Finished replicates" in message
    assert "Traceback" not in message
    assert everything(tmp_path) == before
    assert_resumes(tmp_path, serial)


def test_damaged_replicates_are_computed_again(tmp_path, serial):
    shutil.copytree(serial, tmp_path, dirs_exist_ok=True)
    whole = stored(serial)["small_001_stage1.json"]
    damage = {
        "small_001_stage1": whole[: len(whole) // 2],
        "small_002_stage1": b"",
        "small_003_stage1": b"\xff\0" * 9,
        "small_004_stage1": whole,
        "small_005_stage2": b"[]",
    }
    for key, content in damage.items():
        (tmp_path / "replicates" / f"{key}.json").write_bytes(content)
    record = replicate(tmp_path, jobs=1, **OPTIONS).record
    assert (record["damaged"], record["computed"]) == (tuple(damage), len(damage))
    assert tables(tmp_path) == tables(serial)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        # With no dashboard the scheduler still opens a status port, by default a fixed one.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "allowed_failures": 0},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as local:
        yield local.scheduler_address


def test_a_task_that_kills_its_dask_worker_is_reported(cluster):
    with pytest.raises(WorkerError, match="lost a task"):
        list(run_tasks(os._exit, [1], scheduler=cluster))


def test_dask_gives_the_same_tables(tmp_path, serial, cluster, monkeypatch):
    # Only this process loses the function, so the work cannot have run here.
    monkeypatch.setattr("pdpe_r.study.measuring.fit_network", None)
    replicate(tmp_path, scheduler=cluster, jobs=1, **OPTIONS)
    assert tables(tmp_path) == tables(serial)


def test_dask_passes_tasks_and_errors_as_they_are(cluster):
    assert list(run_tasks(len, [(abs, -1)], scheduler=cluster)) == [(0, 2)]
    with pytest.raises(ValueError, match="invalid literal"):
        list(run_tasks(int, ["x"], scheduler=cluster))


@pytest.mark.r
def test_r_runs_on_the_threads_of_a_dask_worker(cluster):
    few = OPTIONS | {"replicates": 2}
    in_r = replicate(scheduler=cluster, **few | {"engine": "r"}).tables["scores_small"]
    native = replicate(jobs=1, **few).tables["scores_small"]
    pd.testing.assert_frame_equal(in_r, native, rtol=0, atol=1e-8)


def test_an_absent_scheduler_is_reported(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CLUSTER_WAIT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(WorkerError, match="No Dask scheduler answers"):
            list(run_tasks(abs, [1], scheduler=address))
