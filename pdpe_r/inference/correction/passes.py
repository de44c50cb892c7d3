"""Two passes over blocks of rows for a batch of estimands: for their means, then their scores."""

from collections.abc import Iterator, Sequence

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.effects.estimands import Estimand
from pdpe_r.inference.correction.covariance import ClusterCovariance, CovariancePiece, RowCovariance
from pdpe_r.inference.correction.folds import CrossFit
from pdpe_r.inference.correction.groups import Slab
from pdpe_r.inference.correction.representer import Representer
from pdpe_r.inference.smoothing.shapes import row_blocks
from pdpe_r.runtime.progress import Advance

# This many predictions are kept for the second pass. Any more are made again.
KEPT_PREDICTIONS = 2**22


class Passes:
    """`representers` is estimands x groups."""

    def __init__(
        self,
        fits: CrossFit,
        estimands: Sequence[Estimand],
        representers: Sequence[Sequence[Representer]],
        advance: Advance,
    ) -> None:
        self.fits, self.estimands, self.representers = fits, estimands, representers
        self.groups = [representer.group for representer in representers[0]]
        self.study, self.advance = self.groups[0].study, advance
        self._kept: dict[int, Floats] = {}

    def solve(self) -> None:
        for slabs, predictions in self._blocks():
            for by_group, at in zip(self.representers, predictions, strict=True):
                raw = self.study.index(at)
                for representer, slab in zip(by_group, slabs, strict=True):
                    representer.gather(slab, at[..., slab.places], raw[..., slab.places])
        for by_group in self.representers:
            for representer in by_group:
                representer.solve()

    def covariances(self) -> list[list[CovariancePiece]]:
        clusters = self.study.clusters
        covariances = [
            RowCovariance(by_group) if clusters is None else ClusterCovariance(by_group, clusters)
            for by_group in self.representers
        ]
        for slabs, predictions in self._blocks():
            for covariance, at in zip(covariances, predictions, strict=True):
                raw, pairs = self.study.index(at), zip(covariance.representers, slabs, strict=True)
                covariance.add(slabs, [r.scores(slab, raw[..., slab.places]) for r, slab in pairs])
        return [covariance.pieces() for covariance in covariances]

    def _blocks(self) -> Iterator[tuple[list[Slab], list[Floats]]]:
        """Each group's slab, and each estimand's predictions."""
        study, ends = self.study, np.cumsum([len(each.corners) for each in self.estimands])
        for block in row_blocks(len(study.weights), max(study.factors.width, ends[-1] // 2)):
            if (predictions := self._kept.get(block.start)) is None:
                predictions = self.fits.corners(block, self.estimands)
                if block.stop * ends[-1] * len(predictions) <= KEPT_PREDICTIONS:
                    self._kept[block.start] = predictions
            values = study.factors.values(study.numbers, block)
            slabs = [group.slab(block, values) for group in self.groups]
            yield slabs, np.split(predictions, ends[:-1], axis=1)
            self.advance(predictions[0].size)
