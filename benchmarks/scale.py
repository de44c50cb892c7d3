"""Time and peak memory of `explain` with its calibrated tests, and how fast limits are refused.

Each case runs in a process of its own, so that its peak is its own.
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
from benchmarks.timing import best_time, print_table, seconds

MEMORY_CAP = 2 * 2**30


def measure(rows, columns):
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(columns, rows)).T, copy=False).add_prefix("x")
    y = random.random(rows) < expit(X.x0 - X.x1 + 0.3 * X.x0 * X.x2)
    model = LogisticRegression().fit(X[:5000], y[:5000])
    pdpe_r.explain(model, X[:2000], y[:2000], pairs=[("x0", "x1")])
    elapsed, flagged = best_time(lambda: pdpe_r.explain(model, X, y).flagged_pairs, 2, 30, None)
    assert ("x0", "x2") in flagged
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    allowed = 3 * X.size * 8 / 1e6 + 500
    return f"{rows:,} x {columns}", seconds(elapsed), f"{peak:,.0f} MB", f"{allowed:,.0f} MB"


def first_column(rows):
    return rows.iloc[:, 0]


def refuse(name):
    random = np.random.default_rng(0)
    explain, shapley = pdpe_r.explain, pdpe_r.shapley
    requests = {
        "100,000,000 rows": (explain, np.broadcast_to(1.0, (10**8, 10))),
        "20,000 features": (explain, random.normal(size=(100, 20_000))),
        "all pairs of 2,000 features": (explain, random.normal(size=(100, 2000))),
        "5,000 levels": (explain, pd.DataFrame({"site": np.arange(10**5) % 5000}).astype(str)),
        "exact Shapley values of 60 features": (shapley, random.normal(size=(100, 60))),
    }
    function, X = requests[name]
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    started = time.perf_counter()
    try:
        function(first_column, X)
    except pdpe_r.InputError as error:
        return name, seconds(time.perf_counter() - started), error
    raise AssertionError(f"{name} was not refused")


def isolated(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    shapes = [(100_000, 10), (1_000_000, 10), (10_000, 200)]
    header = ["Rows x features", "Time", "Peak of the process", "3 x input + 500 MB"]
    print_table(header, (isolated(measure, *shape) for shape in shapes))
    requests = ["100,000,000 rows", "20,000 features", "all pairs of 2,000 features"]
    requests += ["5,000 levels", "exact Shapley values of 60 features"]
    print_table(["Request", "Refused in", "Message"], (isolated(refuse, name) for name in requests))


if __name__ == "__main__":
    main()
