"""`two_stage`: find the effects, add the products of interacting pairs, refit and explain."""

from collections.abc import Callable, Hashable
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.dispatch import chosen_positive
from pdpe_r.adapters.estimators import is_unfitted
from pdpe_r.adapters.learner import Learner, can_refit, own_seed
from pdpe_r.adapters.libraries import final_step, libraries_of
from pdpe_r.adapters.stand_ins import StandIns
from pdpe_r.analysis.estimating import estimate_sample
from pdpe_r.analysis.explaining import explain_sample
from pdpe_r.analysis.first_fit import first_learner, is_fit_function
from pdpe_r.analysis.options import Options, Pairs
from pdpe_r.analysis.preparing import sample_for_fitting
from pdpe_r.analysis.products import add_products
from pdpe_r.analysis.reading import read_model
from pdpe_r.analysis.refitting import learner_like
from pdpe_r.data.features import as_names, read_features
from pdpe_r.data.frames import quoted
from pdpe_r.data.sample import Sample
from pdpe_r.effects.asking import ask, read_pairs
from pdpe_r.effects.perturbation import MovableTable
from pdpe_r.effects.sums import sum_effects
from pdpe_r.errors import InputError
from pdpe_r.inference.quality import held_out_predictions, quality_table
from pdpe_r.inference.smooth_regression import SmoothRegression
from pdpe_r.networks.ensemble import NetworkEnsemble
from pdpe_r.results.explanation import Presented
from pdpe_r.results.stages import TwoStage
from pdpe_r.runtime.dialect import option

# An effect this small beside the largest is rounding error.
ROUNDING = 1e-10
FirstStage = tuple[TwoStage, Learner | None, Sample]


def two_stage(
    X: Any,
    y: Any,
    *,
    model: Any = None,
    select: Pairs | Callable[[Presented], Pairs] | None = None,
    centre: bool = True,
    positive: Hashable | None = None,
    seed: int = 0,
    engine: str = "auto",
    **options: Any,
) -> TwoStage:
    """Run both stages of PDPE, and check the model on held-out rows.

    Args:
        X, y: The features and the outcome.
        model: With an unfitted model, by default a `SmoothRegression`, stage one is `estimate`.
            A fitted one is explained as it is, and refitted for stage two.
        select: The pairs for stage two, or a function of stage one's result that returns them.
            By default, the pairs that the calibrated test flags.
        centre: Whether continuous features are centred before they are multiplied.
        positive, seed, engine, options: As for `estimate` and `explain`.
    """
    if unknown := options.keys() - {field.name for field in fields(Options)}:
        raise TypeError(f"two_stage() got an unexpected keyword argument {quoted(sorted(unknown))}")
    positive = chosen_positive(model, positive)
    settled = Options(positive=positive, seed=seed, engine=engine, **options)
    needs_fitting = model is None or is_fit_function(model) or is_unfitted(model)
    first_stage = _from_data if needs_fitting else _from_model
    result, learner, sample = first_stage(model, X, y, settled)

    if select is None:
        select = result.first.flagged_pairs
    positions = read_pairs(sample, select(result.first) if callable(select) else select, "select")
    pairs = tuple(tuple(sample.features[j].name for j in pair) for pair in positions)
    spread = _start_spread(result.first_model, sample, result.first, settled)
    result = replace(result, pairs=pairs, centred=centre, start_spread=spread)
    return _second_stage(result, learner, sample, settled) if pairs and learner else result


def _from_data(model: Any, X: Any, y: Any, options: Options) -> FirstStage:
    """The corrected estimates and, beside them, those of one fit to all the rows."""
    if options.train is not None or options.derived:
        name = option("derived" if options.derived else "train")
        raise InputError(f"{name} describes a fitted model, but this one is yet to be fitted.")
    sample = sample_for_fitting(X, y, options)
    learner = first_learner(model, sample, options)
    estimation, answered = estimate_sample(learner, sample, options)
    sample = estimation.sample
    fitted = learner.train(sample, own_seed(model, options.seed))
    own = explain_sample(fitted, learner.predictor(fitted, sample), sample, options, answered)
    return TwoStage(estimation.beside(own), own, fitted, estimation.quality), learner, sample


def _refuse_fitting_options(options: Options) -> None:
    """A fitted model gets the table as it is, so these would do nothing."""
    given = {
        "features": options.features is not None,
        "keep": bool(as_names(options.keep)),
        "missing": options.missing is not None,
        "complete_rows": options.complete_rows,
        "imputations": options.imputations is not None,
    }
    if name := next(filter(given.get, given), None):
        raise InputError(f"{option(name)} prepares a table for a fit, but this model is fitted.")


def _from_model(model: Any, X: Any, y: Any, options: Options) -> FirstStage:
    _refuse_fitting_options(options)
    predictor, sample = read_model(model, X, y, options)
    first = explain_sample(model, predictor, sample, options)
    result = TwoStage(first, first, model, pd.DataFrame())
    if options.fit is None and not can_refit(model):
        remark = "The model cannot be refitted, so it has no stage two and no held-out check."
        return replace(result, remarks=(remark,)), None, sample
    learner = learner_like(model, predictor, sample, options)
    try:
        held_out, folds = held_out_predictions(sample, learner, options.seed)
    except (ValueError, RuntimeError) as error:
        # A report on a file is shared, and a library's error may quote a rare level.
        cause = error if options.declared is None else type(error).__name__
        remark = f"The model could not be cross-validated: {cause}"
        return replace(result, remarks=(remark,)), learner, sample
    return (
        replace(result, quality=quality_table(sample, held_out, folds, options.alpha)),
        learner,
        sample,
    )


def _second_stage(result: TwoStage, learner: Learner, sample: Sample, options: Options) -> TwoStage:
    # LightGBM refuses a colon in a column's name.
    sign = "*" if "lightgbm" in libraries_of(final_step(result.first_model)) else ":"
    frame = add_products(sample.frame, result.pairs, result.centred, sample.features, sign)
    products = frame.columns[sample.frame.shape[1] :]
    found = read_features(frame[products], groups={})
    wider = replace(sample, frame=frame, features=sample.features + found.features, by=None)
    if isinstance(result.first_model, SmoothRegression):
        # Products of its own would take the interaction away from the chosen ones.
        learner = replace(learner, fit_sample=SmoothRegression(products=False).fit_sample)
    model = learner.train(wider, own_seed(result.first_model, options.seed))
    main_effects_alone = replace(options, pairs=None, joint=(), curves=None, focus=None, train=None)
    second = explain_sample(model, learner.predictor(model, wider), wider, main_effects_alone)
    sizes = second.effects.set_index("feature")["mean_absolute"]
    if (sizes[products] > ROUNDING * sizes.max()).any():
        return replace(result, second=second, second_model=model)
    remark = f"The refitted model ignores {quoted(products)}, so there is no stage two."
    return replace(result, remarks=(*result.remarks, remark))


def _start_spread(
    model: Any, sample: Sample, first: Presented, options: Options
) -> pd.DataFrame | None:
    """The SD of each effect between an ensemble's starts, and what is left of it in their mean."""
    if not isinstance(model, NetworkEnsemble):
        return None
    table, questions = MovableTable(sample.frame, sample.features), ask(sample, focus=options.focus)
    predictors = (member.as_predictor(sample.frame, first.positive) for member in model.members_)
    predictors = (StandIns().predictor(each, sample.frame) for each in predictors)
    totals = (sum_effects(each, table, sample, questions)[0] for each in predictors)
    means = np.array([part.corners.mean[options.scale_axis] for part in totals])
    spread = pd.DataFrame(questions.signs("effect", "change") @ means.T).std(axis=1)
    names = first.overall.effects[["feature", "contrast"]]
    return names.assign(sd_between_starts=spread, seed_error=spread / np.sqrt(len(means)))
