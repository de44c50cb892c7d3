"""The sample that a model is to be fitted to: one policy for Python, the shell and R."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.analysis.candidates import Candidates
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.people import refuse_counts_as_weights
from pdpe_r.analysis.usable_rows import UsableRows
from pdpe_r.data.columns import Column
from pdpe_r.data.family import holds_outcome
from pdpe_r.data.features import as_names
from pdpe_r.data.frames import as_column, as_frame
from pdpe_r.data.limits import fewest_rows
from pdpe_r.data.questions import ask
from pdpe_r.data.sample import Sample, column_or_values
from pdpe_r.data.screening import nothing_left
from pdpe_r.data.stacked import COPY
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import the_table


def sample_for_fitting(X: Any, y: Any, options: Options) -> Sample:
    """Its table holds the features' columns alone. Doubts about them end in one error."""
    frame = as_frame(X)
    labels = as_column(y, frame, "y")
    for role in ("weights", "time", "cluster", "by"):
        # `weights=X["w"]` means that column, as `weights="w"` does.
        name = getattr(given := getattr(options, role), "name", None)
        if name in frame and name not in as_names(options.features) and frame[name].equals(given):
            options = replace(options, **dict[str, Any]({role: name}))
    table = UsableRows(frame, labels, options)
    choices, account = table.choices, table.account
    if labels.name not in choices.unused and holds_outcome(frame, labels):
        raise InputError(f"{the_table()} holds the outcome {labels.name!r}. Drop that column.")

    # Stacked imputations repeat each person, so roles and rarity are judged in the first.
    first = table.rows[: len(table.rows) // table.copies]
    found = Candidates(table.take(frame, first), choices, least := fewest_rows(len(first)))
    _ask_if_in_doubt(found, table, first)
    if options.complete_rows and table.copies == 1:
        table.drop({name: column.gaps for name, column in found.columns.items()})
    if len(table.rows) != len(first):
        choices.unused, choices.settled = found.left_out, set(frame)
        found = Candidates(table.take(frame), choices, least * table.copies)
    account.left_out = {name: found.left_out[name] for name in frame if name in found.left_out}
    if not found.columns:
        raise nothing_left(account.left_out)
    sample = _sample(table, found.columns, options)
    if options.weights is not None:
        refuse_counts_as_weights(sample, column_or_values(options.weights, frame, "weights"))
    return sample


def _ask_if_in_doubt(found: Candidates, table: UsableRows, rows: np.ndarray) -> None:
    choices, outcome, time = table.choices, table.outcome.of_rows(rows), None
    if pd.api.types.is_numeric_dtype(times := table.roles.get("time")) and times is not None:
        time = Column(table.take(times, rows).rename(times.name or "the time"))
    found.compare(outcome, time)
    first = outcome.doubt(table.outcome.column.apart.sum(), outcome.column.name in choices.settled)
    if questions := [*filter(None, [first]), *found.questions.values()]:
        given = {name: as_names(getattr(choices.options, name)) for name in ("exclude", "keep")}
        raise ask(questions, given | {"missing": {n: v for n, v in choices.missing.items() if v}})


def _sample(table: UsableRows, columns: Mapping[Hashable, Column], options: Options) -> Sample:
    account, outcome = table.account, table.outcome.of_rows(table.rows)
    account.record(*columns.values())
    account.missing = {name: int(column.gaps.sum()) for name, column in columns.items()}
    values = {name: column.values for name, column in columns.items()}
    values |= {COPY: table.take(table.frame[COPY])} if table.copies > 1 else {}
    frame, settled = pd.DataFrame(values, copy=False), _options_for(columns, table, options)
    sample = settled.sample(frame, outcome.column.values, outcome.family(), {})
    # A user's pipeline may pick its columns by their type, so text stays text.
    texts = [n for n in columns if options.declared is None and str in map(type, columns[n].levels)]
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
    stated, left_out = table.choices.stated, table.account.left_out
    for name in (*stated["steps"], *stated["reference"]):
        if name in left_out and name not in table.choices.unused:
            raise InputError(f"{name!r} is no feature: {left_out[name]}.")
    # Stating the kind of a 0/1 column would take it out of its one-hot group.
    several = {name: column for name, column in columns.items() if len(column.tally[0]) > 2}
    kinds = {n: "categorical" if c.has_levels else "continuous" for n, c in several.items()}
    spelled = {n: columns[n].level(to) for n, to in stated["reference"].items() if n in columns}
    given = stated | {"kinds": kinds | stated["kinds"], "reference": stated["reference"] | spelled}
    gone = {*left_out, table.outcome.column.name} - columns.keys()
    changes: dict[str, Any] = table.grouping(options.by)
    changes |= {
        key: {n: v for n, v in named.items() if n not in gone} for key, named in given.items()
    }
    groups = options.groups and {n: g for n, g in options.groups.items() if set(g) <= set(columns)}
    return replace(options, groups=groups, exclude=(), declared=None, **changes)
