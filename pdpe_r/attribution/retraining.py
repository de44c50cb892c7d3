"""Shapley values of the game in which a model is fitted afresh to each subset of the features.

This is the definition in Sathyan, Weinberg and Cohen (2022). With no feature, the prediction is
the training outcome's mean.
"""

import time
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.dispatch import as_predictor, chosen_positive, read_inputs, read_model_family
from pdpe_r.adapters.estimators import is_unfitted
from pdpe_r.adapters.learner import Refit, refitter
from pdpe_r.arrays import Floats
from pdpe_r.attribution.players import Groups, find_players, read_background
from pdpe_r.attribution.shapley_result import ShapleyValues, by_player, labelled
from pdpe_r.attribution.subsets import Subsets, plan_subsets
from pdpe_r.data.frames import as_column, as_frame, quoted, select_columns
from pdpe_r.errors import ConvergenceError, InputError, PdpeError
from pdpe_r.runtime.parallel import check_jobs, run_tasks
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.provenance import record
from pdpe_r.runtime.scheduling import in_task_order, jobs_for

ATTEMPTS = 5


@dataclass(frozen=True, eq=False)
class _Trainer:
    refit: Refit
    training: pd.DataFrame
    y: pd.Series
    rows: pd.DataFrame
    players: Sequence[tuple[Hashable, ...]]
    seed: int
    positive: Hashable | None
    output: str | None

    def fit(self, columns: list[Hashable]) -> tuple[Any, int]:
        """The model, and how many seeds failed before one converged."""
        for attempt in range(ATTEMPTS):
            try:
                return self.refit(self.training[columns], self.y, self.seed + attempt), attempt
            except ConvergenceError as error:
                failure = error
            except PdpeError:
                raise
            except Exception as error:
                raise InputError(
                    f"The model could not be fitted to the columns {quoted(columns)} alone: "
                    f"{error}. If it names its columns, pass `fit`, a function of X and y that "
                    "fits a model to whichever columns X has."
                ) from error
        message = f"On the columns {quoted(columns)}, {ATTEMPTS} seeds failed in turn. {failure}"
        raise ConvergenceError(message, failure.steps, failure.gradient)

    def __call__(self, subset: Subsets) -> tuple[Floats, int]:
        columns = list(chain(*compress(self.players, subset)))
        model, failures = self.fit(columns)
        rows = self.rows[columns]
        predictor = as_predictor(model, rows, positive=self.positive, output=self.output)
        return predictor(rows).astype(float), failures


def retraining_shapley(
    model: Any,
    X: Any,
    background: Any,
    y: Any,
    *,
    fit: Callable[..., Any] | None,
    seed: int,
    orders: int,
    positive: Hashable | None,
    output: str | None,
    groups: Groups | None,
    jobs: int | None,
    progress: bool | None,
) -> ShapleyValues:
    """A fitted `model` stands for the full set, so the values add up to its own prediction."""
    if y is None:
        raise InputError(
            "method='retrain' fits models, so it needs `y`: the outcome of the background rows or, "
            "with no background, of X."
        )
    check_jobs(jobs)
    refit, full = refitter(model, fit), None
    positive = chosen_positive(model, positive)
    if model is not None and not is_unfitted(model):
        frame, full, _ = read_inputs(model, X, positive=positive, output=output)
    else:
        frame = as_frame(X)
    training = frame if background is None else read_background(background, frame)
    target = as_column(y, training, "y")
    family = read_model_family(target, full, positive)

    trained_on = full.columns if full else None
    rows = select_columns(frame, trained_on or list(frame.columns))
    training = select_columns(training, list(rows.columns))
    players = find_players(rows, trained_on, groups)
    # A model learns nothing from a constant, and many refuse to be fitted to one alone.
    varies = training.nunique(dropna=False) > 1
    active = {name: columns for name, columns in players.items() if varies[list(columns)].any()}
    if not active:
        raise InputError("Every column of the training rows is constant.")
    trainer = _Trainer(refit, training, target, rows, [], seed, positive, output)
    given = rows
    if full is None:
        given = rows[list(chain(*active.values()))]
        fitted, _ = trainer.fit(list(given.columns))
        full = as_predictor(fitted, given, positive=positive, output=output)
        used = set(full.columns or given.columns)
        active = {name: columns for name, columns in active.items() if used & set(columns)}
    trainer = replace(trainer, players=list(active.values()))
    plan = plan_subsets(len(active), orders, seed)
    subsets, prediction = plan.subsets, full(given).astype(float)
    base = float(family.numbers(target).mean())

    retried = 0

    def worth() -> Generator[Floats, None, None]:
        nonlocal retried
        yield np.full(len(rows), base)
        with progress_bar("Retraining", len(subsets) - 2, progress) as advance:
            for values, failures in _fit_all(trainer, subsets[1:-1], jobs, bool(full.networks)):
                retried += failures > 0
                advance()
                yield values
        yield prediction

    with closing(worth()) as stream:
        values, std_error = plan.estimate(stream, len(rows))
    notes = [f"{retried} fit(s) converged only from a later seed."] if retried else []
    if idle := [name for name in players if name not in active]:
        notes.append(f"No fit uses {quoted(idle)}: constant, or left out by the model.")
    if std_error is not None:
        notes.append(f"The values are sampled, from {len(subsets):,} subsets: see std_error.")
    data = by_player(frame, players)
    return ShapleyValues(
        values=labelled(values, active, data),
        std_error=None if std_error is None else labelled(std_error, active, data),
        data=data,
        prediction=pd.Series(prediction, frame.index, name="prediction"),
        base=base,
        title="Shapley values (retrain)",
        notes=tuple(notes),
        record=record(
            None,
            model=full.description,
            positive=family.positive,
            method="retrain",
            seed=seed,
            subsets=len(subsets),
            training_rows=len(training),
            feature_order=tuple(active),
        ),
    )


def _fit_all(
    trainer: _Trainer, subsets: Subsets, jobs: int | None, threads: bool
) -> Iterator[tuple[Floats, int]]:
    """Results in the order of `subsets`, so that no number of workers changes a sum."""
    if jobs is None and not threads and len(subsets):
        started = time.perf_counter()
        first = trainer(subsets[0])
        jobs = jobs_for((time.perf_counter() - started) * len(subsets), jobs)
        yield first
        subsets = subsets[1:]
    yield from in_task_order(run_tasks(trainer, subsets, jobs=jobs, threads=threads))
