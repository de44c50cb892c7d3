"""A file's columns before they are interpreted, and how to ask for one by name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from pdpe_r.data.cells import spelling_key, tidy
from pdpe_r.data.declared import Declared
from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError


@dataclass(frozen=True)
class FileOptions:
    """What the user said of the file. Whatever is None is detected."""

    # The header is the row that holds this name.
    target: str
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None


@dataclass
class FileTable:
    # The index counts rows as the user's own program does, for use in messages.
    frame: pd.DataFrame
    declared: Declared


def column_names(header: Iterable[object]) -> list[str]:
    names = [tidy(name) or unnamed(position) for position, name in enumerate(header)]
    index = pd.Index(names)
    if index.has_duplicates:
        repeated = quoted(index[index.duplicated()].unique())
        raise InputError(f"More than one column is named {repeated}. Rename them.")
    return names


def unnamed(position: int) -> str:
    return f"column {position + 1}"


def name_key(name: object) -> str:
    """Equal for "Blood Pressure", "blood_pressure" and "BloodPressure"."""
    return re.sub(r"[\s_.]", "", spelling_key(tidy(name)))


def find_column(names: Iterable[str], wanted: str, option: str) -> str:
    names = list(names)
    if tidy(wanted) in names:
        return tidy(wanted)
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    if len(alike) == 1:
        return alike[0]
    close = alike or get_close_matches(wanted, names, 1)
    hint = f"Did you mean {quoted(close)}?" if close else f"Its columns are {quoted(names, 15)}."
    hint += " If accents look wrong, name the --encoding." * (not "".join(names).isascii())
    raise InputError(f"{option} names {wanted!r}, but the file has no such column. {hint}")
