"""Values between Python and R, as copies of whole arrays. Missing values stay missing.

rpy2's own converters are left alone: they are global, go cell by cell, and lose an integer's NA.
Only `session` imports this module, once R is running, and only under its lock.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from rpy2 import rinterface as ri

from pdpe_r.r.objects import RObject, r_label

NA_INTEGER = np.iinfo(np.int32).min
NA_REAL_BITS = 0x7FF00000000007A2


def to_r(value: Any) -> ri.Sexp:
    """Mappings and lists become R lists; numbers, arrays and columns become R vectors."""
    match value:
        case None:
            return ri.NULL
        case RObject():
            return value.sexp
        case ri.Sexp():
            return value
        case str():
            return ri.StrSexpVector([value])
        case bytes():
            return ri.ByteSexpVector.from_memoryview(memoryview(value))
        case pd.DataFrame():
            columns = {str(name): column for name, column in value.items()}
            compact_row_names = _integers(np.array([NA_INTEGER, -len(value)]))
            attributes = {"class": to_r("data.frame"), "row.names": compact_row_names}
            return _with_attributes(to_r(columns), attributes)
        case pd.Series():
            return _column_to_r(value)
        case Mapping():
            names = ri.StrSexpVector(list(value))
            return _with_attributes(to_r(list(value.values())), {"names": names})
        case list() | tuple():
            return ri.ListSexpVector([to_r(item) for item in value])
    array = np.asarray(value)
    vector = _array_to_r(array.ravel(order="F"))
    if array.ndim < 2:
        return vector
    return _with_attributes(vector, {"dim": _integers(np.array(array.shape))})


def _with_attributes(sexp: ri.Sexp, attributes: Mapping[str, ri.Sexp]) -> ri.Sexp:
    for name, attribute in attributes.items():
        # As a mere slot, a class would not make R dispatch on the object.
        if name == "class":
            sexp.rclass = attribute
        else:
            sexp.do_slot_assign(name, attribute)
    return sexp


def _integers(values: np.ndarray, vector: type = ri.IntSexpVector) -> ri.Sexp:
    return vector.from_memoryview(memoryview(np.ascontiguousarray(values, dtype=np.intc)))  # type: ignore[attr-defined]


def _array_to_r(values: np.ndarray, missing: np.ndarray | None = None) -> ri.Sexp:
    kind = values.dtype.kind
    if kind in "UO":
        return ri.StrSexpVector(values.tolist())
    small = kind in "iu" and ((values > NA_INTEGER) & (values < -NA_INTEGER)).all()
    if kind == "b" or small:
        if missing is not None:
            values = np.where(missing, NA_INTEGER, values.astype(np.intc))
        return _integers(values, ri.IntSexpVector if small else ri.BoolSexpVector)
    values = np.ascontiguousarray(values, dtype=float)
    missing = np.isnan(values) if missing is None else missing
    if missing.any():
        values = np.where(missing, NA_REAL_BITS, values.view(np.int64)).view(float)
    return ri.FloatSexpVector.from_memoryview(memoryview(values))


def _column_to_r(column: pd.Series) -> ri.Sexp:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        classes = ["ordered", "factor"] if dtype.ordered else ["factor"]
        levels = ri.StrSexpVector([r_label(level) for level in dtype.categories])
        attributes = {"levels": levels, "class": ri.StrSexpVector(classes)}
        return _with_attributes(_positions(column.array.codes), attributes)
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return _array_to_r(column.to_numpy())
    if dtype.kind in "Mm":
        return _times_to_r(column)
    if dtype.kind in "fiub":
        filled = column.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _array_to_r(filled, column.isna().to_numpy())
    # pandas holds truth values and numbers as objects when some of them are None.
    if types.is_object_dtype(dtype) and (typed := column.convert_dtypes()).dtype.kind in "fiub":
        return _column_to_r(typed)
    codes, texts = pd.factorize(column)
    return ri.baseenv["["](ri.StrSexpVector([r_label(text) for text in texts]), _positions(codes))


def _times_to_r(column: pd.Series) -> ri.Sexp:
    """In seconds. A time with no zone is taken as UTC, so that a date stays the same day."""
    attributes = {"class": to_r("difftime"), "units": to_r("secs")}
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        attributes = {"class": ri.StrSexpVector(["POSIXct", "POSIXt"]), "tzone": to_r("UTC")}
    seconds = column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
    return _with_attributes(_array_to_r(seconds), attributes)


def _positions(codes: np.ndarray) -> ri.Sexp:
    return _integers(np.where(codes < 0, NA_INTEGER, codes.astype(np.intc) + 1))


def from_r(sexp: ri.Sexp) -> Any:
    """A vector becomes an array (a pandas one if numpy has no missing value for its type)."""
    kind = sexp.typeof
    if kind == ri.RTYPES.NILSXP:
        return None
    if kind == ri.RTYPES.STRSXP:
        return np.array([None if text is ri.NA_Character else text for text in sexp], dtype=object)
    if kind == ri.RTYPES.RAWSXP:
        raw = ri.openrlib.rlib.RAW(sexp.__sexp__._cdata)
        return bytes(ri.openrlib.ffi.buffer(raw, len(sexp)))
    if kind not in (ri.RTYPES.VECSXP, ri.RTYPES.REALSXP, ri.RTYPES.INTSXP, ri.RTYPES.LGLSXP):
        return RObject(sexp)
    attributes = set(sexp.list_attrs())
    classes = set(sexp.do_slot("class")) if "class" in attributes else set()
    if kind == ri.RTYPES.VECSXP:
        items = [from_r(item) for item in sexp]
        if "names" not in attributes:
            return items
        names = list(sexp.do_slot("names"))
        if "data.frame" in classes:
            return pd.DataFrame(dict(enumerate(items))).set_axis(names, axis=1)
        return dict(zip(names, items, strict=True))

    # The view is of R's memory, which R may free, so np.array copies it.
    values = np.array(sexp.memoryview()).ravel(order="F") if len(sexp) else np.empty(0, np.intc)
    if kind == ri.RTYPES.REALSXP:
        values = values.astype(float, copy=False)
        # R's NA is a signalling NaN, on which numpy's arithmetic would warn.
        values[np.isnan(values)] = np.nan
    else:
        missing = values == NA_INTEGER
        if "factor" in classes:
            levels = pd.Index(from_r(sexp.do_slot("levels")).tolist())
            codes = np.where(missing, 0, values) - 1
            return pd.Categorical.from_codes(codes, levels, ordered="ordered" in classes)
        values = values.astype(bool if kind == ri.RTYPES.LGLSXP else np.int64)
        if missing.any():
            array = pd.array(values)
            array[missing] = pd.NA
            return array
    return values.reshape(tuple(sexp.do_slot("dim")), order="F") if "dim" in attributes else values
