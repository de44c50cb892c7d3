"""With --model, a file reaches the model as it was trained."""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import pdpe_r

ROWS = 240
random = np.random.default_rng(2)
CODES = pd.DataFrame({"age": random.integers(30, 80, ROWS), "arm": random.integers(1, 4, ROWS)})
CODES["y"] = np.where(random.logistic(size=ROWS) + CODES["arm"] > 2, 1, 2)
LABELS = {"arm": {1: "placebo", 2: "drug", 3: "surgery"}, "y": {1: "Yes", 2: "No"}}
WORDS = CODES.assign(**{name: CODES[name].map(labels) for name, labels in LABELS.items()})


@pytest.fixture
def effects(pdpe_r_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(file, *more, column="estimate"):
        words = ["explain", file, "--target", "y", "--out", "out", "--overwrite", "--json"]
        status, printed, errors = pdpe_r_command(*words, "--no-pairs", "--jobs", 1, *more)
        assert status == 0, errors
        return [row[column] for row in json.loads(printed)["effects"]]

    return run


def encoded(table):
    encoder = make_column_transformer((OneHotEncoder(), ["arm"]), remainder="passthrough")
    return make_pipeline(encoder, LogisticRegression()).fit(table[["age", "arm"]], table["y"])


@pytest.mark.parametrize(("table", "positive"), [(CODES, 1), (WORDS, "Yes")])
def test_an_spss_file_gives_a_model_the_codes_or_labels_that_it_knows(effects, table, positive):
    pyreadstat.write_sav(CODES, "a.sav", variable_value_labels=LABELS)
    joblib.dump(model := encoded(table), "m.pkl")
    expected = pdpe_r.explain(model, table[["age", "arm"]], positive=positive).effects
    assert effects("a.sav", "--model", "m.pkl") == pytest.approx(expected["estimate"].tolist())


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_booster_trained_on_categories_gets_them_from_a_csv(effects, library):
    module = pytest.importorskip(library)
    X = WORDS[["age", "arm"]].astype({"arm": pd.CategoricalDtype(LABELS["arm"].values())})
    if library == "xgboost":
        model = module.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)
    else:
        model = module.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)
    X.assign(y=2 - CODES["y"]).to_csv("a.csv", index=False)
    joblib.dump(model.fit(X, 2 - CODES["y"]), "m.pkl")
    expected = pdpe_r.explain(model, X, reference={"arm": "drug"}).effects["estimate"]
    found = effects("a.csv", "--model", "m.pkl", "--reference", "arm=drug")
    assert found == pytest.approx(expected.tolist())


def test_one_off_text_is_in_no_file_and_the_saved_model_reads_the_table_again(effects):
    table = WORDS.assign(
        age=CODES["age"].mask(CODES.index < 4, 999),
        falls=random.poisson(0.5, ROWS),
        ticked=np.where(CODES.index % 3, np.nan, 1),
    )
    table.loc[:7, "arm"] = [f"Quillfeather {row}" for row in range(8)]
    table.to_csv("a.csv", index=False)
    own = effects("a.csv", "--latex", column="model_estimate")
    assert not [path for path in Path("out").rglob("*.*") if b"Quill" in path.read_bytes()]
    assert effects("a.csv", "--model", "out/network.json") == pytest.approx(own)

    joblib.dump(encoded(table), "m.pkl")
    assert len(effects("a.csv", "--model", "m.pkl")) == 3
    assert not [path for path in Path("out").rglob("*.*") if b"Quill" in path.read_bytes()]
