"""`two_stage`: fit, explain, add the products of interacting pairs, refit and explain again."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from pdpe_r.adapters.dispatch import chosen_positive, named_frame
from pdpe_r.adapters.estimators import is_unfitted
from pdpe_r.adapters.learner import Refit, can_refit, own_seed, refitter
from pdpe_r.adapters.libraries import final_step, libraries_of
from pdpe_r.analysis.explaining import NOT_USED, explain
from pdpe_r.analysis.first_fit import (
    fit_first,
    refuse_shifted_positions,
    training_table,
    without_columns,
)
from pdpe_r.analysis.products import add_products
from pdpe_r.data.features import FeatureSet
from pdpe_r.data.frames import as_column, as_frame, quoted
from pdpe_r.data.outcome import read_outcome
from pdpe_r.data.sample import (
    Design,
    column_or_values,
    read_clusters,
    read_pairs,
    read_subgroups,
    read_weights,
)
from pdpe_r.effects.sums import LOG_ODDS, RESPONSE, Questions
from pdpe_r.inference.quality import held_out_quality, start_spread
from pdpe_r.networks.ensemble import NetworkEnsemble
from pdpe_r.results.explanation import Explanation
from pdpe_r.results.stages import TwoStage

Pairs = Sequence[Sequence[Hashable]]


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
    fit, output = options.get("fit"), options.get("output")
    if model is None and fit is None:
        model = NetworkEnsemble(seed=seed, progress=options.get("progress"))
    needs_fitting = model is None or is_unfitted(model)
    frame = as_frame(X) if needs_fitting else named_frame(model, X)
    labels = as_column(y, frame, "y")
    dropped: dict[Hashable, str] = {}
    positive = chosen_positive(model, positive)
    if needs_fitting:
        modelled = read_outcome(labels, frame, positive).positive
        frame, dropped = training_table(frame, labels, _take_roles(frame, options), options)
        refuse_shifted_positions(model, dropped)
        options = without_columns(options, dropped)
        model = fit_first(model, fit, frame, labels, modelled, seed, engine)

    options |= {"positive": positive, "seed": seed, "engine": engine}
    first = explain(model, frame, labels, **options).with_excluded(dropped)
    _take_roles(frame, options)
    if select is None:
        select = first.flagged_pairs
    found = FeatureSet(first.features, dict(first.excluded))
    chosen = read_pairs(found, select(first) if callable(select) else select, "select")
    pairs = tuple(tuple(first.features[index].name for index in pair) for pair in chosen)
    spread = _spread(model, frame, first, options)
    result = TwoStage(first, None, pairs, model, None, pd.DataFrame(), spread, centre, ())
    if fit is None and not can_refit(model):
        remark = "The model cannot be refitted, so it has no stage two and no held-out check."
        return replace(result, remarks=(remark,))

    refit = refitter(model, fit)
    unused = [name for name, reason in first.excluded.items() if reason == NOT_USED]
    inputs = frame if fit else frame.drop(columns=unused)
    clusters = read_clusters(options.get("cluster"), frame)
    quality, remarks = held_out_quality(
        model, refit, inputs, labels, positive, output, clusters, seed
    )
    result = replace(result, quality=quality, remarks=tuple(remarks))
    return _second_stage(result, refit, inputs, labels, options) if pairs else result


def _second_stage(
    result: TwoStage, refit: Refit, inputs: pd.DataFrame, y: pd.Series, options: dict[str, Any]
) -> TwoStage:
    first = result.first
    # LightGBM refuses a colon in a column's name.
    sign = "*" if "lightgbm" in libraries_of(final_step(result.first_model)) else ":"
    wider = add_products(inputs, result.pairs, result.centred, first.features, sign)
    model = refit(wider, y, own_seed(result.first_model, options["seed"]))
    main_effects_alone: dict[str, Any] = {"pairs": None, "joint": (), "by": None}
    moved = {column for feature in first.features for column in feature.columns}
    same_features: dict[str, Any] = {
        # Named, so that products cannot pass for one-hot groups.
        "groups": {f.name: f.columns for f in first.features if len(f.columns) > 1},
        "exclude": [column for column in inputs.columns if column not in moved],
    }
    options = without_columns(options, first.excluded)
    second = explain(model, wider, y, **(options | main_effects_alone | same_features))
    products = wider.columns[inputs.shape[1] :]
    if second.effects.loc[second.effects["feature"].isin(products), "mean_absolute"].any():
        return replace(result, second=second, second_model=model)
    remark = f"The refitted model ignores {quoted(products)}, so there is no stage two."
    return replace(result, remarks=(*result.remarks, remark))


def _take_roles(frame: pd.DataFrame, options: dict[str, Any]) -> dict[Hashable, str]:
    """Swap column names for their values, since those columns may be dropped before a fit."""
    roles: dict[Hashable, str] = {}
    for option in ("by", "weights", "cluster"):
        if (given := options.get(option)) is not None:
            options[option] = column_or_values(given, frame, option)
            if option != "by" and pd.api.types.is_scalar(given):
                roles[given] = f"the {option}"
    return roles


def _spread(
    model: Any, frame: pd.DataFrame, first: Explanation, options: dict[str, Any]
) -> pd.DataFrame | None:
    if not isinstance(model, NetworkEnsemble):
        return None
    weights = read_weights(options.get("weights"), frame)
    scale = LOG_ODDS if first.record["scale"] == "log-odds" else RESPONSE
    design = Design(
        frame, first.features, Questions(), weights, read_subgroups(None, frame), None, scale
    )
    return start_spread(model, design, first.positive)
