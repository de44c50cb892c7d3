"""What a reader would compute for the same moves: crude effects, and a plain regression's."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import diags_array

from pdpe_r.arrays import Floats
from pdpe_r.data.sample import Sample
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.observed import MIN_ROWS, rates_and_weights
from pdpe_r.inference.regression import (
    RegressionFit,
    RegressionTerms,
    bounded_mean,
    fit_regression,
    is_linear,
)

MIN_CASES_A_TERM = 2
SMALL_LEVEL = f"a level has fewer than {MIN_ROWS} rows"
REPEATED = "other features determine this one"
INFINITE = "the regression has no finite fit, as where a level has no events or only events"
TOO_WIDE = "there are too few rows or events for a regression on these features"


def crude_effects(sample: Sample, reported: Sequence[int], on_link: bool) -> Estimates:
    """As `regression_effects`, with each feature in a regression of its own."""
    each = (RegressionTerms.read(sample.frame, [sample.features[j]]) for j in reported)
    return _as_estimates([_effects(sample, terms, [0], on_link) for terms in each])


def regression_effects(sample: Sample, reported: Sequence[int], on_link: bool) -> Estimates:
    """For each contrast in turn, the mean change in prediction and then its coefficient."""
    terms = RegressionTerms.read(sample.frame, sample.features)
    return _as_estimates([_effects(sample, terms, reported, on_link)])


def _as_estimates(parts: list[tuple[np.ndarray, ...]]) -> Estimates:
    values, variances, freedom, reasons = map(np.concatenate, zip(*parts, strict=True))
    values = np.where(reasons == "", values, np.nan)
    return Estimates(values, (diags_array(variances, format="csr"),), freedom, reasons)


def _effects(
    sample: Sample, terms: RegressionTerms, reported: Sequence[int], on_link: bool
) -> tuple[np.ndarray, ...]:
    """Values, variances, degrees of freedom and reasons."""
    columns = np.r_[tuple(map(terms.contrasts, reported))]
    if _cases(sample) < MIN_CASES_A_TERM * terms.width:
        nothing = np.zeros(2 * len(columns))
        return nothing, nothing, nothing + 1, np.full(len(nothing), TOO_WIDE, object)
    y, weights = rates_and_weights(sample)
    fitted = fit_regression(terms, y, sample.family, weights)
    covariance, freedom = fitted.covariance(sample.clusters)

    steps = np.repeat(terms.steps, np.diff(terms.starts))[columns - 1]
    of_slopes = np.eye(terms.width)[columns] * steps[:, None]
    slopes = of_slopes @ fitted.coefficients
    changes, of_changes = slopes, of_slopes
    if not (on_link or is_linear(sample.family)):
        changes, of_changes = _mean_changes(fitted, sample.weights, reported)
    gradients = np.stack([of_changes, of_slopes], axis=1).reshape(-1, terms.width)
    variances = ((gradients @ covariance) * gradients).sum(axis=1)

    reasons = np.concatenate([_level_reasons(sample, terms, j) for j in reported])
    reasons[fitted.aliased[columns] & (reasons == "")] = REPEATED
    reasons[fitted.undetermined[columns] & (reasons == "")] = INFINITE
    values = np.column_stack([changes, slopes]).ravel()
    return values, variances, np.full(len(values), float(freedom)), reasons.repeat(2)


def _cases(sample: Sample) -> float:
    counted = sample.y[sample.weights > 0]
    if is_linear(sample.family):
        return len(counted)
    events = int(np.count_nonzero(counted))
    return min(events, len(counted) - events) if sample.family.binary else events


def _level_reasons(sample: Sample, terms: RegressionTerms, j: int) -> np.ndarray:
    """For each contrast. Allowing for censoring can hide from a fit that a level has no events."""
    reasons = np.full(max(terms.levels[j], 2), "", object)
    if terms.levels[j]:
        known = ~np.isnan(terms.numbers[j]) & (sample.weights > 0)
        codes = terms.numbers[j][known].astype(int)
        if sample.observed is not None:
            for outcome in (sample.y, sample.observed * (1 - sample.y)):
                reasons[np.bincount(codes, outcome[known], len(reasons)) == 0] = INFINITE
        reasons[np.bincount(codes, minlength=len(reasons)) < MIN_ROWS] = SMALL_LEVEL
    return np.where(reasons[1:] == "", reasons[0], reasons[1:])


def _mean_changes(
    fitted: RegressionFit, weights: Floats, reported: Sequence[int]
) -> tuple[Floats, Floats]:
    """Each contrast's mean change in prediction, and its gradient in the coefficients."""
    terms = fitted.terms
    # For each setting of a feature: the sum of weights, that of predictions, and its gradient.
    sums = {j: np.zeros((max(terms.levels[j], 2), terms.width + 2)) for j in reported}
    for rows, x in terms.blocks():
        index = fitted.coefficients @ x
        for j in reported:
            own, weight = terms.contrasts(j), weights[rows] * ~np.isnan(terms.numbers[j][rows])
            rest = index - fitted.coefficients[own] @ x[own]
            for total, moved in zip(sums[j], _settings(terms, j, x), strict=True):
                mean = bounded_mean(fitted.family, rest + fitted.coefficients[own] @ moved)
                slope = weight * fitted.family.variance(mean)
                gradient = x @ slope
                gradient[own] = moved[:, 0] * slope.sum() if terms.levels[j] else moved @ slope
                total += np.r_[weight.sum(), weight @ mean, gradient]
    changes = np.vstack([(total[1:, 1:] - total[0, 1:]) / total[0, 0] for total in sums.values()])
    return changes[:, 0], changes[:, 1:]


def _settings(terms: RegressionTerms, j: int, x: Floats) -> Iterator[Floats]:
    """The feature's terms at each of its settings."""
    if terms.levels[j]:
        yield from np.eye(terms.levels[j])[:, 1:, None]
    else:
        yield from (x[terms.contrasts(j)], x[terms.contrasts(j)] + terms.steps[j])
