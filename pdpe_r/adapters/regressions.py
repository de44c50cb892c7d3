"""Fitted statsmodels results, from a formula or from a matrix, and their refits."""

import copy
import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from pdpe_r.adapters.estimators import class_predictor, value_predictor
from pdpe_r.adapters.regression_inputs import ROW, RegressionInputs
from pdpe_r.adapters.regression_outcome import RegressionOutcome
from pdpe_r.adapters.survival import check_horizon
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.frames import quoted, select_columns
from pdpe_r.effects.predictor import Predictor, TrainingRows
from pdpe_r.errors import InputError

# Arguments that describe the formula, or that the constructor works out again.
NOT_REPEATED = {"formula", "design_info", "model_spec", "missing_idx", "n_trials", "exog_vc"}
# Settings that a model keeps, but does not list among its arguments.
ALSO_REPEATED = ("M", "distr", "ties")
MOST_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class StatsmodelsFit:
    """A refit's `results` come from the first model's design, with any `added` columns last."""

    results: Any
    inputs: RegressionInputs
    outcome: RegressionOutcome
    added: tuple[Hashable, ...] = ()

    @classmethod
    def of(cls, results: Any, frame: pd.DataFrame) -> Self:
        if not hasattr(results, "params") or not hasattr(results, "model"):
            raise InputError("Pass the results of a statsmodels model's fit(), not the model.")
        inputs = RegressionInputs(results, frame)
        return cls(results, inputs, RegressionOutcome(inputs))

    def predictor(self, positive: Hashable | None, horizon: float | None) -> Predictor:
        model, feed = self.inputs.model, self.inputs.feed
        name = f"statsmodels {type(model).__name__}"
        has_offset = any(getattr(model, key, None) is not None for key in ("offset", "exposure"))
        if has_offset:
            # Neither is a column of X, so statsmodels predicts without them.
            name += " (at an offset of 0 and an exposure of 1)"
        is_survival = hasattr(model, "surv")
        needed, predict = self._risk(horizon) if is_survival else self._mean()
        columns = feed.columns and tuple(dict.fromkeys([*feed.columns, *needed, *self.added]))
        classes, left_side = self.outcome.classes, self.outcome.left_side()
        if classes and positive not in classes and positive in (self.outcome.renamed() or ()):
            classes, left_side = self.outcome.renamed(), None

        def read(function: Callable[[pd.DataFrame], Any]) -> Predictor:
            whole = replace(feed, columns=columns, select=lambda rows: rows)
            if classes is None:
                return value_predictor(function, whole, name)
            return class_predictor(function, whole, name, classes, positive)

        def training() -> TrainingRows | None:
            if (rows := self.inputs.rows) is None:
                return None
            rows = rows.assign(**{ROW: np.arange(len(rows))})
            for column, values in needed.items():
                rows[column] = values
            fitted = read(partial(predict, model.exog))(rows)
            y = self.outcome.seen
            if left_side is None and self.outcome.column is None:
                y = rows[self.outcome.sources[0]]
            return TrainingRows(rows, y.set_axis(rows.index), fitted)

        predictor = read(lambda rows: predict(self._matrix(rows), rows))
        return replace(
            predictor,
            output="probability" if is_survival else predictor.output,
            training=training if self.results.model is model else None,
            left_side=None if is_survival else left_side,
            clusters=self._by_row(getattr(model, "groups", None), "groups"),
            exposure=self._by_row(self._exposure(), "exposures"),
            drops_incomplete=bool(getattr(model.data, "missing_row_idx", None)),
            horizon=horizon if is_survival else None,
            comparable=not has_offset,
        )

    def _matrix(self, rows: pd.DataFrame) -> Floats:
        if not self.added:
            return self.inputs.feed.select(rows)
        own = self.inputs.feed.select(rows.drop(columns=list(self.added)))
        return np.hstack([own, rows[list(self.added)].to_numpy(dtype=float)])

    def _mean(self) -> tuple[dict[Hashable, Any], Callable[[Floats, pd.DataFrame], Any]]:
        """The training values of any columns needed beside the design's, and the prediction."""
        first, params = self.inputs.model, np.asarray(self.results.params)
        if getattr(first, "exog_infl", None) is None:
            return {}, lambda exog, rows: self.results.model.predict(params, exog)
        # Each column of the zeros' model is the constant, one of the design's, or else one of X.
        needed: dict[Hashable, Any] = {}
        sources = []
        for name, values in zip(first.exog_names, np.asarray(first.exog_infl).T, strict=False):
            (same,) = (_with_ones(first.exog) == values[:, None]).all(axis=0).nonzero()
            sources.append(same[0] if len(same) else first.exog.shape[1] + 1 + len(needed))
            if not len(same):
                needed[name.removeprefix("inflate_")] = values

        def predict(exog: Floats, rows: pd.DataFrame) -> Any:
            others = select_columns(rows, list(needed)).to_numpy(dtype=float)
            inflation = np.hstack([_with_ones(exog[:, : first.exog.shape[1]]), others])[:, sources]
            return self.results.model.predict(params, exog, inflation, exposure=1, offset=0)

        return needed, predict

    def _risk(self, horizon: Any) -> tuple[dict[Hashable, Any], Callable[..., Any]]:
        """A Cox model's, from its own baseline hazard."""
        first, params = self.inputs.model, np.asarray(self.results.params)
        check_horizon(horizon, "PHReg", first.endog.max())
        hazards = [
            float(at(horizon)) for at in self.results.baseline_cumulative_hazard_function.values()
        ]
        if first.strata is None:
            return {}, lambda exog, rows: -np.expm1(-hazards[0] * np.exp(exog @ params))
        if (column := self.inputs.column_like(first.strata)) is None:
            raise InputError("Fit PHReg with a formula, and strata from a column of its data.")
        surv = self.results.model.surv
        strata = [self.results.model.strata[rows[0]] for rows in surv.stratum_rows]

        def predict(exog: Floats, rows: pd.DataFrame) -> Floats:
            # A stratum with no event has no baseline.
            baseline = rows[column].map(dict(zip(strata, hazards, strict=True))).astype(float)
            baseline = baseline.mask(baseline.isna() & rows[column].isin(first.strata), 0)
            return -np.expm1(-baseline.to_numpy() * np.exp(exog @ params))

        return {column: first.strata}, predict

    def _exposure(self) -> Floats | None:
        model = self.inputs.model
        logs = [getattr(model, key, None) for key in ("offset", "exposure")]
        link = type(getattr(getattr(model, "family", None), "link", None)).__name__
        is_rate = link == "Log" or any(b.__name__ == "CountModel" for b in type(model).__mro__)
        given = [values for values in logs if values is not None]
        return np.exp(np.sum(given, axis=0)) if given and is_rate else None

    def _by_row(self, values: Any, what: str) -> Callable[[pd.DataFrame], Any] | None:
        return None if values is None else partial(self.inputs.of_rows, values, what)

    def refit(self, X: pd.DataFrame, y: pd.Series, seed: int = 0) -> Self:
        """The same design, knots and levels on other rows. Columns that it lacks are added."""
        model, feed = self.inputs.model, self.inputs.feed
        trained = () if self.inputs.rows is None else self.inputs.rows.columns
        known = {*self.inputs.labels, *trained, ROW}
        if absent := [column for column in feed.columns or () if column not in X.columns]:
            raise InputError(f"A statsmodels model cannot be refitted without {quoted(absent)}.")
        refitted = replace(self, added=tuple(c for c in X.columns if c not in known))
        arguments, by_row = _arguments(model)
        if by_row or self.outcome.counts_trials:
            own = self.inputs.of_rows(np.arange(len(model.exog)), quoted(by_row) or "trials", X)
            arguments |= {name: np.asarray(values)[own] for name, values in by_row.items()}
            if "groups" in arguments:
                arguments["groups"] = _groups_apart(arguments["groups"], own)
            endog = np.asarray(model.data.orig_endog if self.outcome.counts_trials else model.endog)
            endog = endog[own]
        else:
            endog = self.outcome.endog(y, X)
        fresh = type(model)(endog, refitted._matrix(X), **arguments)
        return replace(refitted, results=fresh.fit(**self._fit_options(not refitted.added)))

    def _fit_options(self, same_terms: bool) -> dict[str, Any]:
        results, model = self.results, self.inputs.model
        takes = inspect.signature(model.fit).parameters
        options = {name: getattr(results, name) for name in ("q", "reml") if name in takes}
        if "disp" in takes:
            options |= {"disp": 0, "maxiter": MOST_ITERATIONS}
            if same_terms and not hasattr(model, "model1"):
                options["start_params"] = np.ravel(results.params, order="F")
        return options


def can_refit_results(results: Any) -> bool:
    model = getattr(results, "model", None)
    has_components = bool(getattr(getattr(model, "exog_vc", None), "names", None))
    has_data = getattr(model, "exog", None) is not None
    return has_data and not has_components and not hasattr(model, "smoother")


def _arguments(model: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The constructor's settings, and its arguments that hold a value for each row."""
    given = model._get_init_kwds() | {k: vars(model)[k] for k in ALSO_REPEATED if k in vars(model)}
    settings, by_row = {}, {}
    for name, value in given.items():
        if name in NOT_REPEATED or value is None:
            continue
        if np.shape(value)[:1] != (len(model.exog),):
            # A working correlation keeps the state of its fit.
            settings[name] = copy.copy(value)
        elif name == "status" or np.any(np.asarray(value) != 1):
            by_row[name] = value
    return settings, by_row


def _with_ones(matrix: Floats) -> Floats:
    return np.column_stack([matrix, np.ones(len(matrix))])


def _groups_apart(groups: np.ndarray, own: Integers) -> Integers:
    """A group that is drawn twice counts as two."""
    copies = pd.Series(own).groupby(own).cumcount()
    return pd.MultiIndex.from_arrays([groups, copies]).factorize()[0]
