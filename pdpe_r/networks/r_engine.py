"""The engine that does its work in real R: MASS, neuralnet, glm, caret and pROC."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from importlib.metadata import version

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.errors import MissingDependencyError
from pdpe_r.networks.engine import (
    Accuracy,
    Process,
    Regression,
    Trained,
    Training,
    TrainingProgress,
)
from pdpe_r.r.installation import ENGINE_PACKAGES, r_home
from pdpe_r.r.session import call


def installed_versions(packages: Sequence[str]) -> dict[str, str | None]:
    """The version of R and of each package; None where one is not installed."""
    found = call("installed_versions", packages=np.array(packages))
    return {name: text for name, (text,) in found.items()}


@cache
def r_is_ready() -> bool:
    """Whether R starts and has the engine's packages."""
    try:
        return all(installed_versions(ENGINE_PACKAGES).values())
    except MissingDependencyError:
        return False


class REngine:
    """See `Engine`. R starts when the first method is called."""

    name = "r"

    def __init__(self) -> None:
        r_home()

    def versions(self) -> dict[str, str]:
        found = installed_versions(ENGINE_PACKAGES)
        return {name: text for name, text in found.items() if text} | {"rpy2": version("rpy2")}

    def draw(self, process: Process, n: int, seed: int) -> tuple[Floats, Floats]:
        drawn = call(
            "draw_data",
            n=n,
            covariance=process.covariance,
            binary=_from_one(process.binary),
            terms=[{"coefficient": c, "columns": _from_one(at)} for c, at in process.terms],
            seed=seed,
            factorisation=process.factorisation,
        )
        return drawn["x"], drawn["y"]

    def split(self, y: Floats, share: float, seed: int) -> Integers:
        return call("training_rows", y=y, share=share, seed=seed) - 1

    def train(
        self, x: Floats, y: Floats, training: Training, progress: TrainingProgress | None = None
    ) -> Trained:
        def report(steps: Floats, gradient: Floats) -> None:
            if progress:
                progress(int(steps[0]), float(gradient[0]))

        settings = asdict(training) | {"hidden": np.array(training.hidden or (0,))}
        fit = call("trained_weights", x=x, y=y, progress=report, **settings)
        steps, gradient = int(fit["steps"][0]), float(fit["gradient"][0])
        if "weights" not in fit:
            raise training.failure(steps, gradient)
        return Trained([np.ascontiguousarray(layer) for layer in fit["weights"]], steps, gradient)

    def predict(self, networks: Sequence[DenseNetwork], x: Floats) -> Floats:
        return call("ensemble_predictions", members=[asdict(one) for one in networks], x=x)

    def logistic(self, x: Floats, y: Floats) -> Regression:
        return Regression(**call("logistic_table", x=x, y=y))

    def accuracy(self, y: Floats, probability: Floats) -> Accuracy:
        rates = call("classification_accuracy", y=y, probability=probability)
        return Accuracy(**{name: float(rate[0]) for name, rate in rates.items()})


def _from_one(positions: Sequence[int]) -> Integers:
    return np.array(positions, dtype=int) + 1
