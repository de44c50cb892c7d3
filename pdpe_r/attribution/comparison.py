"""`compare`: PDPE beside SHAP, LIME, permutation importance and a regression."""

import time
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdpe_r.adapters.dispatch import read_inputs
from pdpe_r.analysis.explaining import explain
from pdpe_r.attribution import comparison_scores as scoring
from pdpe_r.attribution.comparison_result import LABELS, Comparison
from pdpe_r.attribution.lime_weights import lime_weights
from pdpe_r.attribution.players import (
    Groups,
    make_game,
    sample_positions,
    sample_rows,
)
from pdpe_r.attribution.shapley_result import Attributions
from pdpe_r.attribution.shapley_values import BACKGROUND_ROWS, shapley
from pdpe_r.data.features import Feature, as_names, check_names
from pdpe_r.data.frames import as_column
from pdpe_r.data.limits import MAX_SEED, whole_number
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.runtime.optional import require
from pdpe_r.runtime.provenance import record

NEEDS_OUTCOME = {"permutation": 10_000, "logistic": 100_000}  # The most rows that each uses.
# Up to these many features, exact values cost about what the draws of iml's estimator do.
EXACT_FEATURES, EXACT_NETWORK_FEATURES = 8, 12
IML_SAMPLES = 1000


def compare(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    methods: Collection[str] | None = None,
    rows: int = 200,
    shapley_method: str | None = None,
    seed: int = 0,
    positive: Hashable | None = None,
    steps: Mapping[Hashable, float] | None = None,
    kinds: Mapping[Hashable, str] | None = None,
    reference: Mapping[Hashable, Hashable] | None = None,
    groups: Groups | None = None,
    exclude: Collection[Hashable] = (),
    output: str | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Score each feature by several methods, and measure their agreement and their time.

    Args:
        methods: Any of `"shap"`, `"lime"`, `"permutation"` and `"logistic"`, to set beside
            `"pdpe"`. By default all that can run: LIME needs its package, and the last two `y`.
        rows: How many random rows SHAP and LIME explain.
        shapley_method: `"exact"`, `"iml"` or `"sampled"`. By default exact where that is cheap,
            and else iml's estimator with 1,000 draws a row.

    The other arguments are those of `explain`.
    """
    rows, seed = whole_number(rows, "rows", 2), whole_number(seed, "seed", 0, MAX_SEED - 1)
    if shapley_method not in (None, "exact", "iml", "sampled"):
        raise InputError(
            f"shapley_method must be 'exact', 'iml' or 'sampled', not {shapley_method!r}."
        )
    chosen, notes = _choose_methods(methods, y is not None)
    frame, predictor, family = read_inputs(model, X, y, positive=positive, output=output)
    values = family.numbers(as_column(y, frame, "y")) if family else np.empty(0)
    options: dict[str, Any] = {"steps": steps, "kinds": kinds, "reference": reference}
    started = time.perf_counter()
    explanation = explain(
        predictor, frame, pairs=None, groups=groups, exclude=exclude, progress=progress, **options
    )
    features = explanation.features
    seconds, used = {"pdpe": time.perf_counter() - started}, {"pdpe": len(frame)}
    scores = {"pdpe": scoring.by_feature(explanation.effects["estimate"].to_numpy(), features)}

    explainer = _RowExplainer(
        partial(read_inputs, model, frame, y, positive=positive, output=output),
        frame,
        features,
        shapley_method,
        seed,
        progress,
    )
    local = {}
    for method in chosen:
        positions = sample_positions(len(frame), NEEDS_OUTCOME.get(method, rows), seed)
        sample = frame.iloc[positions]
        if method not in NEEDS_OUTCOME:
            # Imports and compilation are not the method's time.
            explainer(method, sample.iloc[:1], predictor)
        started = time.perf_counter()
        if family is None or method not in NEEDS_OUTCOME:
            local[method] = explainer(method, sample, predictor)
            scores[method] = scoring.fair_summary(local[method], sample, features)
        elif method == "permutation":
            game = make_game(predictor, sample, sample.iloc[:1], _groups_of(features))
            scores[method] = scoring.permutation_scores(game, values[positions], features, seed)
        else:
            try:
                scores[method], remarks = scoring.regression_scores(
                    sample, values[positions], family, features
                )
            except InputError as error:
                notes.append(f"The regression is left out: {error}.")
                continue
            notes += remarks
        seconds[method], used[method] = time.perf_counter() - started, len(sample)

    if any(feature.kind == "categorical" for feature in features):
        notes.append(
            "A feature with three or more levels has no direction, and counts as positive."
        )
    notes += [f"{name!r} is not scored: {why}." for name, why in explanation.excluded.items()]
    return Comparison(
        scores=pd.DataFrame({"feature": [feature.name for feature in features], **scores}),
        seconds=pd.Series(seconds, name="seconds"),
        rows=pd.Series(used, name="rows"),
        explanation=explanation,
        local=local,
        notes=tuple(notes),
        record=record(
            None,
            model=predictor.description,
            seed=seed,
            binary_outcome=family.binary if family else None,
            shapley_method=local["shap"].record["method"] if "shap" in local else None,
        ),
        _frame=frame,
        _explain_rows=explainer,
    )


@dataclass(frozen=True, eq=False)
class _RowExplainer:
    """SHAP or LIME for any rows."""

    # The model is read again when needed, since it can be pickled and its Predictor cannot.
    read: Callable[[], tuple[Any, Predictor, Any]]
    frame: pd.DataFrame
    features: Sequence[Feature]
    shapley_method: Any
    seed: int
    progress: bool | None

    def __call__(
        self, method: str, rows: pd.DataFrame, predictor: Predictor | None = None
    ) -> Attributions:
        predictor = predictor or self.read()[1]
        options: dict[str, Any] = {"groups": _groups_of(self.features), "progress": self.progress}
        if method == "lime":
            levels = [feature.name for feature in self.features if feature.kind == "categorical"]
            return lime_weights(
                predictor, rows, self.frame, self.seed, categorical=levels, **options
            )
        chosen = self.shapley_method or self._cheapest(predictor)
        if chosen == "iml":
            background = sample_rows(self.frame, 100 * IML_SAMPLES, self.seed)
            options["samples"] = IML_SAMPLES
        else:
            background = sample_rows(self.frame, BACKGROUND_ROWS, self.seed + 1)
        return shapley(predictor, rows, background, chosen, self.seed, **options)

    def _cheapest(self, predictor: Predictor) -> Literal["exact", "iml"]:
        groups = _groups_of(self.features)
        count = len(predictor.columns or self.frame.columns) - sum(
            len(g) - 1 for g in groups.values()
        )
        most = EXACT_NETWORK_FEATURES if predictor.networks and not groups else EXACT_FEATURES
        return "exact" if count <= most else "iml"


def _groups_of(features: Sequence[Feature]) -> Groups:
    return {feature.name: feature.columns for feature in features if len(feature.columns) > 1}


def _choose_methods(
    methods: Collection[str] | None, has_outcome: bool
) -> tuple[list[str], list[str]]:
    """The methods to run after PDPE, and a note on each that is left out unasked."""
    notes = []
    if methods is None:
        methods = [method for method in LABELS if has_outcome or method not in NEEDS_OUTCOME]
        if not has_outcome:
            notes.append("Permutation importance and the regression are left out: they need y.")
        if find_spec("lime") is None:
            methods.remove("lime")
            notes.append("LIME is left out: it needs the package 'lime', of the extra 'compare'.")
    methods = as_names(methods)
    check_names(methods, LABELS, "methods")
    if not has_outcome and NEEDS_OUTCOME.keys() & set(methods):
        raise InputError("Permutation importance and the regression need the outcome: pass y.")
    if "lime" in methods:
        require("lime.lime_tabular", "compare")
    return [method for method in LABELS if method in methods and method != "pdpe"], notes
