"""Rubin's rules: several imputed tables' estimates as one, with the doubt that imputing adds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from pdpe_r.arrays import Floats
from pdpe_r.inference.estimates import Estimates


@dataclass(frozen=True, eq=False, kw_only=True)
class Pooled(Estimates):
    """It keeps its two parts, since each contrast has its own share of missing information."""

    within: Estimates
    # Values x imputations: how far each imputation's values are from their mean.
    deviations: Floats

    @classmethod
    def of(cls, within: Estimates, deviations: Floats) -> Self:
        m = deviations.shape[1]
        spread = deviations * np.sqrt((1 + 1 / m) / (m - 1))
        covariances = tuple(part + _between(spread, part) for part in within.covariances)
        # Barnard and Rubin's degrees of freedom.
        total = np.max([part.diagonal() for part in covariances], axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            missing = np.where(total > 0, (spread**2).sum(axis=1) / total, 0).clip(0, 1 - 1e-9)
            complete = np.asarray(within.freedom, dtype=float)
            observed = complete * (1 - 2 / (complete + 3)) * (1 - missing)
            freedom = 1 / (missing**2 / (m - 1) + 1 / observed)
        parts = within.values, covariances, freedom, within.reasons
        return cls(*parts, within=within, deviations=deviations)

    def combine(self, signs: csr_array) -> Self:
        return self.of(self.within.combine(signs), signs @ self.deviations)

    def transformed(self, values: Floats, slopes: Floats) -> Self:
        deviations = np.nan_to_num(slopes)[:, None] * self.deviations
        return self.of(self.within.transformed(values, slopes), deviations)


def pooled(parts: Sequence[Estimates]) -> Estimates:
    """A value is withheld if half of the imputations or more cannot support it."""
    if len(parts) == 1:
        return parts[0]
    values = np.column_stack([part.values for part in parts])
    rivals = zip(*(part.covariances for part in parts), strict=True)
    covariances = tuple(sum(each[1:], each[0]) / len(parts) for each in rivals)
    freedom = np.median([np.broadcast_to(part.freedom, len(values)) for part in parts], axis=0)
    notes = np.column_stack([part.notes for part in parts])
    reasons = np.full(len(values), "", object)
    for at in np.flatnonzero((notes != "").mean(axis=1) >= 0.5):
        reasons[at] = mode(filter(None, notes[at]))
    within = Estimates(values.mean(axis=1), covariances, freedom, reasons)
    return Pooled.of(within, values - within.values[:, None])


def _between(spread: Floats, pattern: csr_array) -> csr_array:
    """The covariance between imputations, for the entries that `pattern` holds."""
    cells = (abs(pattern) + eye_array(len(spread))).tocoo()
    entries = sum(column[cells.row] * column[cells.col] for column in spread.T)
    return csr_array((entries, (cells.row, cells.col)), shape=pattern.shape)
