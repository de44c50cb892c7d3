"""LIME for any model, through the lime package."""

from collections.abc import Callable, Collection, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.adapters.dispatch import read_inputs
from pdpe_r.arrays import Floats, Integers
from pdpe_r.attribution.game import Game
from pdpe_r.attribution.players import Groups, make_game, read_background, sample_rows
from pdpe_r.attribution.shapley_result import Attributions, labelled
from pdpe_r.data.limits import check_limit
from pdpe_r.runtime.optional import require
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.provenance import record

# lime counts its training rows in pure Python, and needs them only for quartiles and shares.
MOST_BACKGROUND_ROWS = 10_000
MAX_NEIGHBOUR_CELLS = 2**25


def lime_weights(
    model: Any,
    X: Any,
    background: Any,
    seed: int = 0,
    *,
    samples: int = 5000,
    groups: Groups | None = None,
    categorical: Collection[Hashable] = (),
    progress: bool | None = None,
) -> Attributions:
    """Each row's LIME weights: the gain from being in its own quartile, or level, of a feature.

    The quartiles, kernel and ridge regression are lime's defaults, and every feature is kept.
    lime handles only floats, so it is shown the quartiles' numbers, and the model gets a value
    drawn from the background's rows in that quartile. Missing values are a level of their own.
    `categorical` names numeric columns whose values are levels.
    """
    frame, predictor = read_inputs(model, X)
    others = read_background(background, frame)
    game = make_game(predictor, frame, sample_rows(others, MOST_BACKGROUND_ROWS, seed), groups)
    cells = samples * game.pool.shape[1]
    check_limit(cells, MAX_NEIGHBOUR_CELLS, "samples times columns", "Use fewer samples.")
    prediction = game.predict(game.rows)
    with progress_bar("LIME", len(frame), progress) as advance:
        values = _explain_rows(game, _bins(game, categorical), samples, seed, advance)
    facts = {"model": predictor.description, "positive": predictor.positive}
    return Attributions(
        **labelled(frame, game.players, prediction, values=values),
        title="LIME weights",
        record=record(None, **facts, seed=seed, samples=samples),
    )


def _bins(game: Game, categorical: Collection[Hashable]) -> Integers:
    """Players x pool: each value's quartile in the background, or its level."""
    bins = game.codes.T.copy()
    for player, (name, columns) in enumerate(game.players.items()):
        if len(columns) > 1 or name in categorical or bins[player].max() < 2:
            continue
        if types.is_any_real_numeric_dtype(game.pool[name].dtype):
            numbers = game.pool[name].to_numpy(dtype=float, na_value=np.nan)
            known = pd.Series(numbers[game.row_count :]).dropna()
            edges = known.quantile([0.25, 0.5, 0.75]).unique()
            bins[player] = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers))
    return bins


def _explain_rows(
    game: Game, bins: Integers, samples: int, seed: int, advance: Callable[[float], object]
) -> Floats:
    count = len(bins)
    explainer = require("lime.lime_tabular", "compare").LimeTabularExplainer(
        bins[:, game.row_count :].T.astype(float),
        mode="regression",
        categorical_features=range(count),
        discretize_continuous=False,
        feature_selection="none",
        random_state=seed,
    )
    generator = np.random.default_rng(seed)
    members = np.argsort(bins[:, game.row_count :], axis=1, kind="stable") + game.row_count
    # Where each bin starts among `members`; missing values, numbered -1, come first.
    starts = [
        np.searchsorted(own[order], np.arange(-1, own.max() + 2))
        for own, order in zip(bins, members, strict=True)
    ]

    def predict(row: int, neighbours: Floats) -> Floats:
        positions = np.empty((count, samples), dtype=np.intp)
        for player, wanted in enumerate(neighbours[1:].T.astype(np.intp)):
            first, last = starts[player][wanted + 1], starts[player][wanted + 2]
            offsets = (generator.random(samples - 1) * (last - first)).astype(np.intp)
            positions[player, 1:] = members[player][first + offsets]
        # lime's first neighbour is the row itself.
        positions[:, 0] = row
        return game.predict_taken(positions)

    values = np.zeros((game.row_count, count))
    for row in range(game.row_count):
        explanation = explainer.explain_instance(
            bins[:, row].astype(float),
            partial(predict, row),
            num_features=count,
            num_samples=samples,
        )
        # In regression mode, label 1 holds the weights and label 0 their negatives.
        for player, weight in explanation.as_map()[1]:
            values[row, player] = weight
        advance(1)
    return values
