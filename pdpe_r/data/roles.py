"""Columns that may be no features. Values that prove it settle the matter; otherwise we ask."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data import relations
from pdpe_r.data.cells import FEW_VALUES
from pdpe_r.data.choices import Choices
from pdpe_r.data.columns import Column
from pdpe_r.data.frames import quoted
from pdpe_r.data.levels import MANY_LEVELS
from pdpe_r.data.questions import Answer, Question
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
FOLLOW_UP_NAME = re.compile(
    r"(?i)\W*([a-z]_?)?time\W*(days|weeks|months|years)?\W*|t?stop|.*follow.?up.*"
    r"|(time|days|weeks|months|years).?to.?(event|death|relapse|recurrence|progression).*"
    r"|(fu|os|[pdre]fs|surv|survival).?(time|days|weeks|months|years).*"
)
TIME_NAME = re.compile(r"(?i)time|day|week|month|year|yrs|surv|dur|^t[\W_\d]|^t$|^(fu|os|[pdre]fs)")
# 2000 to 2030, as a spreadsheet counts days.
SERIAL_DATES = (36_526, 47_484)
ENOUGH_ROWS = 30
# Relations show in this many rows, and take too long to seek among more columns than this.
ROWS_JUDGED, MOST_COMPARED = 2_000, 500


def identifies_rows(column: Column) -> bool:
    """Whether each row has a value of its own, which is text, counts the rows or is so named."""
    values, counts = column.tally
    if len(values) <= FEW_VALUES or counts.max() > 1 or not are_whole(values):
        return False
    is_counter = np.ptp(values) == len(values) - 1 and len(values) >= ROWS_FOR_A_COUNTER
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
    answers = _in_or_out(name)
    if counts.max() > 1 and not clustered:
        cluster = {"Rows that share a value belong together": {"cluster": name}}
        answers = cluster | answers if counts.mean() > 1.5 else answers | cluster
    if column.has_levels:
        sample = [str(level) for level in column.values.cat.categories[:100]]
        are_names = (
            len(sample) > 4 and np.mean([bool(FULL_NAME.fullmatch(s)) for s in sample]) > 0.8
        )
        if counts.max() >= 3 and (are_names or PERSON_NAME.fullmatch(str(name))):
            return Question(name, "may hold persons' names.", _in_or_out(name) | answers)
        is_identifier = int((counts > 1).sum()) > max(MANY_LEVELS, len(counts) / 2)
    elif _are_dates(values, str(name)):
        return Question(name, "may hold dates, stored as numbers.", _in_or_out(name))
    else:
        is_identifier = _number_the_rows(column)
    if is_identifier or _named_for_subjects(column):
        return Question(name, "may be an identifier.", answers)
    return None


def _in_or_out(name: Hashable, **more: None) -> dict[str, Answer]:
    return {
        "Leave it out": {"exclude": [name], **more},
        "Use it as a feature": {"keep": [name], **more},
    }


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
    if len(values) < ENOUGH_ROWS or values[0] < 0:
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


def doubts_beside_others(
    columns: Mapping[Hashable, Column], outcome: Column, classes: list[np.ndarray], choices: Choices
) -> Iterator[Question]:
    """`classes` marks the rows of each class that may be the event; it is empty for a quantity."""
    for events in classes:
        parts = (np.flatnonzero(events), np.flatnonzero(~events))
        rows = np.concatenate([part[:: len(part) // ROWS_JUDGED + 1] for part in parts])
        for name, column in columns.items():
            numbers, (values, _) = column.numbers(rows), column.tally
            if _is_follow_up(column, numbers, events[rows]):
                middle = float(f"{np.nanmedian(numbers):.1g}")
                horizon = int(middle) if middle.is_integer() else middle
                as_time = {
                    "Give risks by a horizon of your choice": {"time": name, "horizon": horizon}
                }
                answers = (
                    _in_or_out(name) if choices.timed else as_time | _in_or_out(name, time=None)
                )
                yield Question(name, "may be follow-up time, known only with the outcome.", answers)
                continue
            if is_few := len(values) <= MANY_LEVELS:
                numbers = np.where(np.isnan(numbers), np.nan, values.searchsorted(numbers))
            if relations.gives_away(numbers, events[rows], is_few and len(values) < len(rows) / 10):
                yield Question(name, "gives the outcome away.", _in_or_out(name))
    if len(columns) <= MOST_COMPARED:
        yield from _computed(columns, None if classes else outcome, choices.grouped)


def _is_follow_up(column: Column, numbers: Floats, events: np.ndarray) -> bool:
    """Events end follow-up, so their times are shorter. A telling name needs less of that."""
    name, (values, counts) = str(column.values.name), column.tally
    if column.has_levels or len(values) <= FEW_VALUES or not 0 <= values[0] < values[-1] / 4:
        return False
    chance, z = relations.shorter_with_event(numbers, events)
    if FOLLOW_UP_NAME.fullmatch(name) or (TIME_NAME.search(name) and (z > 3 or chance < 0.2)):
        return True
    in_days = are_whole(values) and values[-1] >= 365
    is_cut_off = values[0] > 0 and counts[-1] >= 5 and not events[numbers == values[-1]].any()
    bar = 0.8 if in_days or is_cut_off else 0.9 if _is_rounded(values) else 1
    return len(values) > ENOUGH_ROWS and values[0] < values[-1] / 20 and z > 4 and chance > bar


def _is_rounded(values: Floats) -> bool:
    return np.allclose(values[:200], values[:200].round(2), rtol=1e-7, atol=0)


def _computed(
    columns: Mapping[Hashable, Column], outcome: Column | None, grouped: Collection[Hashable]
) -> Iterator[Question]:
    compared = list(columns.values())
    # A simulated outcome may be free of noise on purpose. A recorded one is rounded.
    if outcome is not None and _is_rounded(outcome.tally[0]):
        compared.insert(0, outcome)
    names = [column.values.name for column in compared]
    rows = slice(None, None, len(compared[0].values) // ROWS_JUDGED + 1)
    table = np.column_stack([column.numbers(rows) for column in compared])
    table[np.isnan(table)] = np.nan  # R's NA is a NaN that warns in arithmetic.
    found = relations.functions_of_one(table, np.array([len(c.tally[0]) for c in compared]))
    is_number = [not column.has_levels for column in compared]
    for at, sources in (
        relations.sums_and_products(np.where(is_number, table, np.nan)) | found
    ).items():
        if compared[at] is outcome:
            at, sources = sources[0], [at]
        if not all(names[each] in grouped for each in (at, *sources)):
            others = quoted(names[source] for source in sources)
            text = f"is tied by a formula to {others}, so it cannot move while all else is held."
            yield Question(names[at], text, _in_or_out(names[at]))
