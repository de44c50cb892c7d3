"""Shapley values of any model: exact, as iml samples them, as shap does, or by retraining."""

from collections.abc import Callable, Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdpe_r.adapters.dispatch import checked, read_inputs
from pdpe_r.arrays import Floats
from pdpe_r.attribution.exact import exact_shapley
from pdpe_r.attribution.game import Game
from pdpe_r.attribution.iml_in_r import run_iml
from pdpe_r.attribution.players import Groups, make_game, read_background, sample_rows
from pdpe_r.attribution.retraining import Retraining
from pdpe_r.attribution.sampled import sampled_shapley
from pdpe_r.attribution.shapley_result import ShapleyValues, labelled
from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import MAX_SEED, check_limit, whole_number
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.networks.engines import choose_engine
from pdpe_r.runtime.dialect import option, the_table
from pdpe_r.runtime.parallel import check_jobs
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.provenance import record

DEFAULT_SAMPLES = {"exact": 0, "iml": 100, "sampled": 20, "retrain": 32}
BACKGROUND_ROWS = 100
# Too few to check a model on, so the background serves too.
FEW_ROWS = 20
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
    horizon: float | None = None,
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
    if samples is not None:
        samples = whole_number(samples, "samples", 2, MAX_SAMPLES)
    samples = samples or DEFAULT_SAMPLES[method]
    reading: dict[str, Any] = {"positive": positive, "output": output}
    if method == "retrain":
        check_jobs(jobs)
        retraining = Retraining(model, X, background, y, fit, groups, seed, reading)
        return retraining.shapley(samples, jobs, progress)

    frame, predictor = read_inputs(model, X, horizon=horizon, **reading)
    others, notes = _background(background, frame, predictor, method, seed)
    game = make_game(predictor, frame, others, groups)
    _check_size(game, method, samples)
    if background is None and len(frame) == 1:
        raise InputError(
            f"One row is no background for itself. Pass `background`, such as all of {the_table()}."
        )
    if len(frame) < FEW_ROWS and not game.predictor.missing:
        checked(model, predictor, game.background, has_outcome=False)
    in_r = choose_engine(engine) if engine == "r" else None
    prediction, base = game.predict(game.rows), game.predict(game.background).mean()
    values, variance = _play(game, method, samples, seed, engine, progress)
    return ShapleyValues(
        **labelled(frame, game.players, prediction, values=values, variance=variance),
        base=float(base),
        title=f"Shapley values ({method})",
        notes=notes,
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


def _background(
    given: Any, frame: pd.DataFrame, predictor: Predictor, method: str, seed: int
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rows, and a note if they were drawn."""
    if given is not None:
        return read_background(given, frame), ()
    if heads := predictor.head_counts and predictor.head_counts(frame, None):
        # Evenly spaced people, who give each row its share more exactly than a draw would.
        size = int(min(heads.people.sum(), 10 * BACKGROUND_ROWS))
        ends = np.cumsum(heads.people)
        rows = np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / size)
        note = f"The background is {size:,} of the people that {the_table()} counts."
        return frame.iloc[rows], (note, "In the importances each row counts once.")
    if method == "iml" or len(frame) <= BACKGROUND_ROWS:
        return frame, ()
    note = f"The background is {BACKGROUND_ROWS} random rows of {the_table()}."
    return sample_rows(frame, BACKGROUND_ROWS, seed), (note,)


def _play(
    game: Game, method: str, samples: int, seed: int, engine: str, progress: bool | None
) -> tuple[Floats, Floats | None]:
    """The values and, from iml's estimator, the variance of its draws."""
    with progress_bar("Shapley values", game.row_count, progress) as advance:
        if method == "exact":
            return exact_shapley(game, advance), None
        if method == "sampled":
            return sampled_shapley(game, samples, seed, advance), None
        if engine == "r":
            return run_iml(game, samples, seed)
        from pdpe_r.attribution.iml import replay

        return replay(game, samples, seed, advance)


def _check_options(
    method: str, samples: int | None, engine: str, for_retraining: dict[str, Any]
) -> None:
    if method not in DEFAULT_SAMPLES:
        raise InputError(f"method must be one of {quoted(DEFAULT_SAMPLES)}, not {method!r}.")
    if samples is not None and method == "exact":
        raise InputError(f"{_method('exact')} draws no samples. Use {_method('sampled', 'iml')}.")
    if engine not in ("auto", "native") and (engine, method) != ("r", "iml"):
        raise InputError(
            f"engine must be 'auto' or 'native', or 'r' with {_method('iml')}, not {engine!r} "
            f"with {_method(method)}. A Network is retrained by its own engine."
        )
    for name, value in for_retraining.items():
        if value is not None and method != "retrain":
            raise InputError(f"`{name}` is used only by {_method('retrain')}.")


def _check_size(game: Game, method: str, samples: int) -> None:
    count = len(game.players)
    if method == "iml":
        if count < 2:
            raise InputError(f"iml needs two or more features. Use {_method('exact')}.")
        a_row, way_out = samples * count, "Explain fewer rows, or use fewer samples."
        check_limit(a_row, MAX_DRAWS_A_ROW, "samples times features", "Use fewer samples.")
    else:
        if method == "exact":
            way_out = f"Use {_method('sampled', 'iml')}."
            check_limit(count, MAX_EXACT_FEATURES, "features for exact Shapley values", way_out)
        a_row = game.background_count * (2**count if method == "exact" else samples * count)
        way_out = f"Explain fewer rows, give a smaller background, or use {_method('iml')}."
    check_limit(a_row * game.row_count, MAX_PREDICTIONS, "predictions", way_out)


def _method(*choices: str) -> str:
    return " or ".join(option("method", choice) for choice in choices)
