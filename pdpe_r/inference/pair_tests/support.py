"""When the data cannot support the test. Each function gives the reason, or "" if there is none."""

from collections.abc import Sequence

import numpy as np

from pdpe_r.arrays import Integers
from pdpe_r.data.features import Feature
from pdpe_r.data.sample import effective_rows
from pdpe_r.inference.bases import MIN_LEVEL_ROWS, Basis
from pdpe_r.inference.pair_tests.columns import NullColumns
from pdpe_r.inference.pair_tests.null_model import NullModel, NullResponse

# Below these, the tests did not hold their level in simulations.
MIN_CASES, CASES_PER_SLOPE, MIN_CLUSTERS, MIN_CELL_ROWS = 20, 2, 30, 5
# Time grows with the square of the features, and with the cube of the columns.
MAX_TESTED_FEATURES, MAX_COLUMNS = 500, 2000

TIED = "the two features are so closely tied that the other terms determine their product"
TOO_MANY_CELLS = "there are too many combinations of levels for the size of the data"


def most_columns(design: NullColumns) -> int:
    return min(MAX_COLUMNS, design.rows // 2)


def data_obstacle(
    features: Sequence[Feature],
    response: NullResponse,
    model: type[NullModel],
    clusters: Integers | None,
) -> str:
    if len(features) > MAX_TESTED_FEATURES:
        return f"{len(features):,} features is past the test's limit of {MAX_TESTED_FEATURES}"
    slopes = sum(feature.setting_count - 1 for feature in features)
    if (cases := model.cases(response)) < (needed := max(MIN_CASES, CASES_PER_SLOPE * slopes)):
        counts = {"rows": effective_rows(response.weights), "cases": cases, "needed": needed}
        weighted = " (unequally weighted rows count for less)" * bool((response.weights != 1).any())
        return model.shortage.format(**counts, even_rows=2 * needed) + weighted
    if response.y.min() == response.y.max():
        return "the outcome does not vary"
    if clusters is not None and clusters[-1] + 1 < MIN_CLUSTERS:
        return f"there are {clusters[-1] + 1} clusters, and a robust test needs {MIN_CLUSTERS}"
    return ""


def design_obstacle(design: NullColumns) -> str:
    need = f"the main effects take {design.width:,} columns"
    if design.width > MAX_COLUMNS:
        return f"{need}, past the test's limit of {MAX_COLUMNS:,}"
    if design.width > most_columns(design):
        return f"{need}, which need {2 * design.width:,} rows"
    return ""


def feature_obstacle(feature: Feature, basis: Basis, model: type[NullModel]) -> str:
    if basis.straight:
        return ""
    if basis.continuous:
        return f"{feature.name!r} has one value in all but a few rows"
    return f"{feature.name!r} lacks two levels that each have {MIN_LEVEL_ROWS} rows{model.needs}"


def cell_obstacle(first: Basis, second: Basis) -> str:
    two_by_two = len(first.table) == len(second.table) == 1
    if two_by_two and np.bincount(2 * first.bins + second.bins, minlength=4).min() < MIN_CELL_ROWS:
        return f"one of the four combinations of levels has under {MIN_CELL_ROWS} rows"
    return ""
