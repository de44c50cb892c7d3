"""A small table with every kind of column, and the way to read one as the command does."""

import numpy as np
import pandas as pd

from pdpe_r.analysis.options import Options
from pdpe_r.analysis.preparing import sample_for_fitting
from pdpe_r.cli.arguments import read_request
from pdpe_r.cli.explain import command
from pdpe_r.runtime.dialect import speaking

FEATURES = ["age", "bmi", "income", "sex", "région"]


def clinic_table(rows=150):
    random = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "patient_id": [f"P{number:04}" for number in range(rows)],
            "visit": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "age": random.integers(30, 85, rows),
            "bmi": random.normal(27, 4, rows).round(1),
            "income": random.integers(900, 90_000, rows),
            "sex": random.choice(["female", "male"], rows),
            "région": random.choice(["Genève", "São Paulo", "Zürich"], rows),
        }
    )
    risk = (table["age"] - 57) / 8 + (table["sex"] == "male") + random.logistic(size=rows)
    table["died"] = (risk > 0.5).astype(int)
    table.loc[[3, 40, 77], "bmi"] = np.nan
    table.loc[[9, 90], "sex"] = None
    return table


def load(path, *words, target="died"):
    """The sample that `pdpe-r explain` would fit, given these further words."""
    given = command.make_context("explain", [str(path), "--target", target, "--out", ".", *words])
    with speaking("shell"):
        request = read_request(path, given.params)
        return sample_for_fitting(request.X, request.y, Options(**request.arguments))


def cells(values):
    return values.astype(object).where(values.notna(), None).tolist()


def assert_same_data(sample, table, features=FEATURES, target="died"):
    assert list(sample.frame) == features
    assert sample.labels.tolist() == table[target].tolist()
    for name in features:
        assert cells(sample.frame[name]) == cells(table[name]), name
