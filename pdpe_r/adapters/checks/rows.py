"""Each row is answered on its own, and as the model answered it in training."""

from collections.abc import Sequence

import numpy as np

from pdpe_r.adapters.checks.probe import Probe, joined, with_terms
from pdpe_r.arrays import Floats
from pdpe_r.data.frames import quoted
from pdpe_r.effects.predictor import Predictor, Training
from pdpe_r.errors import InputError

HALF_ROWS, TRAINING_ROWS = 64, 128
# Rounding may tip a row or two over a tree's split.
STRAY_ROWS = 2
MOST_NAMED = 50


def check_own_rows(probe: Probe) -> None:
    """A mean, median, rank or range of the table in hand would undo the move."""
    if not _depends_on_others(probe, probe.numeric):
        return
    blamed = [probe.labels[j] for j in probe.numeric[:MOST_NAMED] if _depends_on_others(probe, [j])]
    if _depends_on_others(probe, []):
        # Then the order of the rows matters, and changing one column tells nothing.
        blamed = list(probe.predictor.terms)
    through = f", through {quoted(blamed)}{with_terms(probe.predictor, blamed)}" if blamed else ""
    raise InputError(
        f"The model's answer for a row depends on the other rows that it is given{through}, so "
        "a move would be undone or distorted. Write any mean, median, rank or range of the table "
        "as the number that it had in training. A recurrent module needs batch_first=True."
    )


def _depends_on_others(probe: Probe, varied: Sequence[int]) -> bool:
    """Compare a table of low values and one of high values, asked apart and then together."""
    low, high = probe.head(HALF_ROWS), probe.head(HALF_ROWS)
    for j in varied:
        order = np.argsort(low[j])
        ranks, values = np.argsort(order), low[j][order]
        low[j], high[j] = values[ranks // 2], values[(ranks + len(ranks)) // 2]
    both = [values[::-1] for values in joined([low, high])]
    first, second, together = map(probe.attempt, (low, high, both))
    if first is None or second is None or together is None:
        # Such rows may lie outside a term's domain, but the order of real ones can still change.
        return bool(varied) and _depends_on_others(probe, [])
    gaps = np.r_[first, second] - together[::-1]
    rounding = probe.tolerance + 1e-5 * float(np.abs(together).max()) * _is_single(together)
    if np.count_nonzero(np.abs(gaps) > rounding) <= min(STRAY_ROWS, len(gaps) // 8):
        return False
    # A model that draws random numbers differs as much when it is asked the same thing twice.
    noise = probe.ask(both) - together
    shift = abs(gaps[: len(first)].mean() - gaps[len(first) :].mean()) * np.sqrt(len(gaps)) / 2
    return bool(max(_size(gaps) / 3, shift / 6) > _size(noise))


def _is_single(values: Floats) -> bool:
    return bool((values.astype(np.float32) == values).all())


def _size(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def check_same_model(predictor: Predictor, training: Training) -> None:
    if training.fitted is None:
        return
    probe = Probe(predictor, training.rows, TRAINING_ROWS)
    gaps = np.abs(probe.observed - np.asarray(training.fitted)[probe.positions])
    if gaps.max() > 10 * probe.tolerance:
        terms = with_terms(predictor, list(predictor.terms))
        raise InputError(
            f"On its own training rows, the model's predictions differ from its fitted values by "
            f"up to {gaps.max():.3g}, so they are not those of the model that was fitted. A "
            f"term{terms} may depend on the other rows, or on a variable that has changed since."
        )
