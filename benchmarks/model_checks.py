"""What the checks of a model add to `explain`, at 10,000 rows of 10 features.

python -m benchmarks.model_checks
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import pdpe_r
from benchmarks.timing import print_table, seconds
from pdpe_r.adapters.dispatch import as_predictor

ROWS = 10_000


def least_times(*works: Callable[[], Any], budget: float = 2.0) -> list[float]:
    """CPU time, taking turns, since the difference is small beside a machine's drift."""
    times: list[list[float]] = [[] for _ in works]
    while len(times[0]) < 2 or sum(map(sum, times)) < budget:
        for work, own in zip(works, times, strict=True):
            started = time.process_time()
            work()
            own.append(time.process_time() - started)
    return list(map(min, times))


def rows(X: pd.DataFrame, y: pd.Series) -> Iterator[list[str]]:
    models = {
        "LogisticRegression": LogisticRegression().fit(X, y),
        "statsmodels formula": smf.logit("y ~ " + " + ".join(X), X.assign(y=y)).fit(disp=0),
        "Boosted trees": HistGradientBoostingClassifier(max_iter=30).fit(X, y),
        "Random forest": RandomForestClassifier(20, min_samples_leaf=20).fit(X, y),
    }
    for name, model in models.items():
        cells = [name]
        for outcome in (None, y):
            # A predictor counts as checked.
            bare, checked = least_times(
                lambda m=model, o=outcome: pdpe_r.explain(as_predictor(m, X), X, o, derived={}),
                lambda m=model, o=outcome: pdpe_r.explain(m, X, o),
            )
            cells += [seconds(bare), f"{seconds(abs(checked - bare))} ({checked / bare - 1:+.0%})"]
        yield cells


def main() -> None:
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(ROWS, 7)), columns=list("abcdefg"))
    X = X.assign(age=random.integers(20, 80, ROWS), sex=X.index % 2, stage=X.index // 2 % 4)
    y = pd.Series(random.random(ROWS) < expit(X.a - X.b + X.sex), name="y").astype(int)
    with threadpool_limits(1):
        print_table(["Model", "Unchecked", "Checks", "Unchecked, with y", "Checks"], rows(X, y))


if __name__ == "__main__":
    main()
