"""An invented cohort, and its effects worked out from a model's own predictions."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.special import expit

from pdpe_r import explain

NAMES = ["age", "dose", "sex"]


def cohort(rows=400, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "age": random.integers(20, 80, rows),
            "dose": random.normal(size=rows),
            "sex": random.integers(0, 2, rows),
            "stage": random.integers(1, 4, rows),
            "race": random.choice(["black", "other", "white"], rows),
            "clinic": random.integers(0, 25, rows),
            "years": random.uniform(0.5, 3, rows),
        }
    )
    signal = (data.age - 50) / 20 - data.dose + data.sex - 0.5
    grade = signal + random.logistic(size=rows)
    onset, end = random.exponential(3 / np.exp(signal / 2)), random.exponential(6, rows)
    return data.assign(
        y=(grade > 0).astype(int),
        staged=(random.random(rows) < expit(signal + 2 * (data.stage == 2))).astype(int),
        value=signal + random.normal(size=rows),
        cost=np.exp(7 + signal / 2 + random.normal(size=rows) / 2),
        share=expit(signal / 2 + random.normal(size=rows) / 2),
        visits=random.poisson(np.exp(signal / 3) * data.years) * (random.random(rows) < 0.8),
        grade=pd.cut(grade, [-99, -1, 1, 99], labels=["low", "medium", "high"]),
        time=np.minimum(onset, end),
        died=onset < end,
    )


data = cohort()
X, y = data[NAMES], data.y


def by_hand(predict, X=X):
    def mean(**changes):
        return np.mean(np.asarray(predict(X.assign(**changes)), dtype=float))

    moved = [mean(**{name: X[name] + X[name].std()}) - mean() for name in ("age", "dose")]
    return [*moved, mean(sex=1) - mean(sex=0)]


def effects(*args, **options):
    options = {"pairs": None, "jobs": 1} | options
    return explain(*args, **options).effects.set_index("feature")


def check(model, predict, X=X, y=None, atol=1e-8, **options):
    """The effects are right, and right by name when the columns are reversed."""
    for table in (X, X[X.columns[::-1]]):
        found = effects(model, table, y, **options).estimate
        assert_allclose(found[NAMES], by_hand(predict, X), atol=atol)
