"""A sample's table for a learner that knows nothing of values set apart, or of codes as levels.

The estimates still treat both as levels, since the correction does.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from pandas.api import types

from pdpe_r.adapters.libraries import libraries_of
from pdpe_r.effects.predictor import Predictor

NUMBERS_ONLY = {"sklearn", "xgboost", "lightgbm", "catboost"}


@dataclass(frozen=True)
class StandIns:
    # Columns of codes that the learner gets as numbers, as its user gave them.
    numbers: tuple[Hashable, ...] = ()

    def table(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A gap takes its column's middle or commonest value."""
        return self._changed(rows, _usual_values(rows))

    def predictor(self, plain: Predictor, like: pd.DataFrame) -> Predictor:
        usual = _usual_values(like)
        if not (usual or self.numbers):
            return plain
        return replace(plain, function=lambda rows: plain(self._changed(rows, usual)), networks=())

    def _changed(self, rows: pd.DataFrame, usual: dict[Hashable, object]) -> pd.DataFrame:
        rows = rows.fillna(usual) if usual else rows
        coded = [name for name in self.numbers if rows[name].dtype == "category"]
        return (
            rows.astype({name: rows[name].cat.categories.dtype for name in coded})
            if coded
            else rows
        )


def _usual_values(frame: pd.DataFrame) -> dict[Hashable, object]:
    gappy = ((name, values.dropna()) for name, values in frame.items() if values.hasnans)
    return {
        name: values.quantile(interpolation="lower")
        if values.dtype.kind in "fi"
        else values.mode().iloc[0]
        for name, values in gappy
    }


def taking_text(model: Any, rows: pd.DataFrame) -> Any:
    """An estimator that has no way of its own to read the table's text, behind an encoder."""
    library = type(model).__module__.partition(".")[0]
    if library not in NUMBERS_ONLY or not any(_are_labels(rows)):
        return model
    settings = model.get_params()
    told = settings.get("cat_features", settings.get("categorical_features"))
    takes_categories = (
        "lightgbm" in libraries_of(model) or told is not None or settings.get("enable_categorical")
    )
    if (
        any(hasattr(part, "steps") for part in (model, *settings.values()))
        or not (told is None or isinstance(told, str))
        or (takes_categories and (rows.dtypes[_are_labels(rows)] == "category").all())
    ):
        return model
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encode = make_column_transformer((encoder, _are_labels), remainder="passthrough")
    return make_pipeline(encode, model)


def _are_labels(rows: pd.DataFrame) -> list[bool]:
    return [not types.is_numeric_dtype(dtype) for dtype in rows.dtypes]
