"""The columns that another library's model takes as categories, even if they hold numbers.

Moved by a step, such a column would silently fall into no category, or into the wrong one.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from pdpe_r.adapters.libraries import libraries_of

WRAPPED = ("best_estimator_", "regressor_")
# A column's name, and its categories if the model lists them.
Coded = tuple[str, Sequence[Any] | None]


def coded_columns(step: Any, given: Sequence[str]) -> Iterator[Coded]:
    """`given` names the step's inputs by position, or is empty if they cannot be traced."""
    names = list(getattr(step, "feature_names_in_", given))
    if isinstance(getattr(step, "steps", None), list):
        for _, inner in step.steps:
            yield from coded_columns(inner, names)
            names = _names_out(inner, names)
    elif hasattr(step, "transformers_"):
        by_position = names and not hasattr(step, "feature_names_in_")
        for _, inner, chosen in step.transformers_:
            passed = np.ravel(np.array(names)[chosen]).tolist() if by_position else []
            yield from coded_columns(inner, passed)
    elif hasattr(step, "categories_"):
        yield from zip(names, step.categories_, strict=False)
    elif wrapped := _wrapped(step):
        for inner in wrapped:
            yield from coded_columns(inner, names)
    else:
        # LightGBM makes up names for an array's columns, so the traced ones come first.
        yield from ((name, None) for name in compress(given or names, categorical_flags(step)))


def categorical_flags(model: Any) -> Sequence[bool]:
    """For each input of a boosted model, whether its trees split it as categories."""
    libraries = libraries_of(model)
    if "xgboost" in libraries:
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        return [kind == "c" for kind in booster.feature_types or ()]
    if "lightgbm" in libraries:
        header = getattr(model, "booster_", model).dump_model(num_iteration=1)
        inputs = header["feature_infos"]
        return [bool(inputs.get(name, {}).get("values")) for name in header["feature_names"]]
    flags = getattr(model, "is_categorical_", None)
    return () if flags is None else flags


def _names_out(step: Any, names: list[str]) -> list[str]:
    """Without the prefix that a ColumnTransformer gives the columns that it passes on."""
    if step is None or isinstance(step, str):
        return names
    try:
        produced = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
    except (AttributeError, ValueError):
        return []
    return [name if name in names else name.partition("__")[2] for name in map(str, produced)]


def _wrapped(model: Any) -> list[Any]:
    """The fitted models to which a meta-estimator hands its columns unchanged."""
    return [
        *(inner for name, inner in getattr(model, "__dict__", {}).items() if name in WRAPPED),
        *(fold.estimator for fold in getattr(model, "calibrated_classifiers_", ())[:1]),
        *getattr(model, "named_estimators_", {}).values(),
        *(inner for _, inner in getattr(model, "transformer_list", ())),
    ]
