"""From a table and its outcome to a p-value for each pair, or the reason why there is none."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import isnan
from statistics import mode

import numpy as np
import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.data.sample import Sample
from pdpe_r.inference.bases import feature_basis
from pdpe_r.inference.censoring import with_censoring_modelled
from pdpe_r.inference.estimates import adjusted
from pdpe_r.inference.pair_tests import support
from pdpe_r.inference.pair_tests.columns import NullColumns, Pair, Term
from pdpe_r.inference.pair_tests.evidence import UNTESTED, Evidence, pooled_p_values
from pdpe_r.inference.pair_tests.scored_nulls import null_model_for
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
    tables: Iterable[Sample],
    pairs: Sequence[tuple[int, ...]],
    *,
    adjust: str = "holm",
    progress: bool | None = None,
) -> pd.DataFrame:
    """`p_value`, `p_adjusted` and `note` for each pair of positions in `features`.

    `tables` is one sample, or each imputation of it. Where the data cannot support the test, the
    p-values are NaN and the note says why.
    """
    position: dict[Pair, int] = {}
    take = [position.setdefault((min(pair), max(pair)), len(position)) for pair in pairs]
    results = []
    with progress_bar("Testing pairs", None, progress) as advance:
        for table in tables:
            usable, left_out = _complete_rows(table)
            results.append(_test(usable, list(position), advance))

    p_values = pooled_p_values([[found for found, _ in result] for result in results])
    notes = [
        "; ".join(filter(None, [_commonest_note(tries, np.isnan(p)), left_out]))
        for p, tries in zip(p_values, zip(*results, strict=True), strict=True)
    ]
    columns = {"p_value": p_values, "p_adjusted": adjusted(p_values, adjust), "note": notes}
    return pd.DataFrame(columns).iloc[take].reset_index(drop=True)


def _commonest_note(tries: Sequence[tuple[Evidence, str]], untested: bool) -> str:
    return mode(note for found, note in tries if isnan(found.p) == untested)


def _complete_rows(sample: Sample) -> tuple[Sample, str]:
    """Those rows, a cluster at a time, and a note on the others."""
    rows, gaps = sample.complete_rows(), sample.gaps()
    names = quoted(sorted(gaps, key=lambda name: -gaps[name].sum()), most=3)
    note = f"the test uses only the {len(rows):,} complete rows, as the rest lack {names}"
    if sample.clusters is not None:
        rows = rows[np.argsort(sample.clusters[rows], kind="stable")]
    return sample.take(
        rows
    ) if gaps or sample.clusters is not None else sample, note if gaps else ""


def _test(sample: Sample, wanted: Sequence[Pair], advance: Advance) -> list[tuple[Evidence, str]]:
    if not sample.weights.any():
        return [(UNTESTED, "no row is left to test")] * len(wanted)
    if sample.times is not None and (obstacle := sample.follow_up.shortfall()):
        return [(UNTESTED, obstacle)] * len(wanted)
    sample = with_censoring_modelled(sample)
    if not sample.fitting_weights.all():
        sample = sample.take(np.flatnonzero(sample.fitting_weights))
    features, clusters = sample.features, sample.clusters
    model, response = null_model_for(sample)
    if obstacle := support.data_obstacle(features, response, model, clusters):
        return [(UNTESTED, obstacle)] * len(wanted)

    most_cases = np.inf if clusters is None else CASES_PER_CLUSTER * clusters[-1]
    size = min(model.cases(response), most_cases)
    curves = sum(feature.kind == "continuous" for feature in features)
    degree = int(np.clip(min(round(size**0.25), ROOMY_COLUMNS // max(curves, 1) - 1), *DEGREES))
    bases = [
        feature_basis(f, f.numbers(sample.frame), degree, sample.y, model.limits) for f in features
    ]
    design = NullColumns(bases, clusters)
    if obstacle := support.design_obstacle(design):
        return [(UNTESTED, obstacle)] * len(wanted)

    # Copies of a feature share its results, so that column order does not choose between them.
    seen: dict[bytes, int] = {}
    original = [seen.setdefault(basis.fingerprint(), j) for j, basis in enumerate(bases)]
    stand_ins = [(min(original[i], original[j]), max(original[i], original[j])) for i, j in wanted]
    unfit = [support.feature_obstacle(*both, model) for both in zip(features, bases, strict=True)]
    terms, reasons = _terms(design, [j for j in seen.values() if not unfit[j]], size)
    found = search(design, response, model, terms, set(stand_ins), advance)

    results = []
    for (i, j), pair in zip(wanted, stand_ins, strict=True):
        evidence = found.evidence.get(pair, UNTESTED)
        reason = unfit[i] or unfit[j] or reasons.get(pair, found.obstacle)
        results.append((evidence, reason if isnan(evidence.p) else found.caution))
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
