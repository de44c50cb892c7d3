"""`estimate`'s CPU time and peak memory on long and wide tables, with its defaults.

./run python -m benchmarks.estimation_scale [ROWSxCOLUMNS ...]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from scipy.special import expit

import pdpe_r
from benchmarks.timing import print_table, seconds

SIZES = ("10000x10", "100000x10", "1000000x10", "10000x200")


def product_table(size):
    rows, columns = map(int, size.split("x"))
    random = np.random.default_rng(0)
    values = random.normal(size=(columns, rows))
    values[columns // 2 :] = values[columns // 2 :] > 0
    X = pd.DataFrame(values.T, copy=False).add_prefix("x")
    return X, random.random(rows) < expit(X.x0 - X.x1 + 0.4 * X.x0 * X.x2)


def memory_row(size, elapsed, usage, input_bytes):
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return size, seconds(elapsed), f"{peak:,.0f} MB", f"{3 * input_bytes / 1e6 + 500:,.0f} MB"


def measure(size):
    X, y = product_table(size)
    pdpe_r.estimate(X.iloc[:500, :3], y[:500])
    started = time.process_time()
    result = pdpe_r.estimate(X, y)
    elapsed = time.process_time() - started
    assert ("x0", "x2") in result.flagged_pairs
    return memory_row(size, elapsed, resource.getrusage(resource.RUSAGE_SELF), 8 * X.size)


if __name__ == "__main__":
    # Each size has a process of its own, so that its peak is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = pool.map(measure, sys.argv[1:] or SIZES)
        print_table(["Table", "CPU time", "Peak memory", "Three times the input plus 500 MB"], rows)
