"""Fitting a fresh copy of a model: for a first fit, a fold or a bootstrap sample."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from pdpe_r.adapters.categories import categorical_flags
from pdpe_r.adapters.columns import as_matrix, trained_names
from pdpe_r.adapters.dispatch import as_predictor, wrap_r_object
from pdpe_r.data.labels import conventional_positive
from pdpe_r.data.sample import Sample
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError

# Of X, y and a seed.
Refit = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Learner:
    """It can be pickled, and so sent to workers."""

    refit: Refit
    # As in `explain`: the class to predict, and what a function or module returns.
    positive: Hashable | None = None
    output: str | None = None
    # Columns of the sample that the model must not get.
    unused: tuple[Hashable, ...] = ()
    # Set where the fit is to follow the sample's weights and exposure.
    fit_sample: Callable[[Sample, int], Any] | None = None

    @classmethod
    def for_population(
        cls,
        model: Any,
        fit: Callable[..., Any] | None,
        positive: Hashable | None,
        output: str | None,
    ) -> Self:
        """A learner of the population behind a sample: weighted, where the model can be."""
        refit = refitter(model, fit)
        if fit is None and hasattr(model, "fit_sample"):
            return cls(refit, positive, output, fit_sample=model.fit_sample)
        keyword = _weight_keyword(model if fit is None else fit)
        return cls(refit, positive, output, fit_sample=partial(_fit_weighted, refit, keyword))

    def train(self, sample: Sample, seed: int) -> Any:
        """The fitted model itself."""
        if self.fit_sample:
            return self.fit_sample(sample, seed)
        X = sample.frame.drop(columns=list(self.unused)).reset_index(drop=True)
        return self.refit(X, sample.labels.reset_index(drop=True), seed)

    def fit(self, sample: Sample, seed: int) -> Predictor:
        return self.predictor(self.train(sample, seed), sample)

    def predictor(self, model: Any, sample: Sample) -> Predictor:
        settled: dict[str, Any] = {"positive": self.positive, "output": self.output}
        return as_predictor(model, sample.frame, y=sample.labels, **settled)


def refitter(model: Any, fit: Callable[[pd.DataFrame, pd.Series], Any] | None = None) -> Refit:
    """A function of X, y and a seed that returns a newly fitted model."""
    if fit is not None:
        return lambda X, y, seed, **weights: fit(X, y, **weights)
    if not can_refit(model):
        raise InputError(
            f"This {type(model).__name__} cannot be refitted automatically. Pass `fit`, a function "
            "of X and y that returns a fitted model."
        )
    model = wrap_r_object(model)
    if hasattr(model, "as_predictor"):
        return model.refit
    from sklearn.base import clone

    by_position = hasattr(model, "n_features_in_") and not trained_names(model)
    # LightGBM is told of its categories in `fit`, so a clone does not know them.
    flags = categorical_flags(model) if hasattr(model, "booster_") else ()
    coded = tuple(compress(trained_names(model), flags))
    return _CloneFit(clone(model), by_position, tuple(getattr(model, "classes_", ())), coded)


def _weight_keyword(model: Any) -> str | None:
    """The argument by which an estimator's `fit`, or a function, takes a weight for each row."""
    if steps := getattr(model, "steps", None):
        keyword = _weight_keyword(steps[-1][1])
        return keyword and f"{steps[-1][0]}__{keyword}"
    fit = getattr(model, "fit", model)
    takes_weights = callable(fit) and "sample_weight" in inspect.signature(fit).parameters
    return "sample_weight" if takes_weights and not hasattr(model, "as_predictor") else None


def _fit_weighted(refit: Refit, keyword: str | None, sample: Sample, seed: int) -> Any:
    """A count is fitted as a rate, weighted by its exposure. Rows of no weight are left out."""
    weights = sample.fitting_weights * (1 if sample.exposure is None else sample.exposure)
    kept = weights > 0
    X, y = (part[kept].reset_index(drop=True) for part in (sample.frame, sample.labels))
    if sample.exposure is not None:
        y = pd.Series(sample.y[kept] / sample.exposure[kept], name=y.name)
    weights = weights[kept] / weights[kept].mean()
    return refit(X, y, seed, **{keyword: weights} if keyword and np.ptp(weights) else {})


def can_refit(model: Any) -> bool:
    model = wrap_r_object(model)
    if hasattr(model, "as_predictor"):
        return getattr(model, "can_refit", hasattr(model, "refit"))
    return hasattr(model, "get_params") and hasattr(model, "fit") and not _is_frozen(model)


def own_seed(model: Any, default: int) -> int:
    """A seed that the user set on the model, or on a step of it, beats ours."""
    seeds = [getattr(model, "seed", None), *_random_states(model).values()]
    return next((seed for seed in seeds if isinstance(seed, int)), default)


def _random_states(model: Any) -> dict[str, Any]:
    options = model.get_params() if hasattr(model, "get_params") else {}
    return {name: v for name, v in options.items() if name.rpartition("__")[2] == "random_state"}


def _is_frozen(model: Any) -> bool:
    """Whether `fit` would leave the model, or one inside it, as it is."""
    return any(
        (type(part).__name__ == "FrozenEstimator" and hasattr(part, "predict"))
        or (isinstance(part, str) and part == "prefit")
        for part in (model, *model.get_params().values())
    )


@dataclass(frozen=True, eq=False)
class _CloneFit:
    template: Any
    by_position: bool
    classes: tuple[Any, ...]
    lightgbm_categories: tuple[str, ...]

    def __call__(self, X: pd.DataFrame, y: pd.Series, seed: int, **options: Any) -> Any:
        from sklearn.base import clone

        model = clone(self.template)
        model.set_params(**dict.fromkeys(_random_states(model), seed))
        names = (str(column).replace(" ", "_") for column in X.columns)
        coded = [j for j, name in enumerate(names) if name in self.lightgbm_categories]
        options |= {"categorical_feature": coded} if coded else {}
        return model.fit(as_matrix(X) if self.by_position else X, self._recoded(y), **options)

    def _recoded(self, y: pd.Series) -> Any:
        """No/yes as the 0/1 that the model was trained on: XGBoost and class weights need those."""
        trained = conventional_positive(self.classes)
        given = None if trained is None else conventional_positive(y.unique())
        if given is None or given == trained:
            return y
        (other,) = (label for label in self.classes if label != trained)
        return np.array([other, trained])[(y == given).to_numpy(dtype=int)]
