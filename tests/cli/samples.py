"""A small table with every kind of column, and the way to read one as the command does."""

import numpy as np
import pandas as pd

from pdpe_r.cli.explain import command
from pdpe_r.cli.reading.choices import Choices
from pdpe_r.cli.reading.dataset import prepare
from pdpe_r.files.formats import read_table
from pdpe_r.files.table import FileOptions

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


def load(path, target="died", file=None, model=None, **columns):
    table = read_table(path, FileOptions(target, **(file or {})))
    given = command.make_context("explain", [str(path), "--target", target, "--out", "."]).params
    return prepare(table, Choices(given | columns, list(table.frame)), model)


def assert_same_data(dataset, table, features=FEATURES, target="died"):
    expected = table[[*features, target]].dropna()
    assert list(dataset.X) == features
    assert dataset.y.tolist() == expected[target].tolist()
    for name in features:
        assert dataset.X[name].tolist() == expected[name].tolist(), name
