"""The fits on which the native trainer is compared with neuralnet."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.errors import ConvergenceError
from pdpe_r.networks.engine import Trained, Training
from pdpe_r.networks.native_engine import NativeEngine
from pdpe_r.study import diabetes
from pdpe_r.study.scenarios import PAPER_SCENARIOS

Fit = tuple[Floats, Floats, Training]
PAPER = Training((2,), "rprop-", linear_output=False, threshold=0.05, stepmax=10**8, seed=3)


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    hidden: tuple[int, ...]
    algorithm: Literal["rprop-", "rprop+"] = "rprop-"
    continuous: bool = False

    def __str__(self) -> str:
        outcome = ", continuous" if self.continuous else ""
        hidden = " and ".join(map(str, self.hidden)) or 0
        return f"{self.rows:,} x {self.columns}, hidden {hidden}, {self.algorithm}{outcome}"

    def fit(self, seed: int, work: float) -> Fit:
        """Data with one interaction, and settings that converge within `work` rows x steps.

        The paper's threshold is doubled until they do, since some shapes would take R days.
        """
        random = np.random.default_rng([seed, self.rows, self.columns])
        x = random.normal(size=(self.rows, self.columns))
        signal = x @ random.normal(size=self.columns) / self.columns**0.5 + x[:, 0] * x[:, 1] / 2
        y = signal + random.normal(size=self.rows)
        y = y if self.continuous else (y > 0).astype(float)
        stepmax = int(work / max(self.rows, 1000))
        training = Training(
            self.hidden, self.algorithm, self.continuous, PAPER.threshold, stepmax, seed
        )
        while True:
            try:
                NativeEngine().train(x, y, training)
                return x, y, training
            except ConvergenceError:
                training = replace(training, threshold=2 * training.threshold)


SIZES = ((200, 2), (200, 50), (1000, 10), (20_000, 2), (20_000, 50))
OTHER_SHAPES = [
    *(
        Shape(*size, hidden, algorithm)
        for size in SIZES
        for hidden in ((), (5,), (4, 3))
        for algorithm in ("rprop-", "rprop+")
    ),
    Shape(1000, 10, (), "rprop-", continuous=True),
    Shape(1000, 10, (2,), "rprop+", continuous=True),
    Shape(500, 4, (4, 3), "rprop-", continuous=True),
]


def scenario_fits(name: str, replicates: int) -> Iterator[Fit]:
    """The study's own first-stage fits."""
    scenario = PAPER_SCENARIOS[name]
    for replicate in range(1, replicates + 1):
        yield *NativeEngine().draw(scenario.process, scenario.n, scenario.seed + replicate), PAPER


def diabetes_fits(splits: int) -> Iterator[Fit]:
    x, y = (part.to_numpy(dtype=float) for part in diabetes.prepared_diabetes())
    for split in range(1, splits + 1):
        rows = NativeEngine().split(y, diabetes.TRAINING_SHARE, diabetes.SEED + split)
        yield x[rows], y[rows], replace(PAPER, threshold=0.01, stepmax=100_000)


def identical(first: Trained, second: Trained) -> bool:
    same_weights = all(map(np.array_equal, first.weights, second.weights))
    return same_weights and first.steps == second.steps
