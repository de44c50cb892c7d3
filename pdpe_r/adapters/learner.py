"""Fitting a fresh copy of a model: for a first fit, a fold or a bootstrap sample."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import pandas as pd

from pdpe_r.adapters.checks.probe import first_line
from pdpe_r.adapters.cloning import CloneFit, seed_settings
from pdpe_r.adapters.dispatch import as_predictor, wrap_r_object
from pdpe_r.adapters.libraries import libraries_of
from pdpe_r.adapters.regressions import StatsmodelsFit, can_refit_results
from pdpe_r.adapters.stand_ins import StandIns
from pdpe_r.adapters.survival import refit_lifelines, survival_outcome
from pdpe_r.data.derived.rules import Rule
from pdpe_r.data.follow_up import EVENT
from pdpe_r.data.sample import Sample
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError, PdpeError
from pdpe_r.runtime.dialect import option

# Of X, y and a seed.
Refit = Callable[..., Any]


class FitError(InputError):
    """Another library's fit, or the user's function, raised an error of its own."""


@dataclass(frozen=True, eq=False)
class Learner:
    """It can be pickled, and so sent to workers, if it `is_portable`."""

    refit: Refit
    # As in `explain`: the class to predict, and what a function or module returns.
    positive: Hashable | None = None
    output: str | None = None
    # Columns of the sample that the model must not get.
    unused: tuple[Hashable, ...] = ()
    # A model of ours that reads a sample's weights and exposure itself.
    fit_sample: Callable[[Sample, int], Any] | None = None
    # Any other follows them where `mean_weight` is set, through this argument of its fit.
    weight_keyword: str | None = None
    mean_weight: float | None = None
    derived: tuple[Rule, ...] = ()
    # A survival model's, and whether it is given the follow-up times in its y.
    horizon: float | None = None
    takes_times: bool = False
    # Whether its samples hold adjacent copies of rows.
    resampled: bool = False
    stand_ins: StandIns | None = None

    @classmethod
    def for_population(
        cls,
        model: Any,
        fit: Callable[..., Any] | None,
        positive: Hashable | None,
        output: str | None,
    ) -> Self:
        """A learner of the population behind a sample: weighted, where the model can be."""
        return cls(refitter(model, fit), positive, output).weighted(model if fit is None else fit)

    def weighted(self, fitter: Any, mean_weight: float = 1.0) -> Self:
        """`fitter` is the model, or the user's function that fits it."""
        if hasattr(fitter, "fit_sample"):
            return replace(self, fit_sample=fitter.fit_sample)
        return replace(self, weight_keyword=_weight_keyword(fitter), mean_weight=mean_weight)

    @property
    def is_portable(self) -> bool:
        """patsy's designs cannot be pickled."""
        return not isinstance(getattr(self.refit, "__self__", None), StatsmodelsFit)

    def train(self, sample: Sample, seed: int) -> Any:
        """The fitted model itself."""
        if self.fit_sample:
            return self.fit_sample(sample, seed)
        options: dict[str, Any] = {}
        if self.mean_weight is not None:
            sample, weights = _weighted_rows(sample)
            if self.weight_keyword and weights.min() < weights.max():
                options[self.weight_keyword] = self.mean_weight * weights
        if isinstance(self.refit, CloneFit):
            options |= {"resampled": self.resampled, "clusters": sample.clusters}
        X = sample.frame.drop(columns=list(self.unused), errors="ignore").reset_index(drop=True)
        X = self.stand_ins.table(X) if self.stand_ins else X
        y: Any = sample.labels.reset_index(drop=True)
        if self.takes_times and sample.times is not None:
            y = survival_outcome(sample.endings == EVENT, sample.times)
        try:
            return self.refit(X, y, seed, **options)
        except PdpeError:
            raise
        except Exception as error:
            raise FitError(f"The model's fit failed. {first_line(error)}.") from error

    def fit(self, sample: Sample, seed: int) -> Predictor:
        return self.predictor(self.train(sample, seed), sample)

    def predictor(self, model: Any, sample: Sample) -> Predictor:
        settled: dict[str, Any] = {"positive": self.positive, "output": self.output}
        y = sample.labels if sample.has_outcome else None
        frame = self.stand_ins.table(sample.frame) if self.stand_ins else sample.frame
        read = as_predictor(model, frame, y=y, horizon=self.horizon, **settled)
        read = self.stand_ins.predictor(read, sample.frame) if self.stand_ins else read
        return read.following(self.derived)


def refitter(
    model: Any, fit: Callable[..., Any] | None = None, frame: pd.DataFrame | None = None
) -> Refit:
    """A function of X, y and a seed that returns a newly fitted model.

    statsmodels results are refitted with all the columns of `frame`, and so not without one.
    """
    if fit is not None:
        return lambda X, y, seed, **weights: fit(X, y, **weights)
    model = wrap_r_object(model)
    libraries = libraries_of(model)
    if not can_refit(model) or ("statsmodels" in libraries and frame is None):
        obstacle = getattr(model, "refit_obstacle", None)
        what, why = ("R model", f", since {obstacle}") if obstacle else (type(model).__name__, "")
        raise InputError(
            f"This {what} cannot be refitted automatically{why}. Pass {option('fit')}, "
            "a function from a table and its outcome to a fitted model."
        )
    if "statsmodels" in libraries and frame is not None:
        model = StatsmodelsFit.of(model, frame)
    if "lifelines" in libraries:
        return partial(refit_lifelines, model)
    if isinstance(model, StatsmodelsFit) or hasattr(model, "as_predictor"):
        return model.refit
    return CloneFit.of(model)


def _weight_keyword(model: Any) -> str | None:
    """The argument by which an estimator's `fit`, or a function, takes a weight for each row."""
    if steps := getattr(model, "steps", None):
        keyword = _weight_keyword(steps[-1][1])
        return keyword and f"{steps[-1][0]}__{keyword}"
    fit = getattr(model, "fit", model)
    takes_weights = callable(fit) and "sample_weight" in inspect.signature(fit).parameters
    return "sample_weight" if takes_weights and not hasattr(model, "as_predictor") else None


def _weighted_rows(sample: Sample) -> tuple[Sample, Any]:
    """A count is fitted as a rate, weighted by its exposure. Rows of no weight are left out."""
    weights = sample.fitting_weights * (1 if sample.exposure is None else sample.exposure)
    if sample.exposure is not None:
        rates = pd.Series(sample.y / sample.exposure, sample.frame.index, name=sample.labels.name)
        sample = replace(sample, labels=rates)
    (kept,) = (weights > 0).nonzero()
    return sample if weights.all() else sample.take(kept), weights[kept] / weights[kept].mean()


def can_refit(model: Any) -> bool:
    model = wrap_r_object(model)
    libraries = libraries_of(model)
    if isinstance(model, StatsmodelsFit) or "lifelines" in libraries:
        return True
    if hasattr(model, "as_predictor"):
        return getattr(model, "can_refit", hasattr(model, "refit"))
    if "statsmodels" in libraries:
        return can_refit_results(model)
    return hasattr(model, "get_params") and hasattr(model, "fit") and not _is_frozen(model)


def own_seed(model: Any, default: int) -> int:
    """A seed that the user set on the model, or on a step of it, beats ours."""
    seeds = [getattr(model, "seed", None), *seed_settings(model).values()]
    return next((seed for seed in seeds if isinstance(seed, int)), default)


def _is_frozen(model: Any) -> bool:
    """Whether `fit` would leave the model, or one inside it, as it is."""
    return any(
        (type(part).__name__ == "FrozenEstimator" and hasattr(part, "predict"))
        or (isinstance(part, str) and part == "prefit")
        for part in (model, *model.get_params().values())
    )
