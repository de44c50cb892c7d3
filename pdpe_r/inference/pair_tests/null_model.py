"""The model in which the pairs under test do not interact."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dtrmm
from scipy.special import expit, logit

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Binary, Family
from pdpe_r.inference.pair_tests.bases import Limits
from pdpe_r.inference.pair_tests.columns import INTERCEPT, LINK, NullColumns

# log-odds = index * (1 + index² / LINK_SCALE) ** shape. Shape 0 is the logit link and shape 0.5
# the probit, within 2% for probabilities from 0.0001 to 0.9999. The prior spans the two.
LINK_SCALE = 25.0
LINK_CENTRE = LINK_SD = 0.25
LINK_RANGE = (-0.4, 1.5)  # Below -0.5 the link would turn back on itself.
RIDGE = 1e-9  # Enough to solve for collinear columns, too little to move a least-squares fit.
MAX_STEPS = 60  # Halved steps count too. A fit that exists takes under ten.
TOLERANCE = 1e-2  # The next step's squared length, in standard errors, once the fit has converged.
MAX_LEVERAGE = 0.9  # A row that fits itself would otherwise get a boundless residual.
MAX_LOG_ODDS, TINY = 30, 1e-300  # These keep variances and divisors above 0.
# Signs of separation: the fit expects almost no squared error, or only the prior holds it back,
# and its squared error is then about 0.4 of what it expects instead of all of it.
MIN_EXPECTED_ERROR, MIN_ERROR_SHARE = 5.0, 0.6
MIN_NOISE = 1e-4  # A smaller share of the outcome's variance may be the binning, not noise.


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
    def cases(y: Floats) -> int:
        """What the data are worth, in rows of a binary outcome's rarer class."""
        return len(y) // 2

    @property
    def dispersion(self) -> float:
        return float(self.residuals.var())

    @property
    def needs_sandwich(self) -> bool:
        return True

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
    def fit(cls, design: NullColumns, y: Floats, start: "NullModel | None") -> Self | None:
        y = (y - y.mean()) / y.std()
        penalty = np.full(design.width, RIDGE * design.rows)
        information, moments = np.diag(penalty), np.zeros(design.width)
        for rows, x in design.chunks():
            information += x @ x.T
            moments += x @ y[rows]
        root = _inverse_root(information)
        coefficients = root.T @ (root @ moments)
        residuals = np.concatenate([y[rows] - coefficients @ x for rows, x in design.chunks()])
        ones, zeros = np.broadcast_to(1.0, len(y)), np.broadcast_to(0.0, len(y))
        return cls(design, coefficients, penalty, root, ones, zeros, residuals, 0 * moments)


@dataclass(frozen=True, eq=False)
class BinaryNull(NullModel):
    """Its variance follows from its mean, so it has a likelihood to test by."""

    probability: Floats
    limits, needs, dispersion = (0, 1), " and both classes", 1.0
    shortage = "the rarer class has {cases:,} rows, and these features need {needed:,}"

    @staticmethod
    def cases(y: Floats) -> int:
        return int(min(y.sum(), len(y) - y.sum()))

    @property
    def needs_sandwich(self) -> bool:
        return self.design.clusters is not None

    def obstacle(self) -> str:
        variances = self.probability * (1 - self.probability)
        expected, observed = variances.sum(), variances @ self.residuals**2
        separated = expected < MIN_EXPECTED_ERROR or observed < MIN_ERROR_SHARE * expected
        return "the features separate the two classes almost perfectly" if separated else ""

    @classmethod
    def fit(cls, design: NullColumns, y: Floats, start: NullModel | None) -> Self | None:
        """Penalised Fisher scoring; None if it does not converge."""
        penalty = design.prior_sd**-2
        penalty[LINK] = LINK_SD**-2
        centre = np.zeros(design.width)
        centre[LINK] = LINK_CENTRE
        coefficients = centre.copy()
        if start is None:
            log_odds = logit(y.mean())
            coefficients[INTERCEPT] = log_odds / (1 + log_odds**2 / LINK_SCALE) ** LINK_CENTRE
        else:
            coefficients[: start.design.width] = start.coefficients

        step, last_loss = np.zeros(design.width), np.inf
        root_weights, link_column, residuals, probability = np.empty((4, len(y)))
        for _ in range(MAX_STEPS):
            information, gradient = np.diag(penalty), penalty * (centre - coefficients)
            loss = float(gradient @ (centre - coefficients)) / 2
            for rows, x in design.chunks():
                index = coefficients @ x
                log_odds, slope, x[LINK] = _link(index, coefficients[LINK])
                p = probability[rows] = expit(log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))
                spread = np.sqrt(p * (1 - p))
                loss -= np.log(np.abs(1 - y[rows] - p)).sum()
                link_column[rows], root_weights[rows] = x[LINK], slope * spread
                x *= root_weights[rows]
                residuals[rows] = (y[rows] - p) / spread
                information += x @ x.T
                gradient += x @ residuals[rows]
            if loss > last_loss:
                step /= 2
                coefficients -= step
                continue
            root, last_loss = _inverse_root(information), loss
            step = root.T @ (root @ gradient)
            shape = coefficients[LINK] + step[LINK]
            if excess := shape - np.clip(shape, *LINK_RANGE):
                along_link = root.T @ root[:, LINK]
                step -= along_link * excess / along_link[LINK]
            if step @ information @ step < TOLERANCE:
                vectors = root_weights, link_column, residuals, gradient, probability
                return cls(design, coefficients, penalty, root, *vectors)
            coefficients += step
        return None


NULL_MODELS: dict[type[Family], type[NullModel]] = {Family: NullModel, Binary: BinaryNull}


def _link(index: Floats, shape: float) -> tuple[Floats, Floats, Floats]:
    """The log-odds, their slope in the index, and their slope in the shape over that slope."""
    base = 1 + index**2 / LINK_SCALE
    log_base = np.log(base)
    stretch = np.exp(shape * log_base)
    bend = 1 + 2 * shape * (1 - 1 / base)
    return index * stretch, stretch * bend, index * log_base / bend


def _inverse_root(information: Floats) -> Floats:
    return lapack.dtrtri(np.linalg.cholesky(information), lower=1)[0]
