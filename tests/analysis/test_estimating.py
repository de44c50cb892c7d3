"""`estimate` as users call it. Its statistics are tested with the estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from pdpe_r import InputError, estimate, explain, two_stage


def risk(rows):
    return expit(0.05 * (rows["age"] - 60) - 1.2 * rows["drug"] * rows["male"] + 0.3 * rows["male"])


@pytest.fixture(scope="module")
def trial():
    """The drug helps men alone."""
    random, n = np.random.default_rng(11), 3000
    X = pd.DataFrame(random.integers(2, size=(n, 2)), columns=["drug", "male"])
    X = X.assign(age=random.normal(60, 10, n), noise=random.normal(size=n))
    return X, pd.Series(random.random(n) < risk(X), name="died").astype(int)


@pytest.fixture(scope="module")
def by_sex(trial):
    return estimate(*trial, by="male", curves={"age": [50, 70]}, joint=[("drug", "age")])


def assert_near(table, truth):
    assert (abs(table["estimate"].to_numpy() - truth) < 3.5 * table["std_error"].to_numpy()).all()


def test_every_table_holds_its_truth(trial, by_sex):
    X, overall = trial[0], by_sex.overall
    truth = explain(risk, X, by="male", curves={"age": [50, 70]}, joint=[("drug", "age")])
    for name in ("effects", "interactions", "joint", "curves"):
        assert_near(getattr(overall, name), getattr(truth.overall, name)["estimate"].to_numpy())
    free = by_sex.effects["feature"] != "male"
    assert_near(by_sex.effects[free], truth.effects["estimate"][free].to_numpy())
    assert by_sex.flagged_pairs == [("drug", "male")]


def test_the_columns_agree_with_each_other(by_sex):
    effects = by_sex.overall.effects
    before, after = effects["mean_before"], effects["mean_after"]
    np.testing.assert_allclose(effects["estimate"], after - before, atol=1e-14)
    np.testing.assert_allclose(effects["ratio"], after / before)
    np.testing.assert_allclose(effects["odds_ratio"], np.exp(logit(after) - logit(before)))
    for name in ("ratio", "odds_ratio", "mean_before", "mean_after"):
        assert effects.eval(f"{name}_low < {name} < {name}_high").all()
    assert ((effects["p_value"] < 0.05) == effects.eval("conf_low * conf_high > 0")).all()


def test_a_difference_is_one_subgroup_less_the_first(by_sex):
    drug = by_sex.effects[by_sex.effects["feature"] == "drug"]
    gap = by_sex.differences.set_index("feature").loc["drug"]
    assert gap["estimate"] == pytest.approx(drug["estimate"].diff().iloc[1])
    assert gap["std_error"] == pytest.approx(np.hypot(*drug["std_error"]), rel=0.1)
    assert gap["p_value"] == pytest.approx(gap["p_any"], rel=1e-6) and gap["p_value"] < 1e-4
    assert "male" not in set(by_sex.differences["feature"])


def test_a_subgroup_has_no_effect_of_the_feature_that_defines_it(by_sex):
    fixed = by_sex.effects[by_sex.effects["feature"] == "male"]
    assert fixed[["estimate", "conf_low", "ratio"]].isna().all(axis=None)
    assert not [note for note in by_sex.notes if note.startswith("No interval")]


def test_a_focus_reports_one_feature_and_the_rest_adjust(trial, by_sex):
    focused = estimate(*trial, focus="age")
    assert focused.effects["feature"].tolist() == ["age"]
    assert set(focused.interactions["feature_1"]) == {"age"}
    whole = estimate(*trial).effects.set_index("feature")
    assert focused.effects["estimate"].item() == pytest.approx(whole["estimate"]["age"], abs=1e-12)


def test_a_learner_is_an_estimator_or_a_function_that_fits_one(trial):
    given = estimate(*trial, LogisticRegression(), pairs=[("drug", "male")])
    fitted = estimate(*trial, lambda X, y: LogisticRegression().fit(X, y), pairs=[("drug", "male")])
    np.testing.assert_allclose(given.effects["estimate"], fitted.effects["estimate"], atol=1e-9)
    # The learner has no product, so the correction alone finds the interaction.
    assert_near(given.interactions, explain(risk, trial[0]).interactions["estimate"][0])
    assert abs(given.interactions["model_estimate"].item()) < 0.02


def test_effects_in_log_odds_are_the_coefficients(trial):
    result = estimate(*trial, steps={"age": 10}, scale="log-odds", focus="age", pairs=None)
    assert_near(result.effects, 0.5)
    with pytest.raises(InputError, match="no log-odds"):
        estimate(trial[0].drop(columns="noise"), trial[0]["noise"], scale="log-odds")


def test_a_wide_table_corrects_flagged_or_requested_pairs_alone(trial):
    X, y = trial
    X = X.join(pd.DataFrame(np.random.default_rng(3).normal(size=(len(X), 18))).add_prefix("z"))
    pairs = two_stage(X, y, select=[]).interactions
    assert len(pairs) == 231
    assert pairs["conf_low"].notna().equals(pairs["flagged"]) and pairs["flagged"].any()
    assert pairs["model_estimate"].notna().equals(pairs["flagged"])
    assert estimate(X, y, pairs=[("z1", "z2")]).interactions["conf_low"].notna().all()


def test_a_wide_table_has_subgroups_by_one_of_its_features(trial):
    X, y = (part[:600] for part in trial)
    X = X.join(pd.DataFrame(np.random.default_rng(3).normal(size=(len(X), 18))).add_prefix("z"))
    pairs = two_stage(X, y + 3 * X["z1"] * X["z2"], by="male", select=[], jobs=1).interactions
    explained = pairs[pairs["paper_contrast"].notna()]
    assert len(pairs) == 2 * 231
    assert explained.query("feature_1 == 'z1' and feature_2 == 'z2'")["estimate"].gt(2).sum() == 2
    assert pairs["model_estimate"].notna().sum() == len(explained) < 10


def test_the_words_name_both_scales_and_claim_no_cause(by_sex):
    for text in (by_sex.summary(), by_sex.methods()):
        assert "log-odds scale and the contrast on the probability" in " ".join(text.split())
    assert "causal only if" in by_sex.methods()
    assert pickle.loads(pickle.dumps(by_sex)).summary() == by_sex.summary()


def test_two_stage_reports_the_estimates_with_the_models_own_beside_them(trial, by_sex):
    stages = two_stage(*trial, by="male", refits=3, jobs=1)
    own = explain(stages.first_model, trial[0], by="male")
    np.testing.assert_allclose(stages.effects["estimate"], by_sex.effects["estimate"], atol=1e-12)
    np.testing.assert_allclose(stages.effects["model_estimate"], own.effects["estimate"])
    for name in ("effects", "interactions"):
        released = list(getattr(own, name))
        assert list(getattr(stages, name))[: len(released)] == released
    assert stages.effects.eval("model_conf_low < model_estimate < model_conf_high").all()
    assert stages.first.row_effects.shape == trial[0].shape
    assert "drug:male" in set(stages.second.effects["feature"])


def test_no_risk_changes_by_more_than_one(trial):
    X, y = trial[0][:300], trial[1][:300]
    weights = np.random.default_rng(4).lognormal(sigma=4, size=300)
    effects = estimate(X, y, weights=weights, pairs=None).effects
    assert not (effects[["estimate", "conf_low", "conf_high"]].abs() > 1).any(axis=None)


def test_the_methods_say_that_another_learner_is_blended(trial):
    methods = estimate(*trial, LogisticRegression(), pairs=None).methods()
    assert "LogisticRegression, blended with a penalised logistic regression" in methods
