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

from pdpe_r.adapters.dispatch import as_predictor, chosen_positive, read_inputs
from pdpe_r.adapters.estimators import is_unfitted
from pdpe_r.adapters.learner import Refit, refitter
from pdpe_r.adapters.outcomes import read_model_family
from pdpe_r.arrays import Floats
from pdpe_r.attribution.players import Groups, find_players, read_background
from pdpe_r.attribution.shapley_result import ShapleyValues, labelled
from pdpe_r.attribution.subsets import Subsets, plan_subsets
from pdpe_r.data.frames import as_column, as_frame, quoted, select_columns
from pdpe_r.errors import ConvergenceError, InputError, PdpeError
from pdpe_r.runtime.dialect import option, the_table
from pdpe_r.runtime.parallel import run_tasks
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
    # `positive` and `output`, as in `explain`.
    reading: dict[str, Any]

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
                    f"{error}. If it names its columns, pass `fit`, a function of a table and its "
                    "outcome that fits a model to whichever columns it gets."
                ) from error
        message = f"On the columns {quoted(columns)}, {ATTEMPTS} seeds failed in turn. {failure}"
        raise ConvergenceError(message, failure.steps, failure.gradient)

    def __call__(self, subset: Subsets) -> tuple[Floats, int]:
        columns = list(chain(*compress(self.players, subset)))
        model, failures = self.fit(columns)
        rows = self.rows[columns]
        return as_predictor(model, rows, **self.reading)(rows).astype(float), failures


class Retraining:
    """A fitted `model` stands for the full set, so the values add up to its own prediction."""

    def __init__(
        self,
        model: Any,
        X: Any,
        background: Any,
        y: Any,
        fit: Callable[..., Any] | None,
        groups: Groups | None,
        seed: int,
        reading: dict[str, Any],
    ) -> None:
        if y is None:
            raise InputError(
                f"{option('method', 'retrain')} fits models, so it needs `y`: the outcome of the "
                f"background rows or, with no background, of {the_table()}."
            )
        refit = refitter(model, fit)
        reading = reading | {"positive": chosen_positive(model, reading["positive"])}
        is_fitted = model is not None and not is_unfitted(model)
        frame, full = read_inputs(model, X, **reading) if is_fitted else (as_frame(X), None)
        training = frame if background is None else read_background(background, frame)
        target = as_column(y, training, "y")
        self.frame, self.family = frame, read_model_family(target, full, reading["positive"])

        trained_on = full.columns if full else None
        rows = select_columns(frame, trained_on or list(frame.columns))
        training = select_columns(training, list(rows.columns))
        self.players = find_players(rows, trained_on, groups)
        # A model learns nothing from a constant, and many refuse to be fitted to one alone.
        varies = training.nunique(dropna=False) > 1
        active = {name: group for name, group in self.players.items() if varies[list(group)].any()}
        if not active:
            raise InputError("Every column of the training rows is constant.")
        trainer = _Trainer(refit, training, target, rows, [], seed, reading)
        if full is None:
            rows = rows[list(chain(*active.values()))]
            full = as_predictor(trainer.fit(list(rows.columns))[0], rows, **reading)
            used = set(full.columns or rows.columns)
            active = {name: group for name, group in active.items() if used & set(group)}
        self.trainer = replace(trainer, players=list(active.values()))
        self.active, self.full, self.prediction = list(active), full, full(rows).astype(float)
        self.base, self.retried = float(self.family.numbers(target).mean()), 0

    def shapley(self, orders: int, jobs: int | None, progress: bool | None) -> ShapleyValues:
        plan = plan_subsets(len(self.active), orders, self.trainer.seed)
        with closing(self._worth(plan.subsets, jobs, progress)) as stream:
            values, std_error = plan.estimate(stream, len(self.frame))
        notes = [f"{self.retried} fit(s) converged only from a later seed."] if self.retried else []
        if idle := [name for name in self.players if name not in self.active]:
            notes.append(f"No fit uses {quoted(idle)}: constant, or left out by the model.")
        if std_error is not None:
            notes.append(
                f"The values are sampled, from {len(plan.subsets):,} subsets: see std_error."
            )
        arrays = {"values": values, "std_error": std_error}
        return ShapleyValues(
            **labelled(self.frame, self.players, self.prediction, self.active, **arrays),
            base=self.base,
            title="Shapley values (retrain)",
            notes=tuple(notes),
            record=record(
                None,
                model=self.full.description,
                positive=self.family.positive,
                method="retrain",
                seed=self.trainer.seed,
                subsets=len(plan.subsets),
                training_rows=len(self.trainer.training),
                feature_order=tuple(self.active),
            ),
        )

    def _worth(
        self, subsets: Subsets, jobs: int | None, show: bool | None
    ) -> Generator[Floats, None, None]:
        yield np.full(len(self.frame), self.base)
        fits = _fit_all(self.trainer, subsets[1:-1], jobs, threads=bool(self.full.networks))
        with progress_bar("Retraining", len(subsets) - 2, show) as advance:
            for values, failures in fits:
                self.retried += failures > 0
                advance()
                yield values
        yield self.prediction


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
