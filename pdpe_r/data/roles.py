"""Columns that may be no features. Values that prove it settle the matter; otherwise we ask."""

import re
from collections.abc import Hashable, Iterator, Mapping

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
    r"[\W_]?(no|nr|num|number|code|#)?\.?|n[or]\.|seqn|u?subjid|column 1|\.\.\.1"
)
PERSON_NAME = re.compile(
    r"(?i)(patient|pt|subject|participant|first|last|full|family|given|sur)?[\W_]?(name|initials)"
)
FULL_NAME = re.compile(
    r"((Dr|Mrs?|Ms)\.? )?[A-Z]([^\W\d]*[a-zà-ÿ]|\.),?( [A-Z]\.?)?( [A-Z][a-zà-ÿ'-]+)+"
)
DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|do[bdex]|datum|fecha|timestamp|dt)($|[\W_\d]))|[a-z]Date"
)
# 2000 to 2030, as a spreadsheet counts days.
SERIAL_DATES = (36_526, 47_484)
YEARS = range(1900, 2100)
# By their number of digits, of which a leading 0 is lost.
DIGIT_DATES = {6: ("%m%d%y", "%d%m%y", "%y%m%d"), 8: ("%Y%m%d", "%m%d%Y", "%d%m%Y")}
SAMPLING_WEIGHT = re.compile(
    r"(?i).*(samp|survey|svy|final|design|pop|ipt?c?|llcp|post.?strat).*(weight|wg?t)s?\d*"
    r"|wt(int|mec|saf|dr|fa).*|(p|per|s)_?(weight|wg?t)|ip[tc]?w|weights"
)
ANY_WEIGHT = re.compile(r"(?i)w|pw|wg?ts?|wght|weight")
SAMPLING_UNIT = re.compile(r"(?i)(.*[\W_]|sdmv|var|p)?psu([\W_].*)?")
STRATUM = re.compile(r"(?i).*(stra|strat|strata|stratum|ststr|varstr)([\W_].*)?")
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
        # Within known clusters, what counts up again and again is the day or the visit.
        is_visit = clustered and counts.mean() > 3
        is_identifier = is_site or (not is_visit and _number_the_rows(column))
    if is_identifier or _named_for_subjects(column):
        return Question(name, "may be an identifier.", answers)
    return None


def _are_dates(values: Floats, name: str) -> bool:
    if DATE_NAME.search(name):
        return bool(np.abs(values).max() > 3_000)
    if len(values) <= FEW_VALUES or values[0] < 10_100 or values[-1] > 31_129_999:
        return False
    width = 6 if values[-1] < 10**6 else 8
    spelled = [f"{value:0{width}.0f}" for value in values[:: len(values) // 100 + 1]]
    # Any number from 10100 to 13199 would pass for a day in January.
    forms = DIGIT_DATES[width] if np.ptp(values) > 10_000 or width == 8 else ()
    dates = (pd.to_datetime(spelled, format=form, errors="coerce") for form in forms)
    is_serial = SERIAL_DATES[0] <= values[0] < values[-1] <= SERIAL_DATES[1]
    return bool(is_serial or any(np.isin(each.year, YEARS).mean() > 0.9 for each in dates))


def survey_design(
    columns: Mapping[Hashable, Column], weighted: bool, clustered: bool
) -> Iterator[tuple[Hashable, Question]]:
    """Weights, sampling units and strata. A plain "weight" is a body's, if its values allow."""
    has_units = any(SAMPLING_UNIT.fullmatch(str(name)) for name in columns)
    for name, column in columns.items():
        if column.is_date or len(values := column.tally[0]) < 2:
            continue
        text, answers = str(name), in_or_out(name)
        is_stratum = STRATUM.fullmatch(text) and (has_units or len(values) > FEW_VALUES)
        if is_stratum or SAMPLING_UNIT.fullmatch(text):
            # Units numbered 1 and 2 in every stratum are no clusters, but their strata hold them.
            if not clustered and len(values) > FEW_VALUES:
                answers = {"Rows that share a value belong together": {"cluster": name}} | answers
            yield name, Question(name, "may describe the study's design.", answers)
        elif not column.has_levels and values[0] >= 0 and values[-1] != 1:
            mean = np.average(values, weights=column.tally[1])
            is_no_body = abs(mean - 1) < 1e-3 or (mean > 1e4 and values[-1] > 5 * values[0])
            if SAMPLING_WEIGHT.fullmatch(text) or (is_no_body and ANY_WEIGHT.fullmatch(text)):
                answers = answers if weighted else {"It is": {"weights": name}} | answers
                yield name, Question(name, "may be a sampling weight.", answers)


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
