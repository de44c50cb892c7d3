"""Cox's regression for one way in which follow-up ends, at a cost linear in the rows."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.sparse import csr_array

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.follow_up import FollowUp
from pdpe_r.inference.gram import weighted_gram

MAX_STEPS = 30
TOLERANCE = 1e-3  # The next step's squared length, in standard errors, once the fit has converged.
MAX_LOG_RATIO = 30  # Keeps sums over the rows at risk finite.


@dataclass(frozen=True, eq=False)
class Hazards:
    moments: Floats
    # The baseline's cumulative hazard past none, one, two... of those moments.
    cumulative: Floats
    # For each row, at how many of the moments it was at risk, and its hazard ratio.
    at_risk: Integers
    ratios: Floats
    slopes: Floats

    def until(self, times: Floats) -> Floats:
        return self.cumulative[self.moments.searchsorted(times, side="right")]

    def before(self, times: Floats | float) -> Floats:
        return self.cumulative[self.moments.searchsorted(times)]


class RiskSets:
    """Sums over the rows at risk of each ending, with Efron's allowance for tied times."""

    def __init__(self, follow_up: FollowUp, ending: int, weights: Floats) -> None:
        self.moments, self.at_risk = follow_up.exits(ending)
        self.ended, self.weights = follow_up.ended_by(ending) & (weights > 0), weights
        self.size = len(self.moments) + 1
        ties = np.bincount(self.at_risk[self.ended], minlength=self.size)
        # For each ending in turn: its moment, the share of those tied with it that have gone
        # before, and their mean weight.
        self.moment = np.repeat(np.arange(self.size), ties)
        self.gone = (np.arange(ties.sum()) - (ties.cumsum() - ties)[self.moment]) / ties[
            self.moment
        ]
        self.weight = self._by_moment(weights * self.ended)[self.moment] / ties[self.moment]

    def _by_moment(self, values: Floats) -> Floats:
        return np.bincount(self.at_risk, values, self.size)

    def _over_ties(self, values: Floats) -> Floats:
        return np.bincount(self.moment, self.weight * values, self.size)

    def totals(self, ratios: Floats) -> Floats:
        """The weighted hazard ratios still at risk at each ending."""
        risks = self.weights * ratios
        staying = self._by_moment(risks)[::-1].cumsum()[::-1][self.moment]
        return staying - self.gone * self._by_moment(risks * self.ended)[self.moment]

    def hazards(self, ratios: Floats, slopes: Floats) -> Hazards:
        cumulative = self._over_ties(1 / self.totals(ratios)).cumsum()
        return Hazards(self.moments, cumulative, self.at_risk, ratios, slopes)

    def time_at_risk(self, totals: Floats) -> Floats:
        """The baseline hazard that each row met."""
        spared = self._over_ties(self.gone / totals)[self.at_risk] * self.ended
        return self._over_ties(1 / totals).cumsum()[self.at_risk] - spared

    def mean_squares(self, x: Floats, ratios: Floats, totals: Floats) -> Floats:
        """Summed over the endings, the outer product of the mean row at risk."""
        rows, risks = np.arange(len(ratios)), self.weights * ratios
        leaving, tied = (
            csr_array((values, (self.at_risk, rows)), shape=(self.size, len(rows))) @ x
            for values in (risks, risks * self.ended)
        )
        staying = leaving[::-1].cumsum(axis=0)[::-1]
        plain, once, twice = (self._over_ties(self.gone**k / totals**2) for k in range(3))
        cross = (staying.T * once) @ tied
        return (staying.T * plain) @ staying - cross - cross.T + (tied.T * twice) @ tied


def fit_hazards(x: Floats, sets: RiskSets, penalty: float) -> Hazards:
    """`x` is rows x columns, and `penalty` the precision of a normal prior on each slope."""
    events = sets.weights * sets.ended
    slopes, step, last_loss = np.zeros(x.shape[1]), np.zeros(x.shape[1]), np.inf
    for _ in range(MAX_STEPS):
        index = (x @ slopes).clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)
        ratios = np.exp(index)
        totals = sets.totals(ratios)
        loss = sets.weight @ np.log(totals) - events @ index + penalty / 2 * slopes @ slopes
        if loss > last_loss:
            step /= 2
            slopes -= step
            continue
        expected = sets.weights * ratios * sets.time_at_risk(totals)
        gradient = (events - expected) @ x - penalty * slopes
        information = weighted_gram(x.T, expected) - sets.mean_squares(x, ratios, totals)
        step = solve(information + penalty * np.eye(len(slopes)), gradient, assume_a="sym")
        if step @ gradient < TOLERANCE:
            break
        slopes, last_loss = slopes + step, loss
    return sets.hazards(ratios, slopes)
