"""Score tests for a step in every gap of one number, from cumulative sums.

Every column here is multiplied by the roots of the rows' weights.
"""

from dataclasses import dataclass

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.smoothing.newton import Response, newton_step
from pdpe_r.inference.smoothing.shapes import Jump

LEAST_SIDE = 10
# A jump's score must pass this plus twice the log of the rows.
MARGIN = 4.0
# In SDs of what jumps. Where there is no noise, anything that the curves miss would count.
LEAST_HEIGHT = 0.1
# The widths of blurred jumps, roughly on the logit of the rank.
BLURS = np.array([0.3, 0.6, 1.2])
# The true cut may lie wherever the score is within this of its peak.
DOUBT = 6.0
RIDGE, LEAST_INFORMATION, LINK_STEPS = 1e-3, 0.1, 5
# Scores this close are tied, and the first wins.
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Rows:
    """What the scans of all features share."""

    response: Response
    # The part of the outcome that the strongest lines explain.
    explained: Floats
    clusters: Integers | None


def squares(columns: Floats) -> Floats:
    return np.einsum("ij,ij->i", columns, columns)


def projected(columns: Floats, basis: Floats) -> Floats:
    return columns @ basis.T @ _inverse(basis) @ basis


def _inverse(basis: Floats) -> Floats:
    return np.linalg.inv(basis @ basis.T + RIDGE * np.eye(len(basis)))


class Scan:
    """`x`, `basis` and `targets` follow `order`, in which `x` rises.

    The first column of the basis is the constant, and the first target is the outcome.
    """

    def __init__(
        self, rows: Rows, order: Integers, x: Floats, basis: Floats, targets: Floats
    ) -> None:
        self.rows, self.order, self.x, self.basis = rows, order, x, basis
        inverse = _inverse(basis)
        self.residuals = targets - targets @ basis.T @ inverse @ basis
        self.noise = np.maximum(squares(self.residuals), 1e-9) / len(x)
        below = (basis * basis[0]).cumsum(axis=1)
        information = below[0] - np.einsum("ij,ij->j", below, inverse @ below)
        information[: LEAST_SIDE - 1] = information[-LEAST_SIDE:] = 0
        information[:-1] *= x[:-1] < x[1:]
        self.information = np.where(information < LEAST_INFORMATION, np.inf, information)
        # Targets x the row after which the step comes.
        self.sums = (self.residuals * basis[0]).cumsum(axis=1)
        self.scores = self.sums**2 / self.information / self.noise[:, None]

    def strongest(self) -> Jump | None:
        """The best step of any target, if it is beyond chance."""
        least, best = MARGIN + 2 * np.log(len(self.x)), None
        for target, peak in enumerate(self.scores.max(axis=1)):
            if peak > least:
                at = int(np.argmax(self.scores[target] > peak - ROUNDING))
                if (score := self._checked(target, at)) > least:
                    least, best = score + ROUNDING, (target, at)
        return self._jump(*best) if best else None

    def _unexplained(self, columns: Floats) -> Floats:
        weighted = columns * self.basis[0]
        return weighted - projected(weighted, self.basis)

    def _checked(self, target: int, at: int) -> float:
        """The score, or less if the rows near the step are noisier than most, or clustered."""
        total, step = self.sums[target, at], 1.0 * (self.x <= self.x[at])
        if abs(total) < LEAST_HEIGHT * self.information[at]:
            return 0.0
        parts = self._unexplained(step) * self.residuals[target]
        if self.rows.clusters is not None:
            parts = np.bincount(self.rows.clusters[self.order], parts)
        score = min(self.scores[target, at], total**2 / max(parts @ parts, 1e-9))
        return score if target else min(score, self._on_link(step) + MARGIN)

    def _on_link(self, step: Floats) -> float:
        """The outcome's score on the scale of its link. A risk that levels off can mimic a step."""
        response = self.rows.response.take(self.order)
        terms = np.vstack([self.basis, self.rows.explained[self.order]]) / self.basis[0]
        index, coefficients = np.full(len(step), response.null_index), np.zeros(len(terms))
        ridge = np.full(len(terms), RIDGE)
        for _ in range(LINK_STEPS):
            newton_step(lambda: [(slice(None), terms)], response, index, coefficients, ridge)
        residuals, variances = response.errors(index)
        roots = np.sqrt(variances)
        left = roots * step - projected(roots * step, roots * terms)
        return float((residuals @ step) ** 2 / (left @ left + RIDGE)) / response.dispersion(index)

    def _jump(self, target: int, at: int) -> Jump:
        """A sharp one, unless a blurred one fits better."""
        x, scores, below = self.x, self.scores[target], at + 1
        cut, share = (x[at] + x[below]) / 2, below / len(x)
        reach = (BLURS * below * (len(x) - below) / len(x)).astype(int)
        widths = (x.take(below + reach, mode="clip") - x.take(at - reach, mode="clip")) / 2
        ramps = self._unexplained(np.tanh((x - cut) / widths[:, None]))
        blurred = (ramps @ self.residuals[target]) ** 2 / (squares(ramps) + LEAST_INFORMATION)
        if blurred.max() > scores[at] * self.noise[target]:
            return Jump(cut, widths[blurred.argmax()], share)
        # Where only a follower jumps, the outcome is the same on either side.
        if self.scores[0, at] <= DOUBT:
            return Jump(cut, 0.0, share)
        near = np.flatnonzero(scores > scores[at] - DOUBT)
        return Jump(cut, 0.0, share, (x[near[0]], x[near[-1] + 1]))
