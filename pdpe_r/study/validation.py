"""`validate`: Python and live R side by side, on data that neither has seen before."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import asdict, astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.analysis.explaining import explain
from pdpe_r.analysis.products import add_products
from pdpe_r.arrays import Floats
from pdpe_r.attribution.game import Game
from pdpe_r.attribution.iml import replay
from pdpe_r.attribution.iml_in_r import run_iml
from pdpe_r.data.limits import whole_number
from pdpe_r.errors import ConvergenceError
from pdpe_r.networks.engine import Engine, Trained, Training
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.kernels.random import RRandom
from pdpe_r.networks.logistic import fit_logistic
from pdpe_r.networks.network import Network
from pdpe_r.networks.training import read_training
from pdpe_r.r.session import call, call_for_object
from pdpe_r.results.explanation import Summarised
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.provenance import record
from pdpe_r.study import diabetes, protocol
from pdpe_r.study.agreement import EFFECTS, ESTIMATES, EXACT, RELATIVE, ROUNDING, Agreement, flat
from pdpe_r.study.example_estimates import example_estimates
from pdpe_r.study.scenarios import PAPER_SCENARIOS, simulate
from pdpe_r.study.verification import compare_tables
from pdpe_r.study.verify_estimates import plan_estimates

MAX_SEED = 2_000_000_000
# A start that needs more steps than this gives way to the next, to keep R's share to seconds.
STEPMAX, STARTS = 30_000, 30
# Beside the paper's network: no hidden layer, a linear output, and two layers.
OTHER_NETWORKS = (
    Training((), "rprop+", False, 0.5, STEPMAX, seed=0),
    Training((5,), "rprop-", True, 0.5, STEPMAX, seed=0),
    Training((4, 3), "rprop+", False, 0.5, STEPMAX, seed=0),
)


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Summarised):
    """`table` has each check's largest difference, its tolerance, and the data where it arose."""

    table: pd.DataFrame
    seed: int
    record: Mapping[str, Any]

    @property
    def agrees(self) -> bool:
        return bool(self.table["agrees"].all())

    def __bool__(self) -> bool:
        return self.agrees

    @property
    def verdict(self) -> str:
        failed = self.table.loc[~self.table["agrees"], "check"]
        found = f"DISAGREE on: {'; '.join(failed)}" if len(failed) else "agree on every check"
        return f"Python and R {self.record['versions']['R']} {found} (seed {self.seed})."

    def shown(self) -> pd.DataFrame:
        """The table as text."""
        table = self.table
        return pd.DataFrame(
            {
                "Quantity": table["check"],
                "Largest difference": table["difference"].map("{:.2g}".format),
                "Tolerance": table["tolerance"].map("{:g}".format),
                "Verdict": np.where(table["agrees"], "agrees", "MISMATCH"),
                "Worst in": table["data"].where(table["difference"] > 0, ""),
            }
        )

    def summary(self) -> str:
        return f"{self.shown().to_string(index=False)}\n{self.verdict}"


def validate(
    seed: int | None = None, *, quick: bool = False, progress: bool | None = None
) -> Validation:
    """Compare the native engine, the PDPE core and the corrected estimator with R.

    `seed` repeats an earlier run; by default it is fresh. `quick` stops training sooner, and uses
    fewer rows and Shapley samples.
    """
    seed = secrets.randbelow(MAX_SEED) if seed is None else whole_number(seed, "seed", 0, MAX_SEED)
    run = _Run(choose_engine("native"), choose_engine("r"), Agreement(), quick)
    parts: dict[str, Callable[[str, int], None]] = {
        "random numbers": run.random_numbers,
        **dict.fromkeys(PAPER_SCENARIOS, run.scenario),
        protocol.DIABETES: run.diabetes,
        "other networks": run.other_networks,
        "estimates": run.estimates,
    }
    with progress_bar(f"Comparing with R, seed {seed}", len(parts), progress) as advance:
        for number, (name, part) in enumerate(parts.items()):
            part(name, seed + 100 * number)
            advance(detail=name)
    return Validation(run.agreement.table(), seed, record(run.r, seed=seed, quick=quick))


@dataclass(frozen=True)
class _Run:
    native: Engine
    r: Engine
    agreement: Agreement
    quick: bool

    def comparer(self, name: str) -> Callable[..., None]:
        return partial(self.agreement.compare, data=name)

    def random_numbers(self, name: str, seed: int) -> None:
        count, random = 10_000, RRandom(seed)
        theirs = call("random_draws", n=count, seed=seed)
        for kind, ours in {
            "runif": random.uniform(count),
            "rnorm": random.normal(count),
            "rbinom": random.bernoulli(count),
            "sample": random.sample(count) + 1,
            "sample with replacement": random.sample(10**6, count, replace=True) + 1,
        }.items():
            self.comparer(name)(f"Random numbers: {kind}", ours, theirs[kind], EXACT)

    def scenario(self, name: str, seed: int) -> None:
        n = 200 if self.quick else 1000
        # R draws from its own definition of the scenario, so the two definitions are compared too.
        x = call("simulate_scenario", name=name, n=n, seed=seed)
        self.comparer(name)("Simulated data", simulate(name, n, seed, "native"), x, ROUNDING)
        y = x.pop("Y")
        self.models(name, x, y, protocol.SIMULATION_STOP["threshold"], seed)

    def diabetes(self, name: str, seed: int) -> None:
        compare = self.comparer(name)
        x, y = diabetes.prepared_diabetes()
        theirs = call("prepare_diabetes", data=diabetes.load_diabetes())
        compare("Prepared diabetes data", x.join(y), theirs, ROUNDING)
        split = y.to_numpy(float), diabetes.TRAINING_SHARE, seed
        rows = self.r.split(*split)
        compare("Training rows", self.native.split(*split), rows, EXACT)
        self.models(name, x.iloc[rows], y.iloc[rows], protocol.DIABETES_STOP["threshold"], seed)

    def other_networks(self, name: str, seed: int) -> None:
        x, y = self.r.draw(PAPER_SCENARIOS["3-2"].process, 300, seed)
        for training in OTHER_NETWORKS:
            outcome = x[:, 0] * x[:, 1] + y if training.linear_output else y
            self.training(name, x, outcome, replace(training, seed=seed))

    def estimates(self, name: str, seed: int) -> None:
        for outcome, result in example_estimates(300 if self.quick else 1000, seed):
            data, plan = plan_estimates(result)
            in_r = call("repeat_estimates", data=data, plan=plan)
            compare_tables(self.agreement, plan["python"], in_r, ESTIMATES, data=outcome)

    def training(self, name: str, x: Floats, y: Floats, training: Training) -> Training | None:
        """Compare the trainers. Returns the settings of the first start that converged."""
        for start in range(STARTS):
            settings = replace(training, seed=training.seed + start)
            if ours := _trained(self.native, x, y, settings):
                break
        theirs = _trained(self.r, x, y, settings)
        compare = self.comparer(name)
        if not (ours and theirs):
            compare("Network: training steps", np.nan, np.nan, EXACT)
            return None
        compare("Network: training steps", ours.steps, theirs.steps, EXACT)
        compare("Network: weights", flat(ours.weights), flat(theirs.weights), EXACT)
        return settings

    def models(self, name: str, x: pd.DataFrame, y: pd.Series, threshold: float, seed: int) -> None:
        compare, arrays = self.comparer(name), (x.to_numpy(float), y.to_numpy(float))
        options = protocol.NETWORK | {"seed": seed, "stepmax": STEPMAX, "progress": False}
        network = Network(**options, threshold=1.0 if self.quick else threshold)  # type: ignore[arg-type]
        if settings := self.training(name, *arrays, read_training(network, x.shape[1], False)):
            self.network(name, network.refit(x, y, settings.seed), x, arrays[1], seed)

        ours, theirs = (astuple(engine.logistic(*arrays)) for engine in (self.native, self.r))
        compare("Logistic regression: coefficients, errors, p", ours, theirs, EFFECTS)
        pairs = [tuple(x.columns[:2])]
        wider = call("add_products", data=x, pairs=[np.array(pair) for pair in pairs])
        fit = call_for_object("fit_logistic", x=wider, y=y)
        stage_two = add_products(x, pairs, False)
        result = explain(
            fit_logistic(stage_two, y, "native"), stage_two, pairs=None, progress=False
        )
        theirs = call(
            "main_effects", predict=call_for_object("logistic_predictor", fit=fit), data=wider
        )
        compare(
            "PDPE: stage two of the regression",
            result.effects["estimate"],
            theirs["estimate"],
            EFFECTS,
        )

    def network(self, name: str, network: Network, x: pd.DataFrame, y: Floats, seed: int) -> None:
        compare, predictor = self.comparer(name), network.as_predictor(x)
        probability = self.r.predict(predictor.networks, x.to_numpy(float))
        compare("Network: predictions", predictor(x), probability, ROUNDING)
        ours, theirs = (
            astuple(engine.accuracy(y, probability)) for engine in (self.native, self.r)
        )
        compare("Accuracy, sensitivity, specificity, AUC", ours, theirs, ROUNDING)

        draws = Game(predictor, x.head(2), x), 5 if self.quick else protocol.SHAPLEY_SAMPLES, seed
        compare("Shapley values and variances of iml", replay(*draws), run_iml(*draws), ROUNDING)

        members = [asdict(member) for member in predictor.networks]
        in_r = call("pdpe", predict=call_for_object("ensemble_predictor", members=members), data=x)
        result = explain(network, x, progress=False)
        for table, column, quantity, tolerance in (
            ("effects", "estimate", "main effects", EFFECTS),
            ("effects", "relative", "relative importance", EFFECTS),
            ("interactions", "joint", "joint effects", EFFECTS),
            ("interactions", "estimate", "four-corner contrasts", EFFECTS),
            ("interactions", "paper_contrast", "the paper's contrasts", EFFECTS),
            ("interactions", "paper_t", "t (relative)", RELATIVE),
            ("interactions", "paper_p", "p (relative)", RELATIVE),
        ):
            values = getattr(result, table)[column], in_r[table][column]
            compare(f"PDPE: {quantity}", *values, tolerance, relative=tolerance == RELATIVE)


def _trained(engine: Engine, x: Floats, y: Floats, training: Training) -> Trained | None:
    try:
        return engine.train(x, y, training)
    except ConvergenceError:
        return None
