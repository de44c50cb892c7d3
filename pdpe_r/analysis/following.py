"""Which of a model's columns follow others when those move."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import pandas as pd

from pdpe_r.adapters.checks.probe import ROWS_WITHOUT_Y, Probe
from pdpe_r.adapters.checks.rows import check_own_rows
from pdpe_r.analysis.options import Options
from pdpe_r.data.derived.rules import declared_rules, roots
from pdpe_r.data.derived.search import Search
from pdpe_r.data.features import by_name
from pdpe_r.data.frames import quoted
from pdpe_r.data.one_hot import find_one_hot_groups
from pdpe_r.effects.predictor import Predictor


def with_derived(
    model: Any,
    predictor: Predictor,
    frame: pd.DataFrame,
    unused: Mapping[Hashable, str],
    options: Options,
) -> tuple[Predictor, dict[Hashable, str]]:
    """A predictor that computes derived columns afresh, and the columns that are no features."""
    if options.derived is False or (isinstance(options.derived, Mapping) and not options.derived):
        return predictor, dict(unused)
    declared, free = ([], []) if options.derived is None else declared_rules(options.derived, frame)
    if declared:
        check_own_rows(Probe(predictor.following(declared), frame, ROWS_WITHOUT_Y))
    apart = {*unused, *free}
    if predictor.networks or hasattr(model, "encoding_"):
        apart |= _products_of_stage_two(frame.columns)
    inputs = [column for column in predictor.columns or frame.columns if column not in apart]
    groups = find_one_hot_groups(frame, unused) if not options.groups else options.groups
    reserved = {*options.roles, *predictor.held, *free}
    search = Search(
        frame,
        inputs,
        spare=[c for c in unused if c not in reserved] if predictor.columns else [],
        free={
            *options.moved_as_stated,
            *(column for group in by_name(groups, "groups").values() for column in group),
        },
        coded=predictor.categorical,
        rules=declared,
    )
    rules = search.run()
    if search.undecided:
        raise next(iter(search.undecided.values()))
    if columns := [c for c in inputs if any(c in tie for tie in search.collinear)]:
        predictor = predictor.remarking(
            f"{quoted(columns)} are exactly collinear, yet none is plainly derived from the "
            "others, so each moves alone, into rows unlike those observed."
        )
    reasons = {column: rule.reason for rule in rules for column in rule.columns}
    sources = roots(reasons, rules) - reserved
    left_out = {column: why for column, why in unused.items() if column not in sources}
    return predictor.following(rules), left_out | reasons


def _products_of_stage_two(columns: Collection[Hashable]) -> set[Hashable]:
    """The paper gives a network "X1:X2" as an input of its own, and moves it alone on purpose."""
    names = {str(column) for column in columns}
    parts = {column: str(column).split(":") for column in columns if ":" in str(column)}
    return {c for c, both in parts.items() if all(p.partition("=")[0] in names for p in both)}
