"""R's numbers without R. Each method loads its kernels when it is first called."""

import math
from collections.abc import Sequence

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.networks.engine import (
    Accuracy,
    Process,
    Regression,
    Trained,
    Training,
    TrainingProgress,
)


class NativeEngine:
    """See `pdpe_r.networks.engine.Engine` for what each method computes."""

    name = "native"

    def versions(self) -> dict[str, str]:
        import numba

        return {"numba": numba.__version__}

    def draw(self, process: Process, n: int, seed: int) -> tuple[Floats, Floats]:
        from pdpe_r.networks.kernels.random import RRandom

        random = RRandom(seed)
        normal = random.mvrnorm if process.factorisation == "eigen" else random.cholesky_normal
        x = normal(n, process.covariance)
        for column in process.binary:
            x[:, column] = x[:, column] >= 0
        if not process.terms:
            return x, random.bernoulli(n)
        signal = sum(size * math.prod(x[:, j] for j in columns) for size, columns in process.terms)
        return x, (signal + random.normal(n) > 0).astype(float)

    def split(self, y: Floats, share: float, seed: int) -> Integers:
        from pdpe_r.networks.kernels.random import RRandom

        random = RRandom(seed)
        classes = [np.flatnonzero(y == label) for label in (0, 1)]
        chosen = [rows[random.sample(len(rows), round(share * len(rows)))] for rows in classes]
        return np.sort(np.concatenate(chosen))

    def train(
        self, x: Floats, y: Floats, training: Training, progress: TrainingProgress | None = None
    ) -> Trained:
        from pdpe_r.networks.kernels.training import train

        return train(x, y, training, progress)

    def predict(self, networks: Sequence[DenseNetwork], x: Floats) -> Floats:
        from pdpe_r.networks.kernels.forward import predict

        return predict(networks, x)

    def logistic(self, x: Floats, y: Floats) -> Regression:
        from pdpe_r.networks.kernels.regression import logistic_regression

        return logistic_regression(x, y)

    def accuracy(self, y: Floats, probability: Floats) -> Accuracy:
        controls, cases = np.sort(probability[y == 0]), probability[y == 1]
        # Each case counts the controls below it twice, and those tied with it once.
        wins = sum(controls.searchsorted(cases, side).sum() for side in ("left", "right"))
        return Accuracy(
            accuracy=_rate(((probability > 0.5) == (y == 1)).sum(), len(y)),
            sensitivity=_rate((cases > 0.5).sum(), len(cases)),
            specificity=_rate((controls <= 0.5).sum(), len(controls)),
            auc=_rate(wins, 2 * len(cases) * len(controls)),
        )


def _rate(count: float, total: int) -> float:
    return float(count / total) if total else math.nan
