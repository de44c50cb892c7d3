"""Each choice that we make where the paper is silent, checked by a calculation of its own."""

import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from pdpe_r import fit_network, replicate, shapley, simulate
from pdpe_r.networks.engines import choose_engine
from pdpe_r.study.diabetes import corrected_diabetes, load_diabetes, prepared_diabetes
from pdpe_r.study.records import of


@pytest.fixture(scope="module")
def study():
    return replicate(scenarios=["2-1", "3-1"], replicates=3, engine="native", jobs=1)


@pytest.fixture(scope="module")
def splits():
    return replicate(study="diabetes", replicates=3, engine="native", jobs=1)


def rows(frame, dataset, stage, replicate=1):
    return of(frame, dataset).query("stage == @stage and replicate == @replicate").copy()


def network_for(x, y, threshold=0.05):
    network = fit_network(x, y, hidden=2, threshold=threshold, seed=3, scale=False)
    return network, lambda table: network.predict_proba(table)[:, 1]


def drawn(name, seed):
    x = simulate(name, seed=seed)
    return x, x.pop("Y")


def moved(x, *names):
    return x.assign(**{name: x[name] + x[name].std() for name in names})


def test_the_null_outcome_is_a_fair_coin():
    data = simulate("1-2", n=100_000)
    assert data["Y"].mean() == pytest.approx(0.5, abs=0.005)
    assert data.corr()["Y"].drop("Y").abs().max() < 0.012


def test_seeds_depend_on_scenario_and_replicate_alone(study):
    assert of(study.records.fits, "2-1")["seed"].tolist() == [2_100_001, 2_100_002, 2_100_003]
    alone = replicate(scenarios="2-1", replicates=1, engine="native", jobs=1).records.terms
    assert alone["pdpe"].tolist() == rows(study.records.terms, "2-1", 1)["pdpe"].tolist()


def test_the_test_is_a_paired_t_test_with_no_correction(study):
    x, y = drawn("2-1", 2_100_001)
    _, f = network_for(x, y)
    joint = f(moved(x, "X2", "X4")) - f(x)
    expected = stats.ttest_rel(joint, f(moved(x, "X2")) + f(moved(x, "X4")) - 2 * f(x))
    pairs = rows(study.records.pairs, "2-1", 1).set_index("pair")
    assert pairs.loc["X2:X4", ["t", "p"]].tolist() == pytest.approx(list(expected), rel=1e-7)
    assert pairs["flagged"].equals(pairs["p"] < 0.05)


def test_regression_scores_are_unstandardised_coefficients(study):
    x, y = drawn("2-1", 2_100_001)
    expected = sm.Logit(y, sm.add_constant(x)).fit(disp=False).params.drop("const")
    found = rows(study.records.terms, "2-1", 1)["regression"]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_shap_is_mean_phi_over_rows_predicted_positive(study):
    x, y = drawn("2-1", 2_100_001)
    network, f = network_for(x, y)
    phi = shapley(network, x, method="iml", seed=12_100_001).values
    found = rows(study.records.terms, "2-1", 1)
    np.testing.assert_allclose(found["shap"], phi[f(x) > 0.5].mean(), atol=1e-14)
    signs = np.sign(phi.corrwith(x))
    np.testing.assert_allclose(found["shap_fair"], signs * phi.abs().mean(), atol=1e-14)


def test_tables_normalise_within_replicates_and_give_t_intervals(study):
    scores = of(study.records.terms, "2-1").pivot(index="replicate", columns="term", values="pdpe")
    x1 = scores["X1"] / scores.abs().sum(axis=1)
    expected = [x1.mean(), *stats.ttest_1samp(x1, 0).confidence_interval()]
    found = study.tables["table_3"].loc[0, ["pdpe", "pdpe_low", "pdpe_high"]]
    assert found.tolist() == pytest.approx(expected, rel=1e-10)


def test_scores_are_divided_by_their_absolute_sum_and_not_z_scored(study):
    scores = rows(study.records.scores("2-1", relative=True), "2-1", 1)["regression"]
    assert scores.abs().sum() == pytest.approx(1)
    # The paper prints 0.2609 for X1.
    assert scores.iloc[0] == pytest.approx(0.2609, abs=0.05)
    assert stats.zscore(scores.to_numpy())[0] > 1


def test_failure_at_the_strict_threshold_is_judged_at_neuralnets_step_limit(study):
    strict = of(study.records.fits, "2-1").set_index("replicate")
    network, _ = network_for(*drawn("2-1", 2_100_001), threshold=0.01)
    assert strict.loc[1, "strict_steps"] == network.steps > strict.loc[1, "steps"]
    failed = study.records.fits.eval("strict_steps == 100_000").sum()
    assert study.tables["convergence"]["strict_past_limit"].sum() == failed


def test_stage_two_adds_the_pairs_with_a_small_mean_p(study):
    mean_p = of(study.records.pairs, "3-1").groupby("pair")["p"].mean()
    added = study.tables["table_6"]["term"][10:]
    assert "X1:X2" in set(added)
    assert set(added) == set(mean_p.index[mean_p < 0.05])


def test_a_product_is_uncentred_and_moves_alone(study):
    found = rows(study.records.terms, "3-1", 2).set_index("term")["pdpe"]
    x, y = drawn("3-1", 3_100_001)
    x = x.assign(**{pair: x[pair.split(":")].prod(axis=1) for pair in found.index[10:]})
    _, f = network_for(x, y)
    for term in ("X1", "X1:X2"):
        assert found[term] == pytest.approx((f(moved(x, term)) - f(x)).mean(), abs=1e-12)


def test_impossible_zeros_take_the_mean_of_the_other_values():
    raw, corrected = load_diabetes(), corrected_diabetes()
    changed = raw.columns[(raw != corrected).any()]
    assert list(changed) == ["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"]
    for name in changed:
        measured = raw[name][raw[name] > 0]
        np.testing.assert_allclose(corrected[name], raw[name].replace(0, measured.mean()))


def test_the_split_is_stratified_as_the_printed_rates_imply():
    x, y = prepared_diabetes()
    np.testing.assert_allclose([x.mean(), x.std() - 1], 0, atol=1e-12)
    training = y.iloc[choose_engine("native").split(y.to_numpy(float), 0.9, 4_000_001)]
    assert training.value_counts().to_dict() == {0: 450, 1: 241}


def test_diabetes_is_screened_and_explained_on_the_training_rows(splits):
    split = int(splits.records.scores("diabetes")["replicate"].min())
    x, y = prepared_diabetes()
    training = choose_engine("native").split(y.to_numpy(float), 0.9, 4_000_000 + split)
    test_x, test_y, x, y = x.drop(training), y.drop(training), x.iloc[training], y.iloc[training]
    _, f = network_for(x, y, threshold=0.01)
    first = rows(splits.records.terms, "diabetes", 1, split).set_index("term")
    assert first.loc["Age", "pdpe"] == pytest.approx((f(moved(x, "Age")) - f(x)).mean())
    accuracy = splits.tables["diabetes_accuracy"]["accuracy"].tolist()
    assert accuracy == pytest.approx(
        [((f(a) > 0.5) == b).mean() for a, b in [(x, y), (test_x, test_y)]]
    )

    flagged = splits.tables["table_s6"].query("flagged")["pair"]
    products = pd.DataFrame({pair: x[pair.split(":")].prod(axis=1) for pair in flagged})
    p = sm.Logit(y, sm.add_constant(x.join(products))).fit(disp=False).pvalues[products.columns]
    assert splits.tables["table_9"]["term"].tolist() == [*x.columns, *p.index[p < 0.05]]


def test_the_regression_is_rated_on_the_networks_split(splits):
    x, y = prepared_diabetes()
    training = choose_engine("native").split(y.to_numpy(float), 0.9, 4_000_002)
    x = sm.add_constant(x)
    model = sm.Logit(y[training], x.iloc[training]).fit(disp=False)
    right = (model.predict(x.drop(training)) > 0.5) == y.drop(training)
    rates = splits.records.fits.query("stage == 1").set_index("replicate")
    assert rates.loc[2, "regression_test_accuracy"] == pytest.approx(right.mean())
    row = splits.tables["diabetes_models"].set_index("rate").loc["test accuracy"]
    expected = [0.7532, *rates[["test_accuracy", "regression_test_accuracy"]].mean()]
    assert row[["published_network", "network", "regression"]].tolist() == pytest.approx(expected)


def test_a_fit_that_does_not_converge_is_counted_and_left_out(study):
    steps = of(study.records.fits, "2-1").set_index("replicate")["steps"]
    limit = int(steps.max()) - 1
    cut = replicate(scenarios="2-1", replicates=3, stepmax=limit, engine="native", jobs=1)
    assert cut.tables["not_converged"][["replicate", "steps"]].values.tolist() == [
        [steps.idxmax(), limit]
    ]
    assert cut.tables["fits"]["not_converged"].tolist() == [1]
    assert any("1 of 3 networks did not converge" in note for note in cut.notes)
    others = study.records.scores("2-1", relative=True).query("replicate != @steps.idxmax()")
    assert cut.tables["table_3"].loc[0, "pdpe"] == pytest.approx(others["pdpe"].iloc[::10].mean())


@pytest.mark.r
def test_the_learning_rate_changes_nothing():
    script = """
    fit <- function(rate) {
      set.seed(3)
      neuralnet::neuralnet(case ~ induced + spontaneous, infert, hidden = 2, threshold = 0.05,
        algorithm = "rprop-", err.fct = "ce", linear.output = FALSE, learningrate = rate)$weights
    }
    cat(length(unlist(fit(1e-4))), identical(fit(1e-4), fit(3e-3)))
    """
    assert subprocess.check_output(["Rscript", "-e", script], text=True) == "9 TRUE"
