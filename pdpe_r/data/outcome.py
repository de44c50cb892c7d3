"""The outcome's column: which class is meant, and what must be asked about it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.cells import MARKERS
from pdpe_r.data.choices import Choices
from pdpe_r.data.columns import Column
from pdpe_r.data.doubtful import CODE, NO_ANSWER, doubtful_values
from pdpe_r.data.family import read_family
from pdpe_r.data.features import as_names
from pdpe_r.data.frames import plain, quoted
from pdpe_r.data.labels import conventional_positive, in_order, label_text
from pdpe_r.data.levels import OTHER
from pdpe_r.data.limits import FEW_ROWS
from pdpe_r.data.questions import Answer, Question
from pdpe_r.data.screening import are_whole
from pdpe_r.errors import InputError

MOST_CLASSES = 7
QUANTITIES = ("continuous", "count")


def read_outcome(values: pd.Series, choices: Choices) -> Column:
    column = choices.read(values, "continuous" if choices.family in QUANTITIES else None)
    if column.is_date:
        raise InputError(f"The outcome {values.name!r} holds dates, not classes or measurements.")
    column.blank_words(MARKERS)
    column.unread = int(column.apart.sum())
    if column.is_text and len(column.tally[0]) > 2:
        named, rows = (
            as_names(positive_class(column, choices.positive)),
            column.values.value_counts(),
        )
        if rare := [level for level in rows.index[rows < FEW_ROWS] if level not in named]:
            pooled = column.values.cat.add_categories(OTHER).mask(column.values.isin(rare), OTHER)
            column.update(pooled.cat.remove_unused_categories())
            column.blank_words({OTHER} & set(choices.missing.get(values.name, ())))
    return column


def positive_class(column: Column, wanted: Any) -> Any:
    if wanted is not None:
        levels = [column.level(each) for each in as_names(wanted)]
        return levels[0] if len(levels) == 1 else levels
    if conventional_positive(list(column.codes)) is not None:
        return None
    # Labels such as "alive" and "dead" follow no convention, but their codes 0 and 1 do.
    label_of = {code: label for label, code in column.codes.items()}
    return label_of.get(conventional_positive(list(label_of)))


def possible_events(column: Column, choices: Choices) -> list[np.ndarray]:
    """The rows of the event or, until the user has said, of each class that may be it."""
    named = as_names(positive_class(column, choices.positive))
    if not named and (len(column.tally[0]) > MOST_CLASSES or choices.family in QUANTITIES):
        return []
    classes = in_order(column.values.unique())
    if named:
        wanted = set(map(label_text, named))
        return [column.values.isin([c for c in classes if label_text(c) in wanted]).to_numpy()]
    usual = conventional_positive(classes)
    return [(column.values == c).to_numpy() for c in (classes[::-1] if usual is None else [usual])]


def for_horizon(column: Column, choices: Choices) -> Answer | None:
    """What `time` and `horizon` need beside them, or None if this outcome cannot take them."""
    timed, classes = replace(choices, timed=True, horizon=1), in_order(column.values.unique())
    positive = positive_class(column, choices.positive)
    if _is_settled(column, timed, positive):
        return {}
    if positive is not None or not _is_settled(column, timed, classes[-1]):
        return None
    # If the class is in question anyway, the answer to that supplies it.
    return {} if doubt_about_outcome(column, choices) else {"positive": classes[-1]}


def doubt_about_outcome(column: Column, choices: Choices) -> Question | None:
    name, values = column.values.name, column.tally[0]
    if len(values) < 2:
        return None
    if named := as_names(positive_class(column, choices.positive)):
        return None if name in choices.settled else _doubt_about_the_rest(column, named)
    if not column.has_levels and (len(values) > MOST_CLASSES or column.unread):
        return None if name in choices.settled else _doubt_about_values(column)
    classes = in_order(column.values.unique())
    answers: dict[str, Answer] = {}
    for each in sorted(classes, key=lambda each: each != OTHER)[::-1][:MOST_CLASSES]:
        is_event = _is_settled(column, replace(choices, timed=True, horizon=1), each)
        if not choices.timed:
            untimed = {} if is_event else {"time": None}
            answers[f"Explain {each!r} against the rest"] = {"positive": each, **untimed}
        elif is_event:
            competing = "; other events compete with it" * (len(classes) > 2)
            answers[f"{each!r} is the event{competing}"] = {"positive": each}
    for answer in answers.values():
        answer |= {"keep": [name]} if _doubt_about_the_rest(column, [answer["positive"]]) else {}
    for odd in classes if len(classes) == 3 else ():
        if conventional_positive([each for each in classes if each != odd]) is not None:
            unknown = {f"{odd!r} means unknown": {"missing": {name: [odd]}}}
            answers = answers | unknown if odd == 2 else unknown | answers
    if not column.has_levels and len(values) > 2 and not choices.timed:
        is_count = values[0] == 0 and are_whole(values) and 3 < len(values) > values[-1] - 2
        if is_count or choices.family is not None:
            return None
        answers["It is a quantity"] = {"family": "continuous", "time": None}
    # If naming a class does not help, the family's own error says what is amiss.
    elif _is_settled(column, choices, None) or not _is_settled(column, choices, classes[-1]):
        return None
    return Question(name, f"is the outcome, and holds {quoted(classes)}.", answers)


def _doubt_about_the_rest(column: Column, named: list[Any]) -> Question | None:
    """Naming the event does not say that "unknown", or a 9 beside 0 and 1, is its absence."""
    name, classes = column.values.name, in_order(column.values.unique())
    events = set(map(label_text, named))
    rest = {each: text for each in classes if (text := label_text(each)) not in events}
    unknown = [each for each, text in rest.items() if NO_ANSWER.search(text)]
    if len(classes) <= MOST_CLASSES and not any(map(CODE.fullmatch, events)):
        unknown += [each for each, text in rest.items() if CODE.fullmatch(text) and text != "-1"]
    if not unknown or len(classes) - len(unknown) < 2:
        return None
    answers: dict[str, Answer] = {"Leave those rows out": {"missing": {name: unknown}}}
    answers["They did not have the event"] = {"keep": [name]}
    return Question(name, f"is the outcome, and {quoted(unknown)} may mean not known.", answers)


def _is_settled(column: Column, choices: Choices, positive: Any) -> bool:
    try:
        read_family(column.values, positive, **choices.of_family)
    except InputError:
        return False
    return True


def _doubt_about_values(column: Column) -> Question | None:
    """An outcome cannot be set apart. Many zeros are the floor of a cost or a count."""
    name, (values, counts) = column.values.name, column.tally
    found = [
        plain(int(value) if value.is_integer() else value)
        for value in doubtful_values(values, counts)
        if value != 0 or counts[values == 0] < counts.sum() / 10
    ]
    if column.unread:
        text = f"is the outcome, but {column.unread:,} of its cells hold no number. Correct them."
        return Question(name, text, {"Or leave their rows out": {"keep": [name]}})
    answers: dict[str, Answer] = {"They mean missing": {"missing": {name: found}}}
    answers["They are true"] = {"keep": [name]}
    text = f"is the outcome, and holds {quoted(found)}, far from its other values."
    return Question(name, text, answers) if found else None
