"""The CPU time and peak memory of `pdpe-r explain`, with its defaults, on long and wide files.

./run python -m benchmarks.command_scale [ROWSxCOLUMNS ...]
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.estimation_scale import memory_row, product_table
from benchmarks.timing import print_table

SIZES = ("20000x10", "100000x10", "1000000x10", "10000x200")


def write_file(size, path):
    X, y = product_table(size)
    table = X.round(4).assign(y=y.astype(int))
    table.to_csv(path, index=False, float_format="%g")
    return 8 * table.size


def measure(size, folder):
    # Elsewhere, since a child's peak starts from its parent's memory.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        input_bytes = pool.submit(write_file, size, folder / "table.csv").result()
    words = ["explain", folder / "table.csv", "--target", "y", "--out", folder / size]
    program = [sys.executable, "-c", "from pdpe_r.cli import main; main()"]
    with subprocess.Popen([*program, *words], stdout=subprocess.DEVNULL) as command:
        _, status, usage = os.wait4(command.pid, 0)
    assert status == 0
    return memory_row(size, usage.ru_utime + usage.ru_stime, usage, input_bytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        rows = (measure(size, Path(name)) for size in sys.argv[1:] or SIZES)
        print_table(["Table", "CPU time", "Peak memory", "Three times the input plus 500 MB"], rows)
