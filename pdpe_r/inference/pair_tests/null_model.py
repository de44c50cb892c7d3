"""The model in which the pairs under test do not interact."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dtrmm

from pdpe_r.arrays import Floats
from pdpe_r.data.sample import effective_rows
from pdpe_r.inference.bases import Limits
from pdpe_r.inference.pair_tests.columns import LINK, NullColumns

RIDGE = 1e-9  # Enough to solve for collinear columns, too little to move a least-squares fit.
MAX_LEVERAGE = 0.9  # A row that fits itself would otherwise get a boundless residual.
TINY = 1e-300  # Keeps divisors above 0.
MIN_NOISE = 1e-4  # A smaller share of the outcome's variance may be the binning, not noise.


@dataclass(frozen=True, eq=False)
class NullResponse:
    """What the null model is fitted to."""

    y: Floats
    weights: Floats
    exposure: Floats
    # How far a count varies beyond its mean, as a share of that mean squared.
    overdispersion: float = 0.0


@dataclass(frozen=True, eq=False)
class Sandwich:
    """An estimate of the scores' variance from a residual, or its expected size, in each row."""

    residuals: Floats
    # Rows to independent units.
    summed: Callable[[Iterable[tuple[slice, Floats]]], Iterator[Floats]]

    def scores(self, chunks: Iterable[tuple[slice, Floats]]) -> Iterator[Floats]:
        return self.summed((rows, columns * self.residuals[rows]) for rows, columns in chunks)


@dataclass(frozen=True, eq=False)
class NullModel:
    """A least-squares fit. Other families' fits solve a weighted one at their optimum."""

    design: NullColumns
    coefficients: Floats
    penalty: Floats
    # R, such that R.T @ R is the inverse of the penalised information.
    inverse_root: Floats
    root_weights: Floats
    link_column: Floats
    # Pearson residuals, and what is left of the gradient; the tests allow for it.
    residuals: Floats
    gradient: Floats

    # A level is tested only if its mean outcome is within these limits, which `needs` words.
    limits: ClassVar[Limits] = (-np.inf, np.inf)
    needs: ClassVar[str] = ""
    shortage: ClassVar[str] = "there are {rows:,} rows, and these features need {even_rows:,}"

    @staticmethod
    def cases(response: NullResponse) -> int:
        """What the data are worth, in rows of a binary outcome's rarer class."""
        return effective_rows(response.weights) // 2

    @property
    def dispersion(self) -> float:
        return float(self.residuals.var())

    @cached_property
    def sandwiches(self) -> list[Sandwich]:
        """A pair must pass under each of these."""
        return [Sandwich(self.inflated_residuals, self.design.sum_by_cluster)]

    def obstacle(self) -> str:
        exact = self.dispersion < MIN_NOISE
        return "the features fix the outcome, leaving no noise to test against" if exact else ""

    @cached_property
    def residual_share(self) -> float:
        """Residual degrees of freedom over rows: how far overfitting shrinks binomial variances."""
        fitted = self.design.width - (self.inverse_root**2).sum(axis=0) @ self.penalty
        return float(1 - fitted / self.design.rows)

    def chunks(self, other_columns: int = 0) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some rows, their columns, and their weighted columns."""
        for rows, x in self.design.chunks(other_columns):
            x[LINK] = self.link_column[rows]
            yield rows, x, x * self.root_weights[rows]

    @cached_property
    def inflated_residuals(self) -> Floats:
        """Residuals restored to the size of the errors (HC2), a cluster at a time."""
        scores = (
            (rows, np.vstack([weighted * self.residuals[rows], self.residuals[rows] ** 2]))
            for rows, _, weighted in self.chunks()
        )
        leverage = np.concatenate([*map(self._leverage, self.design.sum_by_cluster(scores))])
        if self.design.clusters is not None:
            leverage = leverage[self.design.clusters]
        return self.residuals / np.sqrt(1 - np.minimum(leverage, MAX_LEVERAGE))

    def _leverage(self, sums: Floats) -> Floats:
        whitened = dtrmm(1.0, self.inverse_root, sums[:-1].T, side=1, lower=1, trans_a=1)
        return np.einsum("ij,ij->i", whitened, whitened) / np.maximum(sums[-1], TINY)

    @classmethod
    def fit(cls, design: NullColumns, response: NullResponse, start: Self | None) -> Self | None:
        root_weights = np.sqrt(response.weights)
        y = root_weights * (response.y - response.y.mean()) / response.y.std()
        penalty = np.full(design.width, RIDGE * design.rows)
        information, moments = np.diag(penalty), np.zeros(design.width)
        for rows, x in design.chunks():
            x *= root_weights[rows]
            information += x @ x.T
            moments += x @ y[rows]
        root = inverse_root(information)
        coefficients = root.T @ (root @ moments)
        residuals = y - root_weights * np.concatenate(
            [coefficients @ x for _, x in design.chunks()]
        )
        zeros = np.broadcast_to(0.0, len(y))
        return cls(design, coefficients, penalty, root, root_weights, zeros, residuals, 0 * moments)


def inverse_root(information: Floats) -> Floats:
    return lapack.dtrtri(np.linalg.cholesky(information), lower=1)[0]
