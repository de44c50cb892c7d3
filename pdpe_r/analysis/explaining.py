"""`explain`: PDPE for any model."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.checks.moves import blame_move
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.reading import read_model
from pdpe_r.analysis.refitting import refitting
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.family import Censored
from pdpe_r.data.labels import label_text
from pdpe_r.data.limits import MAX_ROW_EFFECTS
from pdpe_r.data.sample import Sample
from pdpe_r.effects.asking import ask
from pdpe_r.effects.estimands import Questions
from pdpe_r.effects.perturbation import MovableTable
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.sums import LOG_ODDS, Totals, sum_effects
from pdpe_r.errors import InputError
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.subgroup_tests import tests_by_subgroup
from pdpe_r.networks.engine import Engine
from pdpe_r.networks.engines import choose_engine
from pdpe_r.results.explanation import Explanation
from pdpe_r.results.model_tables import model_tables
from pdpe_r.results.tables import NOT_NEGATIVE, PROBABILITY, UNBOUNDED, Tabulator
from pdpe_r.runtime.dialect import option
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.provenance import record


def explain(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    positive: Hashable | None = None,
    steps: Mapping[Hashable, float] | None = None,
    by: Any = None,
    pairs: str | Sequence[Sequence[Hashable]] | None = "all",
    refits: int = 0,
    seed: int = 0,
    kinds: Mapping[Hashable, str] | None = None,
    reference: Mapping[Hashable, Hashable] | None = None,
    groups: Mapping[Hashable, Sequence[Hashable]] | None = None,
    exclude: Collection[Hashable] = (),
    joint: Sequence[Sequence[Hashable]] = (),
    curves: Any = None,
    focus: Hashable | Collection[Hashable] | None = None,
    labels: Mapping[Hashable, str] | None = None,
    declared: Any = None,
    derived: Any = None,
    train: tuple[Any, Any] | None = None,
    horizon: float | None = None,
    time: Any = None,
    family: str | None = None,
    weights: Any = None,
    cluster: Any = None,
    scale: str = "response",
    output: str | None = None,
    adjust: str = "holm",
    alpha: float = 0.05,
    fit: Callable[[pd.DataFrame, pd.Series], Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    engine: str = "auto",
) -> Explanation:
    """Move each feature and each pair of features, and average the change in prediction.

    Args:
        model: A fitted model, or a function from a DataFrame to one number a row.
        X: The rows to average over: pandas, polars or an array.
        y: The outcome. It gives each pair a calibrated p-value, and `refits` needs it.
        positive: The class to explain, where 0/1, true/false or yes/no does not decide it.
        steps: Steps in a feature's own units, such as `{"age": 10}`. The default is one SD.
        by: A column's name, or a label a row, for effects in each subgroup.
        pairs: `"all"`, a list of pairs of names, or None.
        refits: How many bootstrap samples to refit the model on, for intervals.
        seed: Seeds the bootstrap.
        kinds: `"continuous"`, `"binary"` or `"categorical"` for columns that are misjudged.
        reference: The level that a feature's other levels are compared with.
        groups: One-hot columns that move as one feature. By default they are found by name.
        exclude: Columns that the model gets but that are not moved.
        joint: Sets of features to move together.
        curves, focus, labels, time, family: As in `estimate`.
        declared: What a file says of its columns, which the command and the R package pass.
        derived: Columns that follow others, such as `{"age2": "age ** 2"}`. Common forms are
            recognised; `{}` moves every column alone.
        train: The model's training X and y, for `refits`, if they are not these.
        horizon: A survival model is explained as the risk of the event by this time.
        weights: A column's name, or a weight a row, for the averages.
        cluster: A column's name, or a label a row, if rows are not independent.
        scale: `"response"` (probability, for a classifier) or `"log-odds"`.
        output: What a function or PyTorch module returns: `"probability"`, `"logit"`, `"value"`.
        adjust: `"holm"` or `"fdr"`.
        alpha: The level of the tests; intervals have level 1 - alpha.
        fit: A function of X and y that returns a fitted model, if `model` cannot refit itself.
        jobs: Processes for the refits. By default all cores, if the work is long enough.
        scheduler: The address of a Dask scheduler to run the refits on.
        progress: Whether to show progress. By default, on a terminal or in a notebook.
        engine: `"r"` has neuralnet make a `Network`'s predictions.
    """
    options = Options.among(locals())
    return explain_sample(model, *read_model(model, X, y, options), options)


def explain_sample(
    model: Any,
    predictor: Predictor,
    sample: Sample,
    options: Options,
    answered: Questions | None = None,
) -> Explanation:
    """Given the questions that `estimate` has `answered`, their pairs are not tested again."""
    scale = options.scale_axis
    if scale == LOG_ODDS and predictor.output == "value":
        raise InputError(f"There are no log-odds: {predictor.description} gives no probabilities.")
    predictor, engine = _on_engine(model, sample.frame, predictor, options.engine)
    questions = answered or ask(sample, options.pairs, options.joint, options.curves, options.focus)
    refitted = refitting(model, predictor, sample, options) if options.refits else None

    totals, row_effects = _sum_with_progress(predictor, sample, questions, options)
    _check_probabilities(predictor, totals[0], scale)
    pairs = [pair.members for pair in questions.of("pair")]
    tested = replace(sample, y=np.empty(0)) if answered else sample
    tests = tests_by_subgroup(tested, pairs, options.adjust, options.progress)
    means, failures = [Estimates(part.corners.mean[scale]) for part in totals], Counter[str]()
    if refitted:
        from pdpe_r.inference.refits import Bootstrap, with_refit_spread

        # Pairs get no intervals: fitting shrinks their contrasts by more than refits vary.
        without_pairs = Questions(questions.of("effect", "joint", "curve"))
        bootstrap = Bootstrap(sample, without_pairs, *refitted, scale, options.seed)
        means, failures = with_refit_spread(means, bootstrap, options.refits, options.workers)

    is_probability = totals[0].all_probabilities
    bounds = PROBABILITY if is_probability else NOT_NEGATIVE
    if scale == LOG_ODDS or any((part.values < 0).any() for part in means):
        bounds = UNBOUNDED
    tabulator = Tabulator(sample.features, questions, options.alpha, bounds)
    parts = zip(means, totals, tests, strict=True)
    overall, *subgroups = (model_tables(tabulator, *part, scale) for part in parts)
    settings = options.settings(sample, predictor.description) | {
        "quantity": _quantity(predictor, sample, is_probability, scale),
        "failed_refits": failures.total(),
        "refit_failures": dict(failures),
        "training_rows": len(refitted[1].frame) if refitted and not refitted[2] else None,
        "derived": {c: rule.reason for rule in predictor.derived for c in rule.columns},
        "remarks": list(predictor.remarks),
    }
    result = Explanation(
        **overall,
        features=sample.features,
        excluded=sample.excluded,
        output="probability" if is_probability else "value",
        positive=predictor.positive if is_probability else None,
        record=record(engine, **settings),
        account=sample.account,
        _row_effects=row_effects,
    )
    return result.by_subgroup(sample.by, subgroups)


def _quantity(predictor: Predictor, sample: Sample, is_probability: bool, scale: int) -> str:
    name = sample.family.name or (predictor.left_side and predictor.left_side.label)
    if predictor.horizon is not None:
        risk = "log-odds" if scale == LOG_ODDS else "risk"
        return f"predicted {risk} of the event by time {predictor.horizon:g}"
    if isinstance(sample.family, Censored) and is_probability and scale != LOG_ODDS:
        return f"predicted {sample.family.quantity}"
    if not is_probability and not predictor.comparable:
        is_rate = predictor.exposure or sample.exposure is not None
        return "the predicted rate" if is_rate else "the model's prediction"
    if not is_probability:
        return f"predicted {name}" if name else "the model's prediction"
    words = "predicted log-odds" if scale == LOG_ODDS else "predicted probability"
    if sample.has_outcome and not sample.family.binary:
        return f"{words} of {name}" if scale == LOG_ODDS else f"predicted {name}"
    if predictor.left_side and predictor.positive is True:
        return f"{words} that {name}"
    if predictor.positive is None:
        return words
    return f"{words} of {name or 'class'} = {label_text(predictor.positive)}"


def _on_engine(
    model: Any, frame: pd.DataFrame, predictor: Predictor, name: str
) -> tuple[Predictor, Engine | None]:
    """Only our networks have a choice of engine. Every other model predicts for itself."""
    if name in ("auto", "native"):
        return predictor, None
    engine = choose_engine(name)
    from pdpe_r.networks.dense_estimator import DenseEstimator

    if not isinstance(model, DenseEstimator):
        return predictor, None
    in_r = model.as_predictor(frame, predictor.positive, engine)
    return replace(predictor, function=in_r.function, batch_rows=Predictor.batch_rows), engine


def _sum_with_progress(
    predictor: Predictor, sample: Sample, questions: Questions, options: Options
) -> tuple[list[Totals], pd.DataFrame | None]:
    frame = sample.frame
    labels = [
        feature.name if feature.setting_count == 2 else f"{feature.name}: {contrast}"
        for feature in (sample.features[effect.members[0]] for effect in questions.of("effect"))
        for contrast in feature.contrasts
    ]
    keep = len(labels) * len(frame) <= max(MAX_ROW_EFFECTS, frame.size)
    values = np.empty((len(labels), len(frame) if keep else 0))
    with progress_bar("Moving features", len(frame), options.progress) as advance:

        def on_block(rows: Integers, effects: Floats) -> None:
            if keep:
                values[:, rows] = effects[options.scale_axis]
            advance(len(rows))

        table = MovableTable(frame, sample.features)
        try:
            totals = sum_effects(predictor, table, sample, questions, None, on_block)
        except Exception:
            blame_move(predictor, table, questions)
            raise
    return totals, pd.DataFrame(values.T, frame.index, labels, copy=False) if keep else None


def _check_probabilities(predictor: Predictor, totals: Totals, scale: int) -> None:
    needed = predictor.output == "probability" or scale == LOG_ODDS
    if needed and not totals.all_probabilities:
        raise InputError(
            "The model returned values outside 0 to 1, which are not probabilities. "
            f"If they are logits, pass {option('output', 'logit')}."
        )
    if scale == LOG_ODDS and not np.isfinite(totals.absolute.total).all():
        raise InputError(
            "The model predicts probabilities of exactly 0 or 1, whose log-odds are infinite. "
            "Use the response scale."
        )
