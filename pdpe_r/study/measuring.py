"""One replicate or one diabetes split, from its seed to plain numbers that JSON can hold."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from time import thread_time
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pdpe_r.analysis.explaining import explain
from pdpe_r.analysis.products import add_products
from pdpe_r.attribution.shapley_values import shapley
from pdpe_r.errors import ConvergenceError, InputError, PdpeError
from pdpe_r.networks.dense_estimator import DenseEstimator
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.logistic import fit_logistic
from pdpe_r.networks.network import Network, fit_network
from pdpe_r.study import diabetes, protocol
from pdpe_r.study.protocol import ALPHA, Settings
from pdpe_r.study.scenarios import Scenario, simulate

# Numbers of one fit by name, and its tables "terms", "pairs" and "screen" as lists by column.
Fit = dict[str, Any]
Result = TypeVar("Result")

REPLAY_TOLERANCE = 1e-12
# A stored fit's names for the columns of `interactions`.
PAIR_COLUMNS = {
    "joint": "joint",
    "four_corner": "estimate",
    "contrast": "paper_contrast",
    "t": "paper_t",
    "p": "paper_p",
}


def replicate_data(
    settings: Settings, scenario: Scenario, replicate: int
) -> tuple[Fit, pd.DataFrame, pd.Series]:
    """What names the replicate's first fit, then X and y."""
    seed = scenario.seed + replicate
    x = simulate(scenario, seed=seed, engine=settings.engine)
    y = x.pop("Y")
    if constant := [column.name for _, column in (*x.items(), (None, y)) if column.nunique() < 2]:
        raise InputError(
            f"In replicate {replicate} of scenario {scenario.name}, {constant[0]} takes one value "
            "only. Raise n, or make the outcome less one-sided."
        )
    return {"dataset": scenario.name, "replicate": replicate, "seed": seed, "stage": 1}, x, y


def split_data(settings: Settings, split: int) -> tuple[Fit, pd.DataFrame, pd.Series]:
    """The same for the training rows of one split of the diabetes data."""
    seed, (x, y) = diabetes.SEED + split, diabetes.prepared_diabetes()
    rows = choose_engine(settings.engine).split(y.to_numpy(float), diabetes.TRAINING_SHARE, seed)
    fit = {"dataset": protocol.DIABETES, "replicate": split, "seed": seed, "stage": 1}
    return fit, x.iloc[rows], y.iloc[rows]


def split_rates(settings: Settings, model: DenseEstimator, training: pd.Index) -> dict[str, float]:
    """A model's accuracy on the diabetes data's training rows, and on the others."""
    x, y = diabetes.prepared_diabetes()
    engine, inside = choose_engine(settings.engine), y.index.isin(training)
    found: dict[str, float] = {}
    for part, rows in (("training", inside), ("test", ~inside)):
        rates = engine.accuracy(y[rows].to_numpy(float), model.predict_proba(x[rows])[:, 1])
        found |= {f"{part}_{name}": float(rate) for name, rate in asdict(rates).items()}
    return found


def measure_replicate(
    settings: Settings, scenario: Scenario, replicate: int, pairs: Sequence[str] | None
) -> list[Fit]:
    """Stage one, or stage two with the products of `pairs`."""
    fit, x, y = replicate_data(settings, scenario, replicate)
    fit["stage"] = 1 if pairs is None else 2
    x = _with_products(x, pairs or ())
    if network := _measure_network(fit, x, y, settings, protocol.SIMULATION_STOP):
        if pairs is None:
            truth = explain(scenario.probability, x, pairs=None, derived={}, progress=False)
            fit["terms"]["true_change"] = truth.effects["estimate"].tolist()
        if pairs is not None or not scenario.interactions:
            _measure_shapley(fit, network, x, y, settings)
    return [fit]


def measure_split(settings: Settings, split: int) -> list[Fit]:
    """Both stages on one split of the diabetes data; stage one alone if it does not converge."""
    first, x, y = split_data(settings, split)
    second = first | {"stage": 2}

    network = _measure_network(first, x, y, settings, protocol.DIABETES_STOP)
    if network is None:
        return [first]
    first |= split_rates(settings, network, x.index)

    screened = zip(first["pairs"]["pair"], first["pairs"]["p"], strict=True)
    flagged = [pair for pair, p in screened if p < ALPHA]
    wald = fit_logistic(_with_products(x, flagged), y, settings.engine).table
    kept = [pair for pair in flagged if wald.loc[pair, "p_value"] < ALPHA]
    first["screen"] = _lists(
        term=wald.index,
        coefficient=wald["coefficient"],
        std_error=wald["std_error"],
        p=wald["p_value"],
        kept=wald.index.isin(kept),
    )

    x = _with_products(x, kept)
    if network := _measure_network(second, x, y, settings, protocol.DIABETES_STOP):
        _measure_shapley(second, network, x, y, settings)
    return [first, second]


def _with_products(x: pd.DataFrame, pairs: Sequence[str]) -> pd.DataFrame:
    return add_products(x, [tuple(pair.split(":")) for pair in pairs], False) if pairs else x


def _measure_network(
    fit: Fit, x: pd.DataFrame, y: pd.Series, settings: Settings, stop: dict[str, Any]
) -> Network | None:
    """Fit both models and add their PDPE scores to `fit`. None if the network does not converge."""
    try:
        network = fit_network(x, y, **settings.network(stop), engine=settings.engine)
    except ConvergenceError as failure:
        fit.update(converged=False, steps=int(failure.steps), rows=len(x))
        return None
    regression = fit_logistic(x, y, settings.engine)
    pairs = "all" if fit["stage"] == 1 else None
    result, seconds = timed(lambda: explain(network, x, pairs=pairs, derived={}, progress=False))
    benchmark = explain(regression, x, pairs=None, derived={}, progress=False)
    fit.update(converged=True, steps=int(network.steps), rows=len(x), pdpe_seconds=seconds)
    fit["terms"] = _lists(
        term=x.columns,
        regression=regression.table.loc[x.columns, "coefficient"],
        regression_change=benchmark.effects["estimate"],
        pdpe=result.effects["estimate"],
        pdpe_row_error=result.row_effects.sem(),
    )
    if pairs:
        found = result.interactions
        fit["pairs"] = _lists(
            pair=found["feature_1"] + ":" + found["feature_2"],
            **{ours: found[theirs] for ours, theirs in PAIR_COLUMNS.items()},
        )
    return network


def _measure_shapley(
    fit: Fit, network: Network, x: pd.DataFrame, y: pd.Series, settings: Settings
) -> None:
    """Replay iml on every row. The leading rows also go through iml, and take its values."""

    def run(rows: pd.DataFrame, engine: str) -> Any:
        seed = fit["seed"] + protocol.SHAPLEY_SEED_OFFSET
        samples = protocol.SHAPLEY_SAMPLES
        return shapley(
            network, rows, x, "iml", seed, samples=samples, engine=engine, jobs=1, progress=False
        )

    result, fit["replay_seconds"] = timed(lambda: run(x, "native"))
    count = len(x) if settings.iml_rows == "all" else min(settings.iml_rows, len(x))
    if count:
        real, seconds = timed(lambda: run(x.iloc[:count], "r"))
        difference = float(np.abs(real.values - result.values.iloc[:count]).to_numpy().max())
        if not difference <= REPLAY_TOLERANCE:
            raise PdpeError(
                f"The replay differs from iml by {difference:.3g} in {fit['dataset']}, replicate "
                f"{fit['replicate']}. Run `pdpe-r validate` to see which part is at fault."
            )
        fit.update(iml_rows=count, iml_seconds=seconds, iml_difference=difference)
        result = replace(
            result,
            values=pd.concat([real.values, result.values.iloc[count:]]),
            variance=pd.concat([real.variance, result.variance.iloc[count:]]),
        )
    phi = result.values
    fit["terms"] |= _lists(
        shap=phi[result.prediction > 0.5].mean(),
        shap_fair=result.importance(),
        shap_mean=phi.mean(),
        shap_cases=phi[y == 1].mean(),
        shap_square=(phi**2).mean(),
        shap_variance=result.variance.mean(),
    )


def _lists(**columns: Any) -> dict[str, list[Any]]:
    return {name: values.tolist() for name, values in columns.items()}


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """Processor time of this thread, which other workers on the machine do not inflate."""
    started = thread_time()
    return work(), thread_time() - started
