"""Side-by-side timing, shared by the benchmarks."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from threadpoolctl import threadpool_limits


def best_time(
    work: Callable[[], Any], repeats: int = 5, budget: float = 3.0, threads: int | None = 1
) -> tuple[float, Any]:
    """The shortest time of `work` in seconds, and its answer.

    The first run warms up, and counts only if it alone uses up `budget` seconds.
    """
    times: list[float] = []
    with threadpool_limits(threads):
        while len(times) <= repeats and sum(times) < budget:
            started = time.perf_counter()
            answer = work()
            times.append(time.perf_counter() - started)
    return min(times[1:] or times), answer


def seconds(value: float) -> str:
    if value < 1e-3:
        return f"{value * 1e6:.3g} µs"
    return f"{value * 1e3:.3g} ms" if value < 1 else f"{value:,.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2f}x"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, printed a row at a time so that a long run shows its progress."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
