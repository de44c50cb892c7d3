"""Formats that store their columns' types: Parquet, Feather, SPSS, Stata, SAS and R's own."""

import warnings
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.files.table import FileOptions, FileTable, column_names
from pdpe_r.runtime.optional import require

READSTAT_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_arrow(path: Path, options: FileOptions) -> FileTable:
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    frame = pd.read_parquet(path) if is_parquet else pd.read_feather(path)
    return _table(frame.reset_index(drop=not any(frame.index.names)), options)


def read_statistical(path: Path, options: FileOptions) -> FileTable:
    """Values that the file declares missing arrive as missing."""
    readstat = require("pyreadstat", "files")
    suffix = path.suffix.lower()
    frame, meta = getattr(readstat, READSTAT_READERS[suffix])(
        str(path), **({"encoding": options.encoding} if options.encoding else {})
    )
    labels = meta.variable_value_labels
    if suffix == ".sas7bdat":
        # SAS keeps value labels in a catalogue beside the data.
        catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        if catalogue := next(filter(Path.exists, catalogues), None):
            formats = readstat.read_sas7bcat(str(catalogue))[1].value_labels
            labels = {name: formats.get(key) for name, key in meta.variable_to_label.items()}
    return _table(frame, options, labels, meta.column_names_to_labels)


def read_r(path: Path, options: FileOptions) -> FileTable:
    """Parsed without R, so that nothing in the file can run."""
    rdata = require("rdata", "files")
    labels: dict[str, Any] = {}
    descriptions: dict[str, Any] = {}

    def data_frame(columns: Mapping[str, Any], _: Any) -> pd.DataFrame:
        plain = {}
        for name, column in columns.items():
            if isinstance(column, _Labelled):
                labels[name], descriptions[name] = column.labels, column.description
                column = column.values
            plain[str(name)] = _r_vector(column)
        return pd.DataFrame(plain)

    def dates(values: Any, _: Any) -> Any:
        return pd.to_datetime(np.ma.filled(np.ma.asarray(values, float), np.nan), unit="s")

    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": data_frame,
        "haven_labelled": _Labelled,
        # Dates are never features, so only their type matters and not their unit.
        **dict.fromkeys(("Date", "POSIXct", "hms"), dates),
    }
    with warnings.catch_warnings(action="ignore"):  # One for each subclass, such as a tibble's.
        content = rdata.read_rds(path, constructor_dict=constructors, default_encoding="utf-8")
    if isinstance(content, dict) and path.suffix.lower() != ".rds":
        frames = {str(k): value for k, value in content.items() if isinstance(value, pd.DataFrame)}
        if options.sheet not in frames and (options.sheet or len(frames) > 1):
            raise InputError(f"{path.name} holds {quoted(frames)}. Choose one with --sheet.")
        content = frames.get(options.sheet or next(iter(frames), ""))
    if not isinstance(content, pd.DataFrame):
        raise InputError(f"{path.name} holds no data frame. A fitted model goes after --model.")
    return _table(content, options, labels, descriptions)


class _Labelled:
    """A column of the R package haven."""

    def __init__(self, values: Any, attributes: Mapping[str, Any]) -> None:
        self.values = pd.Series(_r_vector(values))
        if "na_values" in attributes:
            self.values = self.values.mask(self.values.isin(attributes["na_values"]))
        if "na_range" in attributes:
            self.values = self.values.mask(self.values.between(*attributes["na_range"]))
        self.description = str(attributes.get("label", [""])[0])
        self.labels = {}
        if (codes := attributes.get("labels")) is not None:
            names = codes.coords[codes.dims[0]].to_numpy().tolist()
            self.labels = dict(zip(codes.to_numpy().tolist(), names, strict=True))


def _r_vector(column: Any) -> Any:
    if isinstance(column, pd.Series | pd.Index | pd.Categorical):
        return column
    if not hasattr(column, "shape") or np.size(column) != len(column):
        return pd.Series([[]] * len(column))  # A list or a matrix, which `_table` skips.
    values = pd.Series(np.ravel(np.ma.getdata(column)))
    return values.mask(np.ravel(np.ma.getmaskarray(column)))


def _holds_lists(values: pd.Series) -> bool:
    return values.dtype == object and values.dropna().head(1).map(pd.api.types.is_list_like).any()


def _table(
    frame: pd.DataFrame,
    options: FileOptions,
    labels: Mapping[str, dict[Hashable, str] | None] | None = None,
    descriptions: Mapping[str, str | None] | None = None,
) -> FileTable:
    if frame.empty:
        raise InputError("The file has no rows of data.")
    names = dict(zip(frame.columns, column_names(frame.columns), strict=True))

    def renamed(entries: Mapping[str, Any] | None) -> dict[str, Any]:
        return {
            names[old]: entry for old, entry in (entries or {}).items() if entry and old in names
        }

    frame = frame.rename(columns=names).set_axis(pd.RangeIndex(1, len(frame) + 1))
    nested = [name for name, values in frame.items() if _holds_lists(values)]
    notes = [f"Skipped for holding lists: {quoted(nested)}."] * bool(nested)
    return FileTable(
        frame.drop(columns=nested), notes, options.decimal, renamed(labels), renamed(descriptions)
    )
