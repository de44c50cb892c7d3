"""Quantities that would rest on imputed values alone, such as a question never put to men."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from pdpe_r.arrays import Integers
from pdpe_r.data.sample import Sample

# Rows say nothing of a feature if it was observed in under both this many and this share of them.
MIN_OBSERVED, MIN_OBSERVED_SHARE = 5, 0.2
MIN_LEVEL_ROWS = 10  # A rarer level may lack a feature by chance.


def unobserved_reasons(
    sample: Sample, imputed: Mapping[Hashable, np.ndarray], sets: Sequence[tuple[int, ...]]
) -> np.ndarray:
    """All rows and each subgroup x sets of features: why there is no answer, or ""."""
    groups = [np.arange(len(sample.y)), *(sample.by.rows if sample.by else ())]
    reasons = np.full((len(groups), len(sets)), "", dtype=object)
    features = dict(enumerate(sample.features))
    seen = {j: ~imputed[f.name] for j, f in features.items() if f.name in imputed}
    levels = {
        j: np.nan_to_num(f.numbers(sample.frame), nan=len(f.levels)).astype(np.uint8)
        for j, f in features.items()
        if f.levels
    }
    for number, rows in enumerate(groups):
        for at, members in enumerate(sets):
            for j in seen.keys() & members:
                lack = f"{features[j].name!r} is all but never observed"
                if _some_lack(np.zeros_like(rows), seen[j][rows]):
                    reasons[number, at] = lack
                for k in (levels.keys() & members) - {j}:
                    if _some_lack(levels[k][rows], seen[j][rows]):
                        reasons[number, at] = f"{lack} at a level of {features[k].name!r}"
    return reasons


def _some_lack(codes: Integers, seen: np.ndarray) -> bool:
    sizes, observed = np.bincount(codes), np.bincount(codes, seen)
    too_few = observed < np.minimum(MIN_OBSERVED, MIN_OBSERVED_SHARE * sizes)
    return bool((too_few & (sizes >= MIN_LEVEL_ROWS)).any())
