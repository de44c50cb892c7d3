"""The calibrated tests of a design's pairs, with the level shared among its subgroups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pdpe_r.arrays import Integers
from pdpe_r.data.outcome import Outcome
from pdpe_r.data.sample import Design


def tests_by_subgroup(
    design: Design, outcome: Outcome | None, adjust: str, progress: bool | None
) -> list[pd.DataFrame]:
    """The calibrated tests on all rows, then in each subgroup."""
    pairs = design.questions.pairs
    subgroups = [] if None in design.subgroups else list(design.subgroups.values())
    if outcome is None or not pairs:
        untested = {"p_value": np.nan, "p_adjusted": np.nan, "note": ""}
        return [pd.DataFrame(untested, index=range(len(pairs)))] * (1 + len(subgroups))
    from pdpe_r.inference.pair_tests import pair_p_values

    def test(rows: Integers | slice, families: int) -> pd.DataFrame:
        tested = pair_p_values(
            design.frame.iloc[rows],
            design.features,
            replace(outcome, values=outcome.values[rows]),
            pairs,
            adjust=adjust,
            progress=progress,
            clusters=None if design.clusters is None else design.clusters[rows],
        )
        # Each subgroup is one more chance of a false pair, so they share the level.
        return tested.assign(p_adjusted=(tested["p_adjusted"] * families).clip(upper=1))

    return [test(slice(None), 1), *(test(rows, len(subgroups)) for rows in subgroups)]
