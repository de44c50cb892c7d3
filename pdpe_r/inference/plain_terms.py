"""Each feature as a few columns, for the working models of censoring and of missing values."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Sample
from pdpe_r.inference.bases import continuous_basis

DEGREE = 3


@dataclass(frozen=True, eq=False)
class PlainTerms:
    # None for subgroups that are no feature.
    name: Hashable
    # Each row's value or level; NaN for a gap, and for a value that is set apart.
    values: Floats
    gaps: np.ndarray
    continuous: bool
    # Columns x bins, and each row's bin. The last bin is for the rows that have no value.
    table: Floats
    bins: Integers
    # How many of the first columns are the trend, or the levels, and which columns bend it.
    straight: int
    bends: np.ndarray


def adjusters(sample: Sample) -> list[PlainTerms]:
    """The features in the order of their names, and the subgroups if they are not among them."""
    gaps, no_gaps = sample.gaps(), np.zeros(len(sample.y), dtype=bool)
    terms = [
        _terms(f.name, f.numbers(sample.frame), gaps.get(f.name, no_gaps), not f.levels)
        for f in sorted(sample.features, key=lambda feature: str(feature.name))
    ]
    if sample.by and sample.by.name not in {str(feature.name) for feature in sample.features}:
        terms.append(_terms(None, sample.by.codes.astype(float), no_gaps, False))
    return terms


def _terms(name: Hashable, values: Floats, gaps: np.ndarray, continuous: bool) -> PlainTerms:
    known = ~np.isnan(values)
    codes: Integers
    levels, codes = np.unique(values[known], return_inverse=True)
    if continuous := continuous and len(levels) > 2:
        basis = continuous_basis(values[known], DEGREE)
        table, codes, straight = basis.table, basis.bins, 1
        bent = range(1, len(table) - 1)
    else:
        # Many levels have a column each, so that no prior singles out the reference level.
        table = np.eye(len(levels)) - np.bincount(codes)[:, None] / max(len(codes), 1)
        table = 2 * table[1:] if len(levels) <= 2 else 2 * table
        straight, bent = len(table), range(0)
    table = np.pad(table, [(0, 0), (0, 1)])
    if (~known & ~gaps).any():
        table = np.vstack([table, np.arange(table.shape[1]) == table.shape[1] - 1])
    bins = np.full(len(values), table.shape[1] - 1, dtype=np.uint16)
    bins[known] = codes
    bends = np.isin(np.arange(len(table)), bent)
    return PlainTerms(name, values, gaps, continuous, table, bins, straight, bends)
