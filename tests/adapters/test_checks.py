"""Right models wrapped in faults never get through, and weak or noisy ones always do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    QuantileRegressor,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from pdpe_r import InputError, compare, explain, shapley
from tests.adapters.cohort import X, data, effects, y

STATISTICS = [
    lambda v: v - v.mean(),
    lambda v: v / v.std(),
    lambda v: v - v.min(),
    lambda v: v / v.abs().max(),
    lambda v: 1.0 * (v > v.median()),
    lambda v: v.rank(pct=True),
    lambda v: v.clip(upper=v.quantile(0.9)),
    lambda v: v.shift(fill_value=0),
]
DERIVATIONS = [
    lambda d: d.a**2,
    lambda d: (d.b - 0.3) ** 3,
    lambda d: np.log(d.a + 10),
    lambda d: d.a * d.b,
    lambda d: (d.a - 1) * (d.c - 2),
    lambda d: np.maximum(d.b - 0.25, 0),
    lambda d: np.sin(d.a),
    lambda d: d.a + d.b,
]


def drawn(seed):
    """A table, an outcome, and a model of it that goes by position."""
    random = np.random.default_rng(seed)
    rows, width = random.integers(400, 1200), random.integers(3, 6)
    table = pd.DataFrame(random.normal(size=(rows, width)), columns=list("abcde")[:width])
    slopes = random.permutation([1.6, -1.2, 0.4, -0.3, 0][:width])
    outcome = pd.Series(random.random(rows) < expit(table @ slopes + random.normal() / 2), name="y")
    models = [LogisticRegression(), RandomForestClassifier(8, min_samples_leaf=20, random_state=0)]
    model = models[seed % 3 == 0].fit(table.to_numpy(), outcome)
    return random, table, outcome, model


@pytest.mark.parametrize("seed", range(8))
def test_no_fault_gets_through(seed):
    random, table, outcome, model = drawn(seed)

    def right(rows):
        return model.predict_proba(rows.to_numpy())[:, 1]

    strongest = table.corrwith(outcome).abs().idxmax()
    statistic, derive = STATISTICS[seed % 8], DERIVATIONS[seed % 8]
    shuffled = list(np.roll(table.columns, random.integers(1, table.shape[1])))
    faults = {
        "other class": lambda d: 1 - right(d),
        "log-odds": lambda d: logit(right(d).clip(0.001, 0.999)),
        "other rows": lambda d: right(d.assign(**{strongest: statistic(d[strongest])})),
        "another order|other class": lambda d: right(d[shuffled]),
    }
    effects(right, table, outcome)
    for message, faulty in faults.items():
        with pytest.raises(InputError, match=message):
            effects(faulty, table, outcome)

    def with_extra(rows):
        return right(rows[table.columns]) + rows.extra / 10

    expected = effects(lambda d: with_extra(d.assign(extra=derive(d))), table).estimate
    wide = table.assign(extra=derive(table))
    try:
        assert_allclose(effects(with_extra, wide).estimate, expected, atol=1e-6)
    except InputError as refusal:
        assert "`derived`" in str(refusal)
        assert_allclose(effects(with_extra, wide, derived={"extra": derive}).estimate, expected)


@pytest.mark.parametrize("seed", range(6))
def test_weak_and_noisy_models_get_through(seed):
    random, table, outcome, model = drawn(seed)
    few, noise = table[:25], random.permutation(outcome)
    coarse = table.round()
    for weak, rows, labels in [
        (DecisionTreeClassifier(random_state=0).fit(few, outcome[:25]), table, outcome),
        (LogisticRegression(C=1e-5).fit(table.to_numpy(), outcome), table, outcome),
        (LogisticRegression(C=1e6).fit(few.to_numpy(), outcome[:25]), table, outcome),
        (LinearRegression().fit(few, outcome[:25]), table, outcome.astype(int)),
        (
            KNeighborsClassifier(algorithm="brute").fit(coarse[:99] / 3, outcome[:99]),
            coarse / 3,
            outcome,
        ),
        (model, table, noise),
        (lambda d, random=random: expit(d.a + random.normal(size=len(d))), table, noise),
    ]:
        assert len(effects(weak, rows, labels)) == table.shape[1]


def test_a_batch_statistic_names_its_column_whatever_the_table_and_the_method():
    def centred(rows):
        return expit(rows.dose + (rows.age - rows.age.mean()) / 20)

    large = pd.concat([X] * 125, ignore_index=True)
    for run in (
        lambda: explain(centred, large),
        lambda: shapley(centred, X[:30]),
        lambda: compare(centred, X),
    ):
        with pytest.raises(InputError, match="other rows that it is given, through 'age',"):
            run()


@pytest.mark.parametrize(
    "transform", [np.log, np.log1p, np.log10, np.sqrt, lambda v: v / 1000, lambda v: v * 1000]
)
def test_a_model_of_a_transformed_outcome_needs_that_outcome(transform):
    model = LinearRegression().fit(X, transform(data.cost))
    with pytest.raises(InputError, match="Pass y as the model was trained on it"):
        explain(model, X, data.cost)
    assert "predicted cost" in explain(model, X, transform(data.cost)).methods()
    assert "predicted cost" not in explain(model, X, data.cost, output="value").methods()


def test_the_link_of_a_count_is_not_the_count():
    counts = PoissonRegressor().fit(X, data.visits)
    with pytest.raises(InputError, match="only as its logarithm"):
        explain(lambda d: np.log(counts.predict(d)), X, data.visits)


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.95])
def test_a_quantile_is_on_the_outcomes_scale(quantile):
    for outcome in (data.cost, data.visits, data.value):
        model = QuantileRegressor(quantile=quantile, alpha=0).fit(X, outcome)
        assert explain(model, X, outcome, pairs=None).output == "value"


def test_columns_in_another_order_than_a_nameless_model_was_trained_on():
    model = LogisticRegression().fit(X.to_numpy(), y)
    with pytest.raises(InputError, match="such as 'age', 'dose', 'sex'"):
        explain(model, X[["dose", "sex", "age"]], y)


def test_shapley_values_of_one_row_check_the_model_on_the_background():
    with pytest.raises(InputError, match="other rows"):
        shapley(lambda d: d.dose - d.dose.mean(), X[:1], X[:50])


def test_compare_moves_derived_columns_for_every_method():
    wide = X.assign(age2=X.age**2)
    found = compare(lambda d: d.age2 / 99 + d.dose, wide, methods=["shap"], rows=20)
    expected = compare(lambda d: d.age**2 / 99 + d.dose, X, methods=["shap"], rows=20)
    pd.testing.assert_frame_equal(found.scores, expected.scores)


def test_compare_checks_the_outcome():
    with pytest.raises(InputError, match="other class"):
        compare(lambda d: expit(d.dose), X, y)


def test_a_failure_on_unchanged_rows_is_not_blamed_on_a_move():
    with pytest.raises(InputError, match=r"unchanged rows of X.*weight"):
        explain(lambda d: d["weight"], X)
