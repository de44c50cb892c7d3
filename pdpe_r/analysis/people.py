"""A table of counts, as the people that its rows stand for."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from pdpe_r.analysis.options import Options
from pdpe_r.arrays import Integers
from pdpe_r.data.sample import Sample, read_weights
from pdpe_r.effects.predictor import HeadCounts, Predictor, TrainingRows
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

MOST_OUTCOMES = 10


def as_people(
    frame: pd.DataFrame, labels: pd.Series | None, predictor: Predictor, options: Options
) -> tuple[pd.DataFrame, pd.Series | None, Predictor, Options]:
    """A row for each person, so that steps, averages, tests and refits all count people."""
    assert predictor.head_counts is not None
    heads = predictor.head_counts(frame, labels)
    if predictor.training:
        predictor = replace(predictor, training=cache(partial(_training, predictor)))
    if heads is None:
        remark = "The model was fitted to a table of counts, but each of these rows counts once."
        return frame, labels, predictor.remarking(remark), options
    if bad := np.count_nonzero(~(heads.people >= 0)):
        raise InputError(f"The number of people is missing or negative in {bad:,} row(s).")

    named = {*options.roles, options.by if np.ndim(options.by) == 0 else None}
    counting = [c for c in heads.columns if c in frame.columns and c not in named]
    # Giving the counts as weights must not count them twice.
    if np.allclose(read_weights(options.weights, frame) * heads.people.max(), heads.people):
        options = replace(options, weights=None)
    said = f"The table's {len(frame):,} rows stand for {heads.people.sum():,.0f} people"
    if not _is_expandable(heads):
        options = replace(options, weights=read_weights(options.weights, frame) * heads.people)
        if heads.independent:
            labels, said = None, f"{said}, too many for tests or refits"
        return frame, labels, predictor.remarking(f"{said}, and are weighted by them."), options

    rows, labels = _people(heads, labels)
    # A user's own `fit` must not count them again.
    single = frame.drop(columns=counting)
    if heads.events is None:
        single[counting] = 1
    people = single.iloc[rows].reset_index(drop=True)
    remark = f"{said}, who are read as a row each, and as independent unless clustered."
    return people, labels, predictor.remarking(remark), options.for_rows(frame, rows, people.index)


def _is_expandable(heads: HeadCounts) -> bool:
    return heads.independent and bool(heads.people.sum() <= heads.limit)


def _people(heads: HeadCounts, labels: pd.Series | None) -> tuple[Integers, pd.Series | None]:
    """Each person's row and outcome."""
    counts = heads.people.astype(np.intp)
    rows = np.repeat(np.arange(len(counts)), counts)
    if labels is None or heads.events is None:
        return rows, None if labels is None else labels.iloc[rows].reset_index(drop=True)
    place = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    had_event = place < heads.events.to_numpy()[rows]
    return rows, pd.Series(had_event.astype(int), name=heads.events.name)


def _training(predictor: Predictor) -> TrainingRows | None:
    kept = predictor.training() if predictor.training else None
    return kept and training_people(predictor, kept)


def training_people(predictor: Predictor, kept: TrainingRows) -> TrainingRows:
    heads = predictor.head_counts and predictor.head_counts(kept.rows, kept.y)
    if not (heads and _is_expandable(heads)):
        return kept
    rows, y = _people(heads, kept.y)
    people = kept.rows.drop(columns=list(heads.columns), errors="ignore").iloc[rows]
    return TrainingRows(
        people.reset_index(drop=True), y, None if kept.fitted is None else kept.fitted[rows]
    )


def refuse_counts_as_weights(sample: Sample, given: pd.Series) -> None:
    """In a table of counts no two rows are alike, but many differ only in their outcome."""
    counts = pd.to_numeric(given, errors="coerce").dropna()
    if (counts % 1).any() or counts.max() <= 1 or sample.labels.nunique() > MOST_OUTCOMES:
        return
    patterns = pd.util.hash_pandas_object(sample.frame, index=False).to_numpy()
    cells = pd.DataFrame({"pattern": patterns, "y": sample.labels.to_numpy()})
    if cells["pattern"].duplicated().mean() >= 0.25 and not cells.duplicated().any():
        raise InputError(
            f"This looks like a table of counts, but {option('weights')} are sampling weights, "
            f"so its {counts.sum():,.0f} people would be taken for {len(cells):,}. Repeat each row "
            "as often as its count. If they are sampling weights, divide them by their mean."
        )
