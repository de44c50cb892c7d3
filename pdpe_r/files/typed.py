"""Formats that store their columns' types: Parquet, Feather, SPSS, Stata, SAS and R's own."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.declared import Declared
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
    with warnings.catch_warnings(action="ignore"):  # One for each subclass, such as a tibble's.
        parsed = rdata.parser.parse_file(path)
        frames = {name: stored for name, stored in _r_objects(parsed.object) if _is_frame(stored)}
        if not frames:
            raise InputError(f"{path.name} holds no data frame. A fitted model goes after --model.")
        if options.sheet not in frames and (
            len(frames) > 1 or (options.sheet and "" not in frames)
        ):
            raise InputError(f"{path.name} holds {quoted(frames)}. Choose one with --sheet.")
        stored = frames.get(options.sheet or "") or next(iter(frames.values()))
        convert = partial(rdata.conversion.convert, default_encoding=options.encoding or "utf-8")
        names = column_names(convert(dict(_r_objects(stored.attributes))["names"]))
        columns = {
            name: _r_column(column, convert)
            for name, column in zip(names, stored.value, strict=True)
        }
    frame = pd.DataFrame({name: values for name, (values, _, _) in columns.items()})
    labels = {name: labels for name, (_, labels, _) in columns.items()}
    return _table(frame, options, labels, {name: text for name, (_, _, text) in columns.items()})


def _r_objects(node: Any) -> Iterator[tuple[str, Any]]:
    """The named entries of a workspace or of attributes. Any other object has no name."""
    if node is not None and node.info.type.name != "LIST":
        yield "", node
    while node is not None and node.info.type.name == "LIST":
        yield (node.tag.referenced_object or node.tag).value.value.decode(), node.value[0]
        node = node.value[1]


def _is_frame(stored: Any) -> bool:
    classes = dict(_r_objects(stored.attributes)).get("class")
    return classes is not None and b"data.frame" in [each.value for each in classes.value]


def _r_column(stored: Any, convert: Any) -> tuple[pd.Series, dict[Hashable, str], str]:
    """Its values, with haven's labels for them and for the column."""
    attributes = dict(_r_objects(stored.attributes))

    def bare(node: Any) -> list[Any]:
        return [] if node is None else np.ma.ravel(convert(replace(node, attributes=None))).tolist()

    if stored.info.type.name == "VEC" or (
        len(bare(attributes.get("dim"))[1:]) and bare(attributes["dim"])[1] > 1
    ):
        return pd.Series([[]]), {}, ""  # A list or a matrix, which `_table` skips.
    values, classes = pd.Series(bare(stored)), set(bare(attributes.get("class")))
    if "factor" in classes:
        levels = pd.Series(bare(attributes["levels"]))
        values = values.map(levels.set_axis(levels.index + 1)).astype(
            pd.CategoricalDtype(levels.dropna())
        )
    elif classes & {"Date", "POSIXct", "hms"}:
        values = pd.to_datetime(values, unit="D" if "Date" in classes else "s", errors="coerce")
    values = values.mask(values.isna() | values.isin(bare(attributes.get("na_values"))))
    if "na_range" in attributes:
        values = values.mask(values.between(*bare(attributes["na_range"])))
    codes = attributes.get("labels")
    texts = bare(dict(_r_objects(codes and codes.attributes)).get("names"))
    return (
        values,
        dict(zip(bare(codes), texts, strict=False)),
        " ".join(map(str, bare(attributes.get("label")))),
    )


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

    def renamed(entries: Mapping[str, Any] | None) -> dict[Hashable, Any]:
        return {
            names[old]: entry for old, entry in (entries or {}).items() if entry and old in names
        }

    frame = frame.rename(columns=names).set_axis(pd.RangeIndex(1, len(frame) + 1))
    nested = [name for name, values in frame.items() if _holds_lists(values)]
    notes = [f"Skipped for holding lists: {quoted(nested)}."] * bool(nested)
    declared = Declared(notes, renamed(descriptions), renamed(labels), decimal=options.decimal)
    return FileTable(frame.drop(columns=nested), declared)
