"""The tables of `explain`, which add what only one model's rows can show."""

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.effects.estimands import Contrast, Kind
from pdpe_r.effects.sums import LOG_ODDS, Totals
from pdpe_r.effects.ttest import paired_t_test
from pdpe_r.inference.estimates import Estimates
from pdpe_r.results.tables import Columns, Tabulator, empty_table

ORDER = {
    "effects": (
        *("feature", "contrast", "estimate", "relative", "conf_low", "conf_high", "extrapolated"),
        *("std_error", "mean_absolute", "estimate_logit", "rows"),
        *("mean_before", "mean_after", "ratio", "ratio_low", "ratio_high"),
    ),
    "interactions": (
        *("feature_1", "feature_2", "joint", "estimate", "estimate_logit"),
        *("paper_contrast", "paper_t", "paper_p", "p_value", "p_adjusted", "flagged"),
        *("contrast_1", "contrast_2", "note"),
    ),
    "joint": ("features", "contrast", "estimate", "conf_low", "conf_high"),
    "curves": ("feature", "value", "estimate", "conf_low", "conf_high"),
}


def model_tables(
    tabulator: Tabulator, means: Estimates, totals: Totals, tests: pd.DataFrame, scale: int
) -> dict[str, pd.DataFrame]:
    def in_log_odds(kind: Kind, contrast: Contrast) -> Floats:
        values = tabulator.questions.signs(kind, contrast) @ totals.corners.mean[LOG_ODDS]
        return values * (1.0 if totals.all_probabilities else np.nan)

    columns: dict[str, Columns] = {}
    columns["effects"] = tabulator.effects(means) | {
        "extrapolated": totals.outside.mean,
        "mean_absolute": totals.absolute.mean[scale],
        "estimate_logit": in_log_odds("effect", "change"),
        "rows": totals.rows,
    }
    if tabulator.questions.of("pair"):
        t, p = paired_t_test(totals.paper, totals.rounding)
        columns["interactions"] = {
            **tabulator.interactions(means),
            **tabulator.tested_pairs(tests),
            "estimate_logit": in_log_odds("pair", "four_corner"),
            "paper_contrast": np.where(totals.paper.weight > 0, totals.paper.mean, np.nan),
            "paper_t": t,
            "paper_p": p,
        }
    if tabulator.questions.of("joint"):
        columns["joint"] = tabulator.joint(means)
    if tabulator.questions.of("curve"):
        columns["curves"] = tabulator.curves(means)
    return {
        name: pd.DataFrame({column: columns[name][column] for column in order}, copy=False)
        if name in columns
        else empty_table(order).copy()
        for name, order in ORDER.items()
    }
