"""Columns that may be no features. Values that prove it settle the matter; otherwise we ask."""

import re

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.cells import FEW_VALUES
from pdpe_r.data.columns import Column
from pdpe_r.data.levels import CODE_NAME, MANY_LEVELS
from pdpe_r.data.questions import Question, in_or_out
from pdpe_r.data.screening import IDENTIFIER_NAME, ROWS_FOR_A_COUNTER, are_whole

SUBJECT_NAME = re.compile(
    r"(?i)(record|pat(ient)?|pt|subj(ect)?|participant|person|case|sample|chart|serial|row|obs)"
    r"[\W_]?(no|nr|num|number|code|#)?\.?|seqn|u?subjid|column 1|\.\.\.1"
)
PERSON_NAME = re.compile(
    r"(?i)(patient|pt|subject|participant|first|last|full|family|given|sur)?[\W_]?(name|initials)"
)
FULL_NAME = re.compile(
    r"((Dr|Mrs?|Ms)\.? )?[A-Z]([^\W\d]*[a-zà-ÿ]|\.),?( [A-Z]\.?)?( [A-Z][a-zà-ÿ'-]+)+"
)
DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|dob|datum|fecha|timestamp|dt)($|[\W_\d]))|[a-z]Date")
# 2000 to 2030, as a spreadsheet counts days.
SERIAL_DATES = (36_526, 47_484)
ENOUGH_ROWS = 30
# Any pattern that matters shows in this many rows.
ROWS_JUDGED = 2_000


def identifies_rows(column: Column) -> bool:
    """Whether each row has a value of its own, which is text, counts the rows or is so named."""
    values, counts = column.tally
    if len(values) <= FEW_VALUES or counts.max() > 1 or not are_whole(values):
        return False
    is_counter = len(values) >= max(ROWS_FOR_A_COUNTER, 0.8 * np.ptp(values))
    return column.has_levels or is_counter or _named_for_subjects(column)


def names_rows(column: Column) -> bool:
    return identifies_rows(column) or (
        len(column.tally[0]) > FEW_VALUES and doubt_by_itself(column, False) is not None
    )


def _named_for_subjects(column: Column) -> bool:
    name = str(column.values.name)
    return bool(IDENTIFIER_NAME.search(name) or SUBJECT_NAME.fullmatch(name))


def doubt_by_itself(column: Column, clustered: bool) -> Question | None:
    """Judged before rare levels are pooled. No question quotes a value."""
    name, (values, counts) = column.values.name, column.tally
    if len(values) <= 2 or not are_whole(values):
        return None
    answers = in_or_out(name)
    if counts.max() > 1 and not clustered:
        cluster = {"Rows that share a value belong together": {"cluster": name}}
        answers = cluster | answers if counts.mean() > 1.5 else answers | cluster
    if column.has_levels:
        sample = [str(level) for level in column.values.cat.categories[:100]]
        are_names = (
            len(sample) > 4 and np.mean([bool(FULL_NAME.fullmatch(s)) for s in sample]) > 0.8
        )
        if counts.max() >= 3 and (are_names or PERSON_NAME.fullmatch(str(name))):
            return Question(name, "may hold persons' names.", in_or_out(name) | answers)
        is_identifier = int((counts > 1).sum()) > max(MANY_LEVELS, len(counts) / 2)
    elif _are_dates(values, str(name)):
        return Question(name, "may hold dates, stored as numbers.", in_or_out(name))
    else:
        is_site = CODE_NAME.search(str(name)) is not None and len(values) > MANY_LEVELS
        is_identifier = is_site or _number_the_rows(column)
    if is_identifier or _named_for_subjects(column):
        return Question(name, "may be an identifier.", answers)
    return None


def _are_dates(values: Floats, name: str) -> bool:
    if DATE_NAME.search(name):
        return bool(values[-1] > 3_000)
    if values[0] >= 19_000_101 and values[-1] <= 20_991_231:
        spelled = values[:500].astype(int).astype(str)
        return bool(pd.to_datetime(spelled, format="%Y%m%d", errors="coerce").notna().mean() > 0.9)
    return bool(
        len(values) > FEW_VALUES and SERIAL_DATES[0] <= values[0] < values[-1] <= SERIAL_DATES[1]
    )


def _number_the_rows(column: Column) -> bool:
    """Whole numbers that count up, or that repeat far less than a measurement would by chance."""
    values, counts = column.tally
    if len(values) <= FEW_VALUES or counts.sum() < ENOUGH_ROWS or values[0] < 0:
        return False
    steps, rows = np.diff(column.numbers(slice(ROWS_JUDGED))), counts.sum()
    counts_from_one = values[0] <= 1 and np.ptp(values) == len(values) - 1
    if (steps == 1).mean() > 0.8 or (counts_from_one and np.isin(steps, (0, 1)).all()):
        return True
    repeats = rows - len(values)
    by_chance = rows**2 / (6 * (values[3 * len(values) // 4] - values[len(values) // 4]))
    one_long_length = len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}") > 6
    if not repeats and ((steps > 0).all() or one_long_length):
        return True
    return bool(repeats < rows / 20 and 8 + 10 * repeats < by_chance)
