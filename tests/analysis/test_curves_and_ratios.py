"""The means, ratios and curves of `explain`, against a model whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from pdpe_r import InputError, explain


def risk(rows):
    return expit(0.04 * (rows["age"] - 60) + 0.8 * rows["smoker"] + (rows["site"] == "b"))


@pytest.fixture(scope="module")
def X():
    random = np.random.default_rng(1)
    columns = {"age": random.normal(60, 10, 400), "smoker": random.integers(2, size=400)}
    return pd.DataFrame(columns).assign(site=random.choice(list("abc"), 400))


def test_the_means_before_and_after_a_move_and_their_ratio(X):
    effects = explain(risk, X, steps={"age": 10}).effects.set_index("contrast")
    moves = {
        "+10": (X, X.assign(age=X["age"] + 10)),
        "1 vs 0": (X.assign(smoker=0), X.assign(smoker=1)),
        "b vs a": (X.assign(site="a"), X.assign(site="b")),
    }
    for contrast, tables in moves.items():
        before, after = (risk(table).mean() for table in tables)
        found = effects.loc[contrast, ["mean_before", "mean_after", "ratio"]].astype(float)
        np.testing.assert_allclose(found, [before, after, after / before], rtol=1e-12)


def test_means_that_can_be_negative_have_no_ratio(X):
    assert explain(lambda rows: rows["age"] - 65, X).effects["ratio"].isna().all()
    assert explain(risk, X, scale="log-odds").effects["ratio"].isna().all()


def test_a_curve_sets_every_row_to_each_value(X):
    curves = explain(risk, X, curves={"age": [40, 75.5], "site": None}, by="smoker").curves
    assert curves["value"].tolist() == [40, 75.5, "a", "b", "c"] * 2
    for row in curves.itertuples():
        rows = X[X["smoker"] == row.group].assign(**{row.feature: row.value})
        assert row.estimate == pytest.approx(risk(rows).mean(), rel=1e-12)


def test_a_curve_spans_the_middle_of_the_data_by_default(X):
    values = explain(risk, X, curves="age").curves["value"]
    assert values.is_monotonic_increasing
    np.testing.assert_allclose(values.iloc[[0, -1]], X["age"].quantile([0.05, 0.95]), atol=0.3)


def test_refits_give_ratios_and_curves_their_intervals(X):
    X, y = X.drop(columns="site"), np.random.default_rng(2).random(len(X)) < risk(X)
    result = explain(LogisticRegression().fit(X, y), X, y, curves=["age"], refits=20, jobs=1)
    assert result.effects.eval("ratio_low < ratio < ratio_high").all()
    assert result.curves.eval("0 < conf_low < estimate < conf_high < 1").all()


def test_a_focus_keeps_the_numbers_of_its_features_and_their_pairs(X):
    whole, part = explain(risk, X), explain(risk, X, focus="age")
    assert part.effects["estimate"].tolist() == whole.effects["estimate"][:1].tolist()
    columns = ["feature_2", "estimate", "paper_t"]
    pd.testing.assert_frame_equal(part.interactions[columns], whole.interactions[columns][:3])


@pytest.mark.parametrize(
    ("curves", "message"),
    [
        ("weight", "`curves` names 'weight'"),
        ({"age": ["old"]}, "needs numbers"),
        ({"site": [1]}, "levels"),
    ],
)
def test_a_curve_that_makes_no_sense_is_refused(X, curves, message):
    with pytest.raises(InputError, match=message):
        explain(risk, X, curves=curves)
