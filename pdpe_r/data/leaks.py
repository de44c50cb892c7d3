"""Columns that are in doubt for how they stand to the outcome."""

import re
from collections.abc import Hashable, Iterator, Mapping

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.cells import FEW_VALUES
from pdpe_r.data.columns import Column
from pdpe_r.data.levels import MANY_LEVELS
from pdpe_r.data.outcome import Outcome
from pdpe_r.data.questions import Question, in_or_out
from pdpe_r.data.screening import are_rounded, are_whole
from pdpe_r.runtime.dialect import option

# Any pattern that matters shows in this many rows.
ROWS_JUDGED = 2_000
FOLLOW_UP_NAME = re.compile(
    r"(?i)\W*([a-z]_?)?time\W*(days|weeks|months|years|2)?\W*|t?stop|.*follow.?up.*"
    r"|(time|days|weeks|months|years).?to.?(event|death|relapse|recurrence|progression).*"
    r"|(fu|os|[pdre]fs|surv|survival).?(time|days|weeks|months|years).*"
)
TIME_NAME = re.compile(
    r"(?i)^(?!.*(educ|school|(\b|_)age|pack))"
    r"(.*(time|day|week|month|year|yrs|surv|dur)|t[\W_\d]|t$|fu|os|[pdre]fs)"
)
EVENT_NAME = re.compile(r"(?i).*(stat(us)?|event)|cens.*|cnsr|dea(d|th)|died|recurrence|relapse")


def doubts_beside_outcome(
    columns: Mapping[Hashable, Column], outcome: Outcome, time: Column | None
) -> Iterator[Question]:
    for events in (classes := outcome.possible_events()):
        parts = (np.flatnonzero(events), np.flatnonzero(~events))
        rows = np.concatenate([part[:: len(part) // ROWS_JUDGED + 1] for part in parts])
        numbers = {name: column.numbers(rows) for name, column in columns.items()}
        ends = _follow_ups(columns, numbers, events[rows], time.numbers(rows) if time else None)
        for name in ends:
            answers = in_or_out(name, time=None)
            if (more := outcome.for_horizon()) is not None:
                horizon = float(f"{np.nanmedian(numbers[name]):.2g}") or 1.0
                more |= {"time": name, "horizon": int(horizon) if horizon.is_integer() else horizon}
                answers = {"Give risks by a horizon of your choice": more, **answers}
            yield Question(name, "may be follow-up time, known only with the outcome.", answers)
        for name, column in columns.items():
            is_few = len(column.tally[0]) <= min(MANY_LEVELS, len(rows) / 10)
            if _gives_away(numbers[name], events[rows], is_few):
                yield Question(name, "gives the outcome away.", in_or_out(name))
            # A second follow-up time has an event of its own, which also comes after the start.
            elif len(column.tally[0]) == 2 and len(ends) + bool(time) > 1:
                is_high = numbers[name] == column.tally[0][1]
                signs = (_shorter_with_event(numbers[end], is_high) for end in ends)
                if EVENT_NAME.fullmatch(str(name)) or any(c > 0.8 and z > 5 for c, z in signs):
                    yield Question(name, "may be another event during follow-up.", in_or_out(name))
    if not classes:
        yield from _doubts_beside_measurement(columns, outcome.column)


def _doubts_beside_measurement(
    columns: Mapping[Hashable, Column], outcome: Column
) -> Iterator[Question]:
    rows = slice(None, None, len(outcome.values) // ROWS_JUDGED + 1)
    # A simulated outcome may be all but free of noise on purpose. A recorded one is rounded.
    measured, is_recorded = pd.Series(outcome.numbers(rows)), are_rounded(outcome.tally[0])
    for name, column in columns.items():
        values = pd.Series(column.numbers(rows)).dropna()
        if not is_recorded or (distinct := values.nunique()) < 2:
            is_copy = False
        elif distinct == 2:
            is_high = (values == values.max()).to_numpy()
            is_copy = _gives_away(measured[values.index].to_numpy(), is_high, False)
        else:
            is_copy = abs(values.corr(measured, "spearman")) > 0.99
        if is_copy:
            yield Question(name, "gives the outcome away.", in_or_out(name))
        elif EVENT_NAME.fullmatch(str(name)) and FOLLOW_UP_NAME.fullmatch(str(outcome.name)):
            text = (
                "may say which times are censored. If so, make it the outcome, with "
                f"{option('time', outcome.name)} and {option('horizon')}. Otherwise:"
            )
            yield Question(name, text, in_or_out(name))


def _follow_ups(
    columns: Mapping[Hashable, Column],
    numbers: Mapping[Hashable, Floats],
    events: np.ndarray,
    times: Floats | None,
) -> list[Hashable]:
    """The likeliest first. Those for other events resemble it, and often end on the same day."""
    many = [n for n, c in columns.items() if not c.has_levels and len(c.tally[0]) > FEW_VALUES]
    signs = {name: _follow_up_sign(columns[name], numbers[name], events) for name in many}
    found = sorted(filter(signs.get, signs), key=signs.__getitem__, reverse=True)
    if times is not None:
        found = [n for n in found if not pd.Series(numbers[n]).corr(pd.Series(times)) < 0.4]
    ends = [numbers[name] for name in found] + ([] if times is None else [times])
    for end in ends:
        for name in many:
            if name not in found and ((numbers[name] == end) & (end > 0)).mean() > 0.3:
                found.append(name)
                ends.append(numbers[name])
    return found


def _follow_up_sign(column: Column, numbers: Floats, events: np.ndarray) -> float:
    """Above 0 if it may be follow-up, which events cut short. A telling name needs less of that."""
    name, values = str(column.name), column.tally[0]
    if not 0 <= values[0] < values[-1] / 4:
        return 0
    chance, z = _shorter_with_event(numbers, events)
    if FOLLOW_UP_NAME.fullmatch(name):
        return 2 + (name.lower() in ("time", "futime")) + chance
    if TIME_NAME.search(name) and (z > 3 or chance < 0.2):
        return 1 + chance
    if len(values) <= 30 or z < 4 or values[0] > np.nanmedian(numbers) / 10:
        return 0
    # Events come early and thin out, while censoring spreads the other rows up to the study's end.
    if _skewness(numbers[events]) < 1 or _skewness(numbers[~events]) > 0.75:
        return 0
    in_days = are_whole(values) and values[-1] >= 365
    bar = 0.88 if in_days else 0.95 if are_rounded(values) else 1
    return chance if chance > bar else 0


def _gives_away(values: Floats, events: np.ndarray, is_few: bool) -> bool:
    """Whether a cut, the levels or the gaps tell the rarer class with next to no error."""
    known = ~np.isnan(values)
    groups = np.unique(values, return_inverse=True)[1] if is_few else known.astype(int)
    hits, rows = np.bincount(groups, events), np.bincount(groups)
    # One kind of the event, such as a cause of death, never comes without it.
    is_kind = len(rows) == 2 and events.mean() ** hits[hits == rows].sum() < 1e-9
    if 2 * events.sum() > len(events):
        events, hits = ~events, rows - hits
    total = events.sum()
    only_events = hits[hits == rows].max(initial=0) >= max(30, total / 2)
    if total < 5 or is_kind or only_events or np.minimum(hits, rows - hits).sum() <= total / 100:
        return bool(total >= 5)
    order = np.argsort(values)[: known.sum()]
    below = np.cumsum(np.where(events[order], 1, -1))
    cuts = below[:-1][np.diff(values[order]) > 0]
    return len(cuts) > 0 and total - max(cuts.max(), below[-1] - cuts.min()) <= total / 50


def _shorter_with_event(values: Floats, events: np.ndarray) -> tuple[float, float]:
    """The chance that an event's value is below another row's, and its z against a half."""
    known = ~np.isnan(values)
    ours, theirs = values[known & events], np.sort(values[known & ~events])
    if min(len(ours), len(theirs)) < 5:
        return 0.5, 0.0
    above = theirs.searchsorted(ours, "left") + theirs.searchsorted(ours, "right")
    chance = 1 - above.mean() / (2 * len(theirs))
    return chance, (chance - 0.5) / np.sqrt((1 / len(ours) + 1 / len(theirs)) / 12)


def _skewness(values: Floats) -> float:
    return float(np.nanmean((values - np.nanmean(values)) ** 3) / (np.nanstd(values) ** 3 or 1))
