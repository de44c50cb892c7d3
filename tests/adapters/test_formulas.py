"""statsmodels: frozen terms, left sides, domains, and parameters that are not X's columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from pdpe_r import InputError, explain, two_stage
from tests.adapters.cohort import NAMES, X, check, cohort, data, effects, y

BINOMIAL = sm.families.Binomial()


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request, monkeypatch):
    monkeypatch.setattr("statsmodels.formula.options.formula_engine", request.param)


def test_a_formulas_columns_are_those_that_its_terms_read(engine):
    table = X.assign(y=y, log=data.years, **{"the stage": data.stage})
    terms = "np.log(age) + C(age > 60) + center(dose):sex + C(Q('the stage'), Treatment(1))"
    result = explain(smf.logit(f"y ~ {terms}", table).fit(disp=0), table)
    assert [f.kind for f in result.features] == [*["continuous"] * 2, "binary", "categorical"]
    assert list(result.excluded) == ["y", "log"]


@pytest.mark.parametrize(
    ("term", "written_out"),
    [
        ("I(age - np.mean(age))", "age"),
        ("I((age - age.mean()) / age.std())", "age"),
        ("I(age > np.median(age))", f"I(age > {data.age.median()})"),
    ],
)
def test_a_statistic_of_the_training_rows_is_frozen(term, written_out, engine):
    found, right = (
        smf.logit(f"y ~ {t} + dose + sex", data).fit(disp=0) for t in (term, written_out)
    )
    check(found, right.predict, X, y, pairs="all")
    check(found, right.predict, X[X.age > 45])


@pytest.mark.parametrize("term", ["age.rank()", "pd.qcut(age, 3)"])
def test_a_term_that_cannot_be_frozen_is_named(term):
    with pytest.raises(InputError, match=term.replace("(", r"\(").replace(")", r"\)")):
        explain(smf.logit(f"y ~ {term} + dose", data).fit(disp=0), X)


def test_a_function_that_has_changed_since_the_fit_is_found_out():
    scale = {"by": 10}

    def decades(age):
        return age / scale["by"]

    results = smf.ols("value ~ decades(age) + dose", data).fit()
    scale["by"] = 5
    with pytest.raises(InputError, match="differ from its fitted values"):
        explain(results, X)


@pytest.mark.parametrize("term", ["bs(age, df=4)", "np.log(81 - age)"])
def test_a_step_out_of_a_terms_domain_names_the_column(term):
    results = smf.ols(f"value ~ dose + {term}", data).fit()
    with (
        pytest.raises(InputError, match=rf"once 'age' is moved \(in {term[:2]}"),
        np.errstate(all="ignore"),
    ):
        explain(results, X)
    assert list(effects(results, X, exclude="age").index) == ["dose"]


def test_a_logged_outcome_is_carried_into_labels_tests_and_refits(engine):
    large = cohort(2000)
    results = smf.ols("np.log(cost) ~ age + dose + sex", large).fit()
    assert "predicted np.log(cost)" in explain(results, large[NAMES]).methods()
    held_out = cohort(1500, seed=1)
    for rows in (large, held_out):
        for outcome in (rows.cost, np.log(rows.cost)):
            result = explain(results, rows[NAMES], outcome)
            assert "predicted np.log(cost)" in result.methods()
            assert result.interactions.p_value.min() > 0.005
    found = effects(results, large[NAMES], large.cost, refits=30).std_error["sex"]
    assert found == pytest.approx(results.bse["sex"], rel=0.35)


def test_a_fit_function_gets_the_outcome_as_it_was_given():
    def fit(X, y):
        return smf.ols("np.log(cost) ~ age + dose + sex", X.assign(cost=y)).fit()

    own, given = (effects(fit(X, data.cost), X, data.cost, refits=4, fit=f) for f in (None, fit))
    assert_allclose(own.std_error, given.std_error)


def test_a_left_side_that_names_the_other_class():
    table = data.assign(low=y.map({0: "no", 1: "yes"}))
    right = smf.logit("y ~ age + dose + sex", table).fit(disp=0)
    for left in ("I((low == 'no') * 1)", "I(low == 'no')", "low"):
        results = smf.glm(f"{left} ~ age + dose + sex", table, family=BINOMIAL).fit()
        check(results, right.predict, X, table.low, positive="yes", refits=2)
    result = explain(smf.glm("I(low == 'no') ~ age", table, family=BINOMIAL).fit(), X, table.low)
    assert result.record["quantity"] == "predicted probability that I(low == 'no')"
    assert result.effects.estimate[0] < 0


def test_successes_and_failures():
    table = data.assign(cured=(data.share * 20).round(), ill=lambda d: 20 - d.cured + d.stage)
    results = smf.glm("cured + ill ~ age + dose + sex", table, family=BINOMIAL).fit()
    check(results, results.predict, X, table.cured, refits=2)
    assert "cured / (cured + ill)" in explain(results, X).methods()


def test_a_share_is_no_class():
    results = smf.glm("share ~ age", data, family=BINOMIAL).fit()
    assert explain(results, X, data.share).record["quantity"] == "predicted share"


def test_the_rows_that_the_fit_left_out_are_left_out():
    gappy = data.assign(dose=data.dose.where(data.index % 10 > 0))
    results = smf.logit("y ~ age + dose + sex", gappy).fit(disp=0)
    result = explain(results, gappy[NAMES], y, by=data.race.to_numpy(), refits=2)
    expected = effects(results, gappy[NAMES].dropna()).estimate
    assert_allclose(result.overall.effects.estimate, expected)
    assert "40 rows with missing values are left out" in result.caveats[0]


def test_categories_in_another_order_or_as_text():
    factors = data.astype({"race": pd.CategoricalDtype(["white", "black", "other"])})
    results = smf.ols("value ~ age + dose + sex + race", factors).fit()
    for rows in (data, data.astype({"race": "category"})):
        found = effects(results, rows, reference={"race": "white"}).estimate["race"]
        assert_allclose(found, results.params.filter(like="race"))
    with pytest.raises(InputError, match="knows 'race' as 'white'"):
        explain(results, data.assign(race=data.race.str.title()))


def test_a_constant_of_any_name_and_in_any_place():
    def design(rows):
        return rows[["age"]].assign(one=1.0, dose=rows.dose, sex=rows.sex)

    results = sm.NegativeBinomial(data.visits, design(X)).fit(disp=0)
    check(results, lambda d: results.predict(design(d)))
    arrays = sm.NegativeBinomial(data.visits.to_numpy(), design(X).to_numpy()).fit(disp=0)
    assert_allclose(effects(arrays, X, refits=2).estimate, effects(results, X).estimate)


def test_results_that_were_saved_or_stripped_of_their_data():
    results = smf.logit("y ~ np.log(age) + dose + sex", data).fit(disp=0)
    expected = effects(results, X).estimate
    assert_allclose(effects(pickle.loads(pickle.dumps(results)), X, refits=2).estimate, expected)
    results.remove_data()
    assert_allclose(effects(results, X, y).estimate, expected)


def test_exposures_and_groups_reach_the_tests():
    counts = smf.poisson("visits ~ age + dose + sex", data, exposure=data.years).fit(disp=0)
    stated = explain(counts, X, data.visits, time=data.years, family="count")
    result = explain(counts, X, data.visits)
    assert_allclose(result.interactions.p_value, stated.interactions.p_value)
    assert "predicted rate" in result.methods()
    grouped = smf.gee("y ~ age + dose + sex", "clinic", data, family=BINOMIAL).fit()
    assert explain(grouped, X, y).record["clusters"] == 25


def test_stage_two_refits_a_formula_with_its_products():
    results = smf.ols("value ~ age + dose + sex", data).fit()
    stages = two_stage(X, data.value, model=results, select=[("dose", "sex")], centre=False)
    wider = smf.ols("value ~ age + dose * sex", data).fit()
    expected = wider.params["dose:sex"] * (X.dose * X.sex).std()
    assert_allclose(stages.second.effects.estimate.iloc[-1], expected)
    assert stages.quality.r_squared[0] > 0.5
