"""From a table and its outcome to a p-value for each pair, or the reason why there is none."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from pdpe_r.analysis.pair_tests.bases import MIN_LEVEL_ROWS, Basis, continuous_basis, level_basis
from pdpe_r.analysis.pair_tests.design import Design, Pair
from pdpe_r.analysis.pair_tests.search import search
from pdpe_r.core.arrays import Floats, Integers
from pdpe_r.core.errors import InputError
from pdpe_r.core.features import Feature
from pdpe_r.core.frames import quoted
from pdpe_r.core.outcome import Outcome

DESCRIPTION = (
    "Each pair was tested on the data by score tests of its product and of the product's "
    "quadratic bends, against a regression with a smooth main effect for every feature and with "
    "every other clearly interacting pair."
)

MIN_CASES = 20
MIN_CLUSTERS = 30
MIN_CELL_ROWS = 5
CASES_PER_SLOPE = 2
DEGREES = (4, 8)
# Past the first number of columns the curves are made stiffer; past the second there is no test.
ROOMY_COLUMNS, MAX_COLUMNS = 600, 2000
MAX_PAIR_COLUMNS = 400


def pair_p_values(
    frame: pd.DataFrame,
    features: Sequence[Feature],
    outcome: Outcome,
    pairs: Sequence[Pair],
    *,
    adjust: str = "holm",
    clusters: Integers | None = None,
) -> pd.DataFrame:
    """`p_value`, `p_adjusted` and `note` for each pair of positions in `features`.

    Where the data cannot support the test, the p-values are NaN and the note says why.
    """
    if adjust not in ("holm", "fdr"):
        raise InputError(f"`adjust` must be 'holm' or 'fdr', not {adjust!r}.")
    ordered = [(min(pair), max(pair)) for pair in pairs]
    wanted = list(dict.fromkeys(ordered))
    rows, left_out = _complete_rows(frame, features)
    if clusters is not None:
        rows = rows[np.argsort(clusters[rows], kind="stable")]
        clusters = np.unique(clusters[rows], return_inverse=True)[1]
    results = _test(frame, features, outcome, wanted, rows, clusters) if wanted else []

    p_values = np.array([p for p, _ in results], dtype=float)
    notes = [
        " ".join(filter(None, [f"No p-value: {why}." if np.isnan(p) else _sentence(why), left_out]))
        for p, why in results
    ]
    position = {pair: k for k, pair in enumerate(wanted)}
    take = [position[pair] for pair in ordered]
    return pd.DataFrame(
        {
            "p_value": p_values[take],
            "p_adjusted": adjusted(p_values, adjust)[take],
            "note": [notes[k] for k in take],
        }
    )


def adjusted(p_values: Floats, method: str) -> Floats:
    """Holm's or Benjamini and Hochberg's adjustment, over the pairs that have a p-value."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    ranks = np.arange(1, len(order) + 1)
    result = np.full(len(p_values), np.nan)
    if method == "holm":
        result[order] = np.maximum.accumulate(p_values[order] * ranks[::-1])
    else:
        result[order] = np.minimum.accumulate((p_values[order] * len(order) / ranks)[::-1])[::-1]
    return np.minimum(result, 1)


def _complete_rows(frame: pd.DataFrame, features: Sequence[Feature]) -> tuple[Integers, str]:
    complete, gaps = np.ones(len(frame), dtype=bool), {}
    for feature in features:
        if (missing := np.isnan(feature.numbers(frame))).any():
            complete &= ~missing
            gaps[feature.name] = missing.sum()
    rows = np.flatnonzero(complete)
    names = quoted(sorted(gaps, key=lambda name: -gaps[name]), most=3)
    note = f"Only the {len(rows):,} complete rows count; the rest lack {names}."
    return rows, note if gaps else ""


def _test(
    frame: pd.DataFrame,
    features: Sequence[Feature],
    outcome: Outcome,
    wanted: Sequence[Pair],
    rows: Integers,
    clusters: Integers | None,
) -> list[tuple[float, str]]:
    y = outcome.values[rows]
    # What limits a binary outcome is its rarer class.
    cases = int(min(y.sum(), len(y) - y.sum())) if outcome.binary else len(y) // 2
    units = cases if clusters is None or not len(y) else min(cases, 3 * (clusters[-1] + 1))
    if obstacle := _obstacle(features, outcome.binary, y, cases, clusters):
        return [(np.nan, obstacle)] * len(wanted)

    curves = sum(feature.kind == "continuous" for feature in features)
    degree = int(np.clip(min(round(units**0.25), ROOMY_COLUMNS // max(curves, 1) - 1), *DEGREES))
    events = y if outcome.binary else None
    bases = [_basis(feature, feature.numbers(frame)[rows], degree, events) for feature in features]
    design = Design(bases, clusters)
    most_columns = min(MAX_COLUMNS, len(y) / 2)
    if design.width > most_columns:
        return [(np.nan, _too_wide(design))] * len(wanted)

    terms, reasons = [], {}
    for pair in combinations(range(len(features)), 2):
        term = design.term(pair, min(MAX_PAIR_COLUMNS, units / 4))
        if reason := _pair_obstacle(pair, features, bases, term is not None, outcome.binary):
            reasons[pair] = reason
        elif term is not None:
            terms.append(term)
    if not (testable := set(wanted) - reasons.keys()):
        return [(np.nan, reasons[pair]) for pair in wanted]

    if not outcome.binary:
        y = (y - y.mean()) / y.std()
    found = search(design, y, outcome.binary, terms, testable, most_columns)
    tied = "the main effects already determine this pair's product, as when two columns are copies"
    results = []
    for pair in wanted:
        p = found.p_values.get(pair, np.nan)
        results.append((p, found.caution if p >= 0 else reasons.get(pair, found.obstacle or tied)))
    return results


def _basis(feature: Feature, values: Floats, degree: int, events: Floats | None) -> Basis:
    if feature.kind != "continuous":
        return level_basis(values, events)
    # Leaving out incomplete rows may have left a continuous feature only one or two values.
    if not ((values > values.min()) & (values < values.max())).any():
        return level_basis((values > values.min()).astype(float), events)
    return continuous_basis(values, degree)


def _obstacle(
    features: Sequence[Feature], binary: bool, y: Floats, cases: int, clusters: Integers | None
) -> str:
    slopes = sum(feature.setting_count - 1 for feature in features)
    needed = max(MIN_CASES, CASES_PER_SLOPE * slopes)
    if cases < needed and binary:
        return f"the rarer class has {cases:,} rows, and these features need {needed:,}"
    if cases < needed:
        return f"there are {len(y):,} rows, and these features need {2 * needed:,}"
    if y.min() == y.max():
        return "the outcome does not vary"
    if clusters is not None and clusters[-1] + 1 < MIN_CLUSTERS:
        return f"there are {clusters[-1] + 1} clusters, and a robust test needs {MIN_CLUSTERS}"
    return ""


def _too_wide(design: Design) -> str:
    need = f"the main effects take {design.width:,} columns"
    if design.width > MAX_COLUMNS:
        return f"{need}, past the limit of {MAX_COLUMNS:,}"
    return f"{need}, which need {2 * design.width:,} rows"


def _pair_obstacle(
    pair: Pair, features: Sequence[Feature], bases: Sequence[Basis], fits: bool, binary: bool
) -> str:
    for j in pair:
        if bases[j].continuous and not bases[j].straight:
            return f"{features[j].name!r} has one value in all but a few rows"
        if not bases[j].straight:
            classes = " and both classes" if binary else ""
            return f"{features[j].name!r} lacks two levels with {MIN_LEVEL_ROWS} rows{classes}"
    if not fits:
        return "the pair has too many combinations of levels for the size of the data"
    first, second = (bases[j] for j in pair)
    if len(first.table) == len(second.table) == 1:
        smallest = np.bincount(2 * first.bins + second.bins, minlength=4).min()
        if smallest < MIN_CELL_ROWS:
            return f"one of the pair's four combinations has {smallest} rows, under {MIN_CELL_ROWS}"
    return ""


def _sentence(words: str) -> str:
    return f"{words.capitalize()}." if words else ""
