"""A user's own analysis again in real R, by a script that they can keep and run without Python."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.features import Feature
from pdpe_r.data.frames import as_column, as_frame
from pdpe_r.data.labels import label_text
from pdpe_r.data.sample import read_weights
from pdpe_r.errors import InputError
from pdpe_r.networks.ensemble import NetworkEnsemble
from pdpe_r.networks.network import Network
from pdpe_r.r.installation import scripts_folder
from pdpe_r.r.session import call
from pdpe_r.results.explanation import Explanation
from pdpe_r.study.agreement import EFFECTS, EXACT, Agreement, flat

SCRIPT, DATA = "verify.R", "verify_data.csv"
# R predicts four times for each pair, so only the largest contrasts are repeated.
MOST_PAIRS = 100


def verify_in_r(
    model: Any, X: Any, y: Any, explanation: Explanation, folder: Path, weights: Any = None
) -> pd.DataFrame:
    """Write `SCRIPT` and `DATA` (which holds the rows), run them, and compare R's numbers.

    `model` was fitted to X and y, and `weights` are those of the explanation, if it has any.
    """
    if not isinstance(model, Network | NetworkEnsemble):
        raise InputError("R can repeat the fit only of this package's own networks.")
    if explanation.record["weighted"] and weights is None:
        raise InputError("The explanation is weighted, so R needs the same weights.")
    members = model.members_ if isinstance(model, NetworkEnsemble) else [model]
    frame, explanation, target = as_frame(X), explanation.overall, model.target_
    outcome = as_column(y, frame, "y")
    stored_as = {name: f"x{j + 1}" for j, name in enumerate(model.encoding_.names)}
    columns = model.encoding_.columns
    data = pd.DataFrame({stored_as[c.name]: c.numbers(frame[c.name]) for c in columns})
    data["y"] = (outcome == target.positive if target.classes else outcome).to_numpy(dtype=float)
    data["weight"] = read_weights(weights, frame)
    data.to_csv(folder / DATA, index=False)

    effects, interactions = explanation.effects, explanation.interactions
    pairs = interactions.loc[interactions["estimate"].abs().nlargest(MOST_PAIRS).index].sort_index()
    move_number = {move: j + 1 for j, move in enumerate(_moves_in(effects, ""))}
    # Rounding grows with the predictions, which a continuous outcome gives in its own units.
    tolerance = EFFECTS * max(1.0, data["y"].abs().max())
    plan = {
        "outcome": target.name,
        "positive": label_text(target.positive) if target.classes else None,
        "columns": [
            {
                "name": str(column.name),
                "stored_as": stored_as[column.name],
                "levels": np.array(column.levels) if column.levels else None,
                "baseline": column.baseline[0] if column.levels else None,
            }
            for column in columns
        ],
        **_training(members),
        "other_class": bool(target.classes) and explanation.positive != target.positive,
        "log_odds": explanation.record["scale"] == "log-odds",
        "moves": [m for f in explanation.features for m in _moves(f, frame, data, stored_as)],
        "pairs": [
            np.array([move_number[first], move_number[second]])
            for first, second in zip(_moves_in(pairs, "_1"), _moves_in(pairs, "_2"), strict=True)
        ],
        "python_effects": effects["estimate"].to_numpy(),
        "tolerance": tolerance,
    }
    script = str((folder / SCRIPT).resolve())
    call("write_verification_script", plan=plan, scripts=str(scripts_folder()), path=script)
    in_r = call("run_verification_script", path=script)

    agreement = Agreement()
    for ours, theirs in zip(members, in_r["networks"], strict=True):
        agreement.compare("Training steps", [ours.steps], theirs["steps"], EXACT)
        agreement.compare("Weights", flat(ours.weights), flat(theirs["weights"]), tolerance)
    agreement.compare("Main effects", effects["estimate"], in_r["effects"]["estimate"], tolerance)
    if len(pairs):
        which = "" if len(pairs) == len(interactions) else f", the {len(pairs)} largest contrasts"
        for check, column in (("Joint effects", "joint"), ("Interactions", "estimate")):
            agreement.compare(check + which, pairs[column], in_r["interactions"][column], tolerance)
    return agreement.table()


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
