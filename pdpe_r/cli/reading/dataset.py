"""The outcome, the features and the rows that an analysis gets, and an account of the rest."""

import shlex
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api import types

from pdpe_r.cli.reading import disguises
from pdpe_r.cli.reading.candidates import Candidates
from pdpe_r.cli.reading.cautions import cautions_about
from pdpe_r.cli.reading.choices import Choices
from pdpe_r.cli.reading.columns import FEW_VALUES, Column
from pdpe_r.cli.reading.gaps import drop_incomplete_rows
from pdpe_r.data.family import read_family
from pdpe_r.data.frames import as_frame, quoted
from pdpe_r.data.labels import conventional_positive, in_order, label_text
from pdpe_r.data.screening import are_whole, numbers_of, reason_to_exclude
from pdpe_r.errors import InputError
from pdpe_r.files.cells import spelling_key, tidy
from pdpe_r.files.table import FileTable
from pdpe_r.report.explain_account import Account


@dataclass(frozen=True)
class Dataset:
    X: pd.DataFrame
    y: pd.Series
    # Arguments of `explain`: how to read the outcome and the features, and how to group the rows.
    treatment: dict[str, Any]
    grouping: dict[str, pd.Series]
    account: Account


def prepare(table: FileTable, choices: Choices, model: Any = None) -> Dataset:
    """With a fitted `model`, the features are the columns that it takes, left as it knows them."""
    account = Account(len(table.frame), table.notes, table.descriptions, choices.step_units)
    candidates = Candidates(table, choices, account)
    target = candidates.read(choices.target)
    positive = _positive(target, choices, ask=model is None)
    grouping = {}
    if choices.weights is not None:
        grouping["weights"] = candidates.read(choices.weights).values
    if choices.cluster is not None:
        grouping["cluster"] = candidates.labels(choices.cluster)
    needed = pd.concat([target.values, *grouping.values()], axis=1)
    rows = drop_incomplete_rows(needed, account).index

    if model is None:
        X = candidates.usable(
            rows, for_classes=positive is not None or target.values.nunique() == 2
        )
    else:
        X = candidates.taken_by(model, rows, positive)
    X = as_frame(pd.DataFrame({name: _plain_type(values) for name, values in X.items()}))
    y = _plain_type(target.values.loc[X.index])
    grouping = {role: values.loc[X.index] for role, values in grouping.items()}
    if choices.by is not None:
        grouping["by"] = _subgroups(candidates.read(choices.by), X.index, choices, account)

    treatment = _treatment(X, candidates, choices, account)
    if model is None:
        positive = read_family(y, positive).positive
        _treat_codes(X, treatment, account)
    else:
        unstated = (name for name in X if not choices.kind(name) and name not in choices.exclude)
        treatment["exclude"] += [n for n in unstated if disguises.is_named_identifier(X[n])]
    treatment["positive"] = positive
    # A fitted model may take names or dates, which no report should show.
    moved = X if model is None else _moved(X, treatment)
    account.describe(moved, y)
    account.cautions += candidates.guesses()
    account.cautions += cautions_about(moved, y, target.values.loc[rows], table, choices, treatment)
    return Dataset(X, y, treatment, grouping, account)


def _moved(X: pd.DataFrame, treatment: dict[str, Any]) -> pd.DataFrame:
    """Without the columns that the user or `explain` excludes."""
    stated = {*treatment["kinds"], *treatment["steps"]}
    screened = [n for n in X if reason_to_exclude(X[n], n in stated, n in treatment["steps"])]
    return X.drop(columns=[*screened, *treatment["exclude"]])


def _positive(target: Column, choices: Choices, ask: bool) -> Hashable | None:
    name, values = choices.target, target.values
    if values.isna().all():
        raise InputError(f"The target {name!r} has no values.")
    if target.is_date:
        raise InputError(f"The target {name!r} holds dates, not classes or measurements.")
    if choices.positive is not None:
        return _level(target, choices.positive)
    kind = choices.kind(name)
    is_coded = kind is not None or values.nunique() <= FEW_VALUES
    is_coded = is_coded or disguises.code_counts(numbers_of(values)) is not None
    if ask and is_coded and kind != "continuous" and values.nunique() > 2:
        classes = quoted(in_order(_plain_type(values.dropna()).unique()))
        as_number = f", or add --kind {shlex.quote(name)}=continuous" * bool(
            len(numbers_of(values))
        )
        raise InputError(
            f"The target {name!r} holds {classes}. Name any that means unknown with --missing, "
            f"or choose a class with --positive{as_number}."
        )
    if conventional_positive(list(target.codes)) is not None:
        return None
    # Labels such as "alive" and "dead" follow no convention, but their codes 0 and 1 do.
    label_of = {code: label for label, code in target.codes.items()}
    return label_of.get(conventional_positive(list(label_of)))


def _level(column: Column, wanted: str) -> Hashable:
    """The level that the user means, in any letter case or by its code."""
    levels = in_order(_plain_type(column.values.dropna()).unique())
    by_code = {label_text(code): label for label, code in column.codes.items()}
    by_key = {spelling_key(label_text(level)): level for level in levels}
    by_text = {label_text(level): level for level in levels}
    wanted = tidy(wanted)
    return by_text.get(wanted, by_key.get(spelling_key(wanted), by_code.get(wanted, wanted)))


def _plain_type(values: pd.Series) -> pd.Series:
    """The type that the column would have had in a file without gaps."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_unused_categories()
    if values.hasnans:
        return values
    if types.is_bool_dtype(values):
        return values.astype(bool)
    numbers = numbers_of(values)
    are_counts = len(numbers) and are_whole(numbers) and abs(numbers).max() < 2**53
    return values.astype("int64") if are_counts else values


def _treatment(
    X: pd.DataFrame, candidates: Candidates, choices: Choices, account: Account
) -> dict[str, Any]:
    for name in (*choices.steps, *choices.reference, *(n for pair in choices.pairs for n in pair)):
        if name not in X:
            raise InputError(f"{name!r} is no feature: {account.left_out.get(name, 'the target')}.")
    kinds = {n: "categorical" for n in candidates.categorical if n not in choices.steps}
    return {
        "kinds": {name: kind for name, kind in (kinds | choices.kinds).items() if name in X},
        "steps": dict(choices.steps),
        "reference": {n: _level(candidates.read(n), to) for n, to in choices.reference.items()},
        "exclude": [name for name in choices.exclude if name in X],
    }


def _treat_codes(X: pd.DataFrame, treatment: dict[str, Any], account: Account) -> None:
    """Levels suit both codes and scores, where one slope would suit only scores."""
    kinds, steps = treatment["kinds"], treatment["steps"]
    for name, values in X.items():
        counts = disguises.code_counts(numbers_of(values))
        if counts is None or name in steps or kinds.get(name, "continuous") != "continuous":
            continue
        if name not in kinds and name in treatment["reference"]:
            kinds[name] = "categorical"
        elif name not in kinds and counts.min() >= disguises.FEW_ROWS:
            kinds[name] = "categorical"
            account.column_notes[name].append(
                f"a few whole numbers, so read as codes; for one slope, add "
                f"--step {shlex.quote(name)}=1"
            )
        else:
            steps[name] = 1


def _subgroups(column: Column, rows: pd.Index, choices: Choices, account: Account) -> pd.Series:
    values = column.values.loc[rows]
    name = str(values.name)
    if choices.kind(name) == "categorical":
        return _plain_type(values)
    if column.is_date or disguises.is_named_identifier(values):
        raise InputError(
            f"--by {name} names dates or identifiers, whose subgroups would show single patients. "
            f"Use --cluster for repeated rows, or add --kind {shlex.quote(name)}=categorical."
        )
    if not len(numbers_of(values)) or values.nunique() <= FEW_VALUES:
        return _plain_type(values)
    account.file_notes.append(f"The subgroups cut {name} at its tertiles.")
    thirds = pd.qcut(values, 3, duplicates="drop").cat.remove_unused_categories()
    spans = values.groupby(thirds, observed=True).agg(["min", "max"]).to_numpy()
    return thirds.cat.rename_categories([f"{low:.6g} to {high:.6g}" for low, high in spans])
