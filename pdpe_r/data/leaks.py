"""Columns that are in doubt for how they stand to the outcome, or to one another."""

import re
from collections.abc import Hashable, Iterator, Mapping

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.data import relations
from pdpe_r.data.cells import FEW_VALUES
from pdpe_r.data.choices import Choices
from pdpe_r.data.columns import Column
from pdpe_r.data.frames import quoted
from pdpe_r.data.levels import MANY_LEVELS
from pdpe_r.data.outcome import for_horizon, possible_events
from pdpe_r.data.questions import Question, in_or_out
from pdpe_r.data.roles import ENOUGH_ROWS, ROWS_JUDGED, names_rows
from pdpe_r.data.screening import are_rounded, are_whole
from pdpe_r.runtime.dialect import option

FOLLOW_UP_NAME = re.compile(
    r"(?i)\W*([a-z]_?)?time\W*(days|weeks|months|years)?\W*|t?stop|.*follow.?up.*"
    r"|(time|days|weeks|months|years).?to.?(event|death|relapse|recurrence|progression).*"
    r"|(fu|os|[pdre]fs|surv|survival).?(time|days|weeks|months|years).*"
)
TIME_NAME = re.compile(r"(?i)time|day|week|month|year|yrs|surv|dur|^t[\W_\d]|^t$|^(fu|os|[pdre]fs)")
EVENT_NAME = re.compile(r"(?i).*(status|event)|fustat|cens.*|cnsr|dea(d|th)|died")
MOST_COMPARED = 500


def doubts_beside_others(
    columns: Mapping[Hashable, Column], outcome: Column, time: Column | None, choices: Choices
) -> Iterator[Question]:
    classes = possible_events(outcome, choices)
    for events in classes:
        parts = (np.flatnonzero(events), np.flatnonzero(~events))
        rows = np.concatenate([part[:: len(part) // ROWS_JUDGED + 1] for part in parts])
        numbers = {name: column.numbers(rows) for name, column in columns.items()}
        signs = {n: _follow_up_sign(c, numbers[n], events[rows]) for n, c in columns.items()}
        for name in sorted(filter(signs.get, signs), key=signs.__getitem__, reverse=True):
            answers = in_or_out(name, time=None)
            if not choices.timed and (more := for_horizon(outcome, choices)) is not None:
                horizon = float(f"{np.nanmedian(numbers[name]):.1g}") or 1
                more |= {"time": name, "horizon": int(horizon) if horizon >= 1 else horizon}
                answers = {"Give risks by a horizon of your choice": more, **answers}
            yield Question(name, "may be follow-up time, known only with the outcome.", answers)
        for name, column in columns.items():
            is_few = len(column.tally[0]) <= min(MANY_LEVELS, len(rows) / 10)
            if relations.gives_away(numbers[name], events[rows], is_few):
                yield Question(name, "gives the outcome away.", in_or_out(name))
    if not classes and FOLLOW_UP_NAME.fullmatch(str(outcome.values.name)):
        for name in filter(lambda name: EVENT_NAME.fullmatch(str(name)), columns):
            text = (
                "may say which times are censored. If so, make it the outcome, with "
                f"{option('time', outcome.values.name)} and {option('horizon')}. Otherwise:"
            )
            yield Question(name, text, in_or_out(name))
    # Rows are often sorted by group, which ties the group to their numbering.
    compared = [column for column in columns.values() if not names_rows(column)]
    # A simulated outcome may be free of noise on purpose. A recorded one is rounded.
    if not classes and are_rounded(outcome.tally[0]):
        compared.insert(0, outcome)
    compared = compared if time is None else [time, *compared]
    if 1 < len(compared) <= MOST_COMPARED:
        for tied in _tied_by_formulas(compared):
            name, *others = sorted(tied, key=lambda name: name not in columns)
            if name in columns and not choices.grouped.issuperset(tied):
                text = f"is tied by a formula to {quoted(others)}, so it cannot move alone."
                yield Question(name, text, in_or_out(name))


def _follow_up_sign(column: Column, numbers: Floats, events: np.ndarray) -> float:
    """Above 0 if it may be follow-up, which events cut short. A telling name needs less of that."""
    name, values = str(column.values.name), column.tally[0]
    if column.has_levels or len(values) <= FEW_VALUES or not 0 <= values[0] < values[-1] / 4:
        return 0
    chance, z = relations.shorter_with_event(numbers, events)
    if FOLLOW_UP_NAME.fullmatch(name):
        return 2 + (name.lower() in ("time", "futime")) + chance
    if TIME_NAME.search(name) and (z > 3 or chance < 0.2):
        return 1 + chance
    if len(values) <= ENOUGH_ROWS or z < 4 or values[0] > np.nanmedian(numbers) / 10:
        return 0
    in_days = are_whole(values) and values[-1] >= 365
    bar = 0.88 if in_days else 0.95 if are_rounded(values) else 1
    return chance if chance > bar else 0


def _tied_by_formulas(columns: list[Column]) -> list[list[Hashable]]:
    """Each column that is computed from others, followed by those."""
    rows = slice(None, None, len(columns[0].values) // ROWS_JUDGED + 1)
    table = np.column_stack([column.numbers(rows) for column in columns])
    table[np.isnan(table)] = np.nan  # R's NA is a NaN that warns in arithmetic.
    found = relations.sums_and_products(np.where([c.has_levels for c in columns], np.nan, table))
    found |= relations.functions_of_one(table, np.array([len(c.tally[0]) for c in columns]))
    return [[columns[each].values.name for each in (at, *sources)] for at, sources in found.items()]
