"""A file's table as a fitted model knows it: codes or labels, and gaps only if it takes them."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from pdpe_r.adapters.columns import trained_names
from pdpe_r.adapters.dispatch import as_predictor
from pdpe_r.adapters.stand_ins import StandIns
from pdpe_r.analysis.choosing import Choices
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.usable_rows import UsableRows
from pdpe_r.data import roles
from pdpe_r.data.account import Account
from pdpe_r.data.cells import MARKERS
from pdpe_r.data.columns import Column
from pdpe_r.data.features import as_names, one_or_list
from pdpe_r.data.frames import plain
from pdpe_r.data.labels import label_text
from pdpe_r.data.limits import fewest_rows
from pdpe_r.data.outcome import Outcome
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.networks.table_estimator import TableEstimator


class ModelTable(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    # The arguments that differ from the user's, since they name rows or levels, or are spent.
    arguments: dict[str, Any]
    account: Account


def as_trained(model: Any, frame: pd.DataFrame, labels: pd.Series, options: Options) -> ModelTable:
    table, is_ours = UsableRows(frame, labels, options), isinstance(model, TableEstimator)
    choices, account = table.choices, table.account
    if hasattr(model, "n_features_in_") and not trained_names(model):  # It goes by position.
        frame = frame.drop(columns=list(choices.unused), errors="ignore")
    forms = _forms(table.take(frame), choices)
    X = pd.DataFrame({name: _typed(each[0], False) for name, each in forms.items()})
    predictor, positive, codes = _predictor(model, X, table.outcome.of_rows(table.rows))
    used, known = [n for n in frame if n in (predictor.columns or frame)], dict(predictor.levels)
    if is_ours:
        known = {c.name: c.baseline + c.levels for c in model.encoding_.columns if c.levels}
    # An unused column may be the source of several inputs, as age is of its spline.
    columns = {name: each[0] for name, each in forms.items()}
    for name in known.keys() & set(used):
        columns[name] = max(forms[name][:: -1 if is_ours else 1], key=partial(_fit, known[name]))
    for name, column in columns.items():
        X[name] = _typed(column, is_ours or frame[name].dtype == "category")
    for name in set(used) - known.keys() if is_ours else ():
        settled = forms[name][-1]
        if settled.readings != columns[name].readings and not settled.has_levels:
            filled = StandIns().table(settled.values.to_frame())[name]
            # Blanks beside a tick were 0 in its fit. Where values were set apart, our regression
            # takes gaps, and a network is centred on their stand-ins.
            if not settled.apart.any() or _takes_gaps(predictor, X, name):
                columns[name], X[name] = settled, settled.values
            elif _off_centre(model, filled) < _off_centre(model, X[name]):
                columns[name], X[name] = settled, filled
    gappy = [name for name in used if X[name].hasnans]
    refused = [n for n in gappy if options.complete_rows or not _takes_gaps(predictor, X, n)]
    table.drop({name: X[name].isna().to_numpy() for name in refused})

    account.record(*(columns[name] for name in used))
    account.left_out = {n: "not used by the model" for n in table.frame if n not in used}
    private = [n for n in used if n not in choices.settled and roles.names_rows(forms[n][1])]
    reference = choices.stated["reference"]
    arguments = {
        **table.grouping(options.by),
        # These have done their work on the table.
        **{"features": None, "keep": (), "missing": None, "complete_rows": False},
        "positive": positive,
        "exclude": [name for name in used if name in (*choices.unused, *private)],
        "kinds": {name: kind for name, kind in choices.stated["kinds"].items() if name in used},
        "reference": {n: columns[n].level(to) if n in used else to for n, to in reference.items()},
    }
    y = table.outcome.of_rows(table.rows).column.values
    y = y.astype(object).map(codes) if codes else y
    return ModelTable(X.loc[y.index], y, arguments, account)


def _forms(frame: pd.DataFrame, choices: Choices) -> dict[Hashable, list[Column]]:
    """Each column with its codes, with its labels, with gaps, as typed, and as we would fit it."""
    without_labels = copy(choices)
    without_labels.declared = replace(choices.declared, value_labels={})
    codes, forms = without_labels.read_all(frame), {}
    for name, column in choices.read_all(frame).items():
        gappy, settled = deepcopy(column), deepcopy(column)
        if not column.is_date:
            gappy.blank_words(MARKERS)
            choices.settle(settled, fewest_rows(len(frame)))
        typed = Column(frame[name].mask(frame[name] == ""))
        forms[name] = [codes[name], column, gappy, typed, settled]
    return forms


def _predictor(model: Any, X: pd.DataFrame, outcome: Outcome) -> tuple[Predictor, Any, Any]:
    """The model, its positive class, and the codes of a labelled outcome if it knows only those."""
    label, codes = outcome.positive, outcome.column.codes
    if codes and _fit(getattr(model, "classes_", ()), outcome.column) <= 0:
        code = one_or_list([codes.get(each, each) for each in as_names(label)])
        with suppress(InputError):
            return as_predictor(model, X, positive=code, horizon=outcome.horizon), code, codes
    return as_predictor(model, X, positive=label, horizon=outcome.horizon), label, None


def _fit(known: Iterable[Any], column: Column) -> int:
    """The rows whose level the model knows, less those whose level it does not."""
    texts, counts = {label_text(plain(level)) for level in known}, column.values.value_counts()
    return sum(n if label_text(plain(level)) in texts else -n for level, n in counts.items())


def _typed(column: Column, as_categories: bool) -> pd.Series:
    """A model that was trained on a file knows its text as text."""
    if column.has_levels and not as_categories:
        return column.values.astype(object).infer_objects()
    return column.values


def _off_centre(model: TableEstimator, values: pd.Series) -> float:
    centre = model.encoding_.centre[model.encoding_.input_names.index(str(values.name))]
    return abs(values.mean() - centre) if centre else 0


def _takes_gaps(predictor: Predictor, X: pd.DataFrame, name: Hashable) -> bool:
    rows = X.iloc[X.isna().sum(axis=1).to_numpy().argsort(kind="stable")[:2]].copy()
    rows[name] = rows[name].mask([True, False])
    try:
        predictor(rows)
    except Exception:  # Any other fault of the model's shows again on the complete rows.
        return False
    return True
