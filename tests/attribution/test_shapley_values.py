import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from pdpe_r import InputError, fit_network, shapley, simulate
from pdpe_r.attribution.shapley_result import signed_importance
from pdpe_r.effects.predictor import Predictor

METHODS = ["exact", "iml", "sampled"]


def third_order(rows):
    return expit(rows.X1 * rows.X2 * rows.X6 + rows.X3 * rows.X4 - rows.X7) + rows.X5**2 / 10


def by_definition(model, row, background):
    """The mean gain over every order of the features."""
    values = pd.Series(0.0, background.columns)
    orders = list(permutations(background.columns))
    for order in orders:
        table = background.copy()
        for name in order:
            before = np.mean(model(table))
            table[name] = row[name].iloc[[0] * len(table)].set_axis(table.index)
            values[name] += np.mean(model(table)) - before
    return values / len(orders)


@pytest.fixture(scope="module")
def data():
    table = simulate("3-2", n=300, seed=1)
    return table.drop(columns="Y"), table["Y"]


@pytest.fixture(scope="module")
def network(data):
    return fit_network(*data, threshold=0.5)


@pytest.fixture(scope="module")
def patients():
    return pd.DataFrame(
        {
            "race": pd.Categorical(["b", "a", "c", None, "a", "b"]),
            "age": pd.array([50, None, 70, 40, 40, 65], dtype="Int64"),
            "site": ["x", "y", "x", "y", None, "x"],
            "smoker": [True, False, False, True, True, False],
        },
        index=list("uvwxyz"),
    )


def clinical(rows):
    age = rows["age"].fillna(90).astype(float) / 50
    return age * (rows["race"] == "b") * rows["smoker"] + age * rows["site"].isna() + rows["smoker"]


@pytest.mark.parametrize("kind", ["network", "third order"])
def test_exact_equals_shaps_exact_explainer(data, network, kind):
    import shap

    X = data[0].astype(float)
    model = network if kind == "network" else third_order
    function = third_order if kind != "network" else lambda rows: network.predict_proba(rows)[:, 1]
    theirs = shap.ExactExplainer(function, X.tail(30))(X.head(4), silent=True)
    ours = shapley(model, X.head(4), X.tail(30))
    np.testing.assert_allclose(ours.values, theirs.values, rtol=0, atol=1e-10)
    assert ours.base == pytest.approx(theirs.base_values[0], abs=1e-12)


def test_exact_equals_the_definition_with_mixed_dtypes_and_missing_values(patients):
    values = shapley(clinical, patients).values
    for label in "uv":
        expected = by_definition(clinical, patients.loc[[label]], patients)
        np.testing.assert_allclose(values.loc[label], expected, atol=1e-13)


@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(1, 200), st.sampled_from([3, 2**16]))
def test_a_linear_model_has_its_closed_form(seed, p, count, batch_rows):
    random = np.random.default_rng(seed)
    slopes, count = random.normal(size=p), min(count, batch_rows)
    X, background = random.integers(3, size=(2, p)), random.integers(3, size=(count, p))
    model = Predictor(lambda rows: rows.to_numpy() @ slopes, "linear", batch_rows=batch_rows)
    expected = (X - background.mean(axis=0)) * slopes
    np.testing.assert_allclose(shapley(model, X, background).values, expected, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_the_model_gets_its_own_dtypes(patients, method):
    def checked(rows):
        assert rows.dtypes.equals(patients.dtypes)
        return clinical(rows)

    result = shapley(
        checked, patients, method=method, samples={"iml": 10_000, "sampled": 200}.get(method)
    )
    assert result.values.index.equals(patients.index)
    np.testing.assert_allclose(result.values, shapley(clinical, patients).values, atol=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_column_order_changes_no_value(data, network, patients, method):
    for model, X in ((network, data[0].head(8)), (clinical, patients)):
        expected = shapley(model, X, method=method).values
        backwards = X[X.columns[::-1]]
        for rows, background in ((backwards, None), (backwards, X), (X, backwards)):
            values = shapley(model, rows, background, method).values
            assert list(values.columns) == list(rows.columns)
            np.testing.assert_allclose(values[X.columns], expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("method", ["exact", "sampled"])
def test_values_add_up_over_the_whole_background(data, network, method):
    X = data[0]
    result = shapley(network, X.head(5), X, method)
    probability = network.predict_proba(X)[:, 1]
    np.testing.assert_allclose(result.values.sum(axis=1), probability[:5] - probability.mean())
    np.testing.assert_allclose(result.prediction, probability[:5])


def test_a_default_background_is_a_stated_sample(data, network):
    result = shapley(network, data[0])
    assert result.record["background_rows"] == 100
    assert "100 random rows" in result.summary()
    assert shapley(network, data[0], method="iml").record["background_rows"] == 300


def test_sampled_is_exact_for_pairs_of_tiny_features_and_leaves_numpys_generator():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 5)) * 1e-10, columns=list("abcde"))

    def pairs(rows):
        return rows.a * rows.b * 1e20 + rows.c * 1e10

    before = np.random.get_state()[1].copy()  # noqa: NPY002
    sampled = shapley(pairs, X, method="sampled", samples=2).values
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    np.testing.assert_allclose(sampled, shapley(pairs, X).values, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_threads_agree_and_seeds_matter(data, network, method):
    def run(seed):
        return shapley(network, data[0].head(4), data[0].tail(20), method, seed).values

    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(run, [1, 1, 2])
    assert first.equals(again)
    assert first.equals(other) == (method == "exact")


@pytest.mark.parametrize("method", METHODS)
def test_a_one_hot_group_moves_as_one(method):
    plain = pd.DataFrame({"age": [1.0, 2, 3, 4, 5, 6], "race": list("abcabc")})
    coded = pd.get_dummies(plain)

    def model(rows):
        assert (rows.filter(like="race").sum(axis=1) == 1).all()
        return rows.age * rows.race_b

    grouped = shapley(model, coded, method=method, groups={"race": list(coded.columns[1:])})
    expected = shapley(lambda rows: rows.age * (rows.race == "b"), plain, method=method)
    pd.testing.assert_frame_equal(grouped.values, expected.values)


def test_the_other_class_has_opposite_values(data, network):
    X = data[0].head(10)
    np.testing.assert_allclose(
        shapley(network, X, positive=0).values, -shapley(network, X).values, atol=1e-14
    )


def test_a_background_in_other_dtypes_is_matched(patients):
    background = patients.astype({"race": object, "age": float})
    expected = shapley(clinical, patients).values
    pd.testing.assert_frame_equal(shapley(clinical, patients, background).values, expected)
    with pytest.raises(InputError, match="'age' holds Int64 in X but"):
        shapley(clinical, patients, patients.assign(age="old"))
    with pytest.raises(InputError, match="background lacks the columns 'site'"):
        shapley(clinical, patients, patients.drop(columns="site"))


def test_a_network_names_a_missing_value(data, network):
    X = data[0].head(5).copy()
    X.loc[X.index[2], "X3"] = np.nan
    with pytest.raises(InputError, match="1 in 'X3'"):
        shapley(network, data[0].head(5), X)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((5, 17), {}, "limit of 16. Use method='sampled' or method='iml'"),
        ((40_000, 16), {}, "predictions is past the limit.*fewer rows"),
        ((1, 3), {}, "Pass `background`"),
        ((5, 3), {"background": np.zeros((5, 2))}, "background has 2 columns"),
        ((5, 1), {"method": "iml"}, "Use method='exact'"),
        ((5, 3), {"method": "kernel"}, "'exact', 'iml', 'sampled', 'retrain'"),
        ((5, 3), {"engine": "r"}, "'r' with method='iml'"),
        ((5, 3), {"samples": 10}, "draws no samples"),
        ((5, 3), {"method": "iml", "samples": 0}, "samples must be a whole number"),
        ((5, 3), {"seed": 1.5}, "seed must be a whole number"),
        ((5, 3), {"y": [1] * 5}, "only by method='retrain'"),
        ((5, 3), {"method": "retrain"}, "needs `y`"),
        ((5, 3), {"groups": {"g": ["X1", "X9"]}}, "'X9'"),
    ],
)
def test_an_impossible_request_is_refused_before_any_work(shape, options, message):
    def model(rows):
        assert len(rows) <= 128, "more than the checks of a model ask for"
        return np.zeros(len(rows))

    with pytest.raises(InputError, match=message):
        shapley(model, np.zeros(shape), **options)


@pytest.mark.parametrize("method", ["exact", "iml"])
def test_memory_does_not_grow_with_the_predictions(method):
    X = np.random.default_rng(0).normal(size=(60 if method == "exact" else 6000, 10))
    shapley(lambda rows: rows.X1, X[:2], method=method)
    tracemalloc.start()
    shapley(lambda rows: rows.X1, X, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # All the rows at once would take 300 MB or more.


def test_the_fair_summary_recovers_signs(patients):
    def model(rows):
        return -rows.age.fillna(50) / 10 - (rows.site == "y") + rows.smoker - (rows.race == "c")

    importance = shapley(model, patients).importance()
    assert np.sign(importance).to_dict() == {"race": 1, "age": -1, "site": -1, "smoker": 1}
    assert importance["smoker"] == pytest.approx(0.5)
    assert signed_importance(np.array([[-1.0], [-2], [-3]]), np.full((3, 1), 0.1)) == [2]


def test_shaps_own_plots_take_the_result(patients):
    import matplotlib.pyplot as plt
    import shap

    plt.switch_backend("agg")
    result = shapley(clinical, patients)
    explanation = result.to_shap()
    assert isinstance(explanation, shap.Explanation)
    np.testing.assert_allclose(
        explanation.base_values + explanation.values.sum(axis=1), clinical(patients), atol=1e-13
    )
    labels = shap.plots.waterfall(explanation[0], show=False).figure.axes[0].get_yticklabels()
    assert "b = race" in [label.get_text() for label in labels]
    for plot in (
        shap.plots.bar,
        shap.plots.beeswarm,
        lambda e, show: shap.plots.scatter(e[:, "age"], show=show),
    ):
        plt.close("all")
        plot(explanation, show=False)
    plt.close("all")


def test_a_summary_shows_no_row_and_escapes_names():
    X = pd.DataFrame({"<b>x</b>": [1.0, 2, 4], "y": [3.0, 1, 0]}, index=["ann", "bo", "cy"])
    result = shapley(lambda rows: rows.sum(axis=1), X)
    assert "&lt;b&gt;x" in result._repr_html_()
    assert "ann" not in result._repr_html_() + repr(result)


@pytest.mark.r
def test_the_replay_equals_live_iml(data, network, patients):
    def by_position(rows):
        return rows.iloc[:, 0] * rows.iloc[:, 1] ** 2

    cases = (
        (network, data[0].iloc[:, ::-1]),
        (clinical, patients),
        (by_position, data[0][["X2", "X1"]]),
    )
    for model, X in cases:
        native = shapley(model, X.head(2), X, "iml", 7, samples=12)
        in_r = shapley(model, X.head(2), X, "iml", 7, samples=12, engine="r")
        assert (native.record["engine"], in_r.record["engine"]) == ("native", "r")
        np.testing.assert_allclose(native.values, in_r.values, rtol=0, atol=1e-12)
        np.testing.assert_allclose(native.variance, in_r.variance, rtol=0, atol=1e-12)
