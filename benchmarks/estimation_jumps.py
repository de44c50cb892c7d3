"""A treatment's effect where both treatment and outcome jump at a cut-off of a lab value.

./run python -m benchmarks.estimation_jumps ROWS [REPLICATES] [FIRST_SEED] [LEARNER]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import pdpe_r
from benchmarks.coverage import POPULATION_ROWS, make_learner
from benchmarks.timing import print_table
from pdpe_r.arrays import Floats


@dataclass(frozen=True)
class CutOff:
    is_high: Callable[[pd.Series], pd.Series] = lambda lab: lab > 0.5
    # The chance of treatment below and above the cut-off, and its log-odds' slope in the rest.
    treated: tuple[float, float] = (0.15, 0.85)
    slope: float = 0.0
    # The outcome's jump, and what the cut-off adds to the treatment's effect, in log-odds.
    height: float = 1.5
    modifier: float = 0.0
    lab: Callable[[Floats], Floats] = lambda z: z
    continuous: bool = False

    def mean(self, x: pd.DataFrame) -> Floats:
        high, rest = self.is_high(x.lab), 0.3 * x.lab + 0.5 * x.age + 0.3 * x.sex - 1
        index = rest + self.height * high + x.drug * (self.modifier * high - 0.5)
        return np.asarray(index if self.continuous else expit(index))

    def draw(self, n: int, seed: list[int]) -> tuple[pd.DataFrame, Floats]:
        random = np.random.default_rng(seed)
        x = pd.DataFrame(random.normal(size=(n, 3)), columns=["lab", "age", "idle"])
        x = x.assign(lab=self.lab(x.lab), sex=random.integers(2, size=n))
        odds = np.interp(self.is_high(x.lab), (0, 1), logit(self.treated))
        x["drug"] = 1 * (random.random(n) < expit(odds + self.slope * (x.lab + x.age)))
        mean = self.mean(x)
        return x, mean + random.normal(size=n) if self.continuous else random.random(n) < mean


CUT_OFFS = {
    "plain": CutOff(),
    "strong": CutOff(lambda lab: lab > 0, (0.1, 0.9), height=2),
    "slight in treatment": CutOff(lambda lab: lab > 0, (0.3, 0.7), height=2),
    "slight in outcome": CutOff(lambda lab: lab > 0, (0.05, 0.95), height=0.6),
    "in the tail": CutOff(lambda lab: lab > 1.2, (0.1, 0.8), height=2),
    "changes the effect": CutOff(treated=(0.08, 0.6), modifier=-1.2),
    "log-normal, sloping": CutOff(lambda lab: lab > 1.5, slope=0.4, lab=lambda z: np.exp(0.7 * z)),
    "a score of 11 values": CutOff(lab=lambda z: np.round(2 * z).clip(-5, 5) / 2),
    "two cut-offs": CutOff(lambda lab: lab.abs() > 1),
    "blurred": CutOff(lambda lab: expit(10 * lab - 3), (0.1, 0.9), height=2),
    "continuous outcome": CutOff(continuous=True),
    "no overlap": CutOff(lambda lab: lab > 1, (0.15, 1 - 1e-9), modifier=-1),
}


def measure(name, rows, seeds, learner):
    case, found = CUT_OFFS[name], []
    table = case.draw(POPULATION_ROWS, [0])[0]
    truth = np.mean(case.mean(table.assign(drug=1)) - case.mean(table.assign(drug=0)))
    model = make_learner(learner, binary=not case.continuous)
    for seed in seeds:
        X, y = case.draw(rows, [rows, seed, list(CUT_OFFS).index(name)])
        options = {"focus": "drug", "pairs": None, "features": list(X), "seed": seed, "jobs": 1}
        found.append(pdpe_r.estimate(X, y, model, **options).effects)
    given = pd.concat(found).dropna(subset="conf_low")
    covered = (given["conf_low"] <= truth) & (truth <= given["conf_high"])
    return given["estimate"].mean() - truth, covered.mean(), 1 - len(given) / len(found)


def main(rows=1000, replicates=200, first_seed=950_001, learner="default"):
    seeds = range(int(first_seed), int(first_seed) + int(replicates))
    found = pd.DataFrame({name: measure(name, int(rows), seeds, learner) for name in CUT_OFFS})
    found["Mean, with overlap"] = found.drop(columns="no overlap").mean(axis=1)
    cells = ([name, f"{b:+.3f}", f"{c:.1%}", f"{w:.1%}"] for name, (b, c, w) in found.items())
    print_table([f"{learner}, n = {int(rows):,}", "Bias", "Coverage", "Withheld"], cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
