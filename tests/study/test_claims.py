"""The verdict rules, on made-up fits where the right verdict is plain."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdpe_r.study.audit import audit
from pdpe_r.study.computing_findings import computing_section
from pdpe_r.study.diabetes_claims import PUBLISHED_RATES, PUBLISHED_TERMS
from pdpe_r.study.diabetes_findings import diabetes_findings
from pdpe_r.study.noise import decided, strength, typical
from pdpe_r.study.protocol import make_settings
from pdpe_r.study.records import Records
from pdpe_r.study.scenarios import PAPER_SCENARIOS
from pdpe_r.study.simulation_claims import simulation_claims
from pdpe_r.study.simulation_exhibits import importance

TERMS = [f"X{j}" for j in range(1, 11)]
TRUTH = np.array([1, -0.6, 0.4, 0.03, 0.02, 0.7, 0.1, -0.8, 0.01, 0.173])
SKEWED = np.array([3.9, 0.9, 1.0, 0.1, 0.1, 0.6, 0.1, 0.7, 0.1, 0.21])
AS_PUBLISHED = {
    "regression": TRUTH,
    "pdpe": TRUTH / 4,
    "regression_change": TRUTH / 4,
    "shap": SKEWED,
}


def fits(dataset, count=100, stage=1, p=(0.001, 0.5), extra=None, noise=1e-3, seed=0, **scores):
    generator = np.random.default_rng(seed)
    for replicate in range(1, count + 1):
        terms = {
            name: (values + generator.normal(0, noise, 10)).tolist()
            for name, values in (AS_PUBLISHED | {"shap_mean": TRUTH} | scores).items()
        }
        pairs = {"pair": ["X1:X2", "X6:X7"], "p": list(p), "joint": [0.0, 0.001]}
        keys = {"dataset": dataset, "replicate": replicate, "stage": stage, "converged": True}
        more = extra(replicate) if extra else {}
        yield keys | {"terms": {"term": TERMS} | terms, "pairs": pairs} | more


def verdicts(name, count=100, **scores):
    claims = simulation_claims(Records(fits(name, count, **scores)), [PAPER_SCENARIOS[name]], count)
    return {claim.key: claim.verdict for claim in claims}


def test_results_like_the_papers_hold():
    found = verdicts("2-1")
    assert found.pop("stable") == "undecided"
    assert set(found.values()) == {"holds"}
    assert len(found) == 8
    assert verdicts("2-1", 500)["stable"] == "holds"


@pytest.mark.parametrize(
    ("scores", "failing"),
    [
        ({"regression": TRUTH * [1.1, *[1] * 9]}, {"x1_regression"}),
        ({"shap": TRUTH * [0.99, *[1] * 9]}, {"x1_shap", "shap_signs", "shap_top", "shap_ranks"}),
        ({"regression_change": TRUTH / 5}, {"network_tracks"}),
        ({"pdpe": abs(TRUTH) / 4}, {"pdpe_signs", "network_tracks"}),
        ({"pdpe": TRUTH * [1, 1.2, *[1] * 8] / 4}, {"pdpe_ranks", "network_tracks"}),
    ],
)
def test_each_departure_fails_its_claims(scores, failing):
    assert {
        key for key, verdict in verdicts("2-1", **scores).items() if verdict == "fails"
    } == failing


def test_one_replicate_decides_nothing():
    assert set(verdicts("2-1", 1).values()) == {"undecided"}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ["1-1", "2-1"])
def test_noise_in_a_few_replicates_fails_no_true_claim(name, seed):
    truth = {key: values * (name == "2-1") for key, values in AS_PUBLISHED.items()}
    found = verdicts(name, 3 + seed, noise=0.1, seed=seed, **truth)
    assert "fails" not in found.values()
    assert found["network_tracks"] == "undecided"


def test_a_few_replicates_decide_what_is_plain():
    found = verdicts("2-1", 5, pdpe=abs(TRUTH) / 4)
    assert [found[key] for key in ("pdpe_signs", "pdpe_ranks", "shap_ranks")] == [
        *("fails", "holds", "holds")
    ]


def test_a_pair_that_a_few_replicates_all_flag_may_be_chance():
    assert verdicts("3-1", 5, p=(0.0, 0.0))["interaction_found"] == "undecided"


@pytest.mark.parametrize("count", [3, 10])
def test_conditions_on_the_edge_are_seldom_decided(count):
    draws = pd.DataFrame(np.random.default_rng(count).normal(size=(count, 1000)))
    for scores in (strength(draws), [typical(1.96, draws[j]) for j in range(1000)]):
        found = [decided(score) for score in scores]
        assert found.count(True) < 40
        assert found.count(False) < 6


@pytest.mark.parametrize(
    ("count", "failures", "verdict"), [(5, 1, "holds"), (5, 0, "undecided"), (100, 0, "fails")]
)
def test_one_network_that_does_not_converge_bears_the_paper_out(count, failures, verdict):
    def extra(replicate):
        return {"steps": 9, "strict_steps": 99, "strict_failed": replicate <= failures}

    section = computing_section(Records(fits("2-1", count, extra=extra)), make_settings())
    assert [claim.verdict for claim in section.claims] == ["undecided", verdict]
    assert section.claims[1].found == f"{failures} of {count}"


def test_null_scores_must_be_near_zero():
    found = verdicts("1-1", regression=TRUTH / 20, pdpe=-TRUTH / 20, shap=TRUTH / 100)
    assert [found[f"null_{key}"] for key in ("regression", "pdpe", "shap", "pdpe_smaller")] == [
        *("holds", "fails", "holds", "fails")
    ]


@pytest.mark.parametrize(
    ("p", "verdict"), [((0.01, 0.5), "holds"), ((0.06, 0.5), "fails"), ((0.01, 0.01), "fails")]
)
def test_only_the_true_pair_may_be_selected(p, verdict):
    assert verdicts("3-1", p=p)["interaction_found"] == verdict


def test_marks_name_what_differs_for_true_terms_only():
    table = importance(Records(fits("2-1")), PAPER_SCENARIOS["2-1"])
    marks = table["shap_differs"][["X1", "X2", "X3", "X8", "X4"]].tolist()
    assert marks == ["", "sign and rank", "rank", "sign and rank", ""]


def test_the_audit_leaves_true_pairs_out_of_the_false_positives():
    for name, expected in (("2-1", 0.5), ("3-1", 0.0)):
        table = audit(Records(fits(name)), [PAPER_SCENARIOS[name]]).exhibits[0]
        assert table.frame["share_flagged"].tolist() == [expected]


@pytest.mark.parametrize(
    ("shift", "kept", "verdict"),
    [(0, PUBLISHED_TERMS, "holds"), (0.1, [PUBLISHED_TERMS[0], "BMI:Age"], "fails")],
)
def test_diabetes_numbers_are_compared_with_the_spread_over_splits(shift, kept, verdict):
    def extra(split):
        rates = {name: x / 100 + shift + split % 10 / 1000 for name, x in PUBLISHED_RATES.items()}
        return rates | {"screen": {"term": kept, "kept": [True, True]}}

    section, _ = diabetes_findings(Records(fits("diabetes", extra=extra)))
    found = {claim.key.removeprefix("diabetes_"): claim.verdict for claim in section.claims}
    assert {found[key] for key in (*PUBLISHED_RATES, "terms")} == {verdict}
    assert (found["flagged"], found["pdpe_closer"], found["ranks"]) == ("fails", "holds", "holds")


@given(st.lists(st.floats(-9, 9), min_size=10, max_size=10), st.floats(0.01, 100))
def test_relative_importance_has_no_units(scores, unit):
    (fit,) = fits("2-1", 1, pdpe=np.array(scores))
    fit["terms"]["shap"] = [unit * score for score in fit["terms"]["pdpe"]]
    relative = Records([fit]).scores("2-1", relative=True)
    assert relative["pdpe"].abs().sum() == pytest.approx(1)
    np.testing.assert_allclose(relative["shap"], relative["pdpe"])
