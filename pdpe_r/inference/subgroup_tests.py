"""The calibrated tests of a sample's pairs, with the level shared among its subgroups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pdpe_r.data.sample import Sample


def tests_by_subgroup(
    sample: Sample, pairs: Sequence[tuple[int, ...]], adjust: str, progress: bool | None
) -> list[pd.DataFrame]:
    """The calibrated tests on all rows, then in each subgroup."""
    subgroups = sample.by.rows if sample.by else []
    if not (sample.has_outcome and pairs):
        untested = {"p_value": np.nan, "p_adjusted": np.nan, "note": ""}
        return [pd.DataFrame(untested, index=range(len(pairs)))] * (1 + len(subgroups))
    from pdpe_r.inference.pair_tests import pair_p_values

    def test(part: Sample, families: int) -> pd.DataFrame:
        tested = pair_p_values(part, pairs, adjust=adjust, progress=progress)
        # Each subgroup is one more chance of a false pair, so they share the level.
        return tested.assign(p_adjusted=(tested["p_adjusted"] * families).clip(upper=1))

    return [test(sample, 1), *(test(sample.take(rows), len(subgroups)) for rows in subgroups)]
