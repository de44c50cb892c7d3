"""The sample that a model is to be fitted to: one policy for Python, the shell and R."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype, is_string_dtype

from pdpe_r.analysis.candidates import Candidates
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.people import refuse_counts_as_weights
from pdpe_r.analysis.usable_rows import UsableRows
from pdpe_r.data.columns import Column
from pdpe_r.data.family import holds_outcome
from pdpe_r.data.features import as_names
from pdpe_r.data.frames import as_column, as_frame
from pdpe_r.data.limits import fewest_rows
from pdpe_r.data.questions import Answer, Question, ask
from pdpe_r.data.sample import Sample, column_or_values
from pdpe_r.data.screening import nothing_left
from pdpe_r.data.stacked import COPY
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import joined, the_table


def sample_for_fitting(X: Any, y: Any, options: Options) -> Sample:
    """Its table holds the features' columns alone. Doubts about them end in one error."""
    frame = as_frame(X)
    labels = as_column(y, frame, "y")
    for role in ("weights", "time", "cluster", "by"):
        # `weights=X["w"]` means that column, as `weights="w"` does.
        name = getattr(values := getattr(options, role), "name", None)
        if name in frame and name not in as_names(options.features) and frame[name].equals(values):
            options = replace(options, **dict[str, Any]({role: name}))
    table, found = _read(frame, labels, options)
    choices, account = table.choices, table.account
    if found.questions:
        given: Answer = {name: as_names(getattr(options, name)) for name in ("exclude", "keep")}
        given["missing"] = {name: values for name, values in choices.missing.items() if values}

        def left(answer: Answer) -> list[Question]:
            answered = replace(options, **joined(given, answer))
            with suppress(InputError):  # That is no question, and shows when the line is run.
                return list(_read(frame, labels, answered)[1].questions.values())
            return []

        raise ask(list(found.questions.values()), given, left)
    first = len(table.rows) // table.copies
    if options.complete_rows and table.copies == 1:
        table.drop({name: column.gaps for name, column in found.columns.items()})
    if len(table.rows) != first:
        choices.unused, choices.settled = found.left_out, set(frame)
        found = Candidates(table.take(frame), choices, fewest_rows(first) * table.copies)
    account.left_out = {name: found.left_out[name] for name in frame if name in found.left_out}
    if not found.columns:
        raise nothing_left(account.left_out)
    sample = _sample(table, found.columns, options)
    if options.weights is not None:
        refuse_counts_as_weights(sample, column_or_values(options.weights, frame, "weights"))
    return sample


def _read(frame: pd.DataFrame, y: pd.Series, options: Options) -> tuple[UsableRows, Candidates]:
    table, time = UsableRows(frame, y, options), None
    if y.name not in table.choices.unused and holds_outcome(frame, y):
        raise InputError(f"{the_table()} holds the outcome {y.name!r}. Drop that column.")
    # Stacked imputations repeat each person, so roles and rarity are judged in the first.
    rows = table.rows[: len(table.rows) // table.copies]
    found = Candidates(table.take(frame, rows), table.choices, fewest_rows(len(rows)))
    if (times := table.roles.get("time")) is not None and is_numeric_dtype(times):
        time = Column(table.take(times, rows).rename(times.name or "the time"))
    found.compare(outcome := table.outcome.of_rows(rows), time)
    name = outcome.column.name
    if question := outcome.doubt(table.outcome.column.apart.sum(), name in table.choices.settled):
        found.questions = {name: question, **found.questions}
    return table, found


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
    frame = sample.frame.drop(columns=COPY, errors="ignore")
    for name in (name for name in texts if is_string_dtype(table.frame[name].dtype)):
        frame[name] = frame[name].astype(table.frame[name].dtype)
    names = {name: tuple(column.level_names.items()) for name, column in columns.items()}
    return replace(
        sample,
        frame=frame,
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
    for argument, named in given.items():
        changes[argument] = {name: value for name, value in named.items() if name not in gone}
    groups = options.groups and {n: g for n, g in options.groups.items() if set(g) <= set(columns)}
    return replace(options, groups=groups, exclude=(), declared=None, **changes)
