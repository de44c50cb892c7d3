"""A treatment that does nothing, and a confounder of any shape that is missing by both it and y."""

import argparse
import zlib
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

import pdpe_r
from benchmarks.timing import print_table
from pdpe_r.arrays import Floats

HEADER = ["Confounder", "Covered", "With no gaps", "Bias from gaps, in SEs", "SE over SD"]
MARKER = stats.lognorm(0.8)
# The confounder's quantiles, and the log-odds that it gives both treatment and outcome.
SHAPES: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "normal": (stats.norm.ppf, lambda z: 1.2 * z),
    "log-normal, by its log": (MARKER.ppf, lambda z: 1.5 * np.log(z)),
    "log-normal": (MARKER.ppf, lambda z: z - 1.3),
    "count": (stats.nbinom(1.5, 0.3).ppf, lambda z: 0.35 * z - 1.2),
    "bounded": (stats.beta(0.6, 0.6).ppf, lambda z: 3.4 * z - 1.7),
    "zero-inflated": (
        lambda q: stats.gamma.ppf(np.maximum(2 * q - 1, 0), 1.5, scale=10),
        lambda z: 1.2 * (z > 0) + 0.06 * z - 1,
    ),
}


def analyse(shape: str, n: int, rng: np.random.Generator) -> Floats:
    """With gaps and without x (estimate, standard error, low, high)."""
    quantiles, log_odds = SHAPES[shape]
    z = quantiles(rng.random(n))
    treated, y = rng.binomial(1, expit(log_odds(z)), (2, n))
    whole = pd.DataFrame({"treated": treated, "z": z})
    with_gaps = whole.assign(z=whole.z.mask(rng.random(n) < 0.15 + 0.4 * y * treated))
    effects = pd.concat(
        pdpe_r.estimate(X, y, focus="treated", pairs=None, keep=["z"], progress=False).effects
        for X in (with_gaps, whole)
    )
    return effects[["estimate", "std_error", "conf_low", "conf_high"]].to_numpy()


def measure(shape: str, options: argparse.Namespace) -> list[object]:
    rng = np.random.default_rng([options.seed, zlib.crc32(shape.encode())])
    sets = [analyse(shape, options.rows, rng) for _ in range(options.replicates)]
    (imputed, whole), (errors, _), low, high = np.array(sets).T
    covered = 100 * ((low < 0) & (high > 0)).mean(axis=1)
    shifts = (imputed - whole) / errors.mean()
    bias = f"{shifts.mean():.2f} ± {stats.sem(shifts):.2f}"
    return [shape, *(f"{c:.1f}" for c in covered), bias, f"{errors.mean() / imputed.std():.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=60)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    options = parser.parse_args()
    print_table(HEADER, (measure(shape, options) for shape in options.shapes))


if __name__ == "__main__":
    main()
