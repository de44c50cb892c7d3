import os
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from pdpe_r.errors import InputError
from pdpe_r.runtime.parallel import WorkerError, run_tasks

MODES = [{"jobs": 1}, {"jobs": 2, "threads": True}, {"jobs": 2}]


@pytest.mark.parametrize("mode", MODES)
def test_each_result_comes_with_its_position(mode):
    assert dict(run_tasks(abs, range(0, -9, -1), **mode)) == {n: n for n in range(9)}
    assert list(run_tasks(abs, [], **mode)) == []


@pytest.mark.parametrize("mode", MODES)
def test_an_error_in_a_task_arrives_as_itself(mode):
    with pytest.raises(ValueError, match="invalid literal"):
        list(run_tasks(int, ["1", "x", "3"], **mode))


@pytest.mark.parametrize("mode", MODES)
def test_blas_has_one_thread_in_a_task(mode, monkeypatch):
    def blas_threads(_):
        np.ones(2) @ np.ones(2)
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    assert [threads for _, threads in run_tasks(blas_threads, range(2), **mode)] == [{1}, {1}]


@pytest.mark.filterwarnings("error")
def test_results_come_as_they_finish_and_closing_stops_the_rest():
    results = run_tasks(time.sleep, [600, 0, 600], jobs=2)
    assert next(results) == (1, None)
    results.close()
    assert dict(run_tasks(abs, [-1, -2], jobs=2)) == {0: 1, 1: 2}


def test_a_worker_may_write_to_its_copy_of_a_large_array():
    def spoil(values):
        values += 1
        return values[0]

    zeros = np.zeros(10**6)
    assert dict(run_tasks(spoil, [zeros, zeros], jobs=2)) == {0: 1, 1: 1}
    assert not zeros.any()


def test_a_dead_worker_is_named():
    with pytest.raises(WorkerError, match="worker process was killed"):
        list(run_tasks(os._exit, [1, 1], jobs=2))


@pytest.mark.parametrize("jobs", [0, -2, 1.5, "2"])
def test_bad_jobs_are_refused(jobs):
    with pytest.raises(InputError, match="jobs must be"):
        list(run_tasks(abs, [1], jobs=jobs))
