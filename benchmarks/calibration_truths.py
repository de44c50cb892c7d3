"""Data whose interacting pairs are known, for measuring how often a test errs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pdpe_r.arrays import Floats
from pdpe_r.study.scenarios import PAPER_SCENARIOS, Scenario

CORRELATED = PAPER_SCENARIOS["2-2"].process.covariance
COLUMNS = PAPER_SCENARIOS["2-2"].columns
CLUSTER_ROWS = 5

Index = Callable[[pd.DataFrame], pd.Series]


@dataclass(frozen=True)
class Truth:
    """Y = I(index + noise > 0), or index + noise if continuous; X6 to X10 are binary."""

    index: Index
    interacting: tuple[tuple[str, str], ...] = ()
    correlated: bool = True
    logistic: bool = False
    skewed: bool = False
    clustered: bool = False
    # The share of each of X1, X2 and X6 that is missing.
    missing: float = 0.0
    # Whether X4 has four values, X5 six levels and X3 three.
    levels: bool = False
    # The noise's SD in each row, for a continuous outcome.
    spread: Index | None = None

    def draw(self, n: int, seed: list[int]) -> tuple[pd.DataFrame, Floats, Floats | None]:
        """X, Y and each row's cluster."""
        rng = np.random.default_rng(seed)
        values = rng.standard_normal((n, 11))
        clusters = np.arange(n) // CLUSTER_ROWS if self.clustered else None
        if clusters is not None:
            # Rows of a cluster share 80% of the variance of each feature and of the noise.
            values = 0.2**0.5 * values + 0.8**0.5 * rng.standard_normal((n, 11))[clusters]
        x, noise = values[:, :10], values[:, 10]
        if self.correlated:
            x = x @ np.linalg.cholesky(CORRELATED).T
        x[:, 5:] = x[:, 5:] >= 0
        if self.skewed:
            x[:, :5] = np.exp(x[:, :5])
        frame = pd.DataFrame(x, columns=COLUMNS)
        if self.levels:
            frame["X3"] = np.digitize(frame.X3, [-0.5, 0.8])
            frame["X4"] = np.digitize(frame.X4, [0, 0.8, 1.5])
            frame["X5"] = np.digitize(frame.X5, ndtri([0.3, 0.55, 0.75, 0.9, 0.97]))
        if self.logistic:
            noise = rng.logistic(scale=0.6, size=n)
        index = self.index(frame).to_numpy()
        if self.spread is None:
            y = (index + noise > 0).astype(float)
        else:
            y = index + self.spread(frame).to_numpy() * noise
        if self.levels:
            frame = frame.astype({"X3": "category", "X5": "category"})
        if self.missing:
            gaps = ["X1", "X2", "X6"]
            frame[gaps] = frame[gaps].mask(rng.random((n, 3)) < self.missing)
        return frame, y, clusters


def _paper(scenario: Scenario) -> Truth:
    return Truth(
        lambda x: pd.Series(ndtri(scenario.probability(x))),
        tuple(tuple(name.split(":")) for name in scenario.interactions),
        correlated=scenario.covariance is not None,
    )


def _additive(x: pd.DataFrame) -> pd.Series:
    return x.X1 - 0.6 * x.X2 + 0.4 * x.X3 + 0.7 * x.X6 + 0.1 * x.X7 - 0.8 * x.X8


def _product(x: pd.DataFrame) -> pd.Series:
    return x.X1 + 0.7 * x.X2 - 0.2 * x.X7 - 0.4 * x.X1 * x.X2


X1_X2 = (("X1", "X2"),)
TRUTHS = {name: _paper(scenario) for name, scenario in PAPER_SCENARIOS.items()} | {
    "curved": Truth(lambda x: x.X1 + 0.5 * (x.X1**2 - 1) + 0.7 * x.X2 - 0.2 * x.X7),
    "not a product": Truth(lambda x: 0.5 * x.X1 + 0.5 * x.X2 + 0.4 * x.X1 * (x.X2**2 - 1), X1_X2),
    "binary pair": Truth(lambda x: x.X1 + (x.X6 - 0.5) * (x.X8 - 0.5), (("X6", "X8"),)),
    "rare outcome": Truth(lambda x: _additive(x) - 2.54),
    "skewed features": Truth(
        lambda x: 0.5 * x.X1 - 0.6 * np.log(x.X2) + 0.4 * x.X3**0.5 + 0.7 * x.X6 - 1.5, skewed=True
    ),
    "unequal variance": Truth(_product, X1_X2, spread=lambda x: np.exp(0.5 * x.X3) * (0.5 + x.X6)),
    "logistic noise": Truth(_additive, logistic=True),
    "many levels": Truth(
        lambda x: x.X1 + 0.6 * (x.X3 == 1) - 0.3 * x.X4 + 0.4 * (x.X5 % 2), levels=True
    ),
    "missing values": Truth(_product, X1_X2, missing=0.1),
    "clusters": Truth(_additive, clustered=True),
}
