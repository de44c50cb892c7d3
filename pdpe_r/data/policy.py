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
from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import label_text
from pdpe_r.data.leaks import doubts_beside_outcome
from pdpe_r.data.outcome import doubt_about_outcome, possible_events
from pdpe_r.data.questions import Question, in_or_out
from pdpe_r.data.screening import Reason, are_rounded
from pdpe_r.data.ties import Tied, find_ties
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

MIN_ROWS = 20
SET_APART = "(set apart)"


@dataclass
class Candidates:
    columns: dict[Hashable, Column] = field(default_factory=dict)
    left_out: dict[Hashable, str] = field(default_factory=dict)
    # The columns that were left out because this one says all that they do.
    stands_for: dict[Hashable, list[Hashable]] = field(default_factory=dict)
    # One a column, the first that arose.
    questions: dict[Hashable, Question] = field(default_factory=dict)


def read_candidates(frame: pd.DataFrame, choices: Choices, least: int) -> Candidates:
    """Every column that is not ruled out, as it will be analysed."""
    found = Candidates(left_out=dict(choices.unused))
    read = choices.read_all(frame[[name for name in frame if name not in choices.unused]])
    survey = dict(roles.survey_design(read, choices.weighted, choices.clustered))
    for name, column in read.items():
        is_open = name not in choices.settled
        if column.is_date:
            found.left_out[name] = Reason.DATE
        elif is_open and roles.identifies_rows(column):
            found.left_out[name] = "an identifier, with a value for each row"
        else:
            question = survey.get(name) or roles.doubt_by_itself(column, choices.clustered)
            settle(column, choices, least)
            if reason := _too_little(column, choices, least):
                found.left_out[name] = reason
            else:
                found.columns[name] = column
            # Even a column that goes may show which rows belong together.
            if is_open and question and (not reason or "cluster" in question.options):
                found.questions[name] = question
    return found


def compare(found: Candidates, outcome: Column, time: Column | None, choices: Choices) -> None:
    """Add what the columns show only beside the outcome, the time and one another."""
    if question := doubt_about_outcome(outcome, choices):
        found.questions = {question.column: question, **found.questions}
    if found.columns.keys() <= choices.settled:
        return
    for question in doubts_beside_outcome(found.columns, outcome, time, choices):
        if question.column not in choices.settled:
            found.questions.setdefault(question.column, question)
    # Rows are often sorted by group, which ties the group to their numbering.
    compared = [column for column in found.columns.values() if not roles.names_rows(column)]
    # A simulated outcome may be free of noise on purpose. A recorded one is rounded.
    is_measured = not possible_events(outcome, choices) and are_rounded(outcome.tally[0])
    ties = find_ties([*filter(None, [time]), *[outcome] * is_measured, *compared], choices.grouped)
    for tied, is_formula in ties.items():
        if not choices.grouped.issuperset(tied) and tied[0] not in found.left_out:
            _untie(found, tied, is_formula, choices)
    # Or else they would come back in place of their source, and raise its question again.
    for answer in (each for asked in found.questions.values() for each in asked.answers.values()):
        for name in answer.get("exclude", ()):
            answer["exclude"] += found.stands_for.get(name, [])


def _untie(found: Candidates, tied: Tied, is_formula: bool, choices: Choices) -> None:
    """A formula of one feature adds nothing to it. Which of several to give up is for the user."""
    stand_in = {name: source for source, names in found.stands_for.items() for name in names}
    tied = tuple(dict.fromkeys(stand_in.get(name, name) for name in tied))
    sound = [name for name in tied if name in found.columns and name not in found.questions]
    unsettled = [name for name in sound if name not in choices.settled]
    if len(tied) < 2 or not unsettled:
        return
    name, *rest = sorted(unsettled, key=lambda name: name in choices.asked_for)
    others = [other for other in tied if other != name]
    has_one_source = len(tied) == 2 and sound == [name, *others]
    if is_formula and has_one_source and name not in choices.asked_for:
        own_rows, rows = (found.columns[each].tally[1].sum() for each in tied)
        if rows >= 0.95 * own_rows:
            del found.columns[name]
            found.stands_for.setdefault(tied[1], []).append(name)
            way_back = option("exclude", others)
            found.left_out[name] = f"computed from {quoted(others)}; {way_back} uses it instead"
            return
    answers = in_or_out(name)
    answers["Use it"]["keep"] += [other for other in rest if other in choices.asked_for]
    if rest := [other for other in rest if other not in choices.asked_for]:
        answers[f"Use it in place of {quoted(rest)}"] = answers.pop("Use it") | {"exclude": rest}
    how = "by a formula " * is_formula
    text = f"is tied {how}to {quoted(others)}, so it cannot move alone."
    found.questions[name] = Question(name, text, answers)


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
        groups = column.values.cat.rename_categories(column.level_names)
    elif len(column.tally[0]) <= FEW_VALUES:
        return column.values
    else:
        account.notes.append(f"The subgroups cut {name} at its tertiles.")
        groups = _thirds(column.values)
    if not column.apart.any():
        return groups
    return groups.cat.add_categories(SET_APART).mask(column.apart, SET_APART)


def _thirds(values: pd.Series) -> pd.Series:
    """Named by rounded cuts, since the ends of a range are single patients' values."""
    digits = 2 - int(np.floor(np.log10(values.std())))
    cuts = np.unique(values.quantile([1 / 3, 2 / 3], interpolation="lower").round(digits))
    low, high = (label_text(cut) for cut in cuts[[0, -1]].tolist())
    names = [f"up to {low}", *[f"over {low} to {high}"] * (len(cuts) - 1), f"over {high}"]
    return pd.cut(values, [-np.inf, *cuts, np.inf], labels=names).cat.remove_unused_categories()
