"""Every group's corner means, gathered an estimand at a time into one set of estimates."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from pdpe_r.arrays import Floats, Integers
from pdpe_r.effects.estimands import Questions
from pdpe_r.inference.correction.covariance import CovariancePiece
from pdpe_r.inference.correction.support import OUT_OF_BOUNDS
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.smoothing.newton import Response


class Answers:
    """Its arrays are groups x corners. Means and covariances are in the response's units."""

    def __init__(self, groups: int, questions: Questions) -> None:
        self.questions, shape = questions, (groups, int(questions.starts[-1]))
        self.means, self.model_means = np.full((2, *shape), np.nan)
        self.freedom, self.reasons = np.ones(shape), np.full(shape, "", dtype=object)
        self._places: list[Integers] = []
        self._pieces: list[CovariancePiece] = []

    def add_covariance(
        self, groups: Sequence[int], span: slice, pieces: Sequence[CovariancePiece]
    ) -> None:
        places = np.add.outer(self.means.shape[1] * np.array(groups), np.r_[span]).ravel()
        for piece in pieces:
            self.freedom.flat[places[piece.values]] = piece.freedom
            self._places.append(places[piece.values])
            self._pieces.append(piece)

    def withhold_beyond(self, low: float, high: float) -> None:
        """An effect's means must stay in range, since it has a ratio too."""
        kinds = [estimand.kind for estimand in self.questions.estimands]
        is_effect = np.repeat(kinds, np.diff(self.questions.starts)) == "effect"
        beyond = (self.means <= low) | (self.means >= high)
        self.reasons[is_effect & beyond & (self.reasons == "")] = OUT_OF_BOUNDS

    def estimates(self, response: Response) -> Estimates:
        observed = self._assemble([piece.observed for piece in self._pieces])
        expected = self._assemble([piece.expected for piece in self._pieces])
        return Estimates(
            response.origin + response.unit * self.means.ravel(),
            (response.unit**2 * observed, response.unit**2 * expected),
            self.freedom.ravel(),
            self.reasons.ravel(),
        )

    def _assemble(self, blocks: Sequence[Floats]) -> csr_array:
        none, size = np.empty(0, dtype=int), self.means.size
        rows = np.concatenate([none, *(at.repeat(len(at)) for at in self._places)])
        columns = np.concatenate([none, *(np.tile(at, len(at)) for at in self._places)])
        values = np.concatenate([none, *map(np.ravel, blocks)])
        return csr_array((values, (rows, columns)), shape=(size, size))
