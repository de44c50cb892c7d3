"""`estimate` beside riskRegression and mice with marginaleffects, and its time as rows grow."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import pdpe_r
from benchmarks.study_design_truths import HORIZON, STUDIES
from benchmarks.timing import print_table, seconds, times
from pdpe_r.r.session import call

PEERS = Path(__file__).with_name("study_design_peers.R")
ROWS, IMPUTATIONS = 1000, 20
SEED = 200


def cpu_time(work: Callable[[], Any], repeats: int) -> float:
    spans = []
    with threadpool_limits(1):
        for _ in range(repeats):
            started = time.process_time()
            work()
            spans.append(time.process_time() - started)
    return min(spans)


def ours(X: Any, y: Any, **options: Any) -> Callable[[], Any]:
    return partial(pdpe_r.estimate, X, y, pairs=None, jobs=1, progress=False, **options)


def side_by_side() -> Iterator[list[str]]:
    call("source", file=str(PEERS))
    X, y, options = STUDIES["drop-out"].draw(ROWS, np.random.default_rng(SEED))
    # riskRegression compares the levels of a factor, so here every feature has two.
    X = (X > 0).astype(int)
    data = X.assign(time=options["time"], status=y)
    asked = {"time": "time", "status": "status", "horizon": HORIZON, "effects": np.array(list(X))}
    races = {
        f"riskRegression's ate, {estimator}": (
            ours(X, y, **options),
            partial(call, "risk_effects", data=data, estimator=estimator, **asked),
        )
        for estimator in ("G-formula", "AIPTW")
    }
    X, y, _ = STUDIES["binary, gaps"].draw(ROWS, np.random.default_rng(SEED))
    races[f"mice and marginaleffects, {IMPUTATIONS} imputations"] = (
        ours(X, y, imputations=IMPUTATIONS),
        partial(call, "mice_effects", data=X.assign(y=y), outcome="y", imputations=IMPUTATIONS),
    )
    for peer, (own_work, peer_work) in races.items():
        own, theirs = cpu_time(own_work, 4), cpu_time(peer_work, 2)
        yield [peer, seconds(theirs), seconds(own), times(theirs / own)]


def growth(sizes: list[int]) -> Iterator[list[str]]:
    for name in ("competing events", "case-control", "negative binomial", "censored, gaps"):
        row = [name]
        for n in sizes:
            X, y, options = STUDIES[name].draw(n, np.random.default_rng(SEED))
            work = partial(ours(X, y, imputations=5, **options), pairs=[("X1", "X2")])
            row.append(seconds(cpu_time(work, 1)))
        yield row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    sizes = parser.parse_args().rows
    print(f"All effects of ten features in {ROWS:,} rows, in CPU time on one thread.\n")
    print_table(["Peer", "Its time", "estimate", "Speed-up"], side_by_side())
    print_table(["Data", *(f"{n:,} rows" for n in sizes)], growth(sizes))
