"""One estimand in one group: the weights on residuals that cancel the learner's bias."""

from collections.abc import Sequence

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.inference.correction.groups import Group, Slab
from pdpe_r.inference.correction.terms import Terms
from pdpe_r.inference.smoothing.shapes import products

# A feature, and what is added to it or else what it is set to.
Setting = tuple[int, float, bool]


class Representer:
    """Give every slab to `gather`, call `solve`, and then give each to `scores`."""

    def __init__(
        self, group: Group, own: Terms, corners: Sequence[Sequence[Setting]], on_link: bool
    ) -> None:
        self.group, self.own, self.corners, self.on_link = group, own, corners, on_link
        self.members = [j for j, _, _ in corners[0]]
        factors, common = group.study.factors, group.common
        self.terms = Terms.join([(t.factors, t.ridge) for t in (common, own)], len(own.factors))
        moving = np.zeros(self.terms.factors.max() + 1, dtype=bool)
        moving[factors.width :] = True
        for j in self.members:
            moving[factors.starts[j] : factors.starts[j + 1]] = True
        self.changed = np.flatnonzero(moving[self.terms.factors].any(axis=0))

        self.weight, self.sums = 0.0, np.zeros((2, len(corners)))
        self.gradient = np.zeros((len(self.terms.ridge), len(corners)))
        # All terms x own terms.
        self.information = np.zeros((len(self.terms.ridge), len(own.ridge)))
        self.score = np.zeros(len(self.terms.ridge))

    def gather(self, slab: Slab, predictions: Floats, raw: Floats) -> None:
        """`predictions` and their index `raw` are models x corners x the slab's rows."""
        weights, index, means = self._at_corners(slab, raw)
        self.weight += weights.sum()
        self.sums += [means @ weights, (raw if self.on_link else predictions)[0] @ weights]
        own = products(slab.factors, self.own.factors)
        weighted = (own * slab.variances).T
        self.information += np.vstack([slab.common @ weighted, own @ weighted])
        self.score += np.concatenate([slab.common @ slab.freed, own @ slab.freed])

        family = self.group.study.response.family
        slopes = weights * (np.ones_like(means) if self.on_link else family.variance(means))
        gradient = np.vstack([slab.common @ slopes.T, own @ slopes.T])
        gradient[self.changed] = self._changed_gradient(slab, index, slopes)
        self.gradient += gradient

    def _at_corners(self, slab: Slab, raw: Floats) -> tuple[Floats, Floats, Floats]:
        """A row in which a moved feature is set apart has no weight."""
        study = self.group.study
        weights = study.weights[slab.rows]
        for j in self.members:
            if study.factors.shapes[j].apart:
                weights = weights * ~np.isnan(study.numbers[j][slab.rows])
        index = self.group.calibrated(raw)
        return weights, index, index if self.on_link else study.response.family.mean(index)

    def _changed_gradient(self, slab: Slab, index: Floats, slopes: Floats) -> Floats:
        """The sums of the terms that differ between corners. It borrows the slab's factors."""
        study, factors, terms = self.group.study, slab.factors, self.terms.factors[:, self.changed]
        starts, shapes = study.factors.starts, study.factors.shapes
        spans = {j: slice(starts[j], starts[j + 1] - shapes[j].apart) for j in self.members}
        observed = {j: factors[span].copy() for j, span in spans.items()}
        observed_index = factors[starts[-1] :].copy()
        sums = np.empty((len(self.changed), len(self.corners)))
        for number, corner in enumerate(self.corners):
            for j, value, is_step in corner:
                if not is_step:
                    factors[spans[j]] = shapes[j].columns(np.array([value]))
                elif value:
                    if j not in slab.stepped:
                        moved = shapes[j].columns(study.numbers[j][slab.rows] + value)
                        slab.stepped[j] = np.nan_to_num(moved) if shapes[j].apart else moved
                    factors[spans[j]] = slab.stepped[j]
                else:
                    factors[spans[j]] = observed[j]
            factors[starts[-1] :] = self.group.index_factors(index[number])
            sums[:, number] = products(factors, terms) @ slopes[number]
        for j, span in spans.items():
            factors[span] = observed[j]
        factors[starts[-1] :] = observed_index
        return sums

    def solve(self) -> None:
        """The own terms join the group's inverse through their Schur complement."""
        group, count = self.group, len(self.group.inverse)
        self.weight = self.weight or np.inf
        common, own = np.split(self.gradient / self.weight, [count])
        across, within = np.split(self.information, [count])
        shared = group.inverse @ across
        schur = within + np.diag(group.row_information * self.own.ridge) - across.T @ shared
        on_own = np.linalg.solve(schur, own - shared.T @ common)
        self.coefficients = np.vstack([group.inverse @ common - shared @ on_own, on_own])
        plug_in, self.model_means = self.sums / self.weight
        self.means = plug_in + self.score @ self.coefficients

    def scores(self, slab: Slab, raw: Floats) -> tuple[Floats, Floats]:
        """Each row's share of the error, and the SD that the model expects of its residual's."""
        weights, _, means = self._at_corners(slab, raw)
        common, own = np.split(self.coefficients, [len(slab.common)])
        representer = common.T @ slab.common + own.T @ products(slab.factors, self.own.factors)
        spread = (means - self.means[:, None]) * (weights / self.weight)
        return spread + representer * slab.residuals, representer * np.sqrt(slab.noise)
