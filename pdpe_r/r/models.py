"""Users' R models from Python: live rpy2 objects and saved files."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.frames import as_frame
from pdpe_r.effects.predictor import DenseNetwork, Predictor
from pdpe_r.errors import InputError, RError
from pdpe_r.r.bridged import BridgedModel
from pdpe_r.r.networks import from_r_nn
from pdpe_r.r.objects import RObject
from pdpe_r.r.session import call, call_for_object


class RModel:
    """A fitted R model that `explain`, `shapley` and the rest accept.

    Args:
        r_object: The model, as rpy2 holds it.
        predict: An R function of the model and a data frame, from rpy2 or as R source text. It
            returns one number a row, or a matrix with a named column for each class.
    """

    is_r_model = True

    def __init__(self, r_object: Any, predict: Any = None) -> None:
        if isinstance(predict, str):
            predict = call_for_object("parse_function", source=predict)
        self.r_object = _held(r_object, "r_object must be an R object from rpy2")
        self.r_predict = None
        if predict is not None:
            self.r_predict = _held(predict, "predict must be an R function, or its source text")
        # Refits start from what `as_predictor` last worked out, such as the training rows.
        self._prepared: RObject | None = None

    def __repr__(self) -> str:
        return f"RModel({', '.join(call('class', x=self.r_object))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (call("pack_model", prepared=self._prepared or self._prepare(None)),)

    def as_predictor(
        self,
        frame: pd.DataFrame,
        positive: Hashable | None = None,
        *,
        y: Any = None,
        horizon: float | None = None,
    ) -> Predictor:
        self._prepared = self._prepare(frame, horizon)
        bridged = self._bridge(self._prepared)
        predictor = bridged.as_predictor(frame, positive, y=y, horizon=horizon)
        if bridged.one("class") != "nn" or self.r_predict is not None:
            return predictor
        is_complement = bridged.classes(frame, positive, y).number == 1
        return predictor if is_complement else replace(predictor, networks=self._networks())

    def _prepare(self, frame: pd.DataFrame | None, horizon: float | None = None) -> RObject:
        settings = {"predict": self.r_predict, "horizon": horizon}
        return call_for_object("prepare_model", model=self.r_object, data=frame, **settings)

    def _bridge(self, prepared: RObject) -> BridgedModel:
        def bound(function: str, *names: str) -> Any:
            return lambda *values: call(
                function, prepared=prepared, **dict(zip(names, values, strict=True))
            )

        def refit(data: pd.DataFrame, y: pd.DataFrame, products: list[str], seed: int) -> RModel:
            arguments = {"data": data, "y": y, "products": np.array(products, str), "seed": seed}
            refitted = call_for_object("refit_model", prepared=prepared, **arguments)
            return RModel(refitted, self.r_predict)

        return BridgedModel(
            call("describe_model", prepared=prepared),
            bound("predict_model", "data", "class_number"),
            refit,
            bound("transform_outcome", "y", "data"),
            bound("model_training"),
            bound("model_fitted", "class_number"),
            bound("model_design", "data"),
            bound("model_counts", "data", "y"),
            bound("model_follow_up", "data", "y"),
            bound("linear_rest", "data"),
        )

    def _networks(self) -> tuple[DenseNetwork, ...]:
        """The weights, where they are of a kind for which Shapley values have a fast path."""
        with suppress(InputError):
            parts = from_r_nn(self.r_object)
            zeros = np.zeros(len(parts.input_names))
            return (DenseNetwork(parts.weights, zeros, zeros + 1, parts.linear_output),)
        return ()

    @property
    def refit_obstacle(self) -> str | None:
        try:
            return self._bridge(self._prepared or self._prepare(None)).refit_obstacle
        except InputError:
            return "it cannot be read without its data"

    @property
    def can_refit(self) -> bool:
        return self.refit_obstacle is None

    def refit(self, X: Any, y: Any, seed: int = 0) -> "RModel":
        """As `BridgedModel.refit`."""
        return self._bridge(self._prepared or self._prepare(as_frame(X))).refit(X, y, seed)


def load_r_model(path: str | PathLike[str], predict: Any = None, name: str | None = None) -> RModel:
    """Open a model saved by `saveRDS` or `save`. Loading can run code: open only files you trust.

    `predict` is as for `RModel`. `name` picks the model in an .RData file that holds several.
    """
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise InputError(f"There is no model file at {path}.")
    try:
        model = call_for_object("read_model", path=str(file), name=name)
    except RError as error:
        raise InputError(f"{path} is not a readable .rds or .RData file. {error}") from error
    return RModel(model, predict)


def _held(value: Any, requirement: str) -> RObject:
    if isinstance(value, RObject):
        return value
    if not hasattr(value, "__sexp__"):
        raise InputError(f"{requirement}, not a {type(value).__name__}.")
    return RObject(value)


def _unpack(packed: bytes) -> RModel:
    parts = call_for_object("unpack_model", bytes=packed)
    model = call_for_object("getElement", object=parts, name="model")
    return RModel(model, call("getElement", object=parts, name="predict"))
