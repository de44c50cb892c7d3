"""Values to and from R, as tagged dicts. The other half is `r_scripts/pdpe/R/crossing.R`.

reticulate's own conversions turn an integer's NA into a number, a logical NA into True and a
missing text into "NA", so only doubles, integer codes and single values are left to it.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

import pdpe_r
from pdpe_r.data.frames import plain
from pdpe_r.data.labels import label_text
from pdpe_r.errors import InputError, RError
from pdpe_r.r.bridged import BridgedModel

LARGEST_INTEGER = 2**31 - 1


def from_r(value: Any) -> Any:
    if isinstance(value, list):
        return [from_r(item) for item in value]
    if not isinstance(value, dict):
        return value
    match value["tag"]:
        case "mapping":
            return dict(zip(value["keys"], from_r(value["values"]), strict=True))
        case "table":
            columns = {j: _column_from_r(column) for j, column in enumerate(value["columns"])}
            table = pd.DataFrame(columns, pd.RangeIndex(value["rows"]), copy=False)
            return table.set_axis(value["names"], axis=1)
        case "column":
            return pd.Series(_column_from_r(value["column"]), name=value["name"], copy=False)
        case "function":
            return _calling_r(value["guarded"])
        # Python tells a learner, and whether it takes weights, by its arguments.
        case "learner":
            fit = from_r(value["fit"])
            return lambda X, y: fit(X, y)
        case "weighted":
            fit = from_r(value["fit"])
            return lambda X, y, sample_weight=None: fit(X, y, sample_weight)
        case "model":
            return BridgedModel(**from_r(value["parts"]))
        case "network":
            return pdpe_r.Network.from_dict(json.loads(value["json"]))
        case _:
            return value["object"]


def _column_from_r(column: Mapping[str, Any]) -> Any:
    # A copy, since R may free its own. R's NA is a signalling NaN, on which numpy would warn.
    values = np.array(column["values"], dtype=float)
    missing = np.isnan(values)
    values[missing] = np.nan
    match column["type"]:
        case "factor" | "character":
            codes = np.where(missing, 0, values).astype(np.intp) - 1
            coded = pd.Categorical.from_codes(codes, column["levels"], column["ordered"])
            return coded if column["type"] == "factor" else np.asarray(coded, dtype=object)
        case "logical":
            return pd.array(values, dtype="boolean") if missing.any() else values.astype(bool)
        case "integer" if not missing.any():
            return values.astype(np.int64)
        case "time":
            return pd.to_datetime(values, unit="s")
        case _:
            return values


def _calling_r(guarded: Callable[..., Mapping[str, Any]]) -> Callable[..., Any]:
    """R reports its failures as values, because a jump out of R would skip Python's clean-up."""

    def r_function(*arguments: Any) -> Any:
        reply = guarded(*map(to_r, arguments))
        match reply["outcome"]:
            case "interrupt":
                raise KeyboardInterrupt
            case "refused":
                raise InputError(reply["message"])
            case "error":
                raise RError(reply["message"])
        return from_r(reply["value"])

    return r_function


def to_r(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, pd.DataFrame):
        columns = [_column_to_r(column) for _, column in value.items()]
        names = [str(name) for name in value.columns]
        return {"tag": "table", "names": names, "columns": columns, "rows": len(value)}
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return {"tag": "object", "object": np.asfortranarray(value, dtype=float)}
    if isinstance(value, pd.Series | np.ndarray):
        return {"tag": "column", "column": _column_to_r(pd.Series(value))}
    if isinstance(value, Mapping):
        keys = [str(key) for key in value]
        return {"tag": "mapping", "keys": keys, "values": [to_r(v) for v in value.values()]}
    if isinstance(value, list | tuple):
        return {"tag": "list", "values": [to_r(item) for item in value]}
    if isinstance(value, int) and abs(value) > LARGEST_INTEGER:
        return float(value)
    return value if isinstance(value, int | float | str | bytearray | None) else str(value)


def _column_to_r(column: pd.Series) -> dict[str, Any]:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _coded("factor", column.array.codes, dtype.categories, bool(dtype.ordered))
    if types.is_object_dtype(dtype):
        # pandas holds truth values and numbers as objects when some of them are None.
        column = column.convert_dtypes(convert_string=False)
    if column.dtype.kind not in "fiub":
        codes, texts = pd.factorize(column)
        return _coded("character", codes, texts, ordered=False)
    values = column.to_numpy(dtype=float, na_value=np.nan)
    is_integer = column.dtype.kind in "iu" and not (np.abs(values) > LARGEST_INTEGER).any()
    kind = "logical" if column.dtype.kind == "b" else "integer" if is_integer else "double"
    return {"type": kind, "values": values}


def _coded(kind: str, codes: np.ndarray, levels: Any, ordered: bool) -> dict[str, Any]:
    values = np.where(codes < 0, np.nan, codes + 1.0)
    return {"type": kind, "values": values, "levels": [*map(_text, levels)], "ordered": ordered}


def _text(label: Any) -> str:
    label = plain(label)
    if isinstance(label, tuple):
        return ", ".join(map(_text, label))
    return str(label).upper() if isinstance(label, bool) else label_text(label)
