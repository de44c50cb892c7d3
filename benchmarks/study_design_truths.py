"""Censored, weighted, incomplete and counted data whose effects are known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import pdpe_r
from benchmarks.calibration_truths import COLUMNS, CORRELATED
from pdpe_r.arrays import Floats

STEPS = dict.fromkeys(COLUMNS[:5], 1)
PAIR = ("X1", "X2")
HORIZON = 1.0
POPULATION = 200_000

Generator = np.random.Generator
# The features, the outcome, and the further options of `estimate`.
Data = tuple[pd.DataFrame, Floats, dict[str, Any]]


def features(n: int, rng: Generator) -> pd.DataFrame:
    """Correlated. X1 to X5 are normal, and X6 to X10 binary."""
    x = rng.standard_normal((n, 10)) @ np.linalg.cholesky(CORRELATED).T
    x[:, 5:] = x[:, 5:] >= 0
    return pd.DataFrame(x, columns=COLUMNS)


def index(x: pd.DataFrame, product: float = -0.4) -> Floats:
    main = 0.7 * x.X1 + 0.4 * x.X2 - 0.4 * x.X3 + 0.5 * x.X6 - 0.5 * x.X8
    return (main + product * x.X1 * x.X2).to_numpy()


def hazards_risk(x: pd.DataFrame) -> Floats:
    return -np.expm1(-0.5 * np.exp(index(x)))


def incidence(x: pd.DataFrame, time: float = HORIZON) -> Floats:
    """Fine and Gray's model, in which the features add up on the scale of the test."""
    return 1 - (1 + 0.5 * np.expm1(-time)) ** np.exp(index(x))


def lognormal_risk(x: pd.DataFrame) -> Floats:
    return ndtr(0.7 * index(x) - 0.3)


def risk(x: pd.DataFrame, intercept: float = 0) -> Floats:
    return expit(1.3 * index(x) + intercept)


def curved_mean(x: pd.DataFrame) -> Floats:
    return index(x) + 0.4 * x.X3.to_numpy() ** 2


def rate(x: pd.DataFrame) -> Floats:
    return 2 * np.exp(0.6 * index(x))


def _censored(x: pd.DataFrame, times: Floats, causes: Any, ends: Floats) -> Data:
    options = {"time": np.minimum(times, ends), "horizon": HORIZON, "positive": 1}
    return x, np.where(times <= ends, causes, 0), options


def _drop_out(x: pd.DataFrame, rng: Generator) -> Floats:
    return rng.exponential(1 / (0.45 * np.exp(0.5 * x.X1 + 0.5 * x.X6 - 0.3 * x.X4)))


def _weibull(x: pd.DataFrame, rng: Generator) -> Floats:
    return (rng.exponential(size=len(x)) / (0.5 * np.exp(index(x)))) ** (1 / 1.5)


def drop_out(n: int, rng: Generator) -> Data:
    x = features(n, rng)
    return _censored(x, _weibull(x, rng), 1, _drop_out(x, rng))


def late_entry(n: int, rng: Generator) -> Data:
    """The study ends at a time that X1 shifts, so no Cox model of censoring is right."""
    x = features(n, rng)
    ends = rng.uniform(0, 1.4, n) + 0.9 * expit(-2 * x.X1.to_numpy())
    return _censored(x, _weibull(x, rng), 1, ends)


def lognormal_times(n: int, rng: Generator) -> Data:
    """No Cox model of the event is right."""
    x = features(n, rng)
    times = np.exp(rng.standard_normal(n) - 0.7 * index(x) + 0.3)
    return _censored(x, times, 1, _drop_out(x, rng))


def competing(n: int, rng: Generator) -> Data:
    x, draws = features(n, rng), rng.random(n)
    first = draws < incidence(x, np.inf)
    times = rng.exponential(np.exp(-0.4 * x.X2.to_numpy()) * 1.5)
    times[first] = -np.log(2 * (1 - draws[first]) ** np.exp(-index(x[first])) - 1)
    return _censored(x, times, np.where(first, 1, 2), _drop_out(x, rng))


def _sampled(x: pd.DataFrame, y: Floats, chances: Any, rng: Generator) -> Data:
    kept = rng.random(len(y)) < np.asarray(chances)
    return x[kept].reset_index(drop=True), y[kept], {"weights": 1 / np.asarray(chances)[kept]}


def case_control(n: int, rng: Generator) -> Data:
    x = features(6 * n, rng)
    y = rng.binomial(1, risk(x, -3))
    return _sampled(x, y, np.where(y, 1, 0.07 + 0.06 * x.X6 + 0.05 * (x.X3 > 1)), rng)


def survey(n: int, rng: Generator) -> Data:
    """Sampling that would make X3 and X6 seem to interact."""
    x = features(3 * n, rng)
    y = curved_mean(x) + rng.standard_normal(len(x))
    return _sampled(x, y, 0.1 + 0.5 * expit((y - 0.5) * x.X3 * (2 * x.X6 - 1)), rng)


def overdispersed(n: int, rng: Generator) -> Data:
    x, time = features(n, rng), rng.uniform(0.2, 2, n)
    time *= np.exp(0.4 * x.X1.to_numpy() * x.X6.to_numpy())
    return x, rng.poisson(time * rate(x) * rng.gamma(1, 1, n)), {"time": time, "family": "count"}


def zero_inflated(n: int, rng: Generator) -> Data:
    """The family is left to be recognised, and the excess of zeros depends on a feature."""
    x = features(n, rng)
    share = 0.8 - 0.4 * x.X7.to_numpy()
    return x, rng.poisson(rate(x) / share) * (rng.random(n) < share), {}


def binary(n: int, rng: Generator) -> Data:
    x = features(n, rng)
    return x, rng.binomial(1, risk(x)), {}


def continuous(n: int, rng: Generator) -> Data:
    x = features(n, rng)
    return x, curved_mean(x) + rng.standard_normal(n), {}


def with_gaps(draw: Callable[[int, Generator], Data], n: int, rng: Generator) -> Data:
    """X1, X3 and X6 each lack about a quarter of their values, by the outcome and by X2 and X7."""
    x, y, options = draw(n, rng)
    high = (y > np.median(y)) | (y == y.max())
    chances = expit(-2.2 + 1.2 * high + 0.5 * x.X2 + 0.6 * x.X7).to_numpy()
    gaps = ["X1", "X3", "X6"]
    x[gaps] = x[gaps].mask(rng.random((len(x), 3)) < chances[:, None])
    return x, y, options


@dataclass(frozen=True)
class Study:
    topic: str
    mean: Callable[[pd.DataFrame], Floats]
    draw: Callable[[int, Generator], Data]


STUDIES = {
    "drop-out": Study("Censored", hazards_risk, drop_out),
    "late entry": Study("Censored", hazards_risk, late_entry),
    "log-normal times": Study("Censored", lognormal_risk, lognormal_times),
    "competing events": Study("Censored", incidence, competing),
    "case-control": Study("Weighted", partial(risk, intercept=-3), case_control),
    "survey": Study("Weighted", curved_mean, survey),
    "negative binomial": Study("Counted", rate, overdispersed),
    "zero-inflated": Study("Counted", rate, zero_inflated),
    "binary, gaps": Study("Incomplete", risk, partial(with_gaps, binary)),
    "continuous, gaps": Study("Incomplete", curved_mean, partial(with_gaps, continuous)),
    "censored, gaps": Study("Incomplete", hazards_risk, partial(with_gaps, drop_out)),
    "counted, gaps": Study("Incomplete", rate, partial(with_gaps, overdispersed)),
}


@cache
def true_effects(name: str) -> Floats:
    """The ten main effects, and then the contrast of the one pair that interacts."""
    x = features(POPULATION, np.random.default_rng(0))
    result = pdpe_r.explain(STUDIES[name].mean, x, steps=STEPS, pairs=[PAIR], output="value")
    return np.append(result.effects["estimate"], result.interactions["estimate"])
