"""Logistic regression by iteratively reweighted least squares, stopping where R's `glm` does."""

import math
import warnings

import numpy as np
from scipy.linalg import lapack

from pdpe_r.arrays import Floats
from pdpe_r.networks.engine import Regression

MAX_ITERATIONS = 25
DEVIANCE_TOLERANCE = 1e-8
# A column is aliased when those before it leave less than this share of its length.
ALIAS_TOLERANCE = 1e-11
# Cholesky gives QR's triangle five times faster, losing the square of the condition number.
WELL_CONDITIONED = 30
EPSILON = float(np.finfo(float).eps)
LARGEST_LOGIT = 30


def logistic_regression(x: Floats, y: Floats) -> Regression:
    """`glm(y ~ x, family = binomial)`. An aliased column gets NaN throughout."""
    design = np.ones((len(x), x.shape[1] + 1), order="F")
    design[:, 1:] = x
    logit = np.where(y == 1, math.log(3), -math.log(3))
    mean, slope, deviance = _evaluate(logit, y)
    for _ in range(MAX_ITERATIONS):
        root_weight = slope / np.sqrt(mean * (1 - mean))
        kept, triangle = _factorise(design, logit + (y - mean) / slope, root_weight)
        coefficients = np.zeros(design.shape[1])
        coefficients[kept] = lapack.dtrtrs(triangle[:, :-1], triangle[:, -1])[0]
        logit, previous = design @ coefficients, deviance
        mean, slope, deviance = _evaluate(logit, y)
        if abs(deviance - previous) / (abs(deviance) + 0.1) < DEVIANCE_TOLERANCE:
            break
    else:
        warnings.warn("The logistic regression did not converge.", RuntimeWarning, stacklevel=2)
    if np.abs(logit).max() > LARGEST_LOGIT:
        message = "The logistic regression fitted probabilities of 0 or 1; its tests may not hold."
        warnings.warn(message, RuntimeWarning, stacklevel=2)

    # As in R, the errors come from the last iteration's weights, not from the final fit's.
    errors = np.full(design.shape[1], np.nan)
    errors[kept] = np.linalg.norm(np.triu(lapack.dtrtri(triangle[:, :-1])[0]), axis=1)
    coefficients[np.isnan(errors)] = np.nan
    p_values = [math.erfc(abs(z) / math.sqrt(2)) for z in coefficients / errors]
    return Regression(coefficients, errors, np.array(p_values))


def _evaluate(logit: Floats, y: Floats) -> tuple[Floats, Floats, float]:
    """The probabilities, kept off 0 and 1; their derivatives; and the deviance."""
    extreme = np.abs(logit) > LARGEST_LOGIT
    odds = np.exp(logit.clip(-LARGEST_LOGIT, LARGEST_LOGIT))
    slope = odds / (1 + odds) ** 2
    odds[extreme], slope[extreme] = EPSILON ** -np.sign(logit[extreme]), EPSILON
    mean = odds / (1 + odds)
    return mean, slope, -2 * np.log(np.where(y == 1, mean, 1 - mean)).sum()


def _factorise(design: Floats, response: Floats, root_weight: Floats) -> tuple[list[int], Floats]:
    """The columns that are not aliased, and R of the weighted QR of those with the response."""
    weighted = np.empty((len(design), design.shape[1] + 1), order="F")
    np.multiply(design, root_weight[:, None], out=weighted[:, :-1])
    weighted[:, -1] = response * root_weight
    kept = list(range(design.shape[1]))
    with np.errstate(over="ignore", invalid="ignore"):
        triangle, failed = lapack.dpotrf(weighted.T @ weighted)
        unit_columns = triangle / np.linalg.norm(triangle, axis=0)
    if (
        not failed
        and np.isfinite(unit_columns).all()
        and np.linalg.cond(unit_columns) < WELL_CONDITIONED
    ):
        return kept, triangle[:-1]
    while True:
        triangle = np.triu(lapack.dgeqrf(weighted, overwrite_a=True)[0][: len(kept) + 1])
        left = np.abs(triangle.diagonal()[: len(kept)])
        aliased = left <= ALIAS_TOLERANCE * np.linalg.norm(triangle[:, : len(left)], axis=0)
        if not aliased.any():
            # With fewer rows than columns, the later columns have nothing left to explain.
            rank = len(left)
            return kept[:rank], triangle[:rank, [*range(rank), -1]]
        del kept[aliased.argmax()]
        weighted = np.delete(triangle, aliased.argmax(), axis=1)
