"""What R needs to train a user's networks again, and to work out their own effects."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.stand_ins import StandIns
from pdpe_r.data.features import Feature
from pdpe_r.data.frames import as_column
from pdpe_r.data.labels import label_text
from pdpe_r.data.sample import read_weights
from pdpe_r.networks.ensemble import NetworkEnsemble
from pdpe_r.networks.network import Network
from pdpe_r.results.effect_tables import EffectTables

SCRIPTS = ("seeds.R", "network.R", "pdpe.R", "verification.R")
# R predicts four times for each pair, so only the largest contrasts are repeated.
MOST_PAIRS = 100


def members_of(model: Network | NetworkEnsemble) -> list[Network]:
    return model.members_ if isinstance(model, NetworkEnsemble) else [model]


def plan_networks(
    model: Network | NetworkEnsemble,
    frame: pd.DataFrame,
    y: Any,
    result: EffectTables,
    weights: Any,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    explanation, target = result.overall, model.target_
    outcome = as_column(y, frame, "y")
    stored_as = {name: f"x{j + 1}" for j, name in enumerate(model.encoding_.names)}
    columns = model.encoding_.columns
    data = pd.DataFrame({stored_as[c.name]: c.numbers(frame[c.name]) for c in columns})
    filled = StandIns().table(frame)
    stand_ins = {c.name: c.numbers(filled[c.name])[frame[c.name].isna()][:1] for c in columns}
    data["y"] = (outcome == target.positive if target.classes else outcome).to_numpy(dtype=float)
    data["weight"] = read_weights(weights, frame)

    effects, interactions = explanation.effects, explanation.interactions
    pairs = interactions.loc[interactions["estimate"].abs().nlargest(MOST_PAIRS).index].sort_index()
    move_number = {move: j + 1 for j, move in enumerate(_moves_in(effects, ""))}
    plan: dict[str, Any] = {
        "scripts": np.array(SCRIPTS),
        "run": "repeat_networks",
        "outcome": target.name,
        "positive": label_text(target.positive) if target.classes else None,
        "columns": [
            {
                "name": str(column.name),
                "stored_as": stored_as[column.name],
                "stand_in": stand_ins[column.name],
                "levels": np.array(column.levels) if column.levels else None,
                "baseline": column.baseline[0] if column.levels else None,
            }
            for column in columns
        ],
        **_training(members_of(model)),
        "other_class": bool(target.classes) and explanation.positive != target.positive,
        "log_odds": explanation.record["scale"] == "log-odds",
        "moves": [m for f in explanation.features for m in _moves(f, frame, data, stored_as)],
        "pairs": [
            np.array([move_number[first], move_number[second]])
            for first, second in zip(_moves_in(pairs, "_1"), _moves_in(pairs, "_2"), strict=True)
        ],
        "python": {"model": {"estimate": effects["estimate"].to_numpy()}},
    }
    if len(pairs):
        plan["python"]["model_pairs"] = {c: pairs[c].to_numpy() for c in ("joint", "estimate")}
    return data, plan


def _training(members: list[Network]) -> dict[str, Any]:
    first = members[0]
    return {
        "hidden": np.array([layer.shape[1] for layer in first.weights[:-1]] or [0]),
        "algorithm": first.algorithm,
        "scale": float(first.scale),
        "linear_output": not first.target_.classes,
        "stepmax": first.stepmax,
        "seeds": np.array([member.seed for member in members]),
        "thresholds": np.array([member.threshold for member in members]),
    }


def _moves_in(table: pd.DataFrame, suffix: str) -> Iterator[tuple[Hashable, str]]:
    return zip(table[f"feature{suffix}"], table[f"contrast{suffix}"], strict=True)


def _moves(
    feature: Feature, frame: pd.DataFrame, data: pd.DataFrame, stored_as: dict[Hashable, str]
) -> Iterator[dict[str, Any]]:
    """One for each contrast. R works out a step of one SD for itself."""
    columns = [stored_as[name] for name in feature.columns]
    numbers = feature.numbers(frame)
    settings = [
        data[columns].to_numpy()[np.argmax(numbers == k)] for k in range(len(feature.levels))
    ]
    for level, contrast in enumerate(feature.contrasts, start=1):
        move = {"label": f"{feature.name}: {contrast}", "stored_as": np.array(columns)}
        if settings:
            yield move | {"low": settings[0], "high": settings[level]}
        else:
            yield move | {"step": None if feature.step_is_sd else feature.step}
