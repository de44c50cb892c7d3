"""Each row is answered on its own, and as the model answered it in training."""

import numpy as np

from pdpe_r.adapters.checks.probe import ROWS_WITHOUT_Y, Columns, Probe, joined, with_terms
from pdpe_r.arrays import Floats
from pdpe_r.data.frames import quoted
from pdpe_r.effects.predictor import Predictor, TrainingRows
from pdpe_r.errors import InputError

# Rounding may tip a row or two over a tree's split.
STRAY_ROWS = 2
MOST_NAMED = 50


def check_own_rows(probe: Probe) -> None:
    """A mean, median, rank or range of the table in hand would undo the move."""
    if probe.narrow_in_company is not None:
        depends = _changes_when_alone(probe, probe.narrow, probe.narrow_in_company)
    else:
        # Made-up rows may lie outside a term's domain, but real ones can still be asked apart.
        half = len(probe.rows) // 2 + 1
        depends = _changes_when_alone(probe, probe.head(half), probe.observed[:half])
    if not depends:
        return
    blamed = [probe.labels[j] for j in probe.numeric[:MOST_NAMED] if _is_to_blame(probe, j)]
    through = f", through {quoted(blamed)}{with_terms(probe.predictor, blamed)}" if blamed else ""
    raise InputError(
        f"The model's answer for a row depends on the other rows that it is given{through}, so "
        "a move would be undone or distorted. Write any mean, median, rank or range of the table "
        "as the number that it had in training. A recurrent module needs batch_first=True."
    )


def _is_to_blame(probe: Probe, j: int) -> bool:
    """Whether answers change when other rows, and only their column `j`, do."""
    rows = probe.head(ROWS_WITHOUT_Y)
    first, second = (probe.attempt(joined([o, rows])) for o in (rows, probe.narrowed([j])))
    if first is None or second is None:
        return False
    return bool(np.abs(first - second)[len(rows[0]) :].max() > probe.tolerance)


def _changes_when_alone(probe: Probe, rows: Columns, in_company: Floats) -> bool:
    backwards = [values[::-1] for values in rows]
    if (alone := probe.attempt(backwards)) is None:
        return False
    gaps = alone[::-1] - in_company
    if np.count_nonzero(np.abs(gaps) > probe.tolerance) <= min(STRAY_ROWS, len(gaps) // 8):
        return False
    # A model that draws random numbers differs as much when it is asked the same thing twice.
    noise = probe.ask(backwards) - alone
    shift = abs(gaps.mean()) * np.sqrt(len(gaps))
    return bool(max(_size(gaps) / 3, shift / 6) > _size(noise))


def _size(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def check_same_model(predictor: Predictor, training: TrainingRows) -> None:
    if training.fitted is None:
        return
    probe = Probe(predictor, training.rows, ROWS_WITHOUT_Y)
    gaps = np.abs(probe.observed - np.asarray(training.fitted)[probe.positions])
    if gaps.max() > 10 * probe.tolerance:
        terms = with_terms(predictor, list(predictor.terms))
        raise InputError(
            f"On its own training rows, the model's predictions differ from its fitted values by "
            f"up to {gaps.max():.3g}, so they are not those of the model that was fitted. A "
            f"term{terms} may depend on the other rows, or on a variable that has changed since."
        )
