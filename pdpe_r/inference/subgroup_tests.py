"""The calibrated tests of a sample's pairs, with the level shared among its subgroups."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from pdpe_r.data.sample import Sample


def tests_by_subgroup(
    sample: Sample,
    pairs: Sequence[tuple[int, ...]],
    adjust: str,
    progress: bool | None,
    tables: Callable[[], Iterable[Sample]] | None = None,
) -> list[pd.DataFrame]:
    """The calibrated tests on all rows, then in each subgroup, pooled over any imputed `tables`."""
    subgroups = len(sample.by.labels) if sample.by else 0
    if not (sample.has_outcome and pairs):
        untested = {"p_value": np.nan, "p_adjusted": np.nan, "note": ""}
        return [pd.DataFrame(untested, index=range(len(pairs)))] * (1 + subgroups)
    from pdpe_r.inference.pair_tests import pair_p_values

    def test(parts: Iterable[Sample], families: int) -> pd.DataFrame:
        tested = pair_p_values(parts, pairs, adjust=adjust, progress=progress)
        # Each subgroup is one more chance of a false pair, so they share the level.
        return tested.assign(p_adjusted=(tested["p_adjusted"] * families).clip(upper=1))

    tables = tables or sample.unstacked
    return [test(tables(), 1)] + [
        test((table.take(table.by.rows[k]) for table in tables() if table.by), subgroups)
        for k in range(subgroups)
    ]
