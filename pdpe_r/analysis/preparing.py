"""The sample that a model is to be fitted to, by the policy in `data`."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.analysis.choosing import read_choices, with_roles_by_name
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.people import refuse_counts_as_weights
from pdpe_r.arrays import Integers
from pdpe_r.data import policy
from pdpe_r.data.account import Account
from pdpe_r.data.cells import NO_NUMBER, spelling_key, tidy
from pdpe_r.data.columns import Column
from pdpe_r.data.family import holds_outcome, read_family
from pdpe_r.data.features import as_names, by_name
from pdpe_r.data.frames import as_column, as_frame
from pdpe_r.data.limits import fewest_rows
from pdpe_r.data.outcome import positive_class, read_outcome
from pdpe_r.data.questions import ask
from pdpe_r.data.sample import Sample, column_or_values
from pdpe_r.data.screening import nothing_left
from pdpe_r.data.stacked import COPY, read_copies, rows_of_copies
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import the_table


def sample_for_fitting(X: Any, y: Any, options: Options) -> Sample:
    """Its table holds the features' columns alone. Doubts about them end in one error."""
    frame = as_frame(X)
    labels, options = as_column(y, frame, "y"), with_roles_by_name(options, frame)
    table = UsableRows(frame, labels, options)
    if labels.name not in table.choices.unused and holds_outcome(frame, labels):
        raise InputError(f"{the_table()} holds the outcome {labels.name!r}. Drop that column.")
    choices, account = table.choices, table.account

    # Stacked imputations repeat each person, so roles and rarity are judged in the first.
    first = table.rows[: len(table.rows) // table.copy_count]
    least = fewest_rows(len(first))
    found = policy.read_candidates(table.take(frame, first), choices, least)
    _ask_if_in_doubt(found, table, first, options)
    if options.complete_rows and table.copies is None:
        table.rows = policy.rows_with_values(policy.gaps_of(found.columns), table.rows, account)
    if len(table.rows) != len(first):
        choices = replace(choices, unused=found.left_out, settled=set(frame))
        found = policy.read_candidates(table.take(frame), choices, least * table.copy_count)
    account.left_out = {name: found.left_out[name] for name in frame if name in found.left_out}
    if not found.columns:
        raise nothing_left(account.left_out)
    sample = _sample(table, found.columns, options)
    if options.weights is not None:
        refuse_counts_as_weights(sample, column_or_values(options.weights, frame, "weights"))
    return sample


class UsableRows:
    """The rows that have an outcome, and the weight, cluster and time that were asked for."""

    def __init__(self, frame: pd.DataFrame, labels: pd.Series, options: Options) -> None:
        labels = labels.rename("y" if labels.name is None else labels.name)
        self.frame, self.choices = frame, read_choices(frame, labels.name, options)
        declared, self.copies = self.choices.declared, read_copies(frame)
        parts = [np.arange(len(frame))] if self.copies is None else rows_of_copies(self.copies)
        self.rows, self.copy_count = np.concatenate(parts), len(parts)
        names = declared.labels | by_name(options.labels, "labels")
        self.account = Account(
            len(self.rows), list(declared.notes), names, roles=set(options.roles)
        )

        self.outcome = read_outcome(labels, self.choices)
        self.roles = {
            role: self._role(column_or_values(given, frame, role), role)
            for role in ("weights", "time", "cluster")
            if (given := getattr(options, role)) is not None
        }
        needed = {values.name or role: values for role, values in self.roles.items()}
        needed[labels.name] = self.outcome.values
        gaps = {name: values.isna().to_numpy()[self.rows] for name, values in needed.items()}
        self.rows = policy.rows_with_values(gaps, self.rows, self.account)
        policy.record({labels.name: self.outcome}, self.account)

    def _role(self, values: pd.Series, role: str) -> pd.Series:
        if role != "cluster":
            column = self.choices.read(values, "continuous")
            policy.record({values.name: column}, self.account)
            return values if column.has_levels or column.is_date else column.values
        if pd.api.types.is_numeric_dtype(values):
            return values
        # Identifiers keep their letter case and leading zeros.
        texts = {value: tidy(value) for value in values.dropna().unique()}
        return values.map({v: t for v, t in texts.items() if spelling_key(t) not in NO_NUMBER})

    def take(self, table: Any, rows: Integers | None = None) -> Any:
        rows = self.rows if rows is None else rows
        return table if self.copies is None and len(rows) == len(table) else table.iloc[rows]

    def grouping(self, by: Any) -> dict[str, pd.Series]:
        """The options that hold a value a row, for the rows that stay."""
        taken = {role: self.take(values) for role, values in self.roles.items()}
        if by is not None:
            taken["by"] = self.take(column_or_values(by, self.frame, "by"))
            if np.ndim(by) == 0 or not pd.api.types.is_numeric_dtype(taken["by"]):
                least = fewest_rows(len(self.rows) // self.copy_count) * self.copy_count
                taken["by"] = policy.subgroups(taken["by"], self.choices, least, self.account)
        return taken


def _ask_if_in_doubt(
    found: policy.Candidates, table: UsableRows, rows: Integers, options: Options
) -> None:
    choices, time = table.choices, table.roles.get("time")
    is_number = time is not None and pd.api.types.is_numeric_dtype(time)
    if time is not None and time.name is None:
        time = time.rename("the time")
    follow_up = Column(table.take(time, rows)) if is_number else None
    policy.compare(found, table.outcome.take(rows), follow_up, choices)
    if found.questions:
        given = {name: as_names(getattr(options, name)) for name in ("exclude", "keep")}
        missing = {name: values for name, values in choices.missing.items() if values}
        raise ask(list(found.questions.values()), given | {"missing": missing})


def _sample(table: UsableRows, columns: Mapping[Hashable, Column], options: Options) -> Sample:
    choices, account, outcome = table.choices, table.account, table.outcome.take(table.rows)
    policy.record(columns, account)
    account.missing = {name: int(gaps.sum()) for name, gaps in policy.gaps_of(columns).items()}
    values = {name: column.values for name, column in columns.items()}
    if table.copies is not None:
        values[COPY] = table.take(table.frame[COPY])
    positive = positive_class(outcome, choices.positive)
    family = read_family(outcome.values, positive, **choices.of_family)
    settled = _options_for(columns, table, options)
    sample = settled.sample(pd.DataFrame(values, copy=False), outcome.values, family, {})

    # A user's pipeline may pick its columns by their type, so text stays text.
    texts = [name for name in columns if columns[name].is_text and options.declared is None]
    as_given = {n: table.frame[n].dtype for n in texts if table.frame[n].dtype != "category"}
    names = {name: tuple(column.level_names.items()) for name, column in columns.items()}
    return replace(
        sample,
        frame=sample.frame[list(columns)].astype(as_given),
        features=tuple(replace(f, level_names=names.get(f.name, ())) for f in sample.features),
        excluded=dict(account.left_out),
        set_apart={name: column.apart for name, column in columns.items() if column.apart.any()},
        account=account,
    )


def _options_for(
    columns: Mapping[Hashable, Column], table: UsableRows, options: Options
) -> Options:
    """With each column's kind settled, and nothing said of those that are gone."""
    choices, left_out = table.choices, table.account.left_out
    steps, reference = by_name(options.steps, "steps"), by_name(options.reference, "reference")
    for name in (*steps, *reference):
        if name in left_out and name not in choices.unused:
            raise InputError(f"{name!r} is no feature: {left_out[name]}.")
    # Stating the kind of a 0/1 column would take it out of its one-hot group.
    several = {name: column for name, column in columns.items() if len(column.tally[0]) > 2}
    kinds = {n: "categorical" if c.has_levels else "continuous" for n, c in several.items()}
    reference |= {name: columns[name].level(reference[name]) for name in reference.keys() & columns}
    groups = options.groups and {n: g for n, g in options.groups.items() if set(g) <= set(columns)}
    stated = {
        "steps": steps,
        "kinds": kinds | by_name(options.kinds, "kinds"),
        "reference": reference,
    }
    gone = {*left_out, table.outcome.values.name} - columns.keys()
    changes: dict[str, Any] = table.grouping(options.by)
    for argument, named in stated.items():
        changes[argument] = {name: value for name, value in named.items() if name not in gone}
    return replace(options, groups=groups, exclude=(), declared=None, **changes)
