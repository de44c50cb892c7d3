"""A user's own analysis again in real R, by a script that they can keep and run without Python."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.features import FeatureSet
from pdpe_r.data.frames import as_frame
from pdpe_r.data.sample import Sample
from pdpe_r.errors import InputError
from pdpe_r.inference.smooth_regression import SmoothRegression
from pdpe_r.networks.ensemble import NetworkEnsemble
from pdpe_r.networks.network import Network
from pdpe_r.r.installation import scripts_folder
from pdpe_r.r.session import call
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation import Estimation
from pdpe_r.study.agreement import EFFECTS, ESTIMATES, EXACT, Agreement, flat
from pdpe_r.study.verify_estimates import plan_estimates, plan_model
from pdpe_r.study.verify_networks import members_of, plan_networks

SCRIPT, DATA = "verify.R", "verify_data.csv"
CHECKS = {
    "effects": "Estimate: effects, ratios, intervals",
    "interactions": "Estimate: pair contrasts",
    "joint": "Estimate: joint effects",
    "curves": "Estimate: curves",
    "differences": "Estimate: subgroup differences",
    "model": "The model's own effects",
    "model_pairs": "The model's own pair contrasts",
}


def verify_in_r(
    model: Any, X: Any, y: Any, result: EffectTables, folder: Path, weights: Any = None
) -> pd.DataFrame:
    """Write `SCRIPT` and `DATA` (which holds the rows), run them, and compare R's numbers.

    `model` was fitted to X and y, and `weights` are those of the result, if it has any.
    """
    if not isinstance(model, SmoothRegression | Network | NetworkEnsemble):
        raise InputError("R can repeat the fit only of this package's own models.")
    if result.record["weighted"] and weights is None:
        raise InputError("The result is weighted, so R needs the same weights.")
    frame, tolerance = as_frame(X), ESTIMATES
    if not isinstance(model, SmoothRegression):
        (data, plan), tolerance = plan_networks(model, frame, y, result, weights), EFFECTS
    elif isinstance(result, Estimation):
        data, plan = plan_estimates(result)
    else:
        found = FeatureSet(result.features, {})
        family = type(model.target_)(model.target_.name, model.target_.classes, result.positive)
        data, plan = plan_model(result, Sample.read(frame, found, y, family, weights=weights))
    # Rounding grows with the predictions, which a continuous outcome gives in its own units.
    plan["tolerance"] = tolerance = tolerance * max(1.0, data["y"].abs().max())
    data.to_csv(folder / DATA, index=False)
    script = str((folder / SCRIPT).resolve())
    call("write_verification_script", plan=plan, scripts=str(scripts_folder()), path=script)
    in_r = call("run_verification_script", path=script)

    agreement = Agreement()
    if not isinstance(model, SmoothRegression):
        for ours, theirs in zip(members_of(model), in_r["networks"], strict=True):
            agreement.compare("Training steps", [ours.steps], theirs["steps"], EXACT)
            agreement.compare("Weights", flat(ours.weights), flat(theirs["weights"]), tolerance)
    compare_tables(agreement, plan["python"], in_r, tolerance)
    return agreement.table()


def compare_tables(
    agreement: Agreement, ours: dict[str, Any], in_r: dict[str, Any], tolerance: float, **where: Any
) -> None:
    """Every number that we report. Ratios are compared by their logarithms."""
    for name, columns in ours.items():
        for column, values in columns.items():
            given = ~np.isnan(values)
            both = np.array([values[given], np.asarray(in_r[name][column])[given]])
            both = np.log(both) if "ratio" in column else both
            agreement.compare(CHECKS[name], both[0], both[1], tolerance, **where)
