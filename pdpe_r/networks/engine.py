"""The work that R can do and that the native engine repeats number for number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pdpe_r.arrays import Floats, Integers
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.errors import ConvergenceError


@dataclass(frozen=True)
class Process:
    """How one simulated data set is drawn, after one `set.seed`.

    First X, from a normal distribution with mean 0; its `binary` columns become I(X >= 0). Then
    Y = I(sum of terms + `rnorm(n)` > 0), or `rbinom(n, 1, 0.5)` where there are no terms.
    """

    covariance: Floats
    binary: tuple[int, ...]
    # Each term is a coefficient and the columns, counted from 0, whose product it multiplies.
    terms: tuple[tuple[float, tuple[int, ...]], ...]
    # "eigen" is MASS::mvrnorm, whose draws depend on the processor if eigenvalues repeat.
    # "cholesky" is `matrix(rnorm(n * p), n) %*% chol(covariance)`.
    factorisation: Literal["eigen", "cholesky"]


@dataclass(frozen=True)
class Training:
    """neuralnet's settings. A linear output takes squared error; a logistic one, cross-entropy."""

    hidden: tuple[int, ...]
    algorithm: Literal["rprop-", "rprop+"]
    linear_output: bool
    threshold: float
    stepmax: int
    seed: int
    time_limit: float | None = None

    def failure(self, steps: int, gradient: float) -> ConvergenceError:
        """The error for a fit that reached `stepmax` or, short of that, its time limit."""
        limit = "stepmax" if steps >= self.stepmax else "time_limit"
        return ConvergenceError(
            f"The network did not converge: after {steps:,} steps the largest gradient was "
            f"{gradient:.3g}, above the threshold of {self.threshold:g}. Raise {limit} "
            f"(now {getattr(self, limit):,}) or threshold, or use fewer hidden units.",
            steps,
            gradient,
        )


@dataclass(frozen=True)
class Trained:
    # Each layer is (inputs + 1) x units, bias row first.
    weights: list[Floats]
    steps: int
    gradient: float


@dataclass(frozen=True)
class Regression:
    """A logistic regression's Wald table, intercept first."""

    coefficients: Floats
    standard_errors: Floats
    p_values: Floats


@dataclass(frozen=True)
class Accuracy:
    """Rates when a probability above 0.5 predicts class 1."""

    accuracy: float
    sensitivity: float
    specificity: float
    auc: float


# Called now and then during training, with the steps so far and the largest gradient.
TrainingProgress = Callable[[int, float], None]


class Engine(Protocol):
    name: str

    def versions(self) -> dict[str, str]:
        """The versions of the software that this engine runs."""

    def draw(self, process: Process, n: int, seed: int) -> tuple[Floats, Floats]:
        """X and Y."""

    def split(self, y: Floats, share: float, seed: int) -> Integers:
        """Sorted training rows: for class 0, then 1, `sample` of `round(share * count)` rows."""

    def train(
        self, x: Floats, y: Floats, training: Training, progress: TrainingProgress | None = None
    ) -> Trained:
        """neuralnet's fit. Raises `training.failure(...)` if it does not converge."""

    def predict(self, networks: Sequence[DenseNetwork], x: Floats) -> Floats:
        """The mean of the networks' predictions."""

    def logistic(self, x: Floats, y: Floats) -> Regression:
        """`glm(y ~ x, family = binomial)`."""

    def accuracy(self, y: Floats, probability: Floats) -> Accuracy:
        """caret's confusion matrix and pROC's area under the curve."""
