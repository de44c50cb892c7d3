"""`two_stage`: fit, explain, add the products of interacting pairs, refit and explain again."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.dispatch import chosen_positive, read_inputs
from pdpe_r.adapters.estimators import is_unfitted
from pdpe_r.adapters.learner import Learner, can_refit, own_seed
from pdpe_r.adapters.libraries import final_step, libraries_of
from pdpe_r.analysis.explaining import explain_sample, learner_like
from pdpe_r.analysis.first_fit import first_fit
from pdpe_r.analysis.options import Options, Pairs
from pdpe_r.analysis.preparing import sample_for_fitting
from pdpe_r.analysis.products import add_products
from pdpe_r.analysis.reading import sample_for_model
from pdpe_r.data.features import read_features
from pdpe_r.data.frames import quoted
from pdpe_r.data.sample import Sample
from pdpe_r.effects.asking import ask, read_pairs
from pdpe_r.effects.perturbation import MovableTable
from pdpe_r.effects.sums import sum_effects
from pdpe_r.inference.quality import held_out_quality
from pdpe_r.networks.ensemble import NetworkEnsemble
from pdpe_r.results.explanation import Explanation
from pdpe_r.results.stages import TwoStage


def two_stage(
    X: Any,
    y: Any,
    *,
    model: Any = None,
    select: Pairs | Callable[[Explanation], Pairs] | None = None,
    centre: bool = True,
    positive: Hashable | None = None,
    seed: int = 0,
    engine: str = "auto",
    **options: Any,
) -> TwoStage:
    """Run both stages of PDPE, and check the model on held-out rows.

    Args:
        X, y: The features and the outcome.
        model: By default a `NetworkEnsemble`. An unfitted model is fitted; a fitted one is
            explained as it is, and refitted for stage two.
        select: The pairs for stage two, or a function of stage one's result that returns them.
            By default, the pairs that the calibrated test flags.
        centre: Whether continuous features are centred before they are multiplied.
        positive, seed, engine, options: As for `explain`, such as `steps`, `by` and `refits`.
    """
    settled = Options(
        positive=chosen_positive(model, positive), seed=seed, engine=engine, **options
    )
    if model is None and settled.fit is None:
        model = NetworkEnsemble(seed=seed, progress=settled.progress)
    reading: dict[str, Any] = {"positive": settled.positive, "output": settled.output}
    if model is None or is_unfitted(model):
        sample = sample_for_fitting(X, y, settled)
        model = first_fit(model, sample, settled)
        predictor = read_inputs(model, sample.frame, y, **reading)[1]
    else:
        frame, predictor, family = read_inputs(model, X, y, **reading)
        sample = sample_for_model(frame, y, family, predictor, settled)

    first = explain_sample(model, predictor, sample, settled)
    chosen = (
        first.flagged_pairs if select is None else select(first) if callable(select) else select
    )
    positions = read_pairs(sample, chosen, "select")
    pairs = tuple(tuple(sample.features[j].name for j in pair) for pair in positions)
    spread = _start_spread(model, sample, first, settled)
    result = TwoStage(first, None, pairs, model, None, pd.DataFrame(), spread, centre, ())
    if settled.fit is None and not can_refit(model):
        remark = "The model cannot be refitted, so it has no stage two and no held-out check."
        return replace(result, remarks=(remark,))

    learner = learner_like(model, predictor, sample, settled)
    quality, remarks = held_out_quality(sample, learner, settled.seed)
    result = replace(result, quality=quality, remarks=tuple(remarks))
    return _second_stage(result, learner, sample, settled) if pairs else result


def _second_stage(result: TwoStage, learner: Learner, sample: Sample, options: Options) -> TwoStage:
    # LightGBM refuses a colon in a column's name.
    sign = "*" if "lightgbm" in libraries_of(final_step(result.first_model)) else ":"
    frame = add_products(sample.frame, result.pairs, result.centred, sample.features, sign)
    products = frame.columns[sample.frame.shape[1] :]
    found = read_features(frame[products], groups={})
    wider = replace(sample, frame=frame, features=sample.features + found.features, by=None)
    model = learner.train(wider, own_seed(result.first_model, options.seed))
    main_effects_alone = replace(options, pairs=None, joint=())
    second = explain_sample(model, learner.predictor(model, wider), wider, main_effects_alone)
    if second.effects.loc[second.effects["feature"].isin(products), "mean_absolute"].any():
        return replace(result, second=second, second_model=model)
    remark = f"The refitted model ignores {quoted(products)}, so there is no stage two."
    return replace(result, remarks=(*result.remarks, remark))


def _start_spread(
    model: Any, sample: Sample, first: Explanation, options: Options
) -> pd.DataFrame | None:
    """The SD of each effect between an ensemble's starts, and what is left of it in their mean."""
    if not isinstance(model, NetworkEnsemble):
        return None
    table, questions = MovableTable(sample.frame, sample.features), ask(sample)
    predictors = (member.as_predictor(sample.frame, first.positive) for member in model.members_)
    totals = (sum_effects(each, table, sample, questions)[0] for each in predictors)
    means = np.array([part.corners.mean[options.scale_axis] for part in totals])
    spread = pd.DataFrame(questions.signs("effect", "change") @ means.T).std(axis=1)
    names = first.overall.effects[["feature", "contrast"]]
    return names.assign(sd_between_starts=spread, seed_error=spread / np.sqrt(len(means)))
