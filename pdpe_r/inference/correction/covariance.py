"""The covariance of one estimand's corner means, in every group, from the rows' scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.correction.groups import Slab
from pdpe_r.inference.correction.representer import Representer


@dataclass(frozen=True, eq=False)
class CovariancePiece:
    """Rival covariances of some of an estimand's values, which are numbered group by group."""

    values: Integers
    observed: Floats
    expected: Floats
    freedom: Floats


class RowCovariance:
    """Independent rows. The model's variance is a floor, for when a few residuals are small."""

    def __init__(self, representers: Sequence[Representer]) -> None:
        self.representers = representers
        corners = len(representers[0].corners)
        self.sums = np.zeros((len(representers), 2, corners, corners))

    def add(self, slabs: Sequence[Slab], scores: Sequence[tuple[Floats, Floats]]) -> None:
        self.sums += [[part @ part.T for part in parts] for parts in scores]

    def pieces(self) -> list[CovariancePiece]:
        corners = np.arange(self.sums.shape[-1])
        return [
            CovariancePiece(
                number * len(corners) + corners,
                observed,
                expected,
                np.full(len(corners), len(representer.group.rows) - 1.0),
            )
            for number, (representer, (observed, expected)) in enumerate(
                zip(self.representers, self.sums, strict=True)
            )
        ]


class ClusterCovariance:
    """Scores summed by cluster, which may span subgroups and blocks."""

    def __init__(self, representers: Sequence[Representer], clusters: Integers) -> None:
        self.representers, self.clusters = representers, clusters
        size = len(representers) * len(representers[0].corners)
        self.products = np.zeros((size, size))
        self.variances, self.squared_variances = np.zeros((2, size))
        # The last cluster so far, and its sums of scores and of expected variances.
        self.last, self.open = 0, np.zeros((2, size))

    def add(self, slabs: Sequence[Slab], scores: Sequence[tuple[Floats, Floats]]) -> None:
        ends = [self.clusters[slab.rows[-1]] for slab in slabs if len(slab.rows)]
        count = max([self.last, *ends]) - self.last + 1
        sums = np.zeros((2, len(slabs), len(scores[0][0]), count))
        for number, (slab, (observed, expected)) in enumerate(zip(slabs, scores, strict=True)):
            present, starts = np.unique(self.clusters[slab.rows] - self.last, return_index=True)
            sums[:, number][..., present] = np.add.reduceat([observed, expected**2], starts, axis=2)
        sums = sums.reshape(2, -1, count)
        sums[..., 0] += self.open
        self._close(sums[..., :-1])
        self.last, self.open = self.last + count - 1, sums[..., -1].copy()

    def _close(self, sums: Floats) -> None:
        scores, variances = sums
        self.products += scores @ scores.T
        self.variances += variances.sum(axis=1)
        self.squared_variances += (variances**2).sum(axis=1)

    def pieces(self) -> list[CovariancePiece]:
        """Satterthwaite's count of the clusters that matter gives the degrees of freedom."""
        self._close(self.open[..., None])
        effective = self.variances**2 / np.where(self.variances > 0, self.squared_variances, 1)
        freedom = np.maximum(effective - 1, 1)
        factor = np.sqrt(1 + 1 / freedom)
        covariance = self.products * np.outer(factor, factor)
        return [CovariancePiece(np.arange(len(freedom)), covariance, covariance, freedom)]
