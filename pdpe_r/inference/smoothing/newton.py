"""Newton's method for a weighted regression whose coefficients have normal priors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.family import Family

# Gives blocks of rows, each with its terms x rows.
Blocks = Callable[[], Iterable[tuple[slice, Floats]]]
MOST_HALVINGS = 20
# A step is halved until the objective's slope at its end is at least this share of the first.
OVERSHOOT = -0.1
LEAST_DISPERSION = 1e-8


@dataclass(frozen=True, eq=False)
class Response:
    """An outcome as it is fitted: a count as a rate, and a continuous one standardised."""

    family: Family
    y: Floats
    # They include any exposure.
    weights: Floats
    # The outcome is `origin + unit * y`.
    origin: float = 0.0
    unit: float = 1.0

    @classmethod
    def read(cls, family: Family, y: Floats, weights: Floats, exposure: Floats | None) -> Self:
        if exposure is not None:
            y, weights = y / np.where(exposure > 0, exposure, np.inf), weights * exposure
        if np.isfinite(family.bounds[0]):
            return cls(family, y, weights)
        origin = np.average(y, weights=weights)
        unit = np.sqrt(np.average((y - origin) ** 2, weights=weights)) or 1.0
        return cls(family, (y - origin) / unit, weights, origin, unit)

    def take(self, rows: Integers | slice) -> Self:
        return type(self)(self.family, self.y[rows], self.weights[rows], self.origin, self.unit)

    @property
    def null_index(self) -> float:
        """The link of the mean, which is kept off the ends of its range."""
        low, high = self.family.bounds
        mean = float(self.weights @ self.y / (self.weights.sum() or 1))
        mean = low + 1e-6 if mean <= low else high - 1e-6 if mean >= high - 1e-12 else mean
        return float(self.family.link(np.array(mean)))

    def errors(self, index: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted residual and weighted variance."""
        mean = self.family.mean(index)
        return self.weights * (self.y - mean), self.weights * self.family.variance(mean)

    def dispersion(self, index: Floats) -> float:
        """The score's variance over the information. It allows for the weights."""
        residuals, variances = self.errors(index)
        return max(float(residuals @ residuals / (variances.sum() or 1)), LEAST_DISPERSION)


def newton_step(
    blocks: Blocks, response: Response, index: Floats, coefficients: Floats, ridge: Floats
) -> Floats:
    """Moves `coefficients` and `index` in place, and gives each term's degrees of freedom."""
    residuals, variances = response.errors(index)
    roots = np.sqrt(variances)
    information, score = np.diag(ridge), -ridge * coefficients
    for rows, terms in blocks():
        scaled = terms * roots[rows]
        information += scaled @ scaled.T
        score += terms @ residuals[rows]
    inverse = np.linalg.inv(information)
    step = inverse @ score
    change = np.concatenate([step @ terms for _, terms in blocks()])
    least = OVERSHOOT * (step @ score) - 1e-9 * variances.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(MOST_HALVINGS):
            pull = response.errors(index + change)[0] @ change
            if pull - (ridge * (coefficients + step)) @ step >= least:
                coefficients += step
                index += change
                break
            step, change = step / 2, change / 2
    return 1 - ridge * inverse.diagonal()
