"""A progress bar on standard error, for work that takes long enough to want one."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

QUIET_SECONDS = 0.5


class Advance(Protocol):
    def __call__(self, n: float = 1, detail: str = "") -> None: ...


@contextmanager
def progress_bar(
    description: str, total: float | None, show: bool | None = None
) -> Iterator[Advance]:
    """By default the bar shows only to a person: on a terminal or in a notebook."""
    if show is None:
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        show = watched and threading.current_thread() is threading.main_thread()
    started, done = time.monotonic(), 0.0
    bar: Any = None

    def advance(n: float = 1, detail: str = "") -> None:
        nonlocal bar, done
        done += n
        if bar is None and show and time.monotonic() - started > QUIET_SECONDS:
            bar = _start_bar(description, total, done)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done, detail=detail)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()


def _start_bar(description: str, total: float | None, done: float) -> Any:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(description, total=total, completed=int(done), detail="")
    bar.start()
    return bar
