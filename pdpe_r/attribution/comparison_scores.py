"""One score a feature from each method that `compare` sets side by side, and their agreement."""

import math
import threading
import warnings
from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.attribution.game import Game
from pdpe_r.attribution.shapley_result import Attributions, signed_importance
from pdpe_r.data.features import Feature
from pdpe_r.errors import InputError
from pdpe_r.networks.native_engine import NativeEngine

SHUFFLES = 5
UNSIGNED = "permutation"
_WARNING_FILTERS = threading.Lock()


def by_feature(contrasts: Floats, features: Sequence[Feature]) -> Floats:
    """A feature's one contrast or, with more levels, the gap from its lowest to its highest."""
    edges = np.cumsum([0, *(len(feature.contrasts) for feature in features)])
    parts = (contrasts[start:stop] for start, stop in pairwise(edges))
    return np.array([p[0] if len(p) == 1 else np.ptp([0, *p[~np.isnan(p)]]) for p in parts])


def fair_summary(local: Attributions, rows: pd.DataFrame, features: Sequence[Feature]) -> Floats:
    """Mean |value|, signed in the direction in which PDPE moves the feature."""
    direction = {"binary": 1.0, "categorical": np.nan}
    numbers = [f.numbers(rows) * direction.get(f.kind, math.copysign(1, f.step)) for f in features]
    values = local.values[[feature.name for feature in features]].to_numpy()
    return signed_importance(values, np.column_stack(numbers))


def permutation_scores(game: Game, y: Floats, features: Sequence[Feature], seed: int) -> Floats:
    """How much the mean squared error (for probabilities, Brier's score) rises on a shuffle."""
    random, in_place = np.random.default_rng(seed), np.arange(game.row_count)
    # Every feature gets the same shuffles, so the order of the columns cannot matter.
    shuffles = [random.permutation(in_place) for _ in range(SHUFFLES)]
    positions = np.tile(in_place, (len(game.players), 1))

    def error(player: int, order: np.ndarray) -> float:
        positions[player] = order
        predictions = game.predict_taken(positions)
        positions[player] = in_place
        return float(np.mean((predictions - y) ** 2))

    unshuffled, players = error(0, in_place), list(game.players)
    shuffled = [[error(players.index(f.name), order) for order in shuffles] for f in features]
    return np.mean(np.array(shuffled) - unshuffled, axis=1)


def regression_scores(
    rows: pd.DataFrame, y: Floats, binary: bool, features: Sequence[Feature]
) -> tuple[Floats, list[str]]:
    """Coefficients for the moves that PDPE makes, and notes on how they were fitted."""
    # Which of two aliased columns is dropped must not depend on their order in the table.
    ordered = sorted(features, key=lambda feature: str(feature.name))
    design = np.hstack([_terms(feature, rows) for feature in ordered])
    complete = ~np.isnan(design).any(axis=1)
    if len(np.unique(y[complete])) < 2:
        raise InputError("too few rows are complete")
    notes = [] if complete.all() else [f"The regression uses the {complete.sum():,} complete rows."]
    design, y = design[complete] - design[complete].mean(axis=0), y[complete]
    if not binary:
        coefficients = np.linalg.lstsq(design, y - y.mean())[0]
    elif (fitted := _unpenalised(design, y)) is not None:
        coefficients = fitted
    else:
        from sklearn.linear_model import LogisticRegression

        spread = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), 1)
        coefficients = LogisticRegression(max_iter=1000).fit(design / spread, y).coef_[0] / spread
        notes.append(
            "The classes are separated, or nearly, so the logistic regression has a ridge penalty "
            "(C = 1 on standardised columns)."
        )
    scores = dict(zip(ordered, by_feature(coefficients, ordered), strict=True))
    return np.array([scores[feature] for feature in features]), notes


def agreement(scores: pd.DataFrame, has_direction: Sequence[bool]) -> pd.DataFrame:
    """For each two columns of `scores`, how alike their signs and their rankings are.

    `same_sign` is a share of the features to which both give a direction; `rank_correlation` is
    Spearman's, of the scores' sizes.
    """
    sizes = scores.abs()
    correlations = sizes.rank().corr()
    is_top = (sizes == sizes.max()) & (sizes > 0)
    signs = np.sign(scores[list(has_direction)]).replace(0, np.nan)
    rows = [
        (
            first,
            second,
            np.nan
            if UNSIGNED in (first, second)
            else (signs[first] * signs[second] + 1).mean() / 2,
            correlations.loc[first, second],
            bool((is_top[first] & is_top[second]).any()),
        )
        for first, second in combinations(scores.columns, 2)
    ]
    columns = ["method_1", "method_2", "same_sign", "rank_correlation", "same_top"]
    return pd.DataFrame(rows, columns=columns)


def _terms(feature: Feature, rows: pd.DataFrame) -> Floats:
    numbers = feature.numbers(rows)[:, None]
    if feature.kind == "continuous":
        return numbers / feature.step
    return np.where(np.isnan(numbers), np.nan, numbers == np.arange(1, len(feature.levels)))


def _unpenalised(design: Floats, y: Floats) -> Floats | None:
    """None where `glm` would warn that the fit runs off to infinity."""
    with _WARNING_FILTERS, warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            return NativeEngine().logistic(design, y).coefficients[1:]
        except RuntimeWarning:
            return None
