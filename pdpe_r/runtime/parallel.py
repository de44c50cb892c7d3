"""Run independent tasks here, on threads, on processes or on a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing
from numbers import Integral
from typing import TypeVar

from pdpe_r.errors import InputError, PdpeError
from pdpe_r.runtime.dialect import option
from pdpe_r.runtime.optional import require

Task = TypeVar("Task")
Result = TypeVar("Result")

CLUSTER_WAIT_SECONDS = 30


class WorkerError(PdpeError, RuntimeError):
    """A worker or its cluster went away. The tasks themselves raised nothing."""


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    threads: bool = False,
) -> Generator[tuple[int, Result], None, None]:
    """Yield each task's position and `function(task)`, in order of completion.

    `jobs` counts local workers (None or -1: all cores); `threads` suits work that releases the
    GIL. With a Dask `scheduler`, tasks and results travel by network and no disk is shared.
    Closing the generator stops the work.
    """
    check_jobs(jobs)
    pending = list(tasks)
    if pending and scheduler:
        yield from _on_cluster(function, pending, scheduler)
    elif pending:
        yield from _on_this_machine(function, pending, jobs or -1, threads)


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and not (isinstance(jobs, Integral) and (jobs >= 1 or jobs == -1)):
        raise InputError(f"jobs must be 1 or more, or -1 for all cores, not {jobs!r}.")


def _on_this_machine(
    function: Callable[[Task], Result], tasks: list[Task], jobs: int, threads: bool
) -> Generator[tuple[int, Result], None, None]:
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import LokyBackend
    from threadpoolctl import ThreadpoolController

    # loky takes a worker that has loaded R or PyTorch for a leak, and replaces it between tasks.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    processes = {
        "backend": LokyBackend(inner_max_num_threads=1),
        # Large arrays are shared through a file, which by default would make them read-only.
        "mmap_mode": "c",
        "initializer": _follow_parent,
        "initargs": (os.getpid(),),
    }
    parallel = Parallel(
        n_jobs=min(effective_n_jobs(jobs), len(tasks)),
        return_as="generator_unordered",
        # A batch would hold finished results back until its slowest task ends.
        batch_size=1,
        **({"backend": "threading"} if threads else processes),
    )
    blas = ThreadpoolController().select(user_api="blas")

    def on_thread(task: Task) -> Result:
        # A BLAS built on OpenMP keeps its limit for each thread.
        blas.limit(limits=1)
        return function(task)

    work = on_thread if threads else function
    calls = (delayed(_numbered)(work, *numbered) for numbered in enumerate(tasks))
    # One BLAS thread everywhere also keeps sums in one order, whatever the number of workers.
    with blas.limit(limits=1):
        results = parallel(calls)
        try:
            for result in results:  # noqa: UP028 - `yield from` would close it, with a warning
                yield result
        except BrokenExecutor as error:
            reason = "was killed, perhaps for lack of memory; fewer jobs need less"
            if type(error).__name__ != "TerminatedWorkerError":
                reason = f"could not load its task; {option('jobs', 1)} needs no worker"
            raise WorkerError(f"A worker process {reason}.") from error
        finally:
            # joblib warns of unused results when a caller stops early, as on Ctrl-C.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                results.close()


def _numbered(function: Callable[[Task], Result], position: int, task: Task) -> tuple[int, Result]:
    return position, function(task)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it: loky's workers outlive a killed parent."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    function: Callable[[Task], Result], tasks: list[Task], scheduler: str
) -> Generator[tuple[int, Result], None, None]:
    # joblib's Dask back end never reports a lost worker to an unordered generator, and runs the
    # tasks locally when the cluster has one thread. Dask's own futures do neither.
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=CLUSTER_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(f"No Dask scheduler answers at {scheduler!r}: {error}") from error
    with closing(client):
        try:
            client.wait_for_workers(1, timeout=CLUSTER_WAIT_SECONDS)
        except TimeoutError as error:
            raise WorkerError(f"The Dask cluster at {scheduler!r} has no worker.") from error
        # Bound in a closure, so that Dask does not search a task's tuples for keys or calls.
        futures = distributed.as_completed(
            [client.submit(_bind(function, *item), pure=False) for item in enumerate(tasks)],
            loop=client.loop,
        )
        try:
            for future in futures:
                yield future.result()
        except (distributed.KilledWorker, CancelledError) as error:
            raise WorkerError(f"The Dask cluster at {scheduler!r} lost a task: {error}") from error


def _bind(
    function: Callable[[Task], Result], position: int, task: Task
) -> Callable[[], tuple[int, Result]]:
    def pdpe_r_task() -> tuple[int, Result]:
        return _numbered(function, position, task)

    return pdpe_r_task
