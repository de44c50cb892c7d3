import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pdpe_r import ConvergenceError, InputError, Network, fit_network, shapley, simulate


def cell_means(X, y):
    """A model that predicts the mean outcome of the training rows with the same values."""
    means = y.groupby([X[name] for name in X]).mean().rename("mean").reset_index()
    return lambda rows: rows[list(X)].merge(means, how="left")["mean"]


@pytest.fixture(scope="module")
def data():
    table = simulate("2-2", n=200, seed=2)
    return table[["X1", "X2", "X3", "X6"]], table["Y"]


def test_three_features_worked_by_hand():
    # On the eight corners, y = 8abc + 4ab + 2a. For the corner (1, 1, 1) the fits predict
    #   {} 3,  a 6,  b 5,  c 4,  ab 10,  ac 8,  bc 7,  abc 14.
    # Joining first or last has weight 1/3, and joining one other feature 1/6:
    #   a: (6 - 3)/3 + (10 - 5)/6 + (8 - 4)/6 + (14 - 7)/3  = 29/6
    #   b: (5 - 3)/3 + (10 - 6)/6 + (7 - 4)/6 + (14 - 8)/3  = 23/6
    #   c: (4 - 3)/3 + (8 - 6)/6  + (7 - 5)/6 + (14 - 10)/3 = 14/6
    X = pd.DataFrame(list(np.ndindex(2, 2, 2)), columns=list("abc"))
    y = 8 * X.a * X.b * X.c + 4 * X.a * X.b + 2 * X.a
    result = shapley(None, X.tail(1), X, "retrain", y=y, fit=cell_means)
    np.testing.assert_allclose(result.values, [[29 / 6, 23 / 6, 14 / 6]])
    assert (result.base, result.record["subsets"], result.std_error) == (3, 8, None)


def test_a_copy_that_the_model_ignores_shares_the_credit():
    X = pd.DataFrame({"a": [0.0, 1, 2, 3], "copy": [0.0, 1, 2, 3], "constant": 1.0})
    result = shapley(LinearRegression(), X, method="retrain", y=2 * X.a)
    np.testing.assert_allclose(result.values, np.outer(X.a - 1.5, [1, 1, 0]))


@pytest.mark.parametrize("fitted", [Network(threshold=0.5).fit, LogisticRegression().fit])
def test_values_add_up_to_the_models_own_prediction_less_the_training_mean(data, fitted):
    X, y = data
    model = fitted(X, y)
    result = shapley(model, X.head(20), X, "retrain", y=y)
    expected = model.predict_proba(X.head(20))[:, 1] - y.mean()
    np.testing.assert_allclose(result.values.sum(axis=1), expected, rtol=0, atol=1e-13)


# Only our own arithmetic has a fixed order; the library's depends on the machine's BLAS.
@pytest.mark.parametrize(
    ("template", "tolerance"), [(Network(threshold=0.5), 0), (LogisticRegression(), 1e-12)]
)
def test_neither_column_order_nor_workers_change_a_value(data, template, tolerance):
    X, y = data
    expected = shapley(template, X, method="retrain", y=y, jobs=1).values
    values = shapley(template, X.iloc[:, ::-1], method="retrain", y=y, jobs=2).values
    np.testing.assert_allclose(values[X.columns], expected, rtol=0, atol=tolerance)


def test_a_column_that_the_model_leaves_out_gets_nothing(data):
    X, y = data[0][["X1", "X2"]].assign(id=range(200)), data[1]
    result = shapley(Network(threshold=0.5), X, method="retrain", y=y)
    assert (result.record["subsets"], result.values["id"].any()) == (4, False)
    assert "No fit uses 'id'" in result.summary()


def test_text_labels_and_columns(data):
    X, y = data[0].assign(X6=data[0].X6.map({0: "no", 1: "yes"})), data[1]
    words = y.map({0: "control", 1: "cancer"})
    model = fit_network(X, words, threshold=0.5, positive="cancer")
    result = shapley(model, X, method="retrain", y=words)
    assert result.base == y.mean()
    assert np.sign(result.importance()[["X1", "X2", "X6"]]).tolist() == [1, -1, 1]
    with pytest.raises(InputError, match="which class is positive"):
        shapley(LogisticRegression(), data[0], method="retrain", y=words)


def test_many_features_are_sampled_with_an_honest_error():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 14))).add_prefix("x")
    y = pd.Series([-1.0, 0, 1])

    def fit(table, y):
        # Three features earn 1 only together, so each has the value 1/3.
        return lambda rows: np.full(len(rows), float({"x0", "x1", "x2"} <= set(table)))

    runs = [shapley(None, X, None, "retrain", seed, y=y, fit=fit, samples=24) for seed in range(8)]
    values = np.array([run.values.iloc[0] for run in runs])
    errors = np.array([run.std_error.iloc[0] for run in runs])
    np.testing.assert_allclose(values.sum(axis=1), 1)
    assert not values[:, 3:].any()
    # A pair of orders gives a feature 1/2 unless it lies in the middle, which it does 1 time in 3.
    true_error = np.sqrt(1 / 18 / 12)
    assert errors[:, :3].mean() == pytest.approx(true_error, rel=0.15)
    assert np.abs(values[:, :3] - 1 / 3).max() < 3.5 * true_error
    assert "sampled" in runs[0].summary()


def test_failures_name_the_subset_and_the_way_out(data):
    X, y = data
    with pytest.raises(ConvergenceError, match=r"On the columns 'X1'.*stepmax"):
        shapley(Network(stepmax=5), X, method="retrain", y=y)
    scaler = make_column_transformer((StandardScaler(), ["X1", "X2"]))
    with pytest.raises(InputError, match=r"'X1' alone.*pass `fit`"):
        shapley(make_pipeline(scaler, LogisticRegression()).fit(X, y), X, method="retrain", y=y)
    with pytest.raises(InputError, match="Pass `fit`"):
        shapley(lambda rows: rows.X1, X, method="retrain", y=y)
