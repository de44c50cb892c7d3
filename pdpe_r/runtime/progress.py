"""A progress bar on standard error, for work that takes long enough to want one."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

QUIET_SECONDS = 0.5


class Advance(Protocol):
    def __call__(self, n: float = 1, detail: str = "") -> None: ...


class Bar(Protocol):
    def update(self, done: float, detail: str) -> None: ...
    def stop(self) -> None: ...


StartBar = Callable[[str, float | None], Bar]
_start_bar: ContextVar[StartBar] = ContextVar("start_bar")


@contextmanager
def drawing_with(start: StartBar) -> Iterator[None]:
    """For a host that has a console of its own, as R does."""
    token = _start_bar.set(start)
    try:
        yield
    finally:
        _start_bar.reset(token)


@contextmanager
def progress_bar(
    description: str, total: float | None, show: bool | None = None
) -> Iterator[Advance]:
    """By default the bar shows only to a person: on a terminal or in a notebook."""
    if show is None:
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        show = watched and threading.current_thread() is threading.main_thread()
    started, done = time.monotonic(), 0.0
    start = _start_bar.get(_TerminalBar)
    bar: Any = None

    def advance(n: float = 1, detail: str = "") -> None:
        nonlocal bar, done
        done += n
        if bar is None and show and time.monotonic() - started > QUIET_SECONDS:
            bar = start(description, total)
        if bar is not None:
            bar.update(done, detail)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()


class _TerminalBar:
    def __init__(self, description: str, total: float | None) -> None:
        from rich import progress
        from rich.console import Console

        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task(description, total=total, detail="")

    def update(self, done: float, detail: str) -> None:
        self.bar.update(self.task, completed=done, detail=detail)
        # Starting a started bar does nothing.
        self.bar.start()

    def stop(self) -> None:
        self.bar.stop()
