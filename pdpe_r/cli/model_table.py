"""A file's table as a fitted model knows it: codes or labels, and gaps only if it takes them."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pdpe_r.adapters.columns import trained_names
from pdpe_r.adapters.dispatch import as_predictor
from pdpe_r.adapters.stand_ins import StandIns
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.preparing import UsableRows
from pdpe_r.data import policy, roles
from pdpe_r.data.account import Account
from pdpe_r.data.cells import MARKERS
from pdpe_r.data.choices import Choices
from pdpe_r.data.columns import Column
from pdpe_r.data.features import as_names
from pdpe_r.data.frames import plain
from pdpe_r.data.labels import conventional_positive, label_text
from pdpe_r.data.limits import fewest_rows
from pdpe_r.data.outcome import positive_class
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.networks.table_estimator import TableEstimator


@dataclass(frozen=True)
class ModelTable:
    X: pd.DataFrame
    y: pd.Series
    # The arguments that differ from the user's, since they name rows or levels, or are spent.
    arguments: dict[str, Any]
    account: Account


def as_trained(model: Any, frame: pd.DataFrame, labels: pd.Series, options: Options) -> ModelTable:
    table = UsableRows(frame, labels, options)
    choices, account = table.choices, table.account
    if hasattr(model, "n_features_in_") and not trained_names(model):  # It goes by position.
        frame = frame.drop(columns=list(choices.unused), errors="ignore")
    forms = _forms(table.take(frame), choices)
    outcome = table.outcome.take(table.rows)
    predictor, positive, as_codes = _predictor(model, forms, outcome, choices)
    used = [name for name in frame if name in (predictor.columns or frame.columns)]

    is_ours = isinstance(model, TableEstimator)
    known = dict(predictor.levels)
    if is_ours:
        known = {c.name: c.baseline + c.levels for c in model.encoding_.columns if c.levels}
    columns = {
        n: max(forms[n][:: -1 if is_ours else 1], key=lambda c: _fit(c, known[n]))
        if n in known
        else forms[n][0]
        for n in used
    }
    # An unused column may be the source of several inputs, as age is of its spline.
    every = {name: each[0] for name, each in forms.items()} | columns
    X = pd.DataFrame(
        {n: _typed(c, is_ours or frame[n].dtype == "category") for n, c in every.items()}
    )
    for name in used if is_ours else ():
        settled = forms[name][-1]
        if name not in known and settled.apart.any() and not settled.has_levels:
            filled = StandIns().table(settled.values.to_frame())[name]
            # Where values were set apart for its fit, our regression takes gaps, and a network
            # is centred on their stand-ins.
            if _takes_gaps(predictor, X, name):
                columns[name], X[name] = settled, settled.values
            elif _off_centre(model, filled) < _off_centre(model, X[name]):
                columns[name], X[name] = settled, filled
    gaps = {name: X[name].isna().to_numpy() for name in used if X[name].hasnans}
    refused = {
        n: rows
        for n, rows in gaps.items()
        if options.complete_rows or not _takes_gaps(predictor, X, n)
    }
    table.rows = policy.rows_with_values(refused, table.rows, account)

    policy.record(columns, account)
    account.left_out = {n: "not used by the model" for n in table.frame if n not in used}
    y = table.outcome.take(table.rows).values
    private = [n for n in used if n not in choices.settled and roles.names_rows(forms[n][1])]
    arguments = {
        **table.grouping(options.by),
        # These have done their work on the table.
        **{"features": None, "keep": (), "missing": None, "complete_rows": False},
        "positive": positive,
        "exclude": [name for name in used if name in (*choices.unused, *private)],
        "kinds": {name: kind for name, kind in (options.kinds or {}).items() if name in used},
        "reference": {
            n: columns[n].level(to) if n in used else to
            for n, to in (options.reference or {}).items()
        },
    }
    y = y.astype(object).map(outcome.codes) if as_codes else y
    return ModelTable(X.loc[y.index], y, arguments, account)


def _forms(frame: pd.DataFrame, choices: Choices) -> dict[Hashable, list[Column]]:
    """Each column with its codes, with its labels, as typed, and as the policy would fit it."""
    without_labels = replace(choices, declared=replace(choices.declared, value_labels={}))
    codes, labelled = without_labels.read_all(frame), choices.read_all(frame)
    forms = {}
    for name, column in labelled.items():
        gappy, settled = (replace(column, readings=column.readings.copy()) for _ in range(2))
        if not column.is_date:
            gappy.blank_words(MARKERS)
            policy.settle(settled, choices, fewest_rows(len(frame)))
        forms[name] = [
            codes[name],
            column,
            gappy,
            Column(frame[name].mask(frame[name] == "")),
            settled,
        ]
    return forms


def _predictor(
    model: Any, forms: dict[Hashable, list[Column]], outcome: Column, choices: Choices
) -> tuple[Predictor, Any, bool]:
    """The model, its positive class, and whether it knows a labelled outcome by its codes."""
    label = positive_class(outcome, choices.positive)
    if label is None and outcome.codes:
        label = conventional_positive(list(outcome.codes))
    classes = getattr(model, "classes_", None)
    knows_labels = classes is not None and _fit(outcome, classes) > 0
    X = pd.DataFrame({name: _typed(each[0], False) for name, each in forms.items()})
    if outcome.codes and not knows_labels:
        code = [outcome.codes.get(each, each) for each in as_names(label)]
        positive: Any = code[0] if len(code) == 1 else code or None
        with suppress(InputError):
            return (
                as_predictor(model, X, positive=positive, horizon=choices.horizon),
                positive,
                True,
            )
    return as_predictor(model, X, positive=label, horizon=choices.horizon), label, False


def _fit(column: Column, known: Iterable[Any]) -> int:
    """The rows whose level the model knows, less those whose level it does not."""
    texts, counts = {label_text(plain(level)) for level in known}, column.values.value_counts()
    return sum(
        count if label_text(plain(level)) in texts else -count for level, count in counts.items()
    )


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
