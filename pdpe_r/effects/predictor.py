"""The whole contract between a model and the methods that explain it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.derived.rules import Rule, recompute
from pdpe_r.errors import InputError

BATCH_CELLS = 2**21


@dataclass(frozen=True)
class DenseNetwork:
    """Logistic layers in neuralnet's layout, applied to `(columns - centre) / spread`."""

    weights: Sequence[Floats]
    centre: Floats
    spread: Floats
    linear_output: bool


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Every row that a model was fitted to, with at least the columns that it reads."""

    rows: pd.DataFrame
    # The outcome as the model saw it.
    y: pd.Series | None = None
    # What the model itself stored for these rows, on the scale and for the class of its
    # predictor. None if a prediction need not equal it, as out-of-bag values do not.
    fitted: Floats | None = None


@dataclass(frozen=True)
class LeftSide:
    """An outcome that a formula transforms, such as `log(cost)`."""

    label: str
    # From y, raw or already transformed, and its rows of X, to y as the model saw it.
    transform: Callable[[pd.Series, pd.DataFrame], pd.Series]


@dataclass(frozen=True, eq=False)
class HeadCounts:
    """How many people each row of a table stands for."""

    people: Floats
    # How many of them had the event, where they do not all share the row's y.
    events: pd.Series | None
    # The columns that hold these counts.
    columns: tuple[Hashable, ...]
    # False if the model allows the people of one row to be alike.
    independent: bool
    # The most people that the model can be refitted on.
    limit: int


@dataclass(frozen=True)
class Predictor:
    """A model reduced to one function from a table to one number a row."""

    function: Callable[[pd.DataFrame], Any]
    description: str
    # "unknown" is read as a probability only if every prediction lies between 0 and 1.
    output: Literal["probability", "value", "unknown"] = "unknown"
    # The class whose probability is returned, where the model or the outcome names one.
    positive: Hashable | None = None
    # The columns in training order, where the model knows them. `function` selects by name.
    columns: tuple[Hashable, ...] | None = None
    # Columns that the model takes as categories, even if they are coded as numbers.
    categorical: tuple[Hashable, ...] = ()
    # Set when the prediction is the mean of these networks on the numeric `columns`.
    networks: tuple[DenseNetwork, ...] = ()
    # The number of rows a call at which the model runs best.
    batch_rows: int = 2**16
    # Set if the model computes in float32 but `function` returns float64.
    single_precision: bool = False
    # The data's missing values, for errors: a batch holds each row many times, so cannot count.
    missing: str = ""

    # The rest is what a model knows of itself. Callables wait until asked, so refits do not pay.
    training: Callable[[], TrainingRows | None] | None = None
    left_side: LeftSide | None = None
    # The design's weight, cluster and person-time for each of some rows. They raise InputError
    # for rows that are not the design's.
    weights: Callable[[pd.DataFrame], Any] | None = None
    clusters: Callable[[pd.DataFrame], Any] | None = None
    exposure: Callable[[pd.DataFrame], Any] | None = None
    # From some rows and their y, if the model was fitted to counts: None for rows of one person.
    head_counts: Callable[[pd.DataFrame, pd.Series | None], HeadCounts | None] | None = None
    # From the same, a survival model's events and times: None if the rows lack its columns.
    follow_up: Callable[[pd.DataFrame, pd.Series], tuple[pd.Series, pd.Series] | None] | None = None
    # Columns that the model needs but that are no features, each with the reason.
    held: Mapping[Hashable, str] = field(default_factory=dict)
    # The values that the model knows for a categorical column, where it lists them.
    levels: Mapping[Hashable, Sequence[Any]] = field(default_factory=dict)
    # For errors: the terms of a formula that transform each column.
    terms: Mapping[Hashable, Sequence[str]] = field(default_factory=dict)
    # Whether training left out the rows with missing values.
    drops_incomplete: bool = False
    # A survival model's predictions are the risk by this time.
    horizon: float | None = None
    # False if predictions leave out an offset, and so cannot be compared with y.
    comparable: bool = True

    # Columns that are computed afresh from others before each call.
    derived: tuple[Rule, ...] = ()
    # What a reader of the results must know of how the model was read.
    remarks: tuple[str, ...] = ()

    def following(self, rules: Sequence[Rule]) -> Self:
        return replace(self, derived=tuple(rules), networks=()) if rules else self

    def remarking(self, remark: str) -> Self:
        return replace(self, remarks=(*self.remarks, remark))

    @property
    def plain(self) -> Self:
        """For rows as they were observed, which may lack the sources of derived columns."""
        return replace(self, derived=())

    def rows_per_call(self, column_count: int) -> int:
        return max(1, min(self.batch_rows, BATCH_CELLS // column_count))

    def __call__(self, frame: pd.DataFrame) -> Floats:
        """One finite number a row, in the precision that the model computed it."""
        if self.derived:
            frame = recompute(frame, self.derived)
        try:
            values = np.asarray(self.function(frame))
        except Exception as error:
            if not (self.missing and frame.isna().any(axis=None)):
                raise
            raise InputError(
                f"The model failed on data with missing values: {self.missing}. Fill them in or "
                "drop those rows, or use a model that accepts them."
            ) from error
        if values.shape not in ((len(frame),), (len(frame), 1)):
            raise InputError(
                f"The model must return one number a row, but gave shape {values.shape} for "
                f"{len(frame)} rows. For a classifier, return one class's probability."
            )
        if values.dtype.kind not in "fiub":
            raise InputError(
                f"The model returned {values.dtype} values, not numbers. For a classifier, "
                "return one class's probability rather than labels."
            )
        if not np.isfinite(values).all():
            cause = f" The data has missing values: {self.missing}." if self.missing else ""
            raise InputError(f"The model returned missing or infinite predictions.{cause}")
        return values.ravel() if values.dtype.kind == "f" else values.ravel().astype(float)
