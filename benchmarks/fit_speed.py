"""The time of a whole fit, native against neuralnet, on one thread.

For AVX2 alone on a newer processor, set NUMBA_CPU_NAME=haswell and an empty NUMBA_CPU_FEATURES.
"""

from benchmarks.fit_shapes import OTHER_SHAPES, Fit, Shape, diabetes_fits, identical, scenario_fits
from benchmarks.timing import best_time, print_table, seconds, times
from pdpe_r.networks.engine import Engine, Trained
from pdpe_r.networks.native_engine import NativeEngine
from pdpe_r.networks.r_engine import REngine

NEAR_SHAPES = [Shape(rows, columns, (2,)) for rows in (900, 1200) for columns in (9, 11)]


def compare(name: str, fits: list[Fit], target: int) -> list[object]:
    def train_all(engine: Engine) -> list[Trained]:
        return [engine.train(*fit) for fit in fits]

    our_time, ours = best_time(lambda: train_all(NativeEngine()))
    their_time, theirs = best_time(lambda: train_all(REngine()), budget=0.5)
    steps = sum(fit.steps for fit in ours)
    # Fits that part ways take different numbers of steps, so compare the time of a step.
    their_time *= steps / sum(fit.steps for fit in theirs)
    ratio = times(their_time / our_time)
    agreeing = f"{sum(map(identical, ours, theirs))} of {len(fits)}"
    return [
        name,
        f"{steps:,}",
        seconds(their_time),
        seconds(our_time),
        ratio,
        f"{target}x",
        agreeing,
    ]


def main() -> None:
    REngine().train(*OTHER_SHAPES[0].fit(1, 1e6))  # Starts R and loads neuralnet.
    cases = [
        ("the paper's shape (scenario 2-1)", list(scenario_fits("2-1", 5)), 25),
        *((str(shape), [shape.fit(seed, 2e7) for seed in (1, 2)], 25) for shape in NEAR_SHAPES),
        ("diabetes", list(diabetes_fits(3)), 8),
        *((str(shape), [shape.fit(1, 5e6)], 8) for shape in OTHER_SHAPES),
    ]
    header = ["Fit", "Steps", "neuralnet", "Native", "Ratio", "Target", "Identical"]
    print_table(header, (compare(*case) for case in cases))


if __name__ == "__main__":
    main()
