"""Regressions whose coefficients are drawn afresh, with their doubt, as the table changes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.gram import weighted_gram

# From each row's index to its log-likelihood's slope and expected curvature there.
Working = Callable[[Floats], tuple[Floats, Floats]]

MAX_STEPS = 25
MAX_MOVE = 4  # Of any row's index in one step, so that an exponential cannot overshoot far.
# A step of this squared length a coefficient, in standard errors, lands close enough to the fit.
SHORT_STEP = 2


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the rows were drawn, and so how a fit to them would vary."""

    weights: Floats
    # Each row's independent unit.
    units: Integers
    rng: np.random.Generator

    def noise(self) -> Floats:
        return self.rng.standard_normal(len(self.units))[self.units]


class DrawnRegression:
    def __init__(self, prior_sd: Floats) -> None:
        self.penalty, self.fitted = prior_sd**-2.0, np.zeros(len(prior_sd))

    def widen(self, prior_sd: Floats) -> None:
        self.penalty = np.append(self.penalty, prior_sd**-2.0)
        self.fitted = np.append(self.fitted, np.zeros(len(prior_sd)))

    def draw(self, x: Floats, working: Working, sampling: Sampling) -> Floats:
        """Newton steps from the last fit, then noise with the fit's sandwich variance."""
        for _ in range(MAX_STEPS):
            slopes, curvatures = working(self.fitted @ x)
            information = weighted_gram(x, sampling.weights * curvatures) + np.diag(self.penalty)
            factor = cho_factor(information, check_finite=False)
            scores = sampling.weights * slopes
            gradient = x @ scores - self.penalty * self.fitted
            step = cho_solve(factor, gradient, check_finite=False)
            self.fitted += step * MAX_MOVE / max(np.abs(step @ x).max(), MAX_MOVE)
            if step @ gradient < SHORT_STEP * len(step):
                break
        noise = x @ (scores * sampling.noise())
        noise += np.sqrt(self.penalty) * sampling.rng.standard_normal(len(step))
        return self.fitted + cho_solve(factor, noise, check_finite=False)


def choose(log_odds: Floats, rng: np.random.Generator) -> Integers:
    """For each column, a row drawn with these odds."""
    totals = np.exp(log_odds - log_odds.max(axis=0)).cumsum(axis=0)
    return (totals < rng.random(totals.shape[1]) * totals[-1]).sum(axis=0)
