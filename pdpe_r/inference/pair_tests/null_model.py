"""The model in which the pairs under test do not interact."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dtrmm
from scipy.special import expit, logit

from pdpe_r.arrays import Floats
from pdpe_r.inference.pair_tests.design import INTERCEPT, LINK, Design

# log-odds = index * (1 + index² / LINK_SCALE) ** shape. Shape 0 is the logit link and shape 0.5
# the probit, within 2% for probabilities from 0.0001 to 0.9999. The prior spans the two.
LINK_SCALE = 25.0
LINK_CENTRE = LINK_SD = 0.25
# Below -0.5 the link would turn back on itself.
LINK_RANGE = (-0.4, 1.5)
# Enough to solve for collinear columns, too little to move a least-squares fit.
RIDGE = 1e-9
MAX_STEPS = 60
# The squared length of the next step, in standard errors, at which the fit has converged.
TOLERANCE = 1e-2
MAX_LEVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class NullModel:
    """A fit, as the weighted least-squares problem that it solves at its optimum."""

    design: Design
    coefficients: Floats
    penalty: Floats
    # R, such that R.T @ R is the inverse of the penalised information.
    inverse_root: Floats
    root_weights: Floats
    link_column: Floats
    # Pearson residuals, and what is left of the gradient; the tests allow for it.
    residuals: Floats
    gradient: Floats
    # None for a continuous outcome.
    probability: Floats | None

    @property
    def needs_sandwich(self) -> bool:
        return self.probability is None or self.design.clusters is not None

    @cached_property
    def residual_share(self) -> float:
        """Residual degrees of freedom over rows: how far overfitting shrinks binomial variances."""
        fitted = self.design.width - (self.inverse_root**2).sum(axis=0) @ self.penalty
        return float(1 - fitted / self.design.rows)

    def chunks(self, other_columns: int = 0) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some rows, their columns, and their weighted columns."""
        for rows, x in self.design.chunks(other_columns):
            x[LINK] = self.link_column[rows]
            yield rows, x, x if self.probability is None else x * self.root_weights[rows]

    @cached_property
    def inflated_residuals(self) -> Floats:
        """Residuals restored to the size of the errors (HC2), a cluster at a time."""
        scores = (
            (rows, np.vstack([weighted * self.residuals[rows], self.residuals[rows] ** 2]))
            for rows, _, weighted in self.chunks()
        )
        leverage = np.concatenate(
            [
                _leverage(self.inverse_root, sums[:-1]) / np.maximum(sums[-1], 1e-300)
                for sums in self.design.sum_by_cluster(scores)
            ]
        )
        if self.design.clusters is not None:
            leverage = leverage[self.design.clusters]
        return self.residuals / np.sqrt(1 - np.minimum(leverage, MAX_LEVERAGE))


def fit_least_squares(design: Design, y: Floats) -> NullModel:
    penalty = np.full(design.width, RIDGE * design.rows)
    information, moments = np.diag(penalty), np.zeros(design.width)
    for rows, x in design.chunks():
        information += x @ x.T
        moments += x @ y[rows]
    root = _inverse_root(information)
    coefficients = root.T @ (root @ moments)
    residuals = np.concatenate([y[rows] - coefficients @ x for rows, x in design.chunks()])
    ones, zeros = np.broadcast_to(1.0, len(y)), np.broadcast_to(0.0, len(y))
    gradient = np.zeros(design.width)
    return NullModel(design, coefficients, penalty, root, ones, zeros, residuals, gradient, None)


def fit_binary(design: Design, y: Floats, start: NullModel | None = None) -> NullModel | None:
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
            p = probability[rows] = expit(log_odds.clip(-30, 30))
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
            return NullModel(design, coefficients, penalty, root, *vectors)
        coefficients += step
    return None


def _link(index: Floats, shape: float) -> tuple[Floats, Floats, Floats]:
    """The log-odds, their slope in the index, and their slope in the shape over that slope."""
    base = 1 + index**2 / LINK_SCALE
    log_base = np.log(base)
    stretch = np.exp(shape * log_base)
    bend = 1 + 2 * shape * (1 - 1 / base)
    return index * stretch, stretch * bend, index * log_base / bend


def _inverse_root(information: Floats) -> Floats:
    return lapack.dtrtri(np.linalg.cholesky(information), lower=1)[0]


def _leverage(inverse_root: Floats, x: Floats) -> Floats:
    whitened = dtrmm(1.0, inverse_root, x.T, side=1, lower=1, trans_a=1)
    return np.einsum("ij,ij->i", whitened, whitened)
