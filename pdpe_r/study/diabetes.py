"""The Pima diabetes data, and the paper's preparation of it."""

from importlib.resources import files

import pandas as pd

CREDIT = (
    "Pima Indians Diabetes data: National Institute of Diabetes and Digestive and Kidney "
    "Diseases, as distributed in the R package mlbench 2.1-8, with Kaggle's column names."
)
OUTCOME = "Outcome"
ZERO_MEANS_MISSING = ["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"]
TRAINING_SHARE = 0.9
# Split s, counted from 1, is drawn with the seed SEED + s.
SEED = 4_000_000


def load_diabetes() -> pd.DataFrame:
    """The 768 rows as published: eight measurements and the 0/1 `Outcome`."""
    with (files("pdpe_r.study") / "data" / "diabetes.csv").open("rb") as source:
        return pd.read_csv(source, float_precision="round_trip")


def corrected_diabetes() -> pd.DataFrame:
    """Each impossible zero becomes the mean of its column's other values."""
    data = load_diabetes()
    measured = data[ZERO_MEANS_MISSING].where(data[ZERO_MEANS_MISSING] != 0)
    return data.assign(**measured.fillna(measured.mean()))


def prepared_diabetes() -> tuple[pd.DataFrame, pd.Series]:
    """X, corrected and z-scored over all rows, and y."""
    x = corrected_diabetes()
    y = x.pop(OUTCOME)
    return (x - x.mean()) / x.std(), y
