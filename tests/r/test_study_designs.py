"""Public cohorts against R's own tools. Each pair of estimates is from different models of the
same rows, so they may differ by up to two of the larger standard error."""

from pathlib import Path

import numpy as np
import pytest

import pdpe_r

pytestmark = pytest.mark.r
PEERS = Path(__file__).parents[2] / "benchmarks" / "study_design_peers.R"


@pytest.fixture(scope="module")
def peer():
    from pdpe_r.r.session import call

    call("source", file=str(PEERS))
    return call


def estimate(data, outcome, **options):
    return pdpe_r.estimate(data.drop(columns=outcome), data[outcome], pairs=None, **options).effects


def assert_agree(ours, theirs, widest=2.0):
    """Ours assumes less, so it may be up to `widest` times as uncertain."""
    for feature, expected in theirs.groupby("feature"):
        found = ours[ours.feature == feature].reset_index()
        expected = expected.reset_index()
        error = np.maximum(found.std_error, expected.std_error)
        assert ((found.estimate - expected.estimate).abs() < 2 * error).all(), feature
        assert (found.std_error / expected.std_error).between(0.75, widest).all(), feature


def test_five_year_risks_agree_with_riskregression_on_rotterdam(peer):
    data = peer("rotterdam_cohort")
    ours = estimate(data, "death", time="dtime", horizon=1826)
    asked = {"time": "dtime", "status": "death", "horizon": 1826}
    assert_agree(
        ours, peer("risk_effects", data=data, effects=np.array(["size", "grade"]), **asked)
    )
    # Taken as binary, with the follow-up dropped, a later year seems to save nine in a hundred.
    year = ours.set_index("feature").loc["year"]
    assert year.conf_low > -0.06 and year.conf_high > 0

    # Only patients with positive nodes were ever given hormones.
    assert ours.set_index("feature").withheld["hormon"]
    treatable = data[data.log_nodes > 0]
    ours = estimate(treatable, "death", time="dtime", horizon=1826)
    assert_agree(ours, peer("risk_effects", data=treatable, effects="hormon", **asked))


def test_a_horizon_that_rotterdams_last_patients_cannot_reach_is_refused(peer):
    with pytest.raises(pdpe_r.InputError, match=r"by their 'year', .* almost no chance"):
        estimate(peer("rotterdam_cohort"), "death", time="dtime", horizon=3652)


def test_competing_risks_agree_with_riskregression_on_mgus(peer):
    data = peer("mgus_cohort")
    ours = estimate(data, "cause", time="ptime", horizon=120, positive=2)
    asked = {"time": "ptime", "status": "cause", "horizon": 120, "cause": 2, "estimator": "AIPTW"}
    assert_agree(ours, peer("risk_effects", data=data, effects="sex", **asked), widest=1.25)


def test_a_case_cohort_sample_agrees_with_its_cohort_and_with_svyglm(peer):
    data = peer("wilms_cohort")
    sampled = data[data.weight > 0]
    ours = estimate(sampled, "rel", weights="weight", focus=["stage", "histol"])
    theirs = peer("survey_effects", data=data, outcome="rel", weights="weight")
    assert_agree(ours, theirs[theirs.feature != "age"], widest=1.25)
    cohort = estimate(data.drop(columns="weight"), "rel", focus=["stage", "histol"])
    assert_agree(ours, cohort)
    unweighted = estimate(sampled.drop(columns="weight"), "rel", focus="stage")
    assert unweighted.conf_low[0] > cohort.estimate[0]


def test_imputation_agrees_with_mice_and_marginaleffects_on_pbc(peer):
    data = peer("pbc_cohort")
    theirs = peer("mice_effects", data=data, outcome="died", imputations=5)
    assert_agree(estimate(data, "died", imputations=10), theirs, widest=2.5)
    assert_agree(estimate(peer("stacked", data=data, imputations=5), "died"), theirs, widest=2.5)
