import lifelines
import numpy as np
import pytest
import statsmodels.formula.api as smf
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

from pdpe_r import InputError, explain
from tests.adapters.cohort import NAMES, check, cohort, effects

data = cohort(200)
X, both = data[NAMES], Surv.from_arrays(data.died, data.time)
followed = data[[*NAMES, "time", "died"]]


def check_risk(model, risk, X=X):
    check(model, risk, X, horizon=2)
    result = explain(model, X, data.died, time=data.time, horizon=2, refits=2, jobs=1)
    assert "predicted risk of the event by time 2" in result.methods()
    assert (result.effects.std_error > 0).all()
    assert result.interactions.p_value.notna().any()
    with pytest.raises(InputError, match="Pass `horizon`"):
        explain(model, X)
    with pytest.raises(InputError, match="within the model's follow-up"):
        explain(model, X, horizon=100)


@pytest.mark.parametrize(
    "model",
    [
        CoxPHSurvivalAnalysis(),
        make_pipeline(
            StandardScaler(), CoxnetSurvivalAnalysis(n_alphas=5, fit_baseline_model=True)
        ),
        GradientBoostingSurvivalAnalysis(n_estimators=5, random_state=0),
        RandomSurvivalForest(3, random_state=0),
    ],
    ids=["cox", "coxnet", "boosting", "forest"],
)
def test_scikit_survival(model):
    model.fit(X, both)
    check_risk(model, lambda d: [1 - curve(2) for curve in model.predict_survival_function(d)])
    assert (effects(model, X[:50], horizon=2, train=(X, both), refits=2).std_error > 0).all()


@pytest.mark.parametrize(
    "fit",
    [
        lambda: lifelines.CoxPHFitter().fit(followed, "time", "died"),
        lambda: lifelines.CoxPHFitter().fit(
            data, "time", "died", formula="age * dose", strata="sex"
        ),
        lambda: lifelines.WeibullAFTFitter().fit(followed, "time", "died"),
    ],
    ids=["cox", "strata", "weibull"],
)
def test_lifelines(fit):
    model = fit()
    check_risk(model, lambda d: 1 - model.predict_survival_function(d, times=[2]))


@pytest.mark.parametrize("strata", [None, "sex"])
def test_statsmodels(strata):
    terms = "age + dose" if strata else "age + dose + sex"
    results = smf.phreg(f"time ~ {terms}", data, status="died", strata=strata).fit()

    def risk(d):
        design = d[terms.split(" + ")].to_numpy(dtype=float)
        at = {"endog": np.full(len(d), 2), "strata": d.sex.to_numpy() if strata else None}
        return (
            1
            - results.model.predict(results.params, design, pred_type="surv", **at).predicted_values
        )

    check_risk(results, risk)
    assert (effects(results, X, horizon=2, refits=2).std_error > 0).all()


def test_scores_and_events_without_their_times_are_not_taken_for_risks():
    with pytest.raises(InputError, match="no survival curves"):
        explain(FastSurvivalSVM().fit(X, both), X, horizon=2)
    result = explain(CoxPHSurvivalAnalysis().fit(X, both), X, data.died, horizon=2)
    assert result.interactions.p_value.isna().all()
    assert "without its follow-up" in result.caveats[0]
    with pytest.raises(InputError, match="for survival models"):
        explain(lambda d: d.dose, X, horizon=2)
