"""Which of a table's columns are features, which are left out, and which must be asked about."""

from collections.abc import Hashable

import pandas as pd

from pdpe_r.analysis.choosing import Choices
from pdpe_r.data import roles
from pdpe_r.data.cells import FEW_VALUES
from pdpe_r.data.columns import Column
from pdpe_r.data.derived.variables import COMPUTED_NAME
from pdpe_r.data.frames import quoted
from pdpe_r.data.leaks import doubts_beside_outcome
from pdpe_r.data.levels import OTHER
from pdpe_r.data.outcome import Outcome
from pdpe_r.data.questions import Question, in_or_out
from pdpe_r.data.screening import Reason, are_rounded
from pdpe_r.data.ties import Tied, find_ties
from pdpe_r.runtime.dialect import option


class Candidates:
    """Every column that is not ruled out, as it will be analysed. `least` rows make a level."""

    def __init__(self, frame: pd.DataFrame, choices: Choices, least: int) -> None:
        self.choices, self.left_out = choices, dict(choices.unused)
        self.columns: dict[Hashable, Column] = {}
        # One a column, the first that arose.
        self.questions: dict[Hashable, Question] = {}
        # The source of each column that was left out for being computed from one other.
        self.sources: dict[Hashable, Hashable] = {}
        # The columns that stay in place of one in question, so that no tie loses all its members.
        self.needed: set[Hashable] = set()
        design = choices.options.cluster is not None, choices.options.weights is not None
        read = choices.read_all(frame.drop(columns=list(choices.unused), errors="ignore"))
        for name, column in read.items():
            is_open = name not in choices.settled
            if column.is_date or (is_open and roles.identifies_rows(column)):
                identifier = "an identifier, with a value for each row"
                self.left_out[name] = Reason.DATE if column.is_date else identifier
                continue
            question = roles.doubt_by_itself(column, *design) if is_open else None
            choices.settle(column, least)
            if reason := self._too_little(column, least):
                self.left_out[name] = reason
            else:
                self.columns[name] = column
            # Even a column that goes may show which rows belong together.
            if question and (not reason or "cluster" in question.options):
                self.questions[name] = question

    def _too_little(self, column: Column, least: int) -> str | None:
        name, counts, missing = column.name, column.tally[1], column.gaps.mean()
        if missing == 1:
            return Reason.EMPTY
        if len(counts) < 2 and (column.has_levels or self.choices.kinds.get(name) != "continuous"):
            is_rare = column.apart.any() or OTHER in column.levels
            return "its values are too rare to analyse" if is_rare else Reason.CONSTANT
        if name in self.choices.settled or name in self.choices.grouped:
            return None
        if missing > 0.5:
            return f"missing in {missing:.0%} of rows; {option('keep', [name])} uses it"
        others = counts.sum() - counts.max()
        return f"under {least} rows differ from the rest" if others < least else None

    def compare(self, outcome: Outcome, time: Column | None) -> None:
        """Add what the columns show only beside the outcome, the time and one another."""
        settled, grouped = self.choices.settled, self.choices.grouped.keys()
        if self.columns.keys() <= settled:
            return
        for question in doubts_beside_outcome(self.columns, outcome, time):
            if question.column not in settled:
                self.questions.setdefault(question.column, question)
        # Rows are often sorted by group, which ties the group to their numbering.
        compared = [column for column in self.columns.values() if not roles.names_rows(column)]
        # A simulated outcome may be free of noise on purpose. Recorded tables are rounded.
        rounded = [are_rounded(c.tally[0]) for c in compared if len(c.tally[0]) > FEW_VALUES]
        is_recorded = are_rounded(outcome.column.tally[0], 5) or 2 * sum(rounded) > len(rounded)
        measured = [outcome.column] if is_recorded and not outcome.possible_events() else []
        ties = find_ties([*filter(None, [time]), *measured, *compared], grouped)
        for tied, is_formula in ties.items():
            if not grouped >= set(tied) and tied[0] not in self.left_out:
                self._untie(tuple(dict.fromkeys(self.sources.get(n, n) for n in tied)), is_formula)
        # Or else they would come back in place of their source, and raise its question again.
        for question in self.questions.values():
            for gone in (answer.get("exclude", []) for answer in question.answers.values()):
                gone += [name for name, source in self.sources.items() if source in gone]

    def _untie(self, tied: Tied, is_formula: bool) -> None:
        """A formula of one feature adds nothing. Which of several to give up is for the user."""
        sound = [name for name in tied if name in self.columns and name not in self.questions]
        unsettled = [name for name in sound if name not in self.choices.settled]
        if len(tied) < 2 or not unsettled:
            return
        if is_formula and len(sound) == len(tied) == 2 and unsettled[0] == tied[0]:
            name, source = tied
            if self.columns[source].tally[1].sum() >= 0.95 * self.columns[name].tally[1].sum():
                way_back = option("exclude", [source])
                self.left_out[name] = f"computed from {source!r}; {way_back} uses it instead"
                self.sources[name] = source
                del self.columns[name]
                return
        # What makes up the outcome was most likely recorded last.
        if tied[0] != unsettled[0] or not self.columns.keys() >= set(tied):
            unsettled = [name for name in reversed(self.columns) if name in unsettled]
        unsettled.sort(key=lambda n: (n in self.needed, not COMPUTED_NAME.search(str(n).lower())))
        name, *rest = unsettled
        if name in self.needed:
            return
        self.needed |= set(tied) - {name}
        answers = in_or_out(name)
        if rest:
            answers["Use it"]["exclude"] = rest
            answers[f"Use it in place of {quoted(rest)}"] = answers.pop("Use it")
        others = quoted(other for other in tied if other != name)
        text = f"is tied {'by a formula ' * is_formula}to {others}, so it cannot move alone."
        self.questions[name] = Question(name, text, answers)
