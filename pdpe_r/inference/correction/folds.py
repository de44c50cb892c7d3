"""Cross-fitting: each row is predicted, changed or not, by a fit that did not see it."""

import time
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from pdpe_r.adapters.learner import Learner
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import Feature
from pdpe_r.data.sample import Sample
from pdpe_r.effects.estimands import Estimand
from pdpe_r.effects.perturbation import MovableTable
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.inference.content_order import content_ranks
from pdpe_r.inference.smooth_regression import SmoothRegression
from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.runtime.progress import Advance
from pdpe_r.runtime.scheduling import Workers, in_task_order, jobs_for

FOLDS = 5


def features_by_name(sample: Sample) -> list[Feature]:
    return sorted(sample.features, key=lambda feature: str(feature.name))


def working_order(
    sample: Sample, features: Sequence[Feature], numbers: Sequence[Floats]
) -> tuple[Integers, Integers]:
    """The rows by content, with each cluster's together; and in that order, each row's unit.

    A unit is a cluster, or else a row. Numbers are the first keys, since they leave few ties.
    """

    def keys() -> Iterator[np.ndarray]:
        pairs = zip(features, numbers, strict=True)
        for feature, values in sorted(pairs, key=lambda pair: bool(pair[0].levels)):
            if feature.levels:
                by_text = np.argsort(np.argsort([str(level) for level in feature.levels]))
                values = np.append(by_text, -1)[np.nan_to_num(values, nan=-1).astype(int)]
            yield values
        rest = (sample.y, sample.weights, sample.observed, sample.exposure)
        yield from (key for key in rest if key is not None)
        if sample.by:
            yield sample.by.codes

    ranks = content_ranks(keys())
    if sample.clusters is None:
        return np.argsort(ranks, kind="stable"), np.arange(len(ranks))
    # Clusters are numbered as they first appear, so they too must be told apart by content.
    contents = np.zeros(sample.cluster_count or 0, dtype=np.uint64)
    np.add.at(contents, sample.clusters, pd.util.hash_array(ranks + 1))
    units = np.argsort(np.argsort(contents, kind="stable"))[sample.clusters]
    order = np.lexsort((ranks, units))
    return order, units[order]


def assign_folds(sample: Sample, order: Integers, units: Integers, seed: int) -> Integers:
    """Whole units, with those that hold the rarer class shared out evenly."""
    count = int(units[-1]) + 1
    if count < 2:
        raise InputError("Estimates need at least two rows.")
    strata = np.zeros(count, dtype=bool)
    if sample.family.binary and count >= 2 * FOLDS:
        events = sample.y[order]
        strata[units[events == (events.mean() <= 0.5)]] = True
    random = np.random.RandomState(np.random.MT19937(seed))
    splitter = StratifiedKFold(min(FOLDS, count), shuffle=True, random_state=random)
    folds = np.empty(count, dtype=np.int8)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for fold, (_, held_out) in enumerate(splitter.split(strata, strata)):
            folds[held_out] = fold
    return folds[units]


def deal_folds(sample: Sample, seed: int) -> tuple[Integers, Integers]:
    """Each row's position in the working order, and its fold."""
    features = features_by_name(sample)
    order, units = working_order(sample, features, [f.numbers(sample.frame) for f in features])
    positions = np.argsort(order)
    return positions, assign_folds(sample, order, units, seed)[positions]


class CrossFit:
    """The folds' models. Rows are given and returned in the working order."""

    def __init__(self, sample: Sample, order: Integers, folds: Integers) -> None:
        self.sample, self.order, self.folds = sample, order, folds
        self.table = MovableTable(sample.frame, sample.features)

    def fit(self, learner: Learner, seed: int, workers: Workers, advance: Advance) -> None:
        train = partial(_train, learner, self.sample, self.order, seed)
        tasks = [self._training_rows(fold) for fold in range(self.folds.max() + 1)]
        models, jobs = [], workers.jobs
        if jobs is None and not workers.scheduler:
            started = time.perf_counter()
            models.append(train(tasks.pop(0)))
            # Each worker holds a copy of the table, which a large one cannot afford.
            seconds = (time.perf_counter() - started) * len(tasks) - self.sample.frame.size / 5e5
            jobs = jobs_for(seconds, jobs)
            advance()
        if jobs == 1 and not workers.scheduler:
            # Setting up the task runner costs as much as several small fits.
            fitted: Iterator[Any] = map(train, tasks)
        else:
            fitted = in_task_order(run_tasks(train, tasks, jobs=jobs, scheduler=workers.scheduler))
        for model in fitted:
            models.append(model)
            advance()
        frame = self.sample.frame
        # Folds x (the learner, then any companion).
        self.predictors = [
            [learner.predictor(model, self.sample), *(c.as_predictor(frame) for c in companions)]
            for model, *companions in models
        ]

    def _training_rows(self, fold: int) -> np.ndarray:
        """The other folds, and the first row of any level, class or gap that they lack."""
        training = self.folds != fold
        for column in [*self.table.settings, *[self.sample.y] * self.sample.family.binary]:
            codes = column[self.order].astype(int) + 1
            seen = np.bincount(codes, self.folds != fold)
            for code in np.flatnonzero((seen == 0) & (np.bincount(codes) > 0)):
                training[np.argmax(codes == code)] = True
        return training

    def held_out(self) -> Floats:
        """Models x rows."""
        frame = self.sample.frame
        result = np.empty((len(self.predictors[0]), len(self.order)))
        for places, predictor, filled in self._by_fold(self.folds, result):
            size = predictor.rows_per_call(frame.shape[1])
            for part in np.array_split(places, -(-len(places) // size)):
                filled[part] = predictor(frame.iloc[self.order[part]])
        return result

    def corners(self, rows: slice, estimands: Sequence[Estimand]) -> Floats:
        """Models x the estimands' corners, end to end, x rows."""
        order, count = self.order[rows], sum(len(estimand.corners) for estimand in estimands)
        result = np.empty((len(self.predictors[0]), count, len(order)))
        for places, predictor, filled in self._by_fold(self.folds[rows], result):
            for block in self.table.blocks(order[places], predictor, estimands):
                found = block.corners(predictor, estimands, lambda raw: raw[None].astype(float))
                part, places = np.split(places, [len(block.rows)])
                filled[:, part] = np.concatenate([each[0] for each in found])
        return result

    def _by_fold(
        self, folds: Integers, result: Floats
    ) -> Iterator[tuple[Integers, Predictor, Floats]]:
        """Each model, with the places that it did not see and its part of `result`."""
        for fold, predictors in enumerate(self.predictors):
            if len(places := np.flatnonzero(folds == fold)):
                yield from zip(repeat(places), predictors, result)


def _train(
    learner: Learner, sample: Sample, order: Integers, seed: int, chosen: np.ndarray
) -> list[Any]:
    """Any other learner gets ours as a companion, for what one linear step cannot mend.

    Trees, for one, are flat where a step leaves the data.
    """
    training = sample.take(order[chosen])
    model = learner.train(training, seed)
    if isinstance(model, SmoothRegression):
        return [model]
    return [model, SmoothRegression().fit_sample(training, seed)]
