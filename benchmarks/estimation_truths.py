"""Populations whose mean outcome is known everywhere, and so every effect in them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from benchmarks import calibration_truths, hard_cases_truths
from pdpe_r.arrays import Floats

Table = pd.DataFrame
COLUMNS = [f"X{j}" for j in range(1, 11)]


@dataclass(frozen=True)
class Population:
    """`draw(n, seed)` gives X, y and the clusters. X8 is always binary."""

    draw: Callable[[int, list[int]], tuple[Table, Floats, Floats | None]]
    mean: Callable[[Table], Floats]
    # Whether the data support every quantity, so that nothing should be withheld.
    ordinary: bool = True


def _from_calibration(name: str, ordinary: bool = True) -> Population:
    truth = calibration_truths.TRUTHS[name]

    def mean(x: Table) -> Floats:
        index = truth.index(x.astype(float)).to_numpy()
        return index if truth.spread else expit(index / 0.6) if truth.logistic else ndtr(index)

    return Population(truth.draw, mean, ordinary)


def _population(features, mean, continuous=False, ordinary=True) -> Population:
    def draw(n, seed):
        random = np.random.default_rng(seed)
        x = features(n, random)
        expected = np.asarray(mean(x))
        y = expected + random.standard_normal(n) if continuous else random.random(n) < expected
        return x, y.astype(float), None

    return Population(draw, lambda x: np.asarray(mean(x)), ordinary)


def _from_hard_case(name: str, ordinary: bool = True) -> Population:
    case = hard_cases_truths.CASES[name]
    return _population(case.draw, case.probability, ordinary=ordinary)


def normal(n, random, shape=lambda z: z) -> Table:
    """Five independent numbers, each a function of a normal, and five fair coins."""
    z = random.standard_normal((n, 10))
    return pd.DataFrame(np.hstack([shape(z[:, :5]), z[:, 5:] > 0]), columns=COLUMNS)


uniform = partial(normal, shape=lambda z: (ndtr(z) - 0.5) * 12**0.5)
log_normal = partial(normal, shape=np.exp)


def _confounded(n, random) -> Table:
    x = normal(n, random)
    treated = 1.6 * x.X1 + 0.8 * x.X2 + random.logistic(size=n) > 0
    return x.assign(X3=0.6 * x.X1 + 0.8 * x.X3, X6=treated * 1.0)


POPULATIONS = {
    **{
        name: _from_calibration(name)
        for name in (
            *("logistic noise", "3-2", "curved", "not a product", "binary pair"),
            *("skewed features", "unequal variance", "clusters"),
        )
    },
    "rare outcome": _from_calibration("rare outcome", ordinary=False),
    "many levels": _from_calibration("many levels", ordinary=False),
    **{n: _from_hard_case(n) for n in ("U-shaped", "threshold", "XOR", "three-way", "50 features")},
    "correlated": _from_hard_case("correlated", ordinary=False),
    "bounded": _population(uniform, lambda x: ndtr(x.X1 + 0.7 * x.X2 - 0.4 * x.X1 * x.X2)),
    "log-normal": _population(
        log_normal,
        lambda x: expit(0.5 * x.X1 - 0.8 * np.log(x.X2) + 0.5 * x.X8 * np.log(x.X3) - 0.7),
    ),
    "confounded": _population(
        _confounded, lambda x: expit(x.X1 + 0.3 * x.X1**2 + 0.6 * x.X2 + 0.3 * x.X3 - 0.8 * x.X6)
    ),
    "continuous, curved": _population(
        normal, lambda x: x.X1 + 0.5 * x.X1**2 + np.sin(1.5 * x.X2) + x.X3 * x.X8, continuous=True
    ),
}
