"""R's fits against the native ones that the study reports. Any difference stops the run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.errors import PdpeError
from pdpe_r.runtime.dialect import option
from pdpe_r.study.measuring import PAIR_COLUMNS, Fit
from pdpe_r.study.records import NETWORK_RATES, REGRESSION_RATES, SHAP_SUMMARIES, FitName, fit_name

# Of the size of a number, or of 1 if that is larger.
TOLERANCE = 1e-8
# The fields that each part of R's work decides, with a dot for a column of a fit's table.
WORK = {
    "neuralnet's training steps": ["converged", "steps", "rows"],
    "PDPE of neuralnet's networks": [
        *("terms.pdpe", "terms.pdpe_row_error", "terms.true_change"),
        *(f"pairs.{name}" for name in PAIR_COLUMNS),
    ],
    "glm's regressions": [
        *("terms.regression", "terms.regression_change"),
        *("screen.coefficient", "screen.std_error", "screen.p", "screen.kept"),
    ],
    "caret's and pROC's rates": [*NETWORK_RATES, *REGRESSION_RATES],
    "Shapley values, with iml's": [f"terms.{name}" for name in SHAP_SUMMARIES],
}
PDPE_IN_R = {"PDPE written in R": ["terms.pdpe", *(f"pairs.{name}" for name in PAIR_COLUMNS)]}


class DisagreementError(PdpeError, RuntimeError):
    """R and the native engine gave different numbers."""


def in_time(reported: Mapping[FitName, Fit], in_r: Iterable[Fit]) -> list[Fit]:
    """R's fits, less those that met their time limit before the native one's last step."""
    return [
        fit
        for fit in in_r
        if fit["converged"] or fit["steps"] >= reported.get(fit_name(fit), fit)["steps"]
    ]


def confirm(reported: Mapping[FitName, Fit], in_r: Sequence[Fit]) -> pd.DataFrame:
    """For each part of R's work: the fits and numbers compared, and the largest difference."""
    rows = [row for fit in in_r for row in _compare(reported.get(fit_name(fit), {}), fit, WORK)]
    for fit in reported.values():
        if "pdpe_in_r" in fit:
            rows += _compare(fit, fit | fit["pdpe_in_r"], PDPE_IN_R)
    table = pd.DataFrame(rows, columns=["work", "numbers", "difference"])
    return table.groupby("work", sort=False, as_index=False).agg(
        fits=("numbers", "size"),
        numbers=("numbers", "sum"),
        largest_difference=("difference", "max"),
    )


def _compare(
    ours: Fit, theirs: Fit, work: Mapping[str, list[str]]
) -> Iterator[tuple[str, int, float]]:
    for part, fields in work.items():
        gaps = np.concatenate([_gaps(_read(ours, name), _read(theirs, name)) for name in fields])
        if not len(gaps):
            continue
        if not gaps.max() <= TOLERANCE:
            raise DisagreementError(
                "R and the native engine differ in {}, stage {}, replicate {}".format(
                    *fit_name(theirs)
                )
                + f": {part}, by {gaps.max():.3g}. Run `pdpe-r validate` to check the "
                f"installation. {option('engine', 'r')} does all the work in R, in a new folder."
            )
        yield part, len(gaps), gaps.max()


def _read(fit: Fit, field: str) -> np.ndarray:
    table, _, name = field.rpartition(".")
    holder: Any = fit.get(table, {}) if table else fit
    return np.array(holder.get(name, ()), dtype=float, ndmin=1)


def _gaps(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """NaN, which never passes, where only one side has a number."""
    if ours.shape != theirs.shape:
        return np.array([np.nan])
    same = np.isclose(ours, theirs, rtol=0, atol=0, equal_nan=True)
    with np.errstate(invalid="ignore"):
        return np.where(same, 0, np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1))
