"""Truths beyond the linear, and the known answers that methods are scored against."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pdpe_r.arrays import Floats

ANSWER_ROWS = 100_000
BINARY = "X8"


@dataclass(frozen=True)
class Case:
    """P(Y = 1) = Phi(index + 0.5 X3 - 0.25 X4 + 0.7 (X8 - 0.5)). X8 is binary, the rest normal."""

    index: Callable[[pd.DataFrame], pd.Series]
    interacting: tuple[tuple[str, str], ...] = ()
    features: int = 8
    correlation: float = 0.0

    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        own, shared = rng.standard_normal((n, self.features)), rng.standard_normal((n, 1))
        values = np.sqrt(1 - self.correlation) * own + np.sqrt(self.correlation) * shared
        x = pd.DataFrame(values, columns=[f"X{j + 1}" for j in range(self.features)])
        return x.assign(**{BINARY: (x[BINARY] > 0) * 1.0})

    def probability(self, x: pd.DataFrame) -> Floats:
        return ndtr(self.index(x) + 0.5 * x.X3 - 0.25 * x.X4 + 0.7 * (x[BINARY] - 0.5)).to_numpy()

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Each feature's true `size` and `sign`, from giving each row another row's value.

        The size is the root mean square change in probability, which is none of the methods' own
        definitions. The sign is 0 unless the probability moves one way in 99% of the changes.
        """
        x = self.draw(ANSWER_ROWS, np.random.default_rng(0))
        before, answers = self.probability(x), {}
        for name, values in x.items():
            others = np.roll(values, 1)
            change = (self.probability(x.assign(**{name: others})) - before) * np.sign(
                others - values
            )
            balance = np.sign(change).sum() / max(np.count_nonzero(change), 1)
            answers[name] = np.sqrt(np.mean(change**2)), np.sign(balance) * (abs(balance) > 0.98)
        return pd.DataFrame(answers, index=["size", "sign"]).T


CASES = {
    "linear": Case(lambda x: x.X1 - 0.7 * x.X2),
    "curved": Case(lambda x: 1.2 * np.tanh(2 * x.X1) - 0.5 * np.exp(x.X2) + 0.8),
    # A step of +1 SD cancels over a U whose bottom is at +0.5 SD, and not over one at the mean.
    "U-shaped": Case(lambda x: 0.7 * (x.X1 - 0.5) ** 2 + 0.35 * x.X2**2 - 1.1),
    "threshold": Case(lambda x: 2.0 * (x.X1 < -1) + 1.2 * (x.X2 > 1) - 0.5),
    "XOR": Case(lambda x: np.sign(x.X1) * np.sign(x.X2), (("X1", "X2"),)),
    "three-way": Case(
        lambda x: 1.5 * x.X1 * x.X2 * x.X5, (("X1", "X2"), ("X1", "X5"), ("X2", "X5"))
    ),
    "correlated": Case(
        lambda x: x.X1 - 0.7 * x.X2 + 0.8 * x.X1 * x.X5, (("X1", "X5"),), correlation=0.9
    ),
    "50 features": Case(
        lambda x: x.X1 - 0.7 * x.X2 + 0.4 * x.X5 - 0.15 * x.X6 + 0.5 * x.X1 * x.X2,
        (("X1", "X2"),),
        features=50,
    ),
}
