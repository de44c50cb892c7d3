"""`compare`: PDPE beside SHAP, LIME, permutation importance and a regression."""

import time
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pdpe_r.analysis.explaining import explain_sample
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.reading import read_model
from pdpe_r.arrays import Floats
from pdpe_r.attribution import comparison_scores as scoring
from pdpe_r.attribution.comparison_result import LABELS, ComparisonTables
from pdpe_r.attribution.lime_weights import lime_weights
from pdpe_r.attribution.players import (
    Groups,
    find_players,
    make_game,
    sample_positions,
    sample_rows,
)
from pdpe_r.attribution.shapley_result import Attributions
from pdpe_r.attribution.shapley_values import BACKGROUND_ROWS, shapley
from pdpe_r.data.family import Family
from pdpe_r.data.features import Feature, as_names, check_names
from pdpe_r.data.limits import MAX_SEED, whole_number
from pdpe_r.data.sample import Sample
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.results.explanation import Explanation
from pdpe_r.runtime.optional import require
from pdpe_r.runtime.provenance import record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NEEDS_OUTCOME = {"permutation": 10_000, "logistic": 100_000}  # The most rows that each uses.
# Up to these many features, exact values cost about what the draws of iml's estimator do.
EXACT_FEATURES, EXACT_NETWORK_FEATURES = 8, 12
IML_SAMPLES = 1000


class Comparison(ComparisonTables):
    def plot(self) -> "Figure":
        """Each method's relative importances, their agreement and their time."""
        from pdpe_r.attribution.comparison_plots import comparison_plot

        return comparison_plot(self)

    def plot_row(self, label: Hashable) -> "Figure":
        """`row(label)` as bars, a panel for each method. It shows that patient's values."""
        from pdpe_r.attribution.comparison_plots import patient_plot

        return patient_plot(self, label)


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
    derived: Any = None,
    output: str | None = None,
    horizon: float | None = None,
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
    options = Options.among(locals() | {"pairs": None})
    read = partial(_read, model, X, y, options)
    predictor, sample = read()
    frame, family = sample.frame, sample.family if sample.has_outcome else None
    started = time.perf_counter()
    explanation = explain_sample(model, predictor, sample, options)
    features, effects = explanation.features, explanation.effects["estimate"].to_numpy()
    board = _Scoreboard(predictor, features, seed, notes)
    board.enter("pdpe", scoring.by_feature(effects, features), frame, started)
    explainer = _RowExplainer(read, frame, features, shapley_method, seed, progress)
    for method in chosen:
        positions = sample_positions(len(frame), NEEDS_OUTCOME.get(method, rows), seed)
        if family and method in NEEDS_OUTCOME:
            board.against_outcome(method, frame.iloc[positions], sample.y[positions], family)
        else:
            board.row_by_row(method, frame.iloc[positions], explainer)
    return Comparison(
        scores=pd.DataFrame({"feature": [feature.name for feature in features], **board.scores}),
        seconds=pd.Series(board.seconds, name="seconds"),
        rows=pd.Series(board.rows, name="rows"),
        explanation=explanation,
        local=board.local,
        notes=(*board.notes, *_feature_notes(explanation)),
        record=record(
            None,
            model=predictor.description,
            seed=seed,
            binary_outcome=family.binary if family else None,
            shapley_method=board.local["shap"].record["method"] if "shap" in chosen else None,
        ),
        _frame=frame,
        _explain_rows=explainer,
    )


def _read(model: Any, X: Any, y: Any, options: Options) -> tuple[Predictor, Sample]:
    """Every method sees derived columns follow their sources, so it must pass those on."""
    predictor, sample = read_model(model, X, y, options)
    sources = (source for rule in predictor.derived for source in rule.sources)
    columns = predictor.columns and tuple(dict.fromkeys([*predictor.columns, *sources]))
    return replace(predictor, columns=columns), sample


@dataclass(frozen=True, eq=False)
class _RowExplainer:
    """SHAP or LIME for any rows."""

    # The model is read again when needed, since it can be pickled and its Predictor cannot.
    read: Callable[[], tuple[Predictor, Sample]]
    frame: pd.DataFrame
    features: Sequence[Feature]
    shapley_method: Any
    seed: int
    progress: bool | None

    def __call__(
        self, method: str, rows: pd.DataFrame, predictor: Predictor | None = None
    ) -> Attributions:
        predictor = predictor or self.read()[0]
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
        count = len(find_players(self.frame, predictor.columns, groups))
        most = EXACT_NETWORK_FEATURES if predictor.networks and not groups else EXACT_FEATURES
        return "exact" if count <= most else "iml"


class _Scoreboard:
    """Each method's scores, with the time and the rows that it took."""

    def __init__(
        self, predictor: Predictor, features: Sequence[Feature], seed: int, notes: list[str]
    ) -> None:
        self.predictor, self.features, self.seed, self.notes = predictor, features, seed, notes
        self.scores: dict[str, Floats] = {}
        self.seconds: dict[str, float] = {}
        self.rows: dict[str, int] = {}
        self.local: dict[str, Attributions] = {}

    def enter(self, method: str, scores: Floats, rows: pd.DataFrame, started: float) -> None:
        self.seconds[method] = time.perf_counter() - started
        self.scores[method], self.rows[method] = scores, len(rows)

    def row_by_row(self, method: str, rows: pd.DataFrame, explainer: _RowExplainer) -> None:
        # Imports and compilation are not the method's time.
        explainer(method, rows.iloc[:1], self.predictor)
        started = time.perf_counter()
        local = self.local[method] = explainer(method, rows, self.predictor)
        self.enter(method, scoring.fair_summary(local, rows, self.features), rows, started)

    def against_outcome(self, method: str, rows: pd.DataFrame, y: Floats, family: Family) -> None:
        started = time.perf_counter()
        if method == "permutation":
            game = make_game(self.predictor, rows, rows.iloc[:1], _groups_of(self.features))
            scores = scoring.permutation_scores(game, y, self.features, self.seed)
        else:
            try:
                scores, remarks = scoring.regression_scores(rows, y, family, self.features)
            except InputError as error:
                self.notes.append(f"The regression is left out: {error}.")
                return
            self.notes += remarks
        self.enter(method, scores, rows, started)


def _feature_notes(explanation: Explanation) -> Iterator[str]:
    if any(feature.kind == "categorical" for feature in explanation.features):
        yield "A feature with three or more levels has no direction, and counts as positive."
    for name, why in explanation.excluded.items():
        yield f"{name!r} is not scored: {why}."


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
