"""The null models of risks and of counts, which are fitted by penalised Fisher scoring."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Binary, Censored, Count, Family
from pdpe_r.data.sample import Sample, effective_rows
from pdpe_r.inference.pair_tests.columns import INTERCEPT, LINK, NullColumns
from pdpe_r.inference.pair_tests.null_model import NullModel, NullResponse, Sandwich, inverse_root

MAX_STEPS = 60  # Halved steps count too. A fit that exists takes under ten.
TOLERANCE = 1e-2  # The next step's squared length, in standard errors, once the fit has converged.
MAX_INDEX = 30  # Keeps variances above 0, and means finite.
# log-odds = index * (1 + index² / LINK_SCALE) ** shape. Shape 0 is the logit link and shape 0.5
# the probit, within 2% for probabilities from 0.0001 to 0.9999.
LINK_SCALE = 25.0
# Signs of separation: the fit expects almost no squared error, or only the prior holds it back,
# and its squared error is then about 0.4 of what it expects instead of all of it.
MIN_EXPECTED_ERROR, MIN_ERROR_SHARE = 5.0, 0.6
OVERDISPERSIONS = (1e-8, 1e4)  # The range searched for a count's variance: mean + this x mean².


class ShapePrior(NamedTuple):
    """A normal prior on the shape of the link, cut off at two ends."""

    centre: float
    sd: float
    low: float
    high: float


class RowFit(NamedTuple):
    mean: Floats
    variance: Floats
    # The mean's slope in the index over the variance, and its slope in the shape over the former.
    slope: Floats | float
    link_column: Floats | float
    loss: Floats


@dataclass(frozen=True, eq=False)
class ScoredNull(NullModel, ABC):
    mean: Floats
    response: NullResponse

    shape_prior: ClassVar[ShapePrior]

    @classmethod
    @abstractmethod
    def _first_index(cls, response: NullResponse) -> float: ...

    @staticmethod
    @abstractmethod
    def _fit_rows(index: Floats, shape: float, response: NullResponse, rows: slice) -> RowFit: ...

    def _expected_squares(self) -> Floats:
        """Of the residuals, up to a constant."""
        return self.response.weights

    @cached_property
    def sandwiches(self) -> list[Sandwich]:
        """With few events the residuals can be too small by chance, but not their expectation."""
        expected, weights = self._expected_squares(), self.root_weights**2
        scale = (weights @ self.inflated_residuals**2) / (weights @ expected)
        by_row = replace(self.design, clusters=None).sum_by_cluster
        return [*super().sandwiches, Sandwich(np.sqrt(scale * expected), by_row)]

    @classmethod
    def fit(cls, design: NullColumns, response: NullResponse, start: Self | None) -> Self | None:
        """None if the fit does not converge."""
        penalty, centre = design.prior_sd**-2, np.zeros(design.width)
        penalty[LINK], centre[LINK] = cls.shape_prior.sd**-2, cls.shape_prior.centre
        coefficients = centre.copy()
        if start is None:
            coefficients[INTERCEPT] = cls._first_index(response)
        else:
            coefficients[: start.design.width] = start.coefficients

        step, last_loss = np.zeros(design.width), np.inf
        root_weights, link_column, residuals, mean = np.empty((4, design.rows))
        for _ in range(MAX_STEPS):
            information, gradient = np.diag(penalty), penalty * (centre - coefficients)
            loss = float(gradient @ (centre - coefficients)) / 2
            for rows, x in design.chunks():
                fit = cls._fit_rows(coefficients @ x, coefficients[LINK], response, rows)
                weights = response.weights[rows]
                loss += float(weights @ fit.loss)
                mean[rows], link_column[rows], x[LINK] = fit.mean, fit.link_column, fit.link_column
                root_weights[rows] = fit.slope * np.sqrt(weights * fit.variance)
                residuals[rows] = (response.y[rows] - fit.mean) * np.sqrt(weights / fit.variance)
                x *= root_weights[rows]
                information += x @ x.T
                gradient += x @ residuals[rows]
            if loss > last_loss:
                step /= 2
                coefficients -= step
                continue
            root, last_loss = inverse_root(information), loss
            step = root.T @ (root @ gradient)
            shape = coefficients[LINK] + step[LINK]
            if excess := shape - np.clip(shape, cls.shape_prior.low, cls.shape_prior.high):
                along_link = root.T @ root[:, LINK]
                step -= along_link * excess / along_link[LINK]
            if step @ information @ step < TOLERANCE:
                vectors = root_weights, link_column, residuals, gradient, mean
                return cls(design, coefficients, penalty, root, *vectors, response)
            coefficients += step
        return None


class RiskNull(ScoredNull):
    """A binary outcome, whose rows may have unequal weights."""

    # It spans the logit and the probit. Below -0.5 the link would turn back on itself.
    shape_prior = ShapePrior(0.25, 0.25, -0.4, 1.5)
    limits, needs, dispersion = (0, 1), " and both classes", 1.0
    shortage = "the rarer class has {cases:,} rows, and these features need {needed:,}"

    @staticmethod
    def cases(response: NullResponse) -> int:
        return min(effective_rows(response.weights[response.y == y]) for y in (0, 1))

    def obstacle(self) -> str:
        weights = self.response.weights
        expected = weights @ (self.mean * (1 - self.mean))
        observed = weights @ (self.response.y - self.mean) ** 2
        separated = expected < MIN_EXPECTED_ERROR or observed < MIN_ERROR_SHARE * expected
        return "the features separate the two classes almost perfectly" if separated else ""

    def _expected_squares(self) -> Floats:
        """Had its outcome been the other, a row might have had another weight."""
        weights, y = self.response.weights, self.response.y
        control, case = (np.average(weights, weights=weights * (y == k)) for k in (0, 1))
        own = np.where(y, case, control)
        return weights / own * ((1 - self.mean) * case + self.mean * control)

    @classmethod
    def _first_index(cls, response: NullResponse) -> float:
        log_odds = logit(np.average(response.y, weights=response.weights))
        return log_odds / (1 + log_odds**2 / LINK_SCALE) ** cls.shape_prior.centre

    @staticmethod
    def _fit_rows(index: Floats, shape: float, response: NullResponse, rows: slice) -> RowFit:
        base = 1 + index**2 / LINK_SCALE
        log_base = np.log(base)
        stretch = np.exp(shape * log_base)
        bend = 1 + 2 * shape * (1 - 1 / base)
        return _risk_fit(index * stretch, stretch * bend, index * log_base / bend, response.y[rows])


class BinaryNull(RiskNull):
    """With equal weights it has a likelihood to test by, and only clusters need a sandwich."""

    @cached_property
    def sandwiches(self) -> list[Sandwich]:
        return [] if self.design.clusters is None else super().sandwiches[:1]


class CensoredNull(RiskNull):
    """Aranda-Ordaz's links: hazards are proportional at shape 0, and odds at shape 1."""

    shape_prior = ShapePrior(0.5, 0.5, 1e-3, 4.0)

    @staticmethod
    def _fit_rows(index: Floats, shape: float, response: NullResponse, rows: slice) -> RowFit:
        odds = np.exp(index.clip(-MAX_INDEX, MAX_INDEX))
        hazard, rise = np.log1p(shape * odds) / shape, odds / (1 + shape * odds)
        risk = -np.expm1(-hazard)
        link_column = (1 - hazard / rise) / shape
        return _risk_fit(hazard + np.log(risk), rise / risk, link_column, response.y[rows])


def _risk_fit(log_odds: Floats, slope: Floats, link_column: Floats, y: Floats) -> RowFit:
    log_odds = log_odds.clip(-MAX_INDEX, MAX_INDEX)
    p = expit(log_odds)
    return RowFit(p, p * (1 - p), slope, link_column, np.log1p(np.exp(log_odds)) - y * log_odds)


class CountNull(ScoredNull):
    """A log link, with rows weighted as negative binomial counts. The tests assume no variance."""

    shape_prior = ShapePrior(0, 1, -1, 1)  # The link has no shape, so this stays at 0.
    limits, needs = (0, np.inf), " and an event"
    shortage = "the counts are worth {cases:,} cases, and these features need {needed:,}"

    @staticmethod
    def cases(response: NullResponse) -> int:
        return min(effective_rows(response.weights[response.y > 0]), NullModel.cases(response))

    @classmethod
    def fit(cls, design: NullColumns, response: NullResponse, start: Self | None) -> Self | None:
        if start is None:
            level = response.exposure * np.exp(cls._first_index(response))
            start = super().fit(design, _overdispersed(response, level, 1), None)
        if start is None:
            return None
        return super().fit(
            design, _overdispersed(response, start.mean, start.residual_share), start
        )

    @classmethod
    def _first_index(cls, response: NullResponse) -> float:
        events, time = response.weights @ response.y, response.weights @ response.exposure
        return float(np.log(events / time))

    @staticmethod
    def _fit_rows(index: Floats, shape: float, response: NullResponse, rows: slice) -> RowFit:
        index, y, extra = (
            index.clip(-MAX_INDEX, MAX_INDEX),
            response.y[rows],
            response.overdispersion,
        )
        mean = response.exposure[rows] * np.exp(index)
        loss = (y + 1 / extra) * np.log1p(extra * mean) - y * index
        return RowFit(mean, mean * (1 + extra * mean), 1 / (1 + extra * mean), 0, loss)


def _overdispersed(response: NullResponse, mean: Floats, residual_share: float) -> NullResponse:
    """With the overdispersion at which Pearson's residuals have the size that they should."""
    squares = (response.y - mean) ** 2 / mean

    def excess(extra: float) -> float:
        size = np.average(squares / (1 + extra * mean), weights=response.weights)
        return float(size) - residual_share

    low, high = OVERDISPERSIONS
    extra = low if excess(low) <= 0 else high if excess(high) >= 0 else brentq(excess, low, high)
    return replace(response, overdispersion=extra)


NULL_MODELS = {Family: NullModel, Binary: RiskNull, Censored: CensoredNull, Count: CountNull}


def null_model_for(sample: Sample) -> tuple[type[NullModel], NullResponse]:
    model, y, weights = NULL_MODELS[type(sample.family)], sample.y, sample.fitting_weights
    ones = np.broadcast_to(1.0, len(y))
    exposure = ones if sample.exposure is None else sample.exposure / sample.exposure.max()
    if np.ptp(weights) == 0 or y.min() == y.max():
        return BinaryNull if model is RiskNull else model, NullResponse(y, ones, exposure)
    # Scaled so that the information is about the scores' variance, as it is without weights.
    squares = (y - np.average(y, weights=weights)) ** 2
    weights = weights * (weights @ squares) / (weights**2 @ squares)
    return model, NullResponse(y, weights, exposure)
