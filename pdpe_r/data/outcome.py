"""The outcome's column: which class is meant, and what must be asked about it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdpe_r.data.columns import Column
from pdpe_r.data.doubtful import CODE, NO_ANSWER, doubtful_values
from pdpe_r.data.family import Family, read_family
from pdpe_r.data.features import as_names, one_or_list
from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import conventional_positive, in_order, label_text
from pdpe_r.data.levels import OTHER
from pdpe_r.data.questions import Answer, Question
from pdpe_r.data.screening import are_whole
from pdpe_r.errors import InputError

MOST_CLASSES = 7
QUANTITIES = ("continuous", "count")
TIMED: Answer = {"timed": True, "horizon": 1}


@dataclass(frozen=True)
class Outcome:
    column: Column
    # What the user said of it.
    wanted: Any
    kind: str | None
    horizon: float | None
    timed: bool

    @cached_property
    def classes(self) -> list[Any]:
        return in_order(self.column.values.unique())

    @property
    def positive(self) -> Any:
        if levels := [self.column.level(each) for each in as_names(self.wanted)]:
            return one_or_list(levels)
        # Labels such as "alive" and "dead" follow no convention, but their codes 0 and 1 do.
        label_of = {code: label for label, code in self.column.codes.items()}
        by_label = conventional_positive(list(self.column.codes))
        return label_of.get(conventional_positive(list(label_of))) if by_label is None else by_label

    def family(self) -> Family:
        values, positive = self.column.values, self.positive
        return read_family(values, positive, kind=self.kind, horizon=self.horizon, timed=self.timed)

    def of_rows(self, rows: np.ndarray) -> "Outcome":
        """Its type is then what it would be in a table without gaps."""
        values = self.column.values.iloc[rows]
        if self.column.has_levels:
            values = values.cat.remove_unused_categories()
        elif values.dtype == float and self.column.values.hasnans and are_whole(values.to_numpy()):
            values = values.astype(np.int64)
        return replace(self, column=replace(self.column, values=values))

    def possible_events(self) -> list[np.ndarray]:
        """The rows of the event or, until the user has said, of each class that may be it."""
        values, named = self.column.values, set(map(label_text, as_names(self.positive)))
        if named:
            return [values.isin([c for c in self.classes if label_text(c) in named]).to_numpy()]
        if len(self.column.tally[0]) > MOST_CLASSES or self.kind in QUANTITIES:
            return []
        usual = as_names(conventional_positive(self.classes))
        return [(values == each).to_numpy() for each in usual or self.classes[::-1]]

    def for_horizon(self) -> Answer | None:
        """What `time` and `horizon` need beside them, or None if this outcome cannot take them."""
        if self.timed or self._works(**TIMED):
            return None if self.timed else {}
        if self.positive is not None or not self._works(**TIMED, wanted=self.classes[-1]):
            return None
        # If the class is in question anyway, the answer to that supplies it.
        return {} if self.doubt_about_classes() else {"positive": self.classes[-1]}

    def doubt(self, unread: int, is_settled: bool) -> Question | None:
        """`unread` cells held no number."""
        name, count = self.column.name, len(self.column.tally[0])
        if named := as_names(self.positive):
            unknown = self._unknown(named)
            text = f"is the outcome, and {quoted(unknown)} may mean not known."
            keep = "They did not have the event"
        elif self.column.has_levels or (count <= MOST_CLASSES and not unread):
            return self.doubt_about_classes() if count > 1 else None
        elif unread and not is_settled:
            text = f"is the outcome, but {unread:,} of its cells hold no number. Correct them."
            return Question(name, text, {"Or leave their rows out": {"keep": [name]}})
        else:
            # An outcome cannot be set apart. Many zeros are the floor of a cost or a count.
            is_floor = (self.column.numbers() == 0).mean() >= 0.1
            far = [value for value in doubtful_values(*self.column.tally) if value or not is_floor]
            unknown, keep = [int(v) if v.is_integer() else float(v) for v in far], "They are true"
            text = f"is the outcome, and holds {quoted(unknown)}, far from its other values."
        answers: dict[str, Answer] = {"Leave those rows out": {"missing": {name: unknown}}}
        answers[keep] = {"keep": [name]}
        return Question(name, text, answers) if unknown and not is_settled else None

    def doubt_about_classes(self) -> Question | None:
        name, classes, answers = self.column.name, self.classes, {}
        is_graded = not self.column.has_levels and len(classes) > 2 and not self.timed
        if is_graded:
            values = self.column.tally[0]
            is_count = values[0] == 0 and are_whole(values) and 3 < len(values) > values[-1] - 2
            if is_count or self.kind is not None:
                return None
        # If naming a class does not help, the family's own error says what is amiss.
        elif self._works() or not self._works(wanted=classes[-1]):
            return None
        for each in sorted(classes, key=lambda each: each != OTHER)[::-1][:MOST_CLASSES]:
            answer: Answer = {"positive": each} | (
                {"keep": [name]} if self._unknown([each]) else {}
            )
            is_event = self._works(**TIMED, wanted=each)
            if not self.timed:
                answers[f"Explain {each!r} against the rest"] = answer | (
                    {} if is_event else {"time": None}
                )
            elif is_event:
                answers[f"{each!r} is the event" + "; others compete" * (len(classes) > 2)] = answer
        for odd in classes if len(classes) == 3 else ():
            if conventional_positive([each for each in classes if each != odd]) is not None:
                unknown: dict[str, Answer] = {f"{odd!r} means unknown": {"missing": {name: [odd]}}}
                answers = answers | unknown if odd == 2 else unknown | answers
        if is_graded:
            answers["It is a quantity"] = {"family": "continuous", "time": None}
        return Question(name, f"is the outcome, and holds {quoted(classes)}.", answers)

    def _unknown(self, named: list[Any]) -> list[Any]:
        """Naming the event does not say that "unknown", or a 9 beside 0 and 1, is its absence."""
        events, classes = set(map(label_text, named)), self.classes
        has_codes = len(classes) <= MOST_CLASSES and not any(map(CODE.fullmatch, events))
        unknown = [
            each
            for each in classes
            if (text := label_text(each)) not in (*events, "-1")
            and (NO_ANSWER.search(text) or (has_codes and CODE.fullmatch(text)))
        ]
        return unknown if len(classes) - len(unknown) >= 2 else []

    def _works(self, **changes: Any) -> bool:
        try:
            return bool(replace(self, **changes).family())
        except InputError:
            return False
