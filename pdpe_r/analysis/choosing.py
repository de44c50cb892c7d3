"""The options that concern columns, checked and put as the policy in `data` takes them."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from pdpe_r.analysis.options import Options
from pdpe_r.data.choices import Choices
from pdpe_r.data.declared import Declared
from pdpe_r.data.features import as_names, by_name, check_kind, check_names, group_of_each_column
from pdpe_r.data.one_hot import find_one_hot_groups
from pdpe_r.data.stacked import COPY, STACK_COLUMNS

BY_NAME = ("steps", "kinds", "reference", "labels")


def with_roles_by_name(options: Options, frame: pd.DataFrame) -> Options:
    """`weights=X["w"]` means that column, as `weights="w"` does."""
    names: dict[str, Any] = {}
    for role in ("weights", "time", "cluster", "by"):
        given = getattr(options, role)
        is_open = isinstance(given, pd.Series) and given.name not in as_names(options.features)
        if is_open and given.name in frame.columns and given.equals(frame[given.name]):
            names[role] = given.name
    return replace(options, **names)


def read_choices(frame: pd.DataFrame, outcome: Hashable, options: Options) -> Choices:
    stated = {name: by_name(getattr(options, name), name) for name in BY_NAME}
    listed = {name: as_names(getattr(options, name)) for name in ("exclude", "keep", "features")}
    missing = options.missing if isinstance(options.missing, Mapping) else {None: options.missing}
    groups: Any = options.groups
    if groups is None:
        alone = {*stated["steps"], *stated["kinds"], *stated["reference"], *listed["exclude"]}
        groups = find_one_hot_groups(frame, alone)
    group_of = group_of_each_column(frame, groups)
    for argument, named in {**stated, **listed, "missing": missing.keys() - {None}}.items():
        check_names(named, [*frame.columns, *groups, outcome], argument)
    for name, kind in stated["kinds"].items():
        check_kind(name, kind)

    def columns_of(argument: str) -> set[Hashable]:
        return {*listed[argument], *(c for c in group_of if group_of[c] in listed[argument])}

    curves = options.curves if isinstance(options.curves, Mapping) else {}
    quantities = [*stated["steps"], *(name for name in curves if curves[name] is not None)]
    kinds = dict.fromkeys((n for n in stated["reference"] if n in frame.columns), "categorical")
    kinds |= dict.fromkeys(quantities, "continuous") | stated["kinds"]
    wanted = columns_of("keep") | columns_of("features") | kinds.keys()
    declared = options.declared or Declared()
    unused = {name: why for name, why in declared.bookkeeping.items() if name not in wanted}
    if options.features is not None:
        by = [options.by] if isinstance(options.by, str) else []
        others = set(frame.columns) - columns_of("features")
        unused = dict.fromkeys(others, "not among the listed features")
        unused |= {name: "it gives the subgroups" for name in others if name in by}
    unused |= dict.fromkeys(columns_of("exclude"), "excluded on request") | options.roles
    if COPY in frame.columns:
        unused |= dict.fromkeys(STACK_COLUMNS, "numbers the imputations")
    literal = {name for name, kind in stated["kinds"].items() if kind == "continuous"}
    effects = (options.focus, options.pairs, options.joint, options.curves)
    wanted_effects = [each for given in effects for each in as_names(given)]
    return Choices(
        declared=declared,
        kinds=kinds,
        literal=literal,
        missing={name: as_names(values) for name, values in missing.items()},
        unused=unused,
        settled=wanted,
        grouped=set(group_of),
        asked_for={name for each in wanted_effects for name in as_names(each)},
        clustered=options.cluster is not None,
        weighted=options.weights is not None,
        positive=options.positive,
        family=options.family or ("continuous" if outcome in literal else None),
        horizon=options.horizon,
        timed=options.time is not None,
    )
