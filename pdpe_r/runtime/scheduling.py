"""Many fits on several workers, with sums that no number of workers can change."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")

# Starting worker processes takes about this long.
WORKER_START_SECONDS = 2.0


@dataclass(frozen=True)
class Workers:
    """Where tasks run, and whether their progress shows."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: bool | None = None


def jobs_for(seconds: float, jobs: int | None) -> int | None:
    """Unless the user says otherwise, work that takes few `seconds` stays in this process."""
    return 1 if jobs is None and seconds < 2 * WORKER_START_SECONDS else jobs


def in_task_order(results: Generator[tuple[int, Result], None, None]) -> Iterator[Result]:
    """The results of `run_tasks`, holding back each that ends before its turn."""
    early, due = {}, 0
    with closing(results):
        for position, result in results:
            early[position] = result
            while due in early:
                yield early.pop(due)
                due += 1
