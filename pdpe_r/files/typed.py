"""Formats that store their columns' types: Parquet, Feather, SPSS, Stata, SAS and R's own."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.files.source import File
from pdpe_r.runtime.optional import require

R_ATTRIBUTES = ("class", "dim", "levels", "label", "labels", "na_values", "na_range")
READSTAT_READERS = {".zsav": "read_sav", ".xpt": "read_xport"} | {
    f".{suffix}": f"read_{suffix}" for suffix in ("sav", "por", "dta", "sas7bdat")
}


def read_arrow(file: File) -> pd.DataFrame:
    is_parquet = file.path.suffix.lower() in (".parquet", ".pq")
    frame = pd.read_parquet(file.path) if is_parquet else pd.read_feather(file.path)
    return _flat(frame.reset_index(drop=not any(frame.index.names)), file)


def read_statistical(file: File) -> pd.DataFrame:
    """Values that the file declares missing arrive as missing."""
    readstat, path = require("pyreadstat", "files"), file.path
    read = getattr(readstat, READSTAT_READERS[path.suffix.lower()])
    frame, meta = read(str(path), **({"encoding": file.encoding} if file.encoding else {}))
    sets = meta.value_labels
    # SAS keeps value labels in a catalogue beside the data.
    catalogues = (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat"))
    for catalogue in filter(Path.exists, catalogues if path.suffix.lower() == ".sas7bdat" else ()):
        sets = readstat.read_sas7bcat(str(catalogue))[1].value_labels
    file.declared.value_labels = {n: sets.get(key, {}) for n, key in meta.variable_to_label.items()}
    file.declared.labels = meta.column_names_to_labels
    return _flat(frame, file)


def read_r(file: File) -> pd.DataFrame:
    """Parsed without R, so that nothing in the file can run."""
    rdata = require("rdata", "files")

    def bare(node: Any) -> list[Any]:
        plain = node and rdata.conversion.convert(
            replace(node, attributes=None), default_encoding=file.encoding or "utf-8"
        )
        return [] if node is None else np.ma.ravel(plain).tolist()

    def attribute(node: Any, name: str) -> Any:
        return dict(_r_objects(node and node.attributes)).get(name)

    def column(name: str, node: Any) -> pd.Series:
        own = {key: bare(attribute(node, key)) for key in R_ATTRIBUTES}
        if node.info.type.name == "VEC" or own["dim"][1:] > [1]:
            return pd.Series([[]], name=name)  # A list or a matrix, which `_flat` skips.
        texts = bare(attribute(attribute(node, "labels"), "names"))
        file.declared.value_labels[name] = dict(zip(own["labels"], texts, strict=False))
        file.declared.labels[name] = " ".join(map(str, own["label"]))
        return _r_values(pd.Series(bare(node), name=name), own)

    with warnings.catch_warnings(action="ignore"):  # One for each subclass, such as a tibble's.
        stored = _r_objects(rdata.parser.parse_file(file.path).object)
        frames = {
            name: node for name, node in stored if "data.frame" in bare(attribute(node, "class"))
        }
        if not frames:
            raise InputError(f"{file.path.name} holds no data frame. A model goes after --model.")
        frame = frames.get("") or frames.get(file.sheet or (len(frames) == 1 and min(frames)) or "")
        if frame is None:
            raise InputError(f"{file.path.name} holds {quoted(frames)}. Choose one with --sheet.")
        columns = list(map(column, bare(attribute(frame, "names")), frame.value))
    return _flat(pd.concat(columns, axis=1), file)


def _r_objects(node: Any) -> Iterator[tuple[str, Any]]:
    """The named entries of a workspace or of attributes. Any other object has no name."""
    if node is not None and node.info.type.name != "LIST":
        yield "", node
    while node is not None and node.info.type.name == "LIST":
        yield (node.tag.referenced_object or node.tag).value.value.decode(), node.value[0]
        node = node.value[1]


def _r_values(values: pd.Series, own: dict[str, list[Any]]) -> pd.Series:
    if "factor" in own["class"]:
        levels = pd.Series(own["levels"], range(1, len(own["levels"]) + 1))
        return values.map(levels).astype(pd.CategoricalDtype(levels.dropna()))
    if {"Date", "POSIXct", "hms"} & set(own["class"]):
        return pd.to_datetime(values, unit="D" if "Date" in own["class"] else "s", errors="coerce")
    values = values.mask(values.isna() | values.isin(own["na_values"]))
    return values.mask(values.between(*own["na_range"])) if own["na_range"] else values


def _flat(frame: pd.DataFrame, file: File) -> pd.DataFrame:
    objects = frame.select_dtypes(exclude="number").items()
    if nested := [n for n, v in objects if any(map(pd.api.types.is_list_like, v.dropna()[:1]))]:
        file.declared.notes.append(f"Skipped for holding lists: {quoted(nested)}.")
    return frame.drop(columns=nested).set_axis(pd.RangeIndex(1, len(frame) + 1))
