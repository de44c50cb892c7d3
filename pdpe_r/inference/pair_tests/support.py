"""When the data cannot support the test. Each function gives the reason, or "" if there is none."""

from collections.abc import Sequence

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import Feature
from pdpe_r.inference.pair_tests.bases import MIN_LEVEL_ROWS, Basis
from pdpe_r.inference.pair_tests.design import Design
from pdpe_r.inference.pair_tests.null_model import NullModel

MIN_CASES = 20
CASES_PER_SLOPE = 2
MIN_CLUSTERS = 30
MIN_CELL_ROWS = 5
MAX_TESTED_FEATURES = 500
MAX_COLUMNS = 2000
# Signs of separation: the fit expects almost no squared error, or only the prior holds it back,
# and its squared error is then about 0.4 of what it expects instead of all of it.
MIN_EXPECTED_ERROR = 5.0
MIN_ERROR_SHARE = 0.6
# A smaller share of the outcome's variance than this may be the binning, not noise.
MIN_NOISE = 1e-4

SEPARATED = "the features separate the two classes almost perfectly"
TIED = "the two features are so closely tied that the other terms determine their product"
TOO_MANY_CELLS = "there are too many combinations of levels for the size of the data"


def count_cases(y: Floats, binary: bool) -> int:
    """The rows of the rarer class; a continuous outcome counts as two even classes."""
    return int(min(y.sum(), len(y) - y.sum())) if binary else len(y) // 2


def most_columns(design: Design) -> int:
    return min(MAX_COLUMNS, design.rows // 2)


def data_obstacle(
    features: Sequence[Feature], y: Floats, binary: bool, clusters: Integers | None
) -> str:
    if len(features) > MAX_TESTED_FEATURES:
        return f"{len(features):,} features is past the test's limit of {MAX_TESTED_FEATURES}"
    slopes = sum(feature.setting_count - 1 for feature in features)
    cases, needed = count_cases(y, binary), max(MIN_CASES, CASES_PER_SLOPE * slopes)
    if cases < needed and binary:
        return f"the rarer class has {cases:,} rows, and these features need {needed:,}"
    if cases < needed:
        return f"there are {len(y):,} rows, and these features need {2 * needed:,}"
    if y.min() == y.max():
        return "the outcome does not vary"
    if clusters is not None and clusters[-1] + 1 < MIN_CLUSTERS:
        return f"there are {clusters[-1] + 1} clusters, and a robust test needs {MIN_CLUSTERS}"
    return ""


def design_obstacle(design: Design) -> str:
    need = f"the main effects take {design.width:,} columns"
    if design.width > MAX_COLUMNS:
        return f"{need}, past the test's limit of {MAX_COLUMNS:,}"
    if design.width > most_columns(design):
        return f"{need}, which need {2 * design.width:,} rows"
    return ""


def feature_obstacle(feature: Feature, basis: Basis, binary: bool) -> str:
    if basis.straight:
        return ""
    if basis.continuous:
        return f"{feature.name!r} has one value in all but a few rows"
    classes = " and both classes" if binary else ""
    return f"{feature.name!r} lacks two levels that each have {MIN_LEVEL_ROWS} rows{classes}"


def cell_obstacle(first: Basis, second: Basis) -> str:
    two_by_two = len(first.table) == len(second.table) == 1
    if two_by_two and np.bincount(2 * first.bins + second.bins, minlength=4).min() < MIN_CELL_ROWS:
        return f"one of the four combinations of levels has under {MIN_CELL_ROWS} rows"
    return ""


def fit_obstacle(null: NullModel) -> str:
    if null.probability is None:
        exact = null.residuals.var() < MIN_NOISE
        return "the features fix the outcome, leaving no noise to test against" if exact else ""
    variances = null.probability * (1 - null.probability)
    expected, observed = variances.sum(), variances @ null.residuals**2
    separated = expected < MIN_EXPECTED_ERROR or observed < MIN_ERROR_SHARE * expected
    return SEPARATED if separated else ""
