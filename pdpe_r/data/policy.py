"""The one policy that turns a table into an outcome and features, or into questions."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pdpe_r.arrays import Integers
from pdpe_r.data import levels, roles
from pdpe_r.data.account import Account, Reading
from pdpe_r.data.cells import FEW_VALUES
from pdpe_r.data.choices import Choices
from pdpe_r.data.columns import Column
from pdpe_r.data.doubtful import doubtful_values, is_code
from pdpe_r.data.labels import label_text
from pdpe_r.data.questions import Question
from pdpe_r.data.screening import Reason
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

MIN_ROWS = 20


@dataclass
class Candidates:
    columns: dict[Hashable, Column] = field(default_factory=dict)
    left_out: dict[Hashable, str] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)


def read_candidates(frame: pd.DataFrame, choices: Choices, least: int) -> Candidates:
    """Every column that is not ruled out, as it will be analysed."""
    found = Candidates(left_out=dict(choices.unused))
    read = choices.read_all(frame[[name for name in frame if name not in choices.unused]])
    for name, column in read.items():
        is_open = name not in choices.settled
        if column.is_date:
            found.left_out[name] = Reason.DATE
        elif is_open and roles.identifies_rows(column):
            found.left_out[name] = "an identifier, with a value for each row"
        else:
            question = roles.doubt_by_itself(column, choices.clustered) if is_open else None
            settle(column, choices, least)
            if reason := _too_little(column, choices, least):
                found.left_out[name] = reason
            else:
                found.columns[name] = column
            # Even a column that goes may show which rows belong together.
            if question and (not reason or "cluster" in question.options):
                found.questions.append(question)
    return found


def settle(column: Column, choices: Choices, least: int) -> None:
    """Take the readings that are right whatever the doubtful cells mean."""
    name = column.values.name
    kind = choices.kinds.get(name)
    if column.has_levels:
        levels.pool_rare_levels(column, least)
    elif kind == "categorical" or (kind is None and levels.holds_codes(column, least)):
        levels.numbers_as_levels(column, least)
    elif name not in choices.literal:
        for value in doubtful_values(*column.tally):
            shown = label_text(value) if value == 0 or is_code(value) else "far-off values"
            column.blank(column.numbers() == value, shown, apart=True)
    if name not in choices.grouped:
        levels.fill_blanks_beside_tick(column, least)


def _too_little(column: Column, choices: Choices, least: int) -> str | None:
    name, (values, counts) = column.values.name, column.tally
    missing = 1 - (counts.sum() + column.apart.sum()) / len(column.values)
    if missing == 1:
        return Reason.EMPTY
    if len(values) < 2 and (column.has_levels or choices.kinds.get(name) != "continuous"):
        is_rare = column.apart.any() or levels.OTHER in column.values.head(1000).tolist()
        return "its values are too rare to analyse" if is_rare else Reason.CONSTANT
    if name in choices.settled or name in choices.grouped:
        return None
    if missing > 0.5:
        return f"missing in {missing:.0%} of rows; {option('keep', [name])} uses it"
    others = counts.sum() - counts.max()
    return f"under {least} rows differ from the rest" if others < least else None


def rows_with_values(
    gaps: Mapping[Hashable, np.ndarray], rows: Integers, account: Account
) -> Integers:
    """Each row that goes is counted once, under the emptiest column that it lacks."""
    dropped = np.zeros(len(rows), dtype=bool)
    for name in sorted(gaps, key=lambda name: -gaps[name].sum()):
        if count := np.count_nonzero(gaps[name] & ~dropped):
            account.rows_left_out[f"{name} is missing"] = int(count)
            dropped |= gaps[name]
    if dropped.any() and (left := len(rows) - dropped.sum()) < min(MIN_ROWS, len(rows) / 2):
        causes = "; ".join(f"{why} in {count:,}" for why, count in account.rows_left_out.items())
        raise InputError(f"Only {left} of {account.rows:,} rows can be used: {causes}.")
    return rows[~dropped]


def gaps_of(columns: Mapping[Hashable, Column]) -> dict[Hashable, np.ndarray]:
    return {name: np.isnan(column.numbers()) & ~column.apart for name, column in columns.items()}


def record(columns: Mapping[Hashable, Column], account: Account) -> None:
    for name, column in columns.items():
        account.readings += [Reading(name, *reading) for reading in (+column.readings).items()]


def subgroups(values: pd.Series, choices: Choices, least: int, account: Account) -> pd.Series:
    """Levels as a feature would have them, or a measurement's thirds."""
    name, column = values.name, choices.read(values)
    is_stated = choices.kinds.get(name) == "categorical"
    if column.is_date or (not is_stated and roles.names_rows(column)):
        raise InputError(
            f"{option('by', name)} names dates or identifiers, whose subgroups would show single "
            f"patients. Use {option('cluster', name)} for repeated rows, or add "
            f"{option('kinds', {name: 'categorical'})}."
        )
    settle(column, choices, least)
    if column.has_levels:
        return column.values.cat.rename_categories(column.level_names)
    if len(column.tally[0]) <= FEW_VALUES:
        return column.values
    account.notes.append(f"The subgroups cut {name} at its tertiles.")
    thirds = pd.qcut(column.values, 3, duplicates="drop").cat.remove_unused_categories()
    spans = column.values.groupby(thirds, observed=True).agg(["min", "max"]).to_numpy()
    return thirds.cat.rename_categories([f"{low:.6g} to {high:.6g}" for low, high in spans])
