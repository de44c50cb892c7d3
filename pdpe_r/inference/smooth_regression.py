"""The default model: a regression that adds curves, jumps and products as the data need."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Binary, Count, Family
from pdpe_r.data.frames import as_frame, select_columns
from pdpe_r.data.labels import label_text
from pdpe_r.data.sample import Sample, column_or_values, read_weights
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.inference.content_order import content_ranks
from pdpe_r.inference.smoothing import saving
from pdpe_r.inference.smoothing.fitting import fit_smooth
from pdpe_r.inference.smoothing.newton import Response
from pdpe_r.networks import network_file
from pdpe_r.networks.encoding import Encoding, InputColumn
from pdpe_r.networks.ensemble import NetworkEnsemble, load_network
from pdpe_r.networks.network import Network
from pdpe_r.networks.table_estimator import TableEstimator
from pdpe_r.networks.training import read_target

FORMAT = "pdpe-r smooth regression"
VERSION = 2
FAMILIES = {None: None, "binary": False, "continuous": True, "count": True}
# A rate stays finite however far a row lies from the data.
LARGEST_LOG_RATE = 300.0
MATRIX_CELLS = 2**21


@dataclass(eq=False)
class SmoothRegression(TableEstimator):
    """A logistic, linear or Poisson regression on splines and products, with estimated penalties.

    It needs no seed and no tuning. A missing value counts as a level of its own.

    Args:
        family: `"binary"`, `"continuous"` or `"count"`. By default the values of y decide
            between the first two.
        products: Whether it may add products of features. Without them it is additive.
        positive: The class to model, against all others.
        keep: Columns to use although they look like identifiers.
    """

    family: str | None = None
    _: KW_ONLY
    products: bool = True
    positive: Hashable | None = None
    keep: Collection[Hashable] = ()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """With a count's `exposure`, predictions are rates for each unit of it."""
        self._fit(as_frame(X), y, None, sample_weight, exposure)
        return self._warn_of_excluded()

    def _fit(
        self,
        frame: pd.DataFrame,
        y: Any,
        like: Encoding | None,
        weights: Any = None,
        exposure: Any = None,
    ) -> None:
        if self.family not in FAMILIES:
            raise InputError(f"family must be binary, continuous or count, not {self.family!r}.")
        target, values = read_target(y, frame, self.positive, FAMILIES[self.family])
        if self.family == "count":
            if values.min() < 0:
                raise InputError(f"The count {target.name!r} has values below 0.")
            target = Count(target.name)
        if exposure is not None:
            exposure = column_or_values(exposure, frame, "exposure").to_numpy(dtype=float)
            if self.family != "count" or not (np.isfinite(exposure) & (exposure > 0)).all():
                raise InputError("exposure takes numbers above 0, and needs family='count'.")
        weights = read_weights(weights, frame)
        response = Response.read(target, values, weights / weights.mean(), exposure)
        encoding = Encoding.choose(frame, self.keep, like)
        numbers = _numbers(encoding, frame)
        order = np.argsort(content_ranks([*numbers, response.y, weights]), kind="stable")
        self._adopt(encoding, target, [each[order] for each in numbers], response.take(order))

    def fit_sample(self, sample: Sample, seed: int) -> Self:
        """A new model of the sample's family and features, which takes the rows in their order."""
        family, weights = sample.family, sample.fitting_weights
        response = Response.read(family, sample.y, weights, sample.exposure)
        encoding = Encoding.unscaled(list(_inputs(sample)), tuple(sample.frame), {})
        if family.binary:
            classes = family.classes
            if len(classes) != 2 or family.positive not in classes:
                classes = (f"not {family.positive}", family.positive)
            family = Binary(family.name, classes, family.positive)
        kind = "binary" if family.binary else "count" if isinstance(family, Count) else "continuous"
        model = replace(self, family=kind, positive=family.positive, keep=encoding.names)
        model._adopt(encoding, family, _numbers(encoding, sample.frame), response)
        return model

    def _adopt(
        self, encoding: Encoding, target: Family, numbers: list[Floats], response: Response
    ) -> None:
        self.function_ = fit_smooth(numbers, _levels(encoding), response, self.products)
        self.encoding_, self.target_ = encoding, target

    @property
    def linear_output(self) -> bool:
        return bool(FAMILIES.get(self.family))

    @property
    def description(self) -> str:
        terms = "splines and screened products" if self.products else "splines"
        return f"a penalised {self.target_.regression} on {terms}"

    def _output(self, X: Any) -> Floats:
        self._require_fit()
        return self._mean(self._named(X))

    def _mean(self, frame: pd.DataFrame, sign: int = 1) -> Floats:
        numbers, shapes = _numbers(self.encoding_, frame), self.function_.factors.shapes
        for column, values, shape in zip(_by_name(self.encoding_), numbers, shapes, strict=True):
            if not shape.apart and np.isnan(values).any():
                raise InputError(
                    f"Column {column.name!r} has missing values, but had none when the model was "
                    "trained. Fill them in or drop those rows."
                )
        index = sign * self.function_(numbers)
        if isinstance(self.target_, Count):
            index = np.minimum(index, LARGEST_LOG_RATE)
        return self.target_.mean(index)

    def as_predictor(self, frame: pd.DataFrame, positive: Hashable | None = None) -> Predictor:
        self._require_fit()
        # A sample may count several classes as one, which then has its own name.
        if not (self.target_.binary and types.is_list_like(positive)):
            positive = self._explained_class(positive)
        sign = -1 if positive in self.target_.classes and positive != self.target_.positive else 1
        select_columns(frame, self.encoding_.names)
        return Predictor(
            lambda rows: self._mean(rows, sign),
            self.description,
            output="probability" if self.target_.binary else "value",
            positive=positive,
            columns=self.encoding_.names,
        )

    def save(self, path: str | PathLike[str]) -> None:
        self._require_fit()
        head = {"format": FORMAT, "version": VERSION, "options": self.get_params()}
        fitted = saving.to_document(self.function_)
        document = network_file.model_document(head, self.encoding_, self.target_, fitted)
        network_file.write_json(path, document)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        document = network_file.read_json(path)
        with network_file.reading(document, FORMAT, VERSION):
            model = cls(**document["options"])
            target = network_file.read_outcome(document)
            model.encoding_ = network_file.read_encoding(document)
            model.target_ = Count(target.name) if model.family == "count" else target
            model.function_ = saving.from_document(document, _levels(model.encoding_))
        return model


def load_model(path: str | PathLike[str]) -> SmoothRegression | Network | NetworkEnsemble:
    """Whichever of the package's models a JSON file holds."""
    document = network_file.read_json(path)
    is_smooth = isinstance(document, dict) and document.get("format") == FORMAT
    return SmoothRegression.load(path) if is_smooth else load_network(path)


def _inputs(sample: Sample) -> Iterator[InputColumn]:
    """Levels are the whole table's, so that a fold's model takes those that its rows lack."""
    for feature in sample.features:
        for name in feature.columns:
            is_number = types.is_numeric_dtype(sample.frame[name].dtype)
            if len(feature.columns) > 1 or (is_number and len(feature.levels) < 3):
                yield InputColumn(name)
            else:
                first, *others = map(label_text, feature.levels)
                yield InputColumn(name, tuple(others), (first,))


def _by_name(encoding: Encoding) -> list[InputColumn]:
    return sorted(encoding.columns, key=lambda column: str(column.name))


def _levels(encoding: Encoding) -> list[int]:
    return [len(column.levels) + bool(column.levels) for column in _by_name(encoding)]


def _numbers(encoding: Encoding, frame: pd.DataFrame) -> list[Floats]:
    frame = select_columns(frame, encoding.names)
    # One matrix is quicker to get than many columns, but may be a copy.
    if frame.size <= MATRIX_CELLS and (matrix := encoding.as_they_are(frame)) is not None:
        columns = dict(zip(encoding.names, matrix.T, strict=True))
        return [columns[column.name] for column in _by_name(encoding)]
    # Whole numbers become floats a block at a time, which spares a long table a copy of them.
    return [
        values.to_numpy()
        if values.dtype == np.int64 and not column.levels
        else column.numbers(values)
        for column, values in ((column, frame[column.name]) for column in _by_name(encoding))
    ]
