"""The command's options as the library's arguments, with names matched to the file's own."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pdpe_r.analysis.usable_rows import MIN_ROWS
from pdpe_r.data.cells import name_key, read_number, tidy
from pdpe_r.data.features import one_or_list
from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.files.formats import read_table
from pdpe_r.files.source import File

PASSED_ON = ("seed", "scale", "adjust", "alpha", "jobs", "scheduler", "engine", "refits")
DESIGN = ("family", "complete_rows", "imputations")


class Request(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    arguments: dict[str, Any]
    # The words after a step's size and after the horizon, such as "years".
    units: dict[str, str]
    time_unit: str | None


def read_request(path: Path, given: Mapping[str, Any]) -> Request:
    file = File(path, *(given[n] for n in ("target", "sheet", "separator", "decimal", "encoding")))
    names = list(frame := read_table(file))
    if len(frame) < MIN_ROWS:
        raise InputError(f"{path.name} has {len(frame)} row(s) of data; {MIN_ROWS} are the least.")
    target = _find(names, given["target"], "--target")
    arguments = {name: given[name] for name in PASSED_ON + DESIGN} | {"declared": file.declared}
    for role in ("by", "cluster", "weights", "time"):
        arguments[role] = given[role] and _find(names, given[role], f"--{role}")
        if arguments[role] == target:
            raise InputError(f"The target {target!r} cannot also be the column for --{role}.")
    for key in ("exclude", "keep", "features", "focus"):
        if listed := [name for text in given[key] for name in _names(names, text, f"--{key}")]:
            arguments[key] = listed
    for key, flag in (("kinds", "kind"), ("reference", "reference"), ("labels", "label")):
        arguments[key] = dict(_assignments(names, given[flag], f"--{flag}"))

    steps = {n: _amount(text, "--step") for n, text in _assignments(names, given["step"], "--step")}
    arguments["steps"] = {name: size for name, (size, _) in steps.items()}
    horizon = given["horizon"]
    arguments["horizon"], time_unit = _amount(horizon, "--horizon") if horizon else (None, None)
    pairs = [tuple(_find(names, name, "--pair") for name in pair) for pair in given["pair"]]
    arguments["pairs"] = None if given["no_pairs"] else pairs or "all"
    derived = dict(_assignments(names, given["derived"], "--derived"))
    arguments["derived"] = derived or ({} if given["no_derived"] else None)
    arguments["missing"] = _missing(names, given["missing"])
    arguments["curves"] = _curves(names, given["curve"]) or None
    # A class may hold a comma itself.
    classes = {tidy(cell).casefold() for cell in frame[target].unique()[:1000]}
    classes |= {text.casefold() for text in file.declared.value_labels.get(target, {}).values()}
    positive = [
        part
        for text in given["positive"]
        for part in ([text] if text.casefold() in classes else text.split(","))
    ]
    arguments["positive"] = one_or_list(positive)
    units = {name: unit for name, (_, unit) in steps.items() if unit}
    return Request(frame.drop(columns=target), frame[target], arguments, units, time_unit)


def _find(names: Sequence[str], wanted: str, option: str) -> str:
    if tidy(wanted) in names:
        return tidy(wanted)
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    if len(alike) == 1:
        return alike[0]
    close = alike or get_close_matches(wanted, names, 1)
    hint = f"Did you mean {quoted(close)}?" if close else f"Its columns are {quoted(names, 15)}."
    hint += " If accents look wrong, name the --encoding." * (not "".join(names).isascii())
    raise InputError(f"{option} names {wanted!r}, but the file has no such column. {hint}")


def _names(names: Sequence[str], text: str, option: str) -> list[str]:
    """One name, which may hold commas, or several joined by commas."""
    try:
        return [_find(names, text, option)]
    except InputError:
        return [_find(names, name, option) for name in text.split(",")]


def _assignments(names: Sequence[str], texts: Sequence[str], option: str) -> list[tuple[str, str]]:
    """Both a name and a value may hold "=", so each is tried as the divide."""
    found = []
    for text in texts:
        error = InputError(f"{option} takes COLUMN=VALUE, not {text!r}.")
        for at in (at for at in range(len(text) - 1, 0, -1) if text[at] == "="):
            try:
                found += [
                    (name, text[at + 1 :].strip()) for name in _names(names, text[:at], option)
                ]
                break
            except InputError as unknown:
                error = unknown
        else:
            raise error
    return found


def _missing(names: Sequence[str], texts: Sequence[str]) -> dict[str | None, list[str]]:
    """ "<=5" is a value in any column, where "bmi=0" is one column's."""
    for_one = [text for text in texts if "=" in text.lstrip("<>=")]
    missing: dict[str | None, list[str]] = {None: [text for text in texts if text not in for_one]}
    for name, value in _assignments(names, for_one, "--missing"):
        missing.setdefault(name, []).append(value)
    return missing


def _curves(names: Sequence[str], texts: Sequence[str]) -> dict[str, list[float] | None]:
    bare = [text for text in texts if "=" not in text or text in names]
    curves: dict[str, Any] = {
        name: None for text in bare for name in _names(names, text, "--curve")
    }
    for name, values in _assignments(
        names, [text for text in texts if text not in bare], "--curve"
    ):
        curves[name] = [read_number(value.strip(), ".") for value in values.split(",")]
        if None in curves[name]:
            raise InputError(f"--curve takes numbers joined by commas, not {values!r}.")
    return curves


def _amount(text: str, option: str) -> tuple[float, str]:
    """Such as "10" or "10 years"."""
    number, _, unit = text.partition(" ")
    size = read_number(number, ".")
    if not size or "," in number or unit[:1].isdigit():
        raise InputError(f"{option} takes a number other than 0, such as 10 or 0.5, not {text!r}.")
    return size, unit.strip()
