"""The rows on which a model is refitted, and the learner that gives it back from them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.dispatch import chosen_positive, named_frame
from pdpe_r.adapters.learner import Learner, own_seed, refitter
from pdpe_r.adapters.survival import is_survival_model
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.people import training_people
from pdpe_r.analysis.reading import model_family, split_survival_outcome
from pdpe_r.data.features import FeatureSet
from pdpe_r.data.frames import as_column, select_columns, some_rows
from pdpe_r.data.sample import Sample
from pdpe_r.effects.predictor import Predictor, TrainingRows
from pdpe_r.errors import InputError
from pdpe_r.inference.same_fit import reproducing
from pdpe_r.runtime.dialect import option, the_table

COMPARED_ROWS = 500


def learner_like(model: Any, predictor: Predictor, sample: Sample, options: Options) -> Learner:
    """What fits copies of a fitted model. The user's own `fit` gets every column."""
    used = sample.frame.columns if options.fit else predictor.columns or sample.frame.columns
    return Learner(
        refitter(model, options.fit, sample.frame),
        chosen_positive(model, options.positive),
        options.output,
        unused=tuple(column for column in sample.frame.columns if column not in used),
        derived=predictor.derived,
        horizon=predictor.horizon,
        takes_times=bool(predictor.horizon and (options.fit or is_survival_model(model))),
    )


def refitting(
    model: Any, predictor: Predictor, sample: Sample, options: Options
) -> tuple[Learner, Sample, bool]:
    """The learner, its training rows, and whether those are the rows that are explained."""
    training, is_same = _training_sample(model, predictor, sample, options)
    plain = learner_like(model, predictor, sample, options)
    learners = [plain]
    if training.weighted or training.exposure is not None or training.observed is not None:
        # A penalty makes the size of the weights matter, and they may have been scaled or not.
        sizes = {1.0}
        if options.weights is not None:
            given = options.weights if np.ndim(options.weights) else sample.frame[options.weights]
            sizes.add(float(np.nanmean(np.asarray(given, dtype=float))))
        weighted = (plain.weighted(options.fit or model, size) for size in sorted(sizes))
        learners += [each for each in weighted if each.weight_keyword or each.fit_sample]
    seed = own_seed(model, options.seed)
    return reproducing(predictor, learners, training, seed), training, is_same


def _training_sample(
    model: Any, predictor: Predictor, sample: Sample, options: Options
) -> tuple[Sample, bool]:
    kept = predictor.training() if predictor.training and not options.fit else None
    if options.train is not None:
        rows, y = _given(model, predictor, sample, options.train)
        if predictor.head_counts:
            people = training_people(predictor, TrainingRows(rows, as_column(y, rows, "train's y")))
            rows, y = people.rows, people.y
    elif kept is not None and kept.y is not None:
        rows, y = kept.rows, kept.y
    elif sample.has_outcome:
        return sample, True
    else:
        timed = f" and {option('time')}" if predictor.horizon else ""
        raise InputError(f"Refitting needs the outcome: pass y{timed}, or {option('train')}.")

    y, options = split_survival_outcome(y, options)
    labels, some = as_column(y, rows, "train's y"), some_rows(len(rows), COMPARED_ROWS)
    is_same = len(rows) == len(sample.frame) and np.allclose(
        predictor.plain(rows.iloc[some]), predictor.plain(sample.frame.iloc[some])
    )
    roles = {name: getattr(options, name) for name in ("weights", "cluster")}
    if predictor.horizon and (is_survival_model(model) or options.fit):
        roles["time"] = options.time
    for name, given in roles.items():
        if given is not None and is_same and name != "time":
            # As they were read, since rows may have been left out or repeated.
            roles[name] = sample.weights if name == "weights" else sample.clusters
        elif name == "cluster" and given is None and predictor.clusters:
            roles[name] = np.asarray(predictor.clusters(rows))
        elif given is not None and np.shape(given) != (len(rows),):
            roles[name] = _role_in_training(name, given, rows)
    found = FeatureSet(sample.features, {})
    if roles.get("time") is not None:
        family = model_family(labels, predictor, options)
        return Sample.read(rows, found, labels, family, **roles), is_same
    # The model takes the labels as they are, so they need not be read as a family.
    training = Sample.read(rows, found, **roles)
    return replace(training, labels=labels, y=np.zeros(len(rows))), is_same


def _role_in_training(name: str, given: Any, rows: pd.DataFrame) -> Any:
    if np.ndim(given) == 0 and given in rows.columns:
        return given
    if name == "weights":
        # They are for the averages. If the model was fitted with some, its refit will differ.
        return None
    raise InputError(
        f"The model's training rows are not those of {the_table()}, and need their own {name}. "
        f"Give {option(name)} as the name of a column that both have."
    )


def _given(
    model: Any, predictor: Predictor, sample: Sample, train: Any
) -> tuple[pd.DataFrame, Any]:
    if not (isinstance(train, tuple | list) and len(train) == 2):
        raise InputError(f"{option('train')} is the pair of the model's training X and y.")
    rows, columns = named_frame(model, train[0]), sample.frame.columns
    if not hasattr(train[0], "columns") and rows.shape[1] == len(columns):
        rows = rows.set_axis(predictor.columns or columns, axis=1)
    select_columns(rows.iloc[:0], predictor.columns or columns)
    return rows[[column for column in columns if column in rows.columns]], train[1]
