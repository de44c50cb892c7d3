"""Shapley values of any model: exact, as iml samples them, as shap does, or by retraining."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from pdpe_r.adapters.dispatch import read_inputs
from pdpe_r.arrays import Floats
from pdpe_r.attribution.exact import exact_shapley
from pdpe_r.attribution.game import Game
from pdpe_r.attribution.players import (
    Groups,
    make_game,
    read_background,
    sample_rows,
)
from pdpe_r.attribution.retraining import retraining_shapley
from pdpe_r.attribution.sampled import sampled_shapley
from pdpe_r.attribution.shapley_result import ShapleyValues, by_player, labelled
from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import MAX_SEED, check_limit, whole_number
from pdpe_r.errors import InputError
from pdpe_r.networks.engine import Engine
from pdpe_r.networks.engines import choose_engine
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.provenance import record

DEFAULT_SAMPLES = {"exact": 0, "iml": 100, "sampled": 20, "retrain": 32}
BACKGROUND_ROWS = 100
MAX_EXACT_FEATURES = 16
MAX_SAMPLES = 30_000
MAX_DRAWS_A_ROW = 2**23
MAX_PREDICTIONS = 2 * 10**11


def shapley(
    model: Any,
    X: Any,
    background: Any = None,
    method: Literal["exact", "iml", "sampled", "retrain"] = "exact",
    seed: int = 0,
    *,
    samples: int | None = None,
    positive: Hashable | None = None,
    output: str | None = None,
    groups: Groups | None = None,
    engine: str = "auto",
    y: Any = None,
    fit: Callable[..., Any] | None = None,
    jobs: int | None = None,
    progress: bool | None = None,
) -> ShapleyValues:
    """Share each row's prediction, less the base, among the features.

    method
        "exact" visits every coalition, for up to 16 features. "sampled" has the shap package walk
        `samples` orders of the features (20). "iml" gives the values of R's `iml::Shapley` after
        `set.seed(seed)`, from `samples` draws a row (100); `engine="r"` runs iml itself.
        "retrain" fits a model to each subset of up to 12 features, and beyond that to the subsets
        along `samples` orders (32).
    background
        The rows that stand in for absent features, all of which are used. By default X, of which
        "exact" and "sampled" draw 100 rows. For "retrain", the training rows.
    groups
        One-hot columns that count as one feature, as `{"race": ["race_a", "race_b"]}`.
    y, fit, jobs
        For "retrain": the training rows' outcome, a function that fits a model if `model` cannot
        be refitted, and the number of workers.
    """
    _check_options(method, samples, engine, {"y": y, "fit": fit})
    seed = whole_number(seed, "seed", 0, MAX_SEED)
    if samples is None:
        samples = DEFAULT_SAMPLES[method]
    else:
        samples = whole_number(samples, "samples", 2, MAX_SAMPLES)
    if method == "retrain":
        return retraining_shapley(
            model,
            X,
            background,
            y,
            fit=fit,
            seed=seed,
            orders=samples,
            positive=positive,
            output=output,
            groups=groups,
            jobs=jobs,
            progress=progress,
        )

    frame, predictor, _ = read_inputs(model, X, positive=positive, output=output)
    others = frame if background is None else read_background(background, frame)
    notes = []
    if background is None and method != "iml" and len(frame) > BACKGROUND_ROWS:
        others = sample_rows(frame, BACKGROUND_ROWS, seed)
        notes.append(f"The background is {BACKGROUND_ROWS} random rows of X.")
    game = make_game(predictor, frame, others, groups)
    _check_size(game, method, samples)
    if background is None and len(frame) == 1:
        raise InputError(
            "One row is no background for itself. Pass `background`, such as all of X."
        )
    in_r = choose_engine(engine) if engine == "r" else None
    prediction, base = game.predict(game.rows), game.predict(game.background).mean()

    variance = None
    with progress_bar("Shapley values", len(frame), progress) as advance:
        if method == "exact":
            values = exact_shapley(game, advance)
        elif method == "sampled":
            values = sampled_shapley(game, samples, seed, advance)
        elif in_r:
            values, variance = _run_iml(in_r, game, samples, seed)
        else:
            from pdpe_r.attribution.iml import replay

            values, variance = replay(game, samples, seed, advance)

    data = by_player(frame, game.players)
    return ShapleyValues(
        values=labelled(values, game.players, data),
        variance=None if variance is None else labelled(variance, game.players, data),
        data=data,
        prediction=pd.Series(prediction, frame.index, name="prediction"),
        base=float(base),
        title=f"Shapley values ({method})",
        notes=tuple(notes),
        record=record(
            in_r,
            model=predictor.description,
            positive=predictor.positive,
            method=method,
            seed=seed,
            samples=samples or None,
            background_rows=len(others),
            feature_order=tuple(game.players),
        ),
    )


def _check_options(
    method: str, samples: int | None, engine: str, for_retraining: dict[str, Any]
) -> None:
    if method not in DEFAULT_SAMPLES:
        raise InputError(f"method must be one of {quoted(DEFAULT_SAMPLES)}, not {method!r}.")
    if samples is not None and method == "exact":
        raise InputError("method='exact' draws no samples. Use method='sampled' or 'iml'.")
    if engine not in ("auto", "native") and (engine, method) != ("r", "iml"):
        raise InputError(
            f"engine must be 'auto' or 'native', or 'r' with method='iml', not {engine!r} with "
            f"method={method!r}. A Network is retrained by its own engine."
        )
    for name, value in for_retraining.items():
        if value is not None and method != "retrain":
            raise InputError(f"`{name}` is used only by method='retrain'.")


def _check_size(game: Game, method: str, samples: int) -> None:
    count = len(game.players)
    way_out = "Explain fewer rows, or use fewer samples."
    if method == "exact":
        way_out = "Use method='sampled' or method='iml'."
        check_limit(count, MAX_EXACT_FEATURES, "features for exact Shapley values", way_out)
        a_row = 2**count * game.background_count
        way_out = "Explain fewer rows, give a smaller background, or use method='iml'."
    elif method == "sampled":
        a_row = samples * count * game.background_count
        way_out = "Explain fewer rows, give a smaller background, or use method='iml'."
    elif count < 2:
        raise InputError("iml needs two or more features. Use method='exact'.")
    else:
        a_row = samples * count
        check_limit(a_row, MAX_DRAWS_A_ROW, "samples times features", "Use fewer samples.")
    check_limit(a_row * game.row_count, MAX_PREDICTIONS, "predictions", way_out)


def _run_iml(engine: Engine, game: Game, samples: int, seed: int) -> tuple[Floats, Floats]:
    order, columns = list(game.players), game.pool.columns
    if len(order) != len(columns):
        raise InputError("iml cannot move a group of columns as one. Use engine='native'.")
    # iml gets the players' order; a model that reads by position still gets the order of X.
    predictor = replace(game.predictor, function=lambda table: game.predict(table[columns]))
    return engine.iml_shapley(predictor, game.rows[order], game.background[order], samples, seed)
