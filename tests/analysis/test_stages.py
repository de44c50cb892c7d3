import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from pdpe_r import InputError, Network, NetworkEnsemble, explain, fit_network, two_stage
from pdpe_r.analysis.products import add_products

random = np.random.default_rng(8)
X = pd.DataFrame(
    {
        "age": random.normal(50, 10, 800),
        "dose": random.normal(5, 1, 800),
        "noise": random.normal(size=800),
    }
)


def truth(d):
    age, dose = (d.age - 50) / 10, d.dose - 5
    return expit(age + dose / 2 - age * dose)


y = pd.Series(np.where(random.random(800) < truth(X), "cancer", "control"), name="status")


def test_the_default_finds_the_pair_and_reports_on_the_model():
    result = two_stage(X.assign(id=range(800), site="A"), y, positive="cancer", refits=5, jobs=1)
    assert result.pairs == tuple(result.first.flagged_pairs)
    assert ("age", "dose") in result.pairs
    second = result.second.effects.set_index("feature")
    assert second.conf_high["age:dose"] < 0 < second.conf_low["age"]
    assert list(result.first.excluded) == ["id", "site"]
    assert result.quality.model.tolist() == ["model", "logistic regression"]
    assert result.quality.auc[0] > result.quality.auc[1] > 0.7
    assert "status = cancer" in result.summary()
    assert "age and dose" in result.methods()


def test_the_papers_rule_can_be_passed_in():
    def paper_rule(first):
        return first.interactions.query("paper_p < 0.05")[["feature_1", "feature_2"]].to_numpy()

    ill = y == "cancer"
    result = two_stage(X, ill, model=Network(threshold=0.5), select=paper_rule, centre=False)
    wider = X.assign(**{f"{p}:{q}": X[p] * X[q] for p, q in result.pairs})
    expected = explain(fit_network(wider, ill, threshold=0.5), wider).effects
    assert len(result.pairs) > 1
    assert_allclose(result.second.effects.estimate, expected.estimate)


def test_a_fitted_model_is_explained_as_it_is():
    model = LogisticRegression().fit(X[:100], y[:100])
    result = two_stage(X, y, model=model, positive="cancer", select=[("age", "dose")])
    assert result.first_model is model
    assert result.second_model.n_features_in_ == 3 + len(result.pairs) > 3


def test_a_model_that_cannot_learn_the_product_has_no_second_stage():
    fixed = two_stage(X, y, model=truth, positive="cancer")
    assert fixed.second is None
    assert "cannot be refitted" in fixed.summary()
    picky = make_pipeline(make_column_transformer(("passthrough", list(X))), LogisticRegression())
    result = two_stage(X, y, model=picky, positive="cancer")
    assert result.second is None
    assert "ignores 'age:dose'" in result.summary()


def test_a_continuous_outcome_and_a_category_coded_as_numbers():
    table = X.assign(arm=random.integers(1, 4, 800), w=random.uniform(1, 2, 800))
    amount = 10 * (table.arm == 2) + (table.arm == 3) * X.noise * 2 + random.normal(size=800)
    result = two_stage(table, amount, kinds={"arm": "categorical"}, weights="w")
    assert_allclose(result.effects.estimate[-2:], [10, 0], atol=0.7)
    assert result.second.effects.feature.tolist()[-2:] == ["noise:arm=2", "noise:arm=3"]
    assert result.first.excluded == {"w": "the weights"}
    assert result.quality.r_squared[0] > 0.9


def test_dropping_a_column_never_shifts_a_model_that_counts_columns():
    model = make_pipeline(make_column_transformer(("passthrough", [1, 2])), LogisticRegression())
    with pytest.raises(InputError, match="by position, but 'id' is left out"):
        two_stage(X.assign(id=range(800))[["id", *X]], y, model=model, positive="cancer")


def test_a_rare_level_does_not_cost_the_intervals():
    table = X.assign(ward=["icu"] + ["a", "b"] * 399 + ["a"])
    result = two_stage(table, y, positive="cancer", refits=6, pairs=None, jobs=1)
    assert result.record["failed_refits"] == 0
    assert len(result.quality) == 2


def test_products_are_centred_and_never_replace_a_column():
    product = add_products(X, [("age", "dose")])["age:dose"]
    assert_allclose(product, (X.age - X.age.mean()) * (X.dose - X.dose.mean()))
    with pytest.raises(InputError, match="already has a column"):
        add_products(X.assign(**{"age:dose": X.noise}), [("age", "dose")])


def test_the_outcome_among_the_features_is_refused():
    with pytest.raises(InputError, match="holds the outcome 'status'"):
        two_stage(X.assign(status=y), y, positive="cancer")


@pytest.mark.r
def test_both_engines_give_the_same_stages():
    native, in_r = (
        two_stage(X, y, model=Network(threshold=1), positive="cancer", engine=engine)
        for engine in ("native", "r")
    )
    assert (in_r.second_model.engine_, in_r.record["engine"]) == ("r", "r")
    assert_allclose(in_r.second.effects.estimate, native.second.effects.estimate, atol=1e-10)


def test_a_linear_models_positive_is_a_constraint_and_no_class():
    result = two_stage(X, X.dose + X.noise, model=Ridge(), select=[])
    assert_allclose(result.effects.estimate, [0, X.dose.std(), X.noise.std()], atol=0.01)


def test_lightgbm_has_a_second_stage():
    model = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1)
    result = two_stage(X, y, model=model, positive="cancer", select=[("age", "dose")])
    assert result.second.effects.feature.iloc[-1] == "age*dose"


def test_the_seed_of_a_pipelines_step_is_kept():
    model = make_pipeline(LogisticRegression(random_state=7))
    assert two_stage(X, y, model=model, positive="cancer").first_model[-1].random_state == 7


@pytest.mark.parametrize("select", ["all", ("age", "dose"), [("age", "dose", "noise")]])
def test_a_selection_that_is_no_list_of_pairs_is_refused(select):
    with pytest.raises(InputError, match="`select`"):
        two_stage(X, y, model=LogisticRegression(), positive="cancer", select=select)


def test_stage_two_leaves_out_what_stage_one_did():
    table = pd.get_dummies(X.assign(site=np.array(list("abc"))[X.index % 3], w=X.index % 7))

    def fit(X, y):
        model = LogisticRegression(max_iter=500).fit(X.drop(columns="w"), y)
        return lambda d: model.predict_proba(d.drop(columns="w"))[:, 0]

    options = {"exclude": ["site"], "weights": "w", "select": [("age", "dose")]}
    result = two_stage(table, y, model=fit(table, y), fit=fit, positive="cancer", **options)
    assert result.effects.feature.tolist() == ["age", "dose", "noise"]
    assert result.second.effects.feature.tolist() == ["age", "dose", "noise", "age:dose"]


def test_networks_as_the_learner_show_how_much_their_starts_differ():
    result = two_stage(X, y, model=NetworkEnsemble(), positive="cancer", select=[], jobs=1)
    assert (result.start_spread.seed_error < 0.01).all()
    assert result.start_spread.feature.tolist() == list(X)


def test_a_function_of_x_and_y_is_a_learner_and_one_of_x_is_a_model():
    fitting = two_stage(X, y, model=lambda X, y: LogisticRegression().fit(X, y), positive="cancer")
    assert "model_estimate" in fitting.effects
    assert "model_estimate" not in two_stage(X, y, model=truth, positive="cancer").effects


def test_options_that_cannot_apply_are_refused():
    with pytest.raises(InputError, match="`train` describes a fitted model"):
        two_stage(X, y, positive="cancer", train=(X, y))
    for name, value in {"missing": 0, "features": ["age"], "imputations": 5}.items():
        with pytest.raises(InputError, match=f"`{name}` prepares a table for a fit"):
            two_stage(X, y, model=truth, positive="cancer", **{name: value})
    with pytest.raises(TypeError, match=r"two_stage\(\) got an unexpected keyword argument 'step'"):
        two_stage(X, y, positive="cancer", step={"age": 1})


def test_the_default_model_leaves_the_interaction_to_the_chosen_product():
    draws = np.random.default_rng(5)
    table = pd.DataFrame(
        {"drug": draws.integers(2, size=1500), "level": draws.lognormal(size=1500)}
    )
    ill = draws.random(1500) < expit(-1.5 * table["drug"] * np.log(table["level"]))
    second = two_stage(table, ill).second
    assert second.effects.set_index("feature").estimate["drug:level"] < -0.05
    assert "products" not in second.record["model"]
