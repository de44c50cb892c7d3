import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from pdpe_r import InputError, compare, explain, fit_network, simulate
from pdpe_r.attribution import comparison
from pdpe_r.attribution.comparison_scores import agreement
from pdpe_r.attribution.lime_weights import lime_weights
from pdpe_r.results.style import figure_bytes

METHODS = ["pdpe", "shap", "lime", "permutation", "logistic"]


def risk(rows):
    dose = rows["$d_1$"].fillna(0)
    return expit(2 * rows.age - dose + 0.5 * (rows.sex == "m") + (rows.site == "c") - 0.5)


@pytest.fixture(scope="module")
def patients():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": random.normal(size=1500),
            "$d_1$": np.where(random.random(1500) < 0.1, np.nan, random.normal(size=1500)),
            "sex": random.choice(["f", "m"], 1500),
            "site": pd.Categorical(random.choice(list("abc"), 1500)),
            "noise": random.integers(10, size=1500),
        }
    ).rename(index="p{}".format)
    return X, (random.random(1500) < risk(X)).astype(int)


@pytest.fixture(scope="module")
def result(patients):
    return compare(risk, *patients, rows=20)


def test_every_method_finds_a_known_truth(result):
    table = result.table.set_index("feature")
    assert list(table.columns) == METHODS
    np.testing.assert_allclose(table.abs().sum(), 1)
    assert (table.abs().idxmax() == "age").all()
    assert (table.abs().idxmin() == "noise").all()
    signs = np.sign(table.drop(columns="permutation", index="noise"))
    assert signs.eq([1, -1, 1, 1], axis=0).all(axis=None)
    assert len(result.agreement) == 10
    assert (result.seconds > 0).all()
    assert result.rows.tolist() == [1500, 20, 20, 1500, 1500]
    assert "complete rows" in result.summary()
    assert "p1" not in result.summary()


def test_column_order_changes_no_score(patients, result):
    X, y = patients
    backwards = compare(risk, X.iloc[:, ::-1], y, rows=20).scores.iloc[::-1]
    np.testing.assert_allclose(backwards[METHODS], result.scores[METHODS], atol=1e-12)


def test_scores_equal_their_own_libraries():
    from sklearn.inspection import permutation_importance

    data = simulate("2-1", n=2000, seed=1)
    X, y = data.drop(columns="Y"), data["Y"]
    model = LogisticRegression(C=np.inf, tol=1e-10).fit(X, y)
    scores = compare(model, X, y, methods=["permutation", "logistic"]).scores
    steps = np.where(X.nunique() > 2, X.std(), 1)
    np.testing.assert_allclose(scores["logistic"], model.coef_[0] * steps, atol=1e-5)
    np.testing.assert_allclose(scores["pdpe"], explain(model, X, pairs=None).effects["estimate"])
    theirs = permutation_importance(model, X, y, scoring="neg_brier_score", random_state=0)
    np.testing.assert_allclose(scores["permutation"], theirs.importances_mean, atol=0.01)


def test_lime_weights_follow_limes_default_explainer():
    from lime.lime_tabular import LimeTabularExplainer

    X = simulate("2-1", n=500, seed=1)[["X1", "X2", "X3", "X6"]].to_numpy(dtype=float)

    def probability(rows):
        return expit(np.asarray(rows) @ [1, -0.6, 0.4, 0.7])

    theirs = LimeTabularExplainer(X, categorical_features=[3], random_state=0)
    for row, ours in zip(X, lime_weights(probability, X[:3], X).values.to_numpy(), strict=False):
        explanation = theirs.explain_instance(
            row, lambda rows: np.column_stack([1 - probability(rows), probability(rows)])
        )
        expected = [weight for _, weight in sorted(explanation.as_map()[1])]
        np.testing.assert_allclose(ours, expected, atol=0.03)


def test_agreement_by_hand():
    scores = pd.DataFrame(
        {"pdpe": [4, -3, 2, 1.0], "shap": [3, 4, 2, -1.0], "permutation": [4, 3, 2, 1.0]}
    )
    table = agreement(scores, [True, True, True, False])
    assert table.iloc[0].tolist() == [
        "pdpe",
        "shap",
        pytest.approx(2 / 3),
        pytest.approx(0.8),
        False,
    ]
    assert np.isnan(table["same_sign"][1])
    assert table.iloc[1, 3:].tolist() == [pytest.approx(1), True]


def test_one_patient_in_or_out_of_the_sample(patients, result):
    X, shap = patients[0], result.local["shap"]
    for label in (shap.values.index[0], X.index.difference(shap.values.index)[0]):
        row = result.row(label).set_index("feature")
        assert row["shap"].sum() == pytest.approx(risk(X)[label] - shap.base)
        assert row.loc["age", "pdpe"] == result.explanation.row_effects.loc[label, "age"]
        assert row.loc["site", "contrast"] == "c vs a"
        assert row.loc["sex", "value"] == X.loc[label, "sex"]
    with pytest.raises(InputError, match="0 rows labelled 'nobody'"):
        result.row("nobody")


def test_figures_keep_names_as_text(patients, result):
    missing = patients[0]["$d_1$"].isna().idxmax()
    assert b"$d_1$" in figure_bytes(result.plot(), "svg")
    patient = figure_bytes(result.plot_row(missing), "svg")
    assert all(text in patient for text in (b"$d_1$ = missing", b"PDPE", b"SHAP", b"LIME"))


def test_one_hot_columns_a_negative_step_and_a_continuous_outcome(patients):
    X = pd.get_dummies(patients[0][["age", "site"]])
    y = 2 * X.age + 3 * X.site_c

    def model(rows):
        assert (rows.filter(like="site").sum(axis=1) == 1).all()
        return 2 * rows.age + 3 * rows.site_c

    result = compare(model, X, y, rows=8, steps={"age": -1})
    scores = result.scores.set_index("feature")
    np.testing.assert_allclose(scores[["pdpe", "logistic"]], [[-2, -2], [3, 3]])
    assert (scores.loc["age", ["shap", "lime"]] < 0).all()
    assert "Linear regression" in result.summary()


def test_separated_classes_get_a_stated_penalty(patients):
    X = patients[0][["age", "noise"]]
    result = compare(lambda rows: expit(rows.age), X, X.age > 0, methods=["logistic"])
    assert "ridge" in result.summary()
    assert result.table["logistic"][0] > 0.9


def test_what_cannot_run_is_said(patients, monkeypatch):
    monkeypatch.setattr(comparison, "find_spec", lambda name: None)
    result = compare(risk, patients[0], rows=4)
    assert list(result.labels) == ["pdpe", "shap"]
    assert "they need y" in result.summary()
    assert "LIME is left out" in result.summary()
    assert figure_bytes(compare(risk, patients[0], methods=[]).plot(), "svg")
    with pytest.raises(InputError, match="pass y"):
        compare(risk, patients[0], methods=["logistic"])
    with pytest.raises(InputError, match="'anchors'"):
        compare(risk, patients[0], methods=["anchors"])


def test_a_wide_network_is_sampled_and_the_result_pickles():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 14)))
    y = np.where(X[0] + np.random.default_rng(1).normal(size=300) > 0, "yes", "no")
    result = compare(fit_network(X, y, hidden=0), X, y, methods=["shap"], rows=10)
    assert result.record["shapley_method"] == "iml"
    assert pickle.loads(pickle.dumps(result)).row(7).equals(result.row(7))
