"""How often refit intervals hold the true effects, and how much the default model needs its seed.

./run python -m benchmarks.refit_coverage [REPLICATES] [FIRST_SEED]
"""

import math
import sys
from functools import partial

import numpy as np

import pdpe_r
from benchmarks.timing import print_table
from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.study.scenarios import PAPER_SCENARIOS

REFITS = 50
POPULATION = 50_000


def one_replicate(scenario, seed):
    X = pdpe_r.simulate(scenario, seed=seed)
    y = X.pop("Y")
    model = pdpe_r.NetworkEnsemble(seed=seed).fit(X, y)
    found = pdpe_r.explain(model, X, y, pairs=None, refits=REFITS, seed=seed, jobs=1)
    # The truth is the same move, by this sample's SD, averaged over the population.
    steps = {feature.name: feature.step for feature in found.features if not feature.levels}
    population = pdpe_r.simulate(scenario, n=POPULATION, seed=0).drop(columns="Y")
    truth = pdpe_r.explain(
        PAPER_SCENARIOS[scenario].probability, population, steps=steps, pairs=None
    )
    low, high = found.effects["conf_low"], found.effects["conf_high"]
    return truth.effects["estimate"].between(low, high).to_numpy()


def coverage_row(scenario, seeds):
    covered = np.array([hit for _, hit in run_tasks(partial(one_replicate, scenario), seeds)])
    main = covered.mean(axis=1)
    overall = f"{main.mean():.1%} ± {main.std(ddof=1) / math.sqrt(len(main)):.1%}"
    return [scenario, overall, *(f"{share:.1%}" for share in covered.mean(axis=0))]


def seed_stability():
    from rpy2 import robjects
    from rpy2.robjects import pandas2ri

    with (robjects.default_converter + pandas2ri.converter).context():
        X = robjects.r("MASS::Pima.tr")
    y = X.pop("type")
    runs = [pdpe_r.two_stage(X, y, seed=seed, pairs=None).effects for seed in range(10)]
    between_seeds = np.std([run["estimate"] for run in runs], axis=0, ddof=1)
    bootstrap = pdpe_r.two_stage(X, y, pairs=None, refits=200).effects["std_error"]
    print_table(
        ["MASS::Pima.tr", *X],
        [["SD over seeds / bootstrap SD", *(between_seeds / bootstrap).round(2)]],
    )


def main(replicates=200, first_seed=500_001):
    seeds = range(first_seed, first_seed + replicates)
    names = [f"X{j}" for j in range(1, 11)]
    # Fits to 3-1 take longer, and a quarter as many show its bias.
    plan = {"2-1": seeds, "2-2": seeds, "3-1": seeds[: replicates // 4]}
    rows = (coverage_row(*entry) for entry in plan.items())
    print_table(["Scenario", "All main effects", *names], rows)
    seed_stability()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
