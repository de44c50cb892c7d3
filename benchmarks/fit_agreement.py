"""How many native fits have neuralnet's weights and step count, bit for bit.

R needs about 15 minutes for all of them. `--cache FOLDER` keeps its fits for the next run.
"""

from collections.abc import Callable, Iterable, Iterator

import click
import joblib
import numpy as np

from benchmarks.fit_shapes import OTHER_SHAPES, Fit, diabetes_fits, identical, scenario_fits
from benchmarks.timing import print_table
from pdpe_r.arrays import Floats
from pdpe_r.errors import ConvergenceError
from pdpe_r.networks.engine import Trained, Training
from pdpe_r.networks.native_engine import NativeEngine
from pdpe_r.networks.r_engine import REngine
from pdpe_r.study.scenarios import PAPER_SCENARIOS


def train_in_r(x: Floats, y: Floats, training: Training) -> Trained:
    try:
        return REngine().train(x, y, training)
    except ConvergenceError as error:
        return Trained([], error.steps, error.gradient)


def groups(replicates: int) -> Iterator[tuple[str, Iterable[Fit]]]:
    for name in PAPER_SCENARIOS:
        yield f"scenario {name}", scenario_fits(name, replicates)
    yield "diabetes", diabetes_fits(min(replicates, 30))
    for shape in OTHER_SHAPES:
        yield str(shape), [shape.fit(seed, 2e7) for seed in range(1, min(replicates, 3) + 1)]


def compare(name: str, fits: Iterable[Fit], reference: Callable[..., Trained]) -> list[object]:
    steps, differing = [], []
    for number, fit in enumerate(fits, start=1):
        ours, theirs = NativeEngine().train(*fit), reference(*fit)
        steps.append(theirs.steps)
        if not (theirs.weights and identical(ours, theirs)):
            gaps = [np.abs(a - b).max() for a, b in zip(ours.weights, theirs.weights, strict=False)]
            differing.append(
                f"fit {number}: {ours.steps:,} steps against R's {theirs.steps:,}, "
                f"weights up to {max(gaps, default=np.nan):.1g} apart"
            )
    agreeing = f"{len(steps) - len(differing)} of {len(steps)}"
    return [name, agreeing, f"{min(steps):,} to {max(steps):,}", "; ".join(differing)]


@click.command(help=__doc__)
@click.option("--replicates", default=100, help="Fits for each scenario.")
@click.option("--cache", type=click.Path(file_okay=False), help="Where to keep R's fits.")
def main(replicates: int, cache: str | None) -> None:
    reference = joblib.Memory(cache, verbose=0).cache(train_in_r)
    rows = (compare(name, fits, reference) for name, fits in groups(replicates))
    print_table(["Data", "Identical", "Steps", "Differences"], rows)


if __name__ == "__main__":
    main()
