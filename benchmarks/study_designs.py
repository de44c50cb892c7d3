"""Coverage, false pairs and power with censored, weighted, incomplete and counted data."""

import argparse
import zlib
from functools import partial

import numpy as np
import pandas as pd

import pdpe_r
from benchmarks.calibration import PAIRS, rate
from benchmarks.study_design_truths import PAIR, STEPS, STUDIES, true_effects
from benchmarks.timing import print_table
from pdpe_r.arrays import Floats
from pdpe_r.runtime.parallel import run_tasks

HEADER = ["Data", "Truth", "Sets", "Main effects covered", "Worst one", "Pair covered"]
HEADER += ["Pair's size", "Withheld", "False pairs", "Any false pair", "Power"]


def analyse(name: str, n: int, seed: list[int]) -> tuple[Floats, Floats]:
    """Quantities x (estimate, low, high), and pairs x (p-value, adjusted p-value)."""
    X, y, options = STUDIES[name].draw(n, np.random.default_rng(seed))
    # A count in the far tail may happen to be 77 or 99, which would be asked about.
    options["keep"] = ["y"]
    result = pdpe_r.estimate(X, y, steps=STEPS, pairs=[PAIR], jobs=1, progress=False, **options)
    found = pd.concat([result.effects, result.interactions])[["estimate", "conf_low", "conf_high"]]
    # Every pair is tested, without the cost of its contrast.
    (tests,) = result.cohort.tests(PAIRS, "holm", progress=False)
    return found.to_numpy(), tests[["p_value", "p_adjusted"]].to_numpy()


def measure(name: str, options: argparse.Namespace) -> list[object]:
    topic = STUDIES[name].topic
    count = options.imputed_replicates if topic == "Incomplete" else options.replicates
    seeds = ([options.seed, zlib.crc32(name.encode()), k] for k in range(count))
    intervals, tests = zip(*(analyse(name, options.rows, seed) for seed in seeds), strict=True)
    (estimate, low, high), (p_values, adjusted) = np.array(intervals).T, np.array(tests).T
    truth = true_effects(name)[:, None]
    # As a p-value would be: small where the interval holds the truth.
    covers = np.where(np.isnan(low), np.nan, (low > truth) | (high < truth)).T
    return [
        *(topic, name, count, rate(covers[:, :-1])[1]),
        f"{100 - 100 * np.nanmean(covers[:, :-1], axis=0).max():.0f}",
        rate(covers[:, -1:])[1],
        f"{estimate[-1].mean() / truth[-1, 0]:.2f}",
        f"{100 * np.isnan(low).mean():.1f}",
        rate(p_values[1:].T)[1],
        rate(np.fmin.reduce(adjusted[1:])[:, None])[1],
        rate(np.nan_to_num(p_values[:1].T, nan=1))[1],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--imputed-replicates", type=int, default=60)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--truths", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    done = run_tasks(partial(measure, options=options), options.truths, jobs=options.jobs)
    print_table(HEADER, (row for _, row in done))


if __name__ == "__main__":
    main()
