"""The JSON form of a fitted network. Reading it runs no code, and checks every shape."""

import json
import math
import uuid
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Binary, Family
from pdpe_r.data.frames import plain
from pdpe_r.errors import InputError
from pdpe_r.networks.encoding import Encoding, InputColumn
from pdpe_r.networks.engine import Trained

FORMAT = "pdpe-r network"
VERSION = 1


def to_document(
    options: Mapping[str, Any], trained: Trained, encoding: Encoding, target: Family, engine: str
) -> dict[str, Any]:
    rest = {
        "weights": trained.weights,
        "engine": engine,
        "steps": trained.steps,
        "gradient": trained.gradient if math.isfinite(trained.gradient) else None,
    }
    return model_document(
        {"format": FORMAT, "version": VERSION, "options": options}, encoding, target, rest
    )


def model_document(
    head: Mapping[str, Any], encoding: Encoding, target: Family, rest: Mapping[str, Any]
) -> dict[str, Any]:
    """Any of our models as plain JSON values, with its outcome and columns."""
    used = {column.name: column for column in encoding.columns}
    columns = []
    for name in encoding.table_columns:
        entry = {"name": name}
        if name in encoding.excluded:
            entry["excluded"] = encoding.excluded[name]
        elif used[name].levels:
            entry |= {"baseline": used[name].baseline, "levels": used[name].levels}
        columns.append(entry)
    document = {
        **head,
        "outcome": {"name": target.name, "classes": target.classes, "modelled": target.positive},
        "columns": columns,
        "centre": encoding.centre,
        "spread": encoding.spread,
        **rest,
    }
    for label in (*encoding.table_columns, *target.classes):
        if not isinstance(plain(label), str | int | float):
            raise InputError(f"Cannot save the label {label!r}. Use text or numbers as labels.")
    return json.loads(json.dumps(document, default=_as_json))


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


def from_document(document: Any) -> tuple[dict[str, Any], Trained, Encoding, Family, str]:
    """The arguments of `to_document`."""
    with reading(document, FORMAT, VERSION):
        encoding = read_encoding(document)
        weights, inputs = [], len(encoding.centre)
        for layer in document["weights"]:
            weights.append(read_numbers(layer, (inputs + 1, len(layer[0])), "weights"))
            inputs = len(layer[0])
        if not weights or inputs != 1 or not all(layer.size for layer in weights):
            raise ValueError("the layers must end in one output")
        target = read_outcome(document)
        gradient = math.nan if document["gradient"] is None else float(document["gradient"])
        options = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in document["options"].items()
        }
        trained = Trained(weights, int(document["steps"]), gradient)
        return options, trained, encoding, target, str(document["engine"])


def read_outcome(document: Mapping[str, Any]) -> Family:
    outcome = document["outcome"]
    family = Binary if outcome["classes"] else Family
    target = family(str(outcome["name"]), tuple(outcome["classes"]), outcome["modelled"])
    if target.classes and not (
        len(set(target.classes)) == len(target.classes) == 2 and target.positive in target.classes
    ):
        raise ValueError("there must be two classes, and one of them is modelled")
    return target


def read_encoding(document: Mapping[str, Any]) -> Encoding:
    entries = document["columns"]
    names: tuple[Hashable, ...] = tuple(entry["name"] for entry in entries)
    excluded = {entry["name"]: str(entry["excluded"]) for entry in entries if "excluded" in entry}
    columns = tuple(
        InputColumn(entry["name"], tuple(entry.get("levels", ())), tuple(entry.get("baseline", ())))
        for entry in entries
        if "excluded" not in entry
    )
    shape = (sum(len(column.input_names) for column in columns),)
    centre, spread = (read_numbers(document[key], shape, key) for key in ("centre", "spread"))
    if not columns or len(set(names)) < len(names) or (spread <= 0).any():
        raise ValueError("the columns need distinct names, and spreads above 0")
    return Encoding(columns, centre, spread, names, excluded)


def read_numbers(values: Any, shape: tuple[int, ...], name: str) -> Floats:
    array = np.array(values, dtype=float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name!r} must hold finite numbers in the shape {shape}")
    return array


@contextmanager
def reading(document: Any, expected_format: str, newest_version: int) -> Iterator[None]:
    """Check a document's format and version, and report any fault met in reading it."""
    if not isinstance(document, Mapping) or document.get("format") != expected_format:
        raise InputError(f"This is not a saved network: its format is not {expected_format!r}.")
    version = document.get("version")
    if not isinstance(version, int) or version < 1:
        raise InputError(f"The saved network is damaged: its version is {version!r}.")
    if version > newest_version:
        raise InputError(
            f"The network was saved in format version {version}, but this release reads up to "
            f"version {newest_version}. Upgrade pdpe-r."
        )
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"The saved network is damaged: {fault}.") from error


def read_json(path: str | PathLike[str]) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, RecursionError, ValueError) as error:
        raise InputError(f"Cannot read a network from {path}: {error}") from error


def write_json(path: str | PathLike[str], document: Mapping[str, Any]) -> None:
    """Replace the file whole, so that a failed write leaves the old one."""
    target = Path(path).resolve()
    draft = target.parent / f".{uuid.uuid4().hex}.json"
    try:
        draft.write_text(json.dumps(document, indent=1) + "\n", "utf-8")
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot save the network to {path}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()
