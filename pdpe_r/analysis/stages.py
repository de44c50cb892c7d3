"""`two_stage`: fit, explain, add the products of interacting pairs, refit and explain again."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from pdpe_r.analysis.design import (
    Design,
    column_or_values,
    read_clusters,
    read_subgroups,
    read_weights,
)
from pdpe_r.analysis.explaining import NOT_USED, explain
from pdpe_r.analysis.explanation import Explanation
from pdpe_r.analysis.products import add_products
from pdpe_r.analysis.quality import held_out_quality, start_spread
from pdpe_r.analysis.stages_result import TwoStage
from pdpe_r.core.effects import LOG_ODDS, RESPONSE, Questions
from pdpe_r.core.errors import InputError
from pdpe_r.core.features import FeatureSet, read_features
from pdpe_r.core.frames import as_column, as_frame, quoted
from pdpe_r.core.outcome import read_outcome
from pdpe_r.models.adapters import read_inputs
from pdpe_r.models.dense_estimator import DenseEstimator
from pdpe_r.models.ensemble import NetworkEnsemble
from pdpe_r.models.estimators import is_unfitted
from pdpe_r.models.refitting import can_refit, refitter

Pairs = Sequence[Sequence[Hashable]]
FEATURE_OPTIONS = ("steps", "kinds", "reference", "groups")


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
    is_ours_to_fit = model is None or is_unfitted(model)
    frame = (
        as_frame(X)
        if is_ours_to_fit
        else read_inputs(model, X, y, positive=positive, output=output)[0]
    )
    labels = as_column(y, frame, "y")
    roles = _take_roles(frame, options)

    dropped: dict[Hashable, str] = {}
    if is_ours_to_fit:
        outcome = read_outcome(
            labels, frame, getattr(model, "positive", None) if positive is None else positive
        )
        positive = outcome.positive
        found = _find_features(frame, labels, roles, options)
        frame, dropped = _training_table(frame, found), found.excluded
        model = _fit(model, fit, frame, labels, positive, seed, engine)
        for option in FEATURE_OPTIONS:
            if options.get(option):
                options[option] = {k: v for k, v in options[option].items() if k not in dropped}

    common = {"positive": positive, "seed": seed, "engine": engine}
    first = explain(model, frame, labels, **common, **options)
    first = first.with_excluded(dropped)
    chosen = (
        first.flagged_pairs if select is None else select(first) if callable(select) else select
    )
    pairs = tuple(tuple(pair) for pair in chosen)
    result = TwoStage(first, None, pairs, model, None, pd.DataFrame(), None, centre, ())
    if fit is None and not can_refit(model):
        remark = (
            "The model cannot be refitted, so there is no stage two or held-out check; pass `fit`."
        )
        return replace(result, remarks=(remark,))

    refit = refitter(model, fit)
    unused = [name for name, why in first.excluded.items() if why == NOT_USED]
    inputs = frame if fit else frame.drop(columns=unused)
    _, _, read = read_inputs(model, frame, labels, positive=positive, output=output)
    assert read is not None
    clusters = read_clusters(options.get("cluster"), frame)
    quality, remarks = held_out_quality(
        refit, inputs, labels, read, positive, output, clusters, seed
    )
    result = replace(result, quality=quality, start_spread=_spread(model, frame, first, options))

    if pairs:
        wider = add_products(inputs, pairs, centre, first.features)
        products = list(wider.columns[inputs.shape[1] :])
        second_model = refit(wider, labels, getattr(model, "seed", seed))
        second = explain(
            second_model, wider, labels, **common, **_second_options(first, options, wider)
        )
        effects = second.effects[second.effects["feature"].isin(products)]
        if effects["mean_absolute"].gt(0).any():
            result = replace(result, second=second, second_model=second_model)
        else:
            remarks.append(
                f"The refitted model ignores {quoted(products)}, so there is no stage two."
            )
    return replace(result, remarks=tuple(remarks))


def _take_roles(frame: pd.DataFrame, options: dict[str, Any]) -> dict[Hashable, str]:
    """Swap column names for their values, since those columns may be dropped before fitting."""
    roles: dict[Hashable, str] = {}
    for option in ("by", "weights", "cluster"):
        if (given := options.get(option)) is not None:
            options[option] = column_or_values(given, frame, option)
            if option != "by" and pd.api.types.is_scalar(given):
                roles[given] = f"the {option}"
    return roles


def _find_features(
    frame: pd.DataFrame, labels: pd.Series, roles: dict[Hashable, str], options: dict[str, Any]
) -> FeatureSet:
    exclude = options.pop("exclude", ())
    exclude = [*([exclude] if isinstance(exclude, str) else exclude), *roles]
    if (
        labels.name in frame.columns
        and labels.name not in exclude
        and labels.equals(frame[labels.name])
    ):
        raise InputError(f"X holds the outcome {labels.name!r}. Drop that column.")
    found = read_features(frame, exclude=exclude, **{o: options.get(o) for o in FEATURE_OPTIONS})
    return replace(found, excluded=found.excluded | roles)


def _training_table(frame: pd.DataFrame, found: FeatureSet) -> pd.DataFrame:
    """The features' columns. Categories coded as numbers must not be fitted as quantities."""
    used = {column for feature in found.features for column in feature.columns}
    coded = [
        feature.name
        for feature in found.features
        if feature.kind == "categorical"
        and len(feature.columns) == 1
        and pd.api.types.is_numeric_dtype(frame[feature.name])
    ]
    table = frame[[column for column in frame.columns if column in used]]
    return table.astype(dict.fromkeys(coded, "category")) if coded else table


def _fit(
    model: Any,
    fit: Callable[..., Any] | None,
    frame: pd.DataFrame,
    labels: pd.Series,
    positive: Hashable | None,
    seed: int,
    engine: str,
) -> Any:
    if isinstance(model, DenseEstimator):
        # The columns are screened already, with the user's overrides.
        settled: dict[str, Any] = {"positive": positive, "keep": tuple(frame.columns)}
        model = replace(model, **settled, **({} if engine == "auto" else {"engine": engine}))
        return model.fit(frame, labels)
    own_seed = getattr(model, "random_state", None)
    return refitter(model, fit)(frame, labels, own_seed if isinstance(own_seed, int) else seed)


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


def _second_options(
    first: Explanation, options: dict[str, Any], wider: pd.DataFrame
) -> dict[str, Any]:
    """Stage one's options, for main effects alone. Products must not pass for one-hot groups."""
    groups = {f.name: f.columns for f in first.features if len(f.columns) > 1}
    exclude = [name for name in first.excluded if name in wider.columns]
    return options | {"pairs": None, "joint": (), "by": None, "groups": groups, "exclude": exclude}
