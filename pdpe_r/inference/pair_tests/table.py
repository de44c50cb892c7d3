"""From a table and its outcome to a p-value for each pair, or the reason why there is none."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import Feature
from pdpe_r.data.frames import quoted
from pdpe_r.data.sample import Sample
from pdpe_r.inference.estimates import adjusted
from pdpe_r.inference.pair_tests import support
from pdpe_r.inference.pair_tests.bases import Basis, Limits, continuous_basis, level_basis
from pdpe_r.inference.pair_tests.columns import NullColumns, Pair, Term
from pdpe_r.inference.pair_tests.null_model import NULL_MODELS
from pdpe_r.inference.pair_tests.search import search
from pdpe_r.runtime.progress import Advance, progress_bar

DESCRIPTION = (
    "Each pair was tested on the data by score tests of its product and of the product's "
    "quadratic bends, against a regression with a smooth main effect for every feature and with "
    "every other clearly interacting pair."
)

DEGREES = (4, 8)  # Between these, a curve's degree is the fourth root of the cases.
ROOMY_COLUMNS = 600  # With many features, curves are made stiffer to stay near this many columns.
MAX_PAIR_COLUMNS, CASES_PER_COLUMN = 400, 4  # Past either, a pair's test is slow or miscalibrated.
CASES_PER_CLUSTER = 3  # A cluster is worth a few cases, however many rows it has.


def pair_p_values(
    sample: Sample,
    pairs: Sequence[tuple[int, ...]],
    *,
    adjust: str = "holm",
    progress: bool | None = None,
) -> pd.DataFrame:
    """`p_value`, `p_adjusted` and `note` for each pair of positions in `features`.

    Where the data cannot support the test, the p-values are NaN and the note says why.
    """
    position: dict[Pair, int] = {}
    take = [position.setdefault((min(pair), max(pair)), len(position)) for pair in pairs]
    wanted = list(position)
    rows, left_out = _complete_rows(sample.frame, sample.features)
    if sample.clusters is not None:
        rows = rows[np.argsort(sample.clusters[rows], kind="stable")]
    sample = sample.take(rows) if left_out or sample.clusters is not None else sample
    with progress_bar("Testing pairs", len(wanted), progress) as advance:
        results = _test(sample, wanted, advance)

    p_values = np.array([p for p, _ in results], dtype=float)
    notes = ["; ".join(filter(None, [note, left_out])) for _, note in results]
    table = {"p_value": p_values, "p_adjusted": adjusted(p_values, adjust), "note": notes}
    return pd.DataFrame(table).iloc[take].reset_index(drop=True)


def _complete_rows(frame: pd.DataFrame, features: Sequence[Feature]) -> tuple[Integers, str]:
    incomplete = set(frame.columns[frame.isna().to_numpy().any(axis=0)])
    gaps = {f.name: np.isnan(f.numbers(frame)) for f in features if incomplete & set(f.columns)}
    rows = np.flatnonzero(sum(gaps.values(), np.zeros(len(frame))) == 0)
    names = quoted(sorted(gaps, key=lambda name: -gaps[name].sum()), most=3)
    note = f"the test uses only the {len(rows):,} complete rows, as the rest lack {names}"
    return rows, note if gaps else ""


def _test(sample: Sample, wanted: Sequence[Pair], advance: Advance) -> list[tuple[float, str]]:
    features, y, clusters = sample.features, sample.y, sample.clusters
    model = NULL_MODELS[type(sample.family)]
    if obstacle := support.data_obstacle(features, y, model, clusters):
        return [(np.nan, obstacle)] * len(wanted)

    size = min(model.cases(y), np.inf if clusters is None else CASES_PER_CLUSTER * clusters[-1])
    curves = sum(feature.kind == "continuous" for feature in features)
    degree = int(np.clip(min(round(size**0.25), ROOMY_COLUMNS // max(curves, 1) - 1), *DEGREES))
    bases = [_basis(f, f.numbers(sample.frame), degree, y, model.limits) for f in features]
    design = NullColumns(bases, clusters)
    if obstacle := support.design_obstacle(design):
        return [(np.nan, obstacle)] * len(wanted)

    # Copies of a feature share its results, so that column order does not choose between them.
    seen: dict[bytes, int] = {}
    original = [seen.setdefault(basis.fingerprint(), j) for j, basis in enumerate(bases)]
    stand_ins = [(min(original[i], original[j]), max(original[i], original[j])) for i, j in wanted]
    unfit = [support.feature_obstacle(*both, model) for both in zip(features, bases, strict=True)]
    terms, reasons = _terms(design, [j for j in seen.values() if not unfit[j]], size)
    found = search(design, y, model, terms, set(stand_ins), advance)

    results = []
    for (i, j), pair in zip(wanted, stand_ins, strict=True):
        p = found.p_values.get(pair, np.nan)
        reason = unfit[i] or unfit[j] or reasons.get(pair, found.obstacle)
        results.append((p, reason if np.isnan(p) else found.caution))
    return results


def _terms(
    design: NullColumns, usable: list[int], size: float
) -> tuple[list[Term], dict[Pair, str]]:
    """Every pair that can be tested, asked for or not, and why each of the others cannot."""
    terms, reasons = [], {}
    for pair in combinations(usable, 2):
        if (term := design.term(pair, min(MAX_PAIR_COLUMNS, size / CASES_PER_COLUMN))) is None:
            reasons[pair] = support.TOO_MANY_CELLS
        elif reason := support.cell_obstacle(*(design.bases[j] for j in pair)):
            reasons[pair] = reason
        else:
            terms.append(term)
    return terms, reasons


def _basis(feature: Feature, values: Floats, degree: int, y: Floats, limits: Limits) -> Basis:
    if feature.kind != "continuous":
        return level_basis(values, y, limits)
    # Leaving out incomplete rows may have left a continuous feature only one or two values.
    if not ((values > values.min()) & (values < values.max())).any():
        return level_basis((values > values.min()).astype(float), y, limits)
    return continuous_basis(values, degree)
