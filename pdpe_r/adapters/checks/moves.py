"""Moves that mean something: between the levels of a code, and within each term's domain."""

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from pdpe_r.adapters.checks.probe import Probe, first_line, with_terms
from pdpe_r.arrays import Floats
from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import MAX_LEVELS
from pdpe_r.effects.estimands import Estimand, Questions
from pdpe_r.effects.perturbation import MovableTable
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option, the_table

ROWS, SETTINGS = 8, 6
# A distance from a whole number at which no code lies.
OFF = 0.37


def coded_as_levels(probe: Probe, settled: Collection[Hashable]) -> list[Hashable]:
    """Columns of whole numbers between which the model fails, or always gives one answer."""
    codes = {}
    for j in probe.numeric:
        values = probe.columns[j]
        if probe.labels[j] not in settled and values.dtype.kind != "b":
            values = values[~np.isnan(values)]
            if (values % 1 == 0).all() and 2 < len(distinct := np.unique(values)) <= MAX_LEVELS:
                codes[j] = distinct[:: -(-len(distinct) // SETTINGS)].astype(float)
    between = _answers(probe, {j: np.r_[at[:-1] + OFF, at[-1] - OFF] for j, at in codes.items()})
    flat = [j for j, answers in between.items() if answers is None or _are_alike(probe, answers)]
    # A tree can be flat over the whole range but for one end, so look past both.
    around = _answers(probe, {j: np.r_[codes[j][0] - OFF, codes[j] + OFF] for j in flat})
    columns, on_codes = probe.columns, {}
    for j in flat:
        if between[j] is None or _are_alike(probe, around[j]):
            on_codes[j] = codes[j].astype(columns[j].dtype)
    return [
        probe.labels[j]
        for j, answers in _answers(probe, on_codes).items()
        if answers is not None and (between[j] is None or not _are_alike(probe, answers))
    ]


def _answers(probe: Probe, settings: Mapping[int, np.ndarray]) -> dict[int, Floats | None]:
    """For each column, settings x rows, from one call unless the model fails."""
    if not settings:
        return {}
    most = max(1, probe.predictor.rows_per_call(len(probe.labels)) // (ROWS * SETTINGS))
    if len(items := list(settings.items())) > most:
        parts = (_answers(probe, dict(items[at : at + most])) for at in range(0, len(items), most))
        return {j: answers for part in parts for j, answers in part.items()}
    head = probe.head(ROWS)
    rows, ends = len(head[0]), np.cumsum([len(values) for values in settings.values()])
    table = [np.tile(values, ends[-1]) for values in head]
    for (j, values), end in zip(settings.items(), ends, strict=True):
        table[j] = table[j].astype(np.result_type(table[j], values))
        table[j][(end - len(values)) * rows : end * rows] = np.repeat(values, rows)
    if (answers := probe.attempt(table)) is not None:
        return dict(zip(settings, np.split(answers.reshape(-1, rows), ends[:-1]), strict=True))
    if len(settings) == 1:
        return dict.fromkeys(settings)
    return {j: _answers(probe, {j: values})[j] for j, values in settings.items()}


def _are_alike(probe: Probe, answers: Floats | None) -> bool:
    return answers is not None and bool(np.ptp(answers, axis=0).max() <= 1e-6 * probe.tolerance)


def check_known_levels(predictor: Predictor, frame: pd.DataFrame) -> None:
    """Given labels for codes, or the reverse, a lenient model ignores the column."""
    for column, known in predictor.levels.items():
        held = frame[column].dropna().unique()
        if len(held) < 2 or pd.Index(held).isin(known).any():
            continue
        # A step before the encoder may translate the values, and then they make a difference.
        rows = frame.iloc[np.repeat(np.arange(min(ROWS, len(frame))), len(held[:SETTINGS]))]
        rows = rows.copy()
        rows[column] = (
            pd.Series(np.resize(held[:SETTINGS], len(rows))).astype(rows[column].dtype).array
        )
        try:
            ignored = not np.ptp(predictor(rows).reshape(-1, len(held[:SETTINGS])), axis=1).any()
        except Exception:
            ignored = True
        if ignored:
            raise InputError(
                f"The model knows {column!r} as {quoted(known)}, but {the_table()} holds "
                f"{quoted(held)}. Code the column as it was for training."
            )


def blame_move(predictor: Predictor, table: MovableTable, questions: Questions) -> None:
    """After the model has failed: name the first move that it fails on, if it takes X unmoved."""
    everyone = np.arange(len(table.columns[0]))

    def failure(estimands: Sequence[Estimand]) -> Exception | None:
        try:
            for block in table.blocks(everyone, predictor, questions.estimands):
                list(block.corners(predictor, estimands, lambda values: values[None]))
        except Exception as error:
            return error
        return None

    if failure([]):
        return
    for estimand in questions.estimands:
        if error := failure([estimand]):
            features = [table.features[j] for j in estimand.members]
            columns = [column for feature in features for column in feature.columns]
            raise InputError(
                f"The model cannot predict once {quoted(f.name for f in features)} is moved"
                f"{with_terms(predictor, columns)}: some rows leave what it is defined on. "
                f"{first_line(error)}. Widen the term's bounds, move the other way or less with "
                f"{option('steps')}, give a code its levels with {option('kinds')}, or leave it "
                f"in place with {option('exclude')}."
            ) from error
