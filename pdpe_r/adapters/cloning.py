"""Fitting a fresh copy of an estimator that follows scikit-learn."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pdpe_r.adapters.categories import categorical_positions, with_categories
from pdpe_r.adapters.columns import as_matrix, as_sparse, category_dtypes, trained_names
from pdpe_r.adapters.estimators import in_trained_words, is_unfitted
from pdpe_r.adapters.inner_folds import whole_row_folds
from pdpe_r.adapters.libraries import final_step, libraries_of
from pdpe_r.arrays import Integers
from pdpe_r.errors import InputError

SEEDS = ("random_state", "random_seed")
LIGHTGBM_STOPPING = ("early_stopping_round", "early_stopping_rounds", "early_stopping")
CATBOOST_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")


def seed_settings(model: Any) -> dict[str, Any]:
    settings = model.get_params() if hasattr(model, "get_params") else {}
    seeds = {k: v for k, v in settings.items() if k.rpartition("__")[2] in SEEDS}
    # CatBoost lists only what was set, and starts from 0.
    return seeds or ({"random_seed": 0} if "catboost" in libraries_of(model) else {})


@dataclass(frozen=True, eq=False)
class CloneFit:
    template: Any
    # The fitted model, if there is one: it knows its columns, categories and classes.
    fitted: Any
    # Settings for a resample, which cannot validate on rows of its own.
    for_resamples: Mapping[str, Any]

    @classmethod
    def of(cls, model: Any) -> Self:
        from sklearn.base import clone

        template = clone(model)
        if is_unfitted(model):
            if any(
                k.endswith("early_stopping_rounds") and v for k, v in model.get_params().items()
            ):
                raise InputError(
                    "The model stops early, on validation rows that its fits here do not have. "
                    "Set its number of rounds and leave out early_stopping_rounds."
                )
            return cls(template, None, {})
        fixed: dict[str, Any] = {}
        for_resamples: dict[str, Any] = {}
        for path, part in _fitted_parts(model):
            fixed |= {path + name: value for name, value in _best_rounds(part).items()}
            for_resamples |= {path + name: value for name, value in _stopped_at(part).items()}
        return cls(template.set_params(**fixed), model, for_resamples)

    def __call__(
        self,
        X: pd.DataFrame,
        y: Any,
        seed: int,
        *,
        resampled: bool = False,
        clusters: Integers | None = None,
        **options: Any,
    ) -> Any:
        from sklearn.base import clone

        model, fitted = clone(self.template), self.fitted
        settings = {name: seed for name, was in seed_settings(model).items() if was != "deprecated"}
        settings |= whole_row_folds(model, resampled, clusters)
        if "catboost" in libraries_of(last := final_step(model)):
            is_set = {"verbose", "silent", "logging_level"} & last.get_params().keys()
            last.set_params(allow_writing_files=False, **{} if is_set else {"verbose": False})
        model.set_params(**settings, **(self.for_resamples if resampled else {}))
        if fitted is None:
            return model.fit(X, y, **options)
        # A model may pick its columns by position, although it knows their names.
        order = {_plain_name(name): j for j, name in enumerate(trained_names(fitted))}
        X = X[sorted(X.columns, key=lambda column: order.get(_plain_name(column), len(order)))]
        options |= self._categories(X)
        rows: Any = with_categories(X, category_dtypes(fitted, X))
        if X.attrs.get("sparse"):
            rows = as_sparse(X)
        elif hasattr(fitted, "n_features_in_") and not trained_names(fitted):
            rows = as_matrix(X)
        return model.fit(rows, in_trained_words(y, getattr(fitted, "classes_", ())), **options)

    def _categories(self, X: pd.DataFrame) -> dict[str, list[int]]:
        """LightGBM and CatBoost are told of their categories in `fit`, so a clone is not."""
        keywords = {"lightgbm": "categorical_feature", "catboost": "cat_features"}
        keyword = next((keywords[k] for k in libraries_of(self.fitted) if k in keywords), None)
        if keyword is None or self.fitted.get_params().get(keyword) is not None:
            return {}
        positions, names = list(categorical_positions(self.fitted)), trained_names(self.fitted)
        if names:
            coded = {_plain_name(names[j]) for j in positions}
            positions = [j for j, column in enumerate(X.columns) if _plain_name(column) in coded]
        return {keyword: positions} if positions else {}


def _plain_name(name: Hashable) -> str:
    return str(name).replace(" ", "_")


def _fitted_parts(model: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each final estimator, with the prefix of its settings."""
    if isinstance(getattr(model, "steps", None), list):
        name, last = model.steps[-1]
        yield from _fitted_parts(last, f"{path}{name}__")
    elif hasattr(model, "best_estimator_"):
        yield from _fitted_parts(model.best_estimator_, f"{path}estimator__")
    else:
        yield path, model


def _best_rounds(model: Any) -> dict[str, Any]:
    """A booster that stopped on validation rows, which we lack, is refitted for as many rounds."""
    libraries, settings = libraries_of(model), model.get_params()
    if "xgboost" in libraries and hasattr(model, "best_iteration"):
        stop = {"early_stopping_rounds": None, "callbacks": None}
        return {"n_estimators": model.best_iteration + 1, **stop}
    if "lightgbm" in libraries and model.best_iteration_:
        stop = {name: None for name in LIGHTGBM_STOPPING if name in settings}
        return {"n_estimators": model.best_iteration_, **stop}
    if "catboost" in libraries and model.get_best_iteration() is not None:
        rounds = next((name for name in CATBOOST_ROUNDS if name in settings), "iterations")
        # Its default learning rate depends on the number of rounds.
        rate = {"eta" if "eta" in settings else "learning_rate": model.learning_rate_}
        return {rounds: model.tree_count_, "use_best_model": False, **rate}
    return {}


def _stopped_at(model: Any) -> dict[str, Any]:
    """scikit-learn draws its own validation rows, and would draw copies of its training rows."""
    if getattr(model, "do_early_stopping_", False):
        return {"early_stopping": False, "max_iter": max(1, model.n_iter_)}
    if hasattr(model, "n_estimators_") and getattr(model, "n_iter_no_change", None):
        return {"n_iter_no_change": None, "n_estimators": model.n_estimators_}
    if scores := getattr(model, "validation_scores_", None):
        epochs = int(np.argmax(scores)) + 1
        return {"early_stopping": False, "max_iter": epochs, "n_iter_no_change": epochs}
    return {}
