"""One score a feature from each method that `compare` sets side by side, and their agreement."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.attribution.game import Game
from pdpe_r.attribution.shapley_result import Attributions, signed_importance
from pdpe_r.data.family import Family
from pdpe_r.data.features import Feature
from pdpe_r.errors import InputError
from pdpe_r.inference.baseline import fit_baseline, regression_terms

SHUFFLES = 5
UNSIGNED = "permutation"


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
    rows: pd.DataFrame, y: Floats, family: Family, features: Sequence[Feature]
) -> tuple[Floats, list[str]]:
    """Coefficients for the moves that PDPE makes, and notes on how they were fitted."""
    # Which of two aliased columns is dropped must not depend on their order in the table.
    ordered = sorted(features, key=lambda feature: str(feature.name))
    design = regression_terms(rows, ordered)
    complete = ~np.isnan(design).any(axis=1)
    if len(np.unique(y[complete])) < 2:
        raise InputError("too few rows are complete")
    notes = [] if complete.all() else [f"The regression uses the {complete.sum():,} complete rows."]
    fitted = fit_baseline(design[complete], y[complete], family)
    if fitted.penalised:
        notes.append(
            "The classes are separated, or nearly, so the logistic regression has a ridge penalty "
            "(C = 1 on standardised columns)."
        )
    scores = dict(zip(ordered, by_feature(fitted.slopes, ordered), strict=True))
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
