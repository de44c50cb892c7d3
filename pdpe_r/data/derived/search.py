"""Finding a table's derived columns, and which way each relation runs."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from graphlib import CycleError

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.derived.combinations import Tie, find_powers, find_products, find_sums
from pdpe_r.data.derived.curves import MOST_BANDS, calm_pairs, find_bands, find_curve
from pdpe_r.data.derived.rules import Rule, as_floats, in_order_of_need, roots
from pdpe_r.data.derived.variables import (
    BANDS,
    COMMON,
    FEWEST_ROWS,
    FEWEST_UNUSUAL,
    INVERSE,
    LINEAR,
    Finding,
    Variable,
)
from pdpe_r.data.frames import quoted, some_rows
from pdpe_r.data.screening import reason_to_exclude
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

# Relations are screened on a few rows, and must then hold in all of a larger sample.
SCREENED_ROWS, CONFIRMING_ROWS = 160, 2000
# Past this many variables, only functions of one column are sought.
MOST_COMBINED = 300


@dataclass(eq=False)
class Search:
    """`inputs` are the model's columns, in its order. The `spare` ones can only be sources."""

    frame: pd.DataFrame
    inputs: Sequence[Hashable]
    spare: Sequence[Hashable] = ()
    # Inputs that are never derived: one-hot columns, and those that the user moves by name.
    free: Collection[Hashable] = ()
    # Inputs that the model takes as levels, and that therefore have no bands.
    coded: Collection[Hashable] = ()
    rules: list[Rule] = field(default_factory=list)
    # Columns that add up to one another with slopes that nobody would choose, so none is derived.
    collinear: list[tuple[Hashable, ...]] = field(default_factory=list)
    # Relations of unknown form or direction, each with the refusal that it calls for.
    undecided: dict[tuple[Hashable, ...], InputError] = field(default_factory=dict)
    _rows: Integers = field(init=False)
    # The variables that only number the values of a column of text.
    _labelled: list[Variable] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        self._rows = some_rows(len(self.frame), CONFIRMING_ROWS)

    # Most trial forms do not fit, and some overflow.
    @np.errstate(all="ignore")
    def run(self) -> list[Rule]:
        """The rules that it was given and those that it finds, in the order to apply them."""
        known = {column for rule in self.rules for column in rule.columns}
        columns = [column for column in (*self.inputs, *self.spare) if column not in known]
        variables, sample = _screened([v for column in columns for v in self._variables(column)])
        if len(variables) < 2:
            return self.rules
        curves = self._worth_spare(list(self._curves(variables, sample)))
        self._adopt(finding for finding in curves if finding.function and finding.rank != BANDS)
        for find in (find_products, find_powers, find_sums):
            # A product may have a derived factor, but the other relations would repeat that one.
            taken = () if find is find_products else [c for r in self.rules for c in r.columns]
            left_out = {*self.spare, *taken}
            at = [j for j, v in enumerate(variables) if v.column not in left_out]
            at = [j for j in at if variables[j] not in self._labelled]
            if 1 < len(at) <= min(MOST_COMBINED, (sample.shape[1] - 10) // 2):
                for tie in find([variables[j] for j in at], sample[at]):
                    self._settle(tie)
        # Last, since a 0/1 factor also looks like a band of its own product.
        self._adopt(finding for finding in curves if finding.rank == BANDS)
        for finding in curves:
            pair = finding.target.column, finding.sources[0].column
            first, second = (roots([column], self.rules) for column in pair)
            if not finding.function and not first & second:
                cause = f"One of {quoted(pair)} is an exact function of the other"
                self.undecided[pair] = _refusal(cause)
        return self.rules

    def _variables(self, column: Hashable) -> list[Variable]:
        values = self.frame[column]
        derivable = column not in self.free and column not in self.spare
        if types.is_numeric_dtype(values.dtype):
            return [Variable(column, None, as_floats(values)[self._rows], derivable)]
        if column in self.spare:
            return []
        codes, levels = values.array.take(self._rows).factorize()
        if len(levels) > MOST_BANDS:
            return []
        gaps = np.where(codes < 0, np.nan, 0.0)
        self._labelled.append(Variable(column, None, codes + gaps, derivable))
        indicators = (Variable(column, v, (codes == k) + gaps, False) for k, v in enumerate(levels))
        return [self._labelled[-1], *indicators]

    def _curves(self, variables: Sequence[Variable], sample: Floats) -> Iterator[Finding]:
        for j, k in calm_pairs(variables, sample[:, :SCREENED_ROWS]):
            target, source = variables[j], variables[k]
            if not target.derivable or source in self._labelled:
                continue
            found = None if target in self._labelled else find_curve(target, source)
            found = found or self._bands(target, source)
            if found is None or self._identifies(source) or self._identifies(target):
                continue
            if found.rank != INVERSE or found.is_named or source.unit > target.unit == 0 or j > k:
                yield found
            else:
                # That an inverse form fits, such as a root, does not show the direction.
                yield replace(found, function=None)

    def _identifies(self, variable: Variable) -> bool:
        """An identifier never moves, so what follows it would never move either."""
        is_named = variable.column in self.free
        return bool(reason_to_exclude(self.frame[variable.column], is_named, False))

    def _bands(self, target: Variable, source: Variable) -> Finding | None:
        """Patients are often listed arm by arm. That derives no arm from a patient's number."""
        found = find_bands(target, self.frame[target.column].iloc[self._rows], source)
        if found is None or source.column in (*self.spare, *self.coded):
            return None
        is_layout = self.frame[source.column].is_monotonic_increasing and not found.is_named
        return None if is_layout else found

    def _worth_spare(self, findings: list[Finding]) -> list[Finding]:
        """A column that the model lacks is a source only if no input can stand in for it."""

        def is_needed(source: Variable) -> bool:
            ranks = [finding.rank for finding in findings if finding.sources[0] is source]
            return source.column not in self.spare or (len(ranks) > 1 and LINEAR not in ranks)

        return [finding for finding in findings if is_needed(finding.sources[0])]

    def _adopt(self, findings: Iterable[Finding]) -> None:
        for finding in sorted(findings, key=lambda finding: finding.preference):
            if not any(finding.target.column in rule.columns for rule in self.rules):
                with suppress(CycleError):
                    self.rules = in_order_of_need([*self.rules, finding.rule()])

    def _settle(self, tie: Tie) -> None:
        """Adopt the reading that names, rounding or form single out, or refuse to guess."""
        columns = tuple(dict.fromkeys(member.column for member in tie.members))
        readings = [reading for reading in tie.readings if reading.target.derivable]
        follows = any(
            roots([c], self.rules) <= roots(set(columns) - {c}, self.rules) for c in columns
        )
        is_freed = any(map(self._identifies, tie.members))
        is_freed |= any(r.target.column in self.free and r.is_named for r in tie.readings)
        if follows or is_freed or not readings:
            return
        for sign in (lambda r: r.is_named, lambda r: not r.is_rounder):
            readings = list(filter(sign, readings)) or readings
        last = max(columns, key=list(self.inputs).index)
        readings = [r for r in readings if r.rank == COMMON and r.target.column == last] or readings
        if len(readings) == 1 or len(columns) == 2:
            self._adopt(readings)
        elif not tie.is_plain:
            self.collinear.append(columns)
        else:
            cause = f"Each of {quoted(columns)} is a function of the others"
            are_dummies = all(np.isin(member.present, (0, 1)).all() for member in tie.members)
            way_out = f"If they are one feature's levels, name them in {option('groups')}. "
            self.undecided[columns] = _refusal(cause, way_out * are_dummies)


def _screened(variables: list[Variable]) -> tuple[list[Variable], Floats]:
    """The variables that vary, and their values in some rows that have no gaps."""
    if not variables:
        return [], np.empty((0, 0))
    values = np.array([variable.values for variable in variables])
    gaps, kept = np.isnan(values), np.ones(len(variables), dtype=bool)
    enough = max(FEWEST_ROWS, min(SCREENED_ROWS, values.shape[1]) // 2)
    whole = ~gaps.any(axis=0)
    while whole.sum() < enough and kept.any():
        kept[np.argmax(np.where(kept, gaps.sum(axis=1), -1))] = False
        whole = ~gaps[kept].any(axis=0)
    size = SCREENED_ROWS + 3 * min(len(variables), MOST_COMBINED)
    sample = values[:, np.flatnonzero(whole)[:size]]
    kept &= (sample != np.median(sample, axis=1, keepdims=True)).sum(axis=1) >= FEWEST_UNUSUAL / 2
    return [variables[j] for j in np.flatnonzero(kept)], sample[kept]


def _refusal(cause: str, way_out: str = "") -> InputError:
    return InputError(
        f"{cause}, so moving one alone would make rows that cannot exist. {way_out}Say how the "
        f"derived column is computed, in {option('derived')} (such as 'a * b / 2'), or pass "
        f"{option('derived', {})} to move each alone."
    )
