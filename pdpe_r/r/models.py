"""Users' R models: neuralnet, lm and glm, caret, ranger, or any with a predict function."""

import re
from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import as_column, as_frame, select_columns
from pdpe_r.data.labels import choose_positive
from pdpe_r.effects.predictor import DenseNetwork, Predictor
from pdpe_r.errors import InputError, RError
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

    def __init__(self, r_object: Any, predict: Any = None) -> None:
        if isinstance(predict, str):
            predict = call_for_object("parse_function", source=predict)
        self.r_object = _held(r_object, "r_object must be an R object from rpy2")
        self.r_predict = None
        if predict is not None:
            self.r_predict = _held(predict, "predict must be an R function, or its source text")

    def __repr__(self) -> str:
        return f"RModel({', '.join(call('class', x=self.r_object))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (call("pack_model", model=self.r_object, predict=self.r_predict),)

    def as_predictor(self, frame: pd.DataFrame, positive: Hashable | None = None) -> Predictor:
        about = call(
            "describe_model",
            model=self.r_object,
            names=np.array([str(label) for label in frame.columns]),
            sample=None if self.r_predict is None else frame.head(2),
            predict=self.r_predict,
        )
        columns = None
        categorical: tuple[Hashable, ...] = ()
        output: Literal["probability", "value", "unknown"] = "unknown"
        if self.r_predict is None:
            label_of = {str(label): label for label in frame.columns}
            columns = tuple(label_of.get(name, name) for name in about["columns"])
            select_columns(frame.head(0), columns)
            categorical = tuple(label for label in columns if str(label) in set(about["factors"]))
            output = "value"
        number = None
        if about["classes"] is not None:
            classes = [_python_label(text) for text in about["classes"]]
            wanted = _python_label(positive) if isinstance(positive, str) else positive
            positive = choose_positive(classes, wanted)
            number = classes.index(positive) + 1
            output = "probability" if about["gives_probabilities"][0] else "unknown"
        is_plain_network = about["class"][0] == "nn" and self.r_predict is None and number != 1
        return Predictor(
            partial(self._predict, columns, number),
            f"an R model of class {about['class'][0]}",
            output,
            positive,
            columns,
            networks=self._networks() if is_plain_network else (),
            categorical=categorical,
        )

    def _predict(self, columns: tuple | None, number: int | None, rows: pd.DataFrame) -> Floats:
        return call(
            "predict_model",
            model=self.r_object,
            data=rows if columns is None else select_columns(rows, columns),
            class_number=number,
            predict=self.r_predict,
        )

    def _networks(self) -> tuple[DenseNetwork, ...]:
        """The weights, where they are of a kind for which Shapley values have a fast path."""
        with suppress(InputError):
            parts = from_r_nn(self.r_object)
            zeros = np.zeros(len(parts.input_names))
            return (DenseNetwork(parts.weights, zeros, zeros + 1, parts.linear_output),)
        return ()

    @property
    def can_refit(self) -> bool:
        return call("refit_obstacle", model=self.r_object) is None

    def refit(self, X: Any, y: Any, seed: int = 0) -> "RModel":
        """The same model on other rows. Terms whose columns X lacks are dropped, and columns
        named as products of two others ("a:b") are added."""
        frame = as_frame(X)
        names = {str(label) for label in frame.columns}
        refitted = call_for_object(
            "refit_model",
            model=self.r_object,
            data=frame,
            y=as_column(y, frame, "y"),
            products=np.array([n for n in map(str, frame.columns) if _is_product(n, names)], str),
            seed=seed % 2**31,
        )
        return RModel(refitted, self.r_predict)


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


def _python_label(text: str) -> Hashable:
    """R names every class by text. Truth values and whole numbers get their own types back."""
    if text in ("FALSE", "TRUE"):
        return text == "TRUE"
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]*", text) else text


def _is_product(name: str, columns: set[str]) -> bool:
    colons = (match.start() for match in re.finditer(":", name))
    return any(name[:at] in columns and name[at + 1 :] in columns for at in colons)
