"""`estimate`: what the data show, with intervals that hold."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.learner import Learner
from pdpe_r.analysis.first_fit import first_learner
from pdpe_r.analysis.options import Options, Pairs
from pdpe_r.analysis.preparing import sample_for_fitting
from pdpe_r.data.sample import Sample
from pdpe_r.effects.asking import ask
from pdpe_r.effects.estimands import Questions
from pdpe_r.effects.sums import LOG_ODDS
from pdpe_r.errors import InputError
from pdpe_r.inference.cohort import prepare_cohort
from pdpe_r.results import study_design
from pdpe_r.results.data_tables import DataTables
from pdpe_r.results.estimation import Estimation
from pdpe_r.results.tables import NOT_NEGATIVE, UNBOUNDED, Tabulator
from pdpe_r.runtime.provenance import record

# Past this many pairs, correcting each would cost more than everything else.
MOST_CORRECTED_PAIRS = 200


def estimate(
    X: Any,
    y: Any,
    model: Any = None,
    *,
    focus: Hashable | Collection[Hashable] | None = None,
    positive: Hashable | Collection[Hashable] | None = None,
    steps: Mapping[Hashable, float] | None = None,
    by: Any = None,
    curves: Any = None,
    pairs: str | Pairs | None = "all",
    joint: Pairs = (),
    time: Any = None,
    horizon: float | None = None,
    family: str | None = None,
    weights: Any = None,
    cluster: Any = None,
    complete_rows: bool = False,
    imputations: int | None = None,
    features: Collection[Hashable] | None = None,
    exclude: Collection[Hashable] = (),
    keep: Collection[Hashable] = (),
    missing: Any = None,
    kinds: Mapping[Hashable, str] | None = None,
    reference: Mapping[Hashable, Hashable] | None = None,
    groups: Mapping[Hashable, Sequence[Hashable]] | None = None,
    labels: Mapping[Hashable, str] | None = None,
    declared: Any = None,
    scale: str = "response",
    output: str | None = None,
    fit: Callable[[pd.DataFrame, pd.Series], Any] | None = None,
    adjust: str = "holm",
    alpha: float = 0.05,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Estimation:
    """Estimate each feature's effect in the population, free of any one model's shrinkage.

    Args:
        X, y: The features and the outcome.
        model: The learner: an estimator, of which fresh copies are fitted, or a function of X and
            y that returns a fitted model. By default a `SmoothRegression`.
        focus: The features to report. The rest only adjust.
        curves: Features, or `{feature: values}`, whose adjusted mean is given at several values.
        time: A column's name or a value a row: follow-up time, or a count's person-time.
        horizon: With `time`, effects are on the risk of the event by then.
        family: `"binary"`, `"continuous"` or `"count"`, where the values of y do not decide it.
        weights: Sampling weights, as a column's name or a value a row.
        complete_rows: Leave out rows with missing values, in place of imputing them.
        imputations: How many times missing values are imputed.
        features: The columns to use. This answers every question about a column's role.
        keep: Columns to use although they would be left out.
        missing: Values that mean missing, in every column or as `{column: values}`.
        labels: Names to show in place of the columns' own.
        seed: Seeds the folds, the learner and the imputations.

    The other arguments are those of `explain`.
    """
    options = Options.among(locals())
    sample = sample_for_fitting(X, y, options)
    return estimate_sample(first_learner(model, sample, options), sample, options)[0]


def estimate_sample(
    learner: Learner, sample: Sample, options: Options
) -> tuple[Estimation, Questions]:
    """The result, and the questions that it answers."""
    on_link, family = options.scale_axis == LOG_ODDS, sample.family
    if on_link and not family.binary:
        raise InputError(f"The outcome {family.name!r} has no classes, so it has no log-odds.")
    asked = ask(sample, options.pairs, options.joint, options.curves, options.focus)
    cohort = prepare_cohort(
        sample,
        imputations=options.imputations,
        complete_rows=options.complete_rows,
        seed=options.seed,
        progress=options.progress,
    )
    sample = cohort.sample
    pairs = [pair.members for pair in asked.of("pair")]
    tests = cohort.tests(pairs, options.adjust, options.progress)
    questions = _worth_correcting(asked, tests, options)
    corrected = cohort.corrected_means(
        learner, questions, seed=options.seed, workers=options.workers, on_link=on_link
    )

    bounds = UNBOUNDED if on_link else family.bounds
    if not on_link and bounds == UNBOUNDED and sample.y.min() >= 0:
        bounds = NOT_NEGATIVE
    tables = DataTables(sample, Tabulator(sample.features, questions, options.alpha, bounds), asked)
    size, parts = questions.starts[-1], []
    for number, rows in enumerate(
        [np.arange(len(sample.y)), *(sample.by.rows if sample.by else ())]
    ):
        at = np.arange(number * size, (number + 1) * size)
        own = corrected.model_means[at]
        parts.append(tables.of_rows(rows, corrected.means.take(at), own, tests[number]))

    result = Estimation(
        **parts[0],
        differences=tables.differences(corrected.means),
        features=sample.features,
        excluded=sample.excluded,
        output="probability" if family.binary else "value",
        positive=family.positive,
        record=record(
            None,
            **options.settings(sample, corrected.description),
            quantity=family.quantity.replace("probability", "log-odds", on_link),
            folds=len(np.unique(corrected.folds)),
            study_design=study_design.facts(cohort),
        ),
        account=sample.account,
        sample=sample,
        cohort=cohort,
        folds=corrected.folds,
        held_out=pd.Series(corrected.held_out, sample.frame.index, name="held_out"),
    )
    return result.by_subgroup(sample.by, [tables.without_fixed(p) for p in parts[1:]]), questions


def _worth_correcting(asked: Questions, tests: list[pd.DataFrame], options: Options) -> Questions:
    pairs = asked.of("pair")
    if len(pairs) <= MOST_CORRECTED_PAIRS or not isinstance(options.pairs, str):
        return asked
    flagged = np.any([tested["p_adjusted"] < options.alpha for tested in tests], axis=0)
    kept = [pair for pair, is_flagged in zip(pairs, flagged, strict=True) if is_flagged]
    return Questions([*asked.of("effect", "joint", "curve"), *kept])
