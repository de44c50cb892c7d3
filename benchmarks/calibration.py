"""How often the calibrated test and the paper's test flag pairs that do and do not interact."""

import argparse
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.calibration_truths import COLUMNS, TRUTHS
from benchmarks.timing import print_table
from pdpe_r import ConvergenceError, explain, fit_network
from pdpe_r.arrays import Floats
from pdpe_r.data.family import read_family
from pdpe_r.data.features import read_features
from pdpe_r.data.sample import Sample
from pdpe_r.inference.pair_tests import pair_p_values
from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.study.protocol import ALPHA, NETWORK, SIMULATION_STOP

PAIRS = list(combinations(range(len(COLUMNS)), 2))
# The paper's test needs a network for each data set, so it gets only the first few.
PAPER_REPLICATES = {200: 100, 1000: 100, 10_000: 10}
# The paper allows 100,000,000 steps, which can take hours. A fit that fails is left out.
PAPER_FIT = NETWORK | SIMULATION_STOP | {"stepmax": 100_000}
MOST_FALSE_PAIRS, MOST_FALSE_DATA_SETS, LEAST_POWER, POWER_ROWS = 0.065, 0.075, 0.95, 1000


@dataclass(frozen=True)
class Cell:
    truth: str
    n: int

    def draw(self, seed: int, replicate: int) -> tuple:
        return TRUTHS[self.truth].draw(
            self.n, [seed, zlib.crc32(self.truth.encode()), self.n, replicate]
        )

    def calibrated(self, seed: int, replicate: int) -> Floats:
        """Pairs x (p-value, adjusted p-value)."""
        frame, y, clusters = self.draw(seed, replicate)
        family = read_family(pd.Series(y))
        sample = Sample.read(frame, read_features(frame), y, family, cluster=clusters)
        table = pair_p_values([sample], PAIRS, progress=False)
        return table[["p_value", "p_adjusted"]].to_numpy()

    def paper(self, seed: int, replicate: int) -> Floats:
        frame, y, _ = self.draw(seed, replicate)
        # The threshold is on a sum over rows, so past the paper's 1,000 it must grow with them.
        options = PAPER_FIT | {"threshold": PAPER_FIT["threshold"] * max(1, self.n / 1000)}
        try:
            network = fit_network(frame, y, **options, progress=False)
        except ConvergenceError:
            return np.full(len(PAIRS), np.nan)
        return explain(network, frame, progress=False).interactions["paper_p"].to_numpy()


def rate(p_values: Floats) -> tuple[float, str]:
    """The share flagged, with its standard error. The data set is the independent unit."""
    tested = np.isfinite(p_values).sum(axis=1)
    if np.count_nonzero(tested) < 2:
        return np.nan, "-"
    flagged, tested = (p_values < ALPHA).sum(axis=1)[tested > 0], tested[tested > 0]
    share = flagged.sum() / tested.sum()
    error = (flagged - share * tested).std(ddof=1) / tested.mean() / np.sqrt(len(tested))
    return share, f"{100 * share:.1f} ± {100 * error:.1f}"


def measure(cell: Cell, seed: int, replicates: int) -> list[object]:
    truth = TRUTHS[cell.truth]
    true = np.array([(COLUMNS[i], COLUMNS[j]) in truth.interacting for i, j in PAIRS])
    p_values, adjusted = np.array([cell.calibrated(seed, r) for r in range(replicates)]).T
    false_pairs, false_text = rate(p_values[~true].T)
    any_false, any_text = rate(np.fmin.reduce(adjusted[~true])[:, None])
    # A true pair that gets no p-value counts as missed.
    power, power_text = rate(np.nan_to_num(p_values[true].T, nan=1))
    misses = {
        "false pairs": false_pairs > MOST_FALSE_PAIRS,
        "any false pair": any_false > MOST_FALSE_DATA_SETS,
        "power": cell.n == POWER_ROWS and power < LEAST_POWER,
    }

    # The paper defines its test for a binary outcome and complete, numeric features.
    defined = not (truth.spread or truth.missing or truth.levels)
    fits = min(replicates, PAPER_REPLICATES[cell.n]) if defined else 0
    paper = np.array([cell.paper(seed, r) for r in range(fits)]).reshape(fits, len(PAIRS))
    return [
        cell.truth,
        f"{100 * np.isfinite(p_values).mean():.1f}",
        false_text,
        any_text,
        power_text,
        rate(paper[:, ~true])[1],
        rate(paper[:, true])[1],
        f"{np.isfinite(paper).any(axis=1).sum()} of {fits}" if fits else "-",
        ", ".join(name for name, missed in misses.items() if missed),
    ]


def rows(n: int, options: argparse.Namespace) -> Iterator[list[object]]:
    task = partial(measure, seed=options.seed, replicates=options.replicates)
    done = run_tasks(task, [Cell(truth, n) for truth in options.truths], jobs=options.jobs)
    return (row for _, row in sorted(done))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=500)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--rows", type=int, nargs="+", choices=PAPER_REPLICATES)
    parser.add_argument("--truths", nargs="+", choices=TRUTHS, default=list(TRUTHS))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    header = ["Truth", "Pairs tested", "False pairs", "Any false pair", "Power"]
    header += ["Paper: false pairs", "Paper: power", "Paper: fits", "Misses"]
    for n in options.rows or PAPER_REPLICATES:
        print(f"n = {n:,}\n")
        print_table(header, rows(n, options))


if __name__ == "__main__":
    main()
