"""Every supported class passes the checks, and gives the effects of its own predictions."""

from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from xgboost import XGBClassifier, XGBRegressor

from tests.adapters.cohort import X, check, data, effects, y

pytestmark = pytest.mark.filterwarnings("ignore")
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
LIGHT = {"n_estimators": 8, "n_jobs": 1}
scaled = partial(make_pipeline, StandardScaler())

ESTIMATORS = [
    linear_model.LogisticRegression(),
    linear_model.LogisticRegression(class_weight={0: 1, 1: 20}),
    linear_model.LinearRegression(),
    linear_model.LassoCV(alphas=[0.01, 0.1], cv=3),
    linear_model.RidgeCV(),
    scaled(linear_model.SGDClassifier("log_loss")),
    LinearDiscriminantAnalysis(),
    GaussianNB(),
    DummyClassifier(),
    KNeighborsClassifier(),
    DecisionTreeClassifier(),
    ensemble.RandomForestClassifier(5),
    ensemble.ExtraTreesRegressor(5),
    ensemble.GradientBoostingClassifier(n_estimators=8, n_iter_no_change=2),
    ensemble.HistGradientBoostingClassifier(max_iter=5, early_stopping=True),
    ensemble.StackingClassifier([("a", GaussianNB())], cv=2),
    scaled(MLPClassifier((8, 4), max_iter=15, learning_rate_init=0.05)),
    scaled(MLPRegressor(hidden_layer_sizes=6, max_iter=15, learning_rate_init=0.05)),
    scaled(CalibratedClassifierCV(SVC(), cv=2, ensemble=False)),
    scaled(SVR()),
    make_pipeline(SplineTransformer(), linear_model.Ridge()),
    TransformedTargetRegressor(linear_model.Ridge(), transformer=StandardScaler()),
    GridSearchCV(linear_model.LogisticRegression(), {"C": [0.1, 1]}, cv=2),
    XGBClassifier(**LIGHT),
    XGBRegressor(**LIGHT),
    XGBClassifier(booster="gblinear", **LIGHT),
    LGBMClassifier(verbose=-1, **LIGHT),
    LGBMRegressor(verbose=-1, **LIGHT),
    CatBoostClassifier(8, **QUIET),
    CatBoostRegressor(8, **QUIET),
]


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda m: str(m).partition("(")[0][:30])
def test_estimators(model):
    for name in model.get_params():
        if name.endswith("random_state"):
            model.set_params(**{name: 1})
    has_classes = is_classifier(model)
    outcome = y if has_classes else data.value
    model.fit(X, outcome)
    predict = (lambda d: model.predict_proba(d)[:, 1]) if has_classes else model.predict
    check(model, predict, X, outcome, atol=1e-5 if "XGB" in str(model) else 1e-8)
    spread = effects(model, X[X.columns[::-1]], outcome, refits=2).std_error
    assert (spread > 0).all() or isinstance(model, DummyClassifier)


def test_catboost_from_its_training_interface_gives_probabilities():
    model = CatBoost({"loss_function": "Logloss", "iterations": 5} | QUIET).fit(X, y)
    check(model, lambda d: model.predict(d, "Probability")[:, 1], X, y)


def padded(rows):
    return sm.add_constant(rows[X.columns], has_constant="add")


RIGHT = "~ age + dose + sex"
BINOMIAL, POISSON = sm.families.Binomial(), sm.families.Poisson()
FORMULAS = {
    "OLS": ("value", lambda: smf.ols("value ~ age * dose + C(sex)", data).fit()),
    "WLS": ("value", lambda: smf.wls("value" + RIGHT, data, weights=data.years).fit()),
    "RLM": ("value", lambda: smf.rlm("value" + RIGHT, data, M=sm.robust.norms.Hampel()).fit()),
    "QuantReg": ("cost", lambda: smf.quantreg("cost" + RIGHT, data).fit(0.9)),
    "Logit": ("y", lambda: smf.logit("y ~ np.log(age) + cr(dose, df=3) + sex - 1", data).fit()),
    "GLM": ("y", lambda: smf.glm("y ~ age + I(dose**2) + dose + sex", data, family=BINOMIAL).fit()),
    "rate": ("visits", lambda: smf.glm("visits" + RIGHT, data, family=POISSON, **YEARS).fit()),
    "NegativeBinomial": ("visits", lambda: smf.negativebinomial("visits" + RIGHT, data).fit()),
    "GEE": ("y", lambda: smf.gee("y" + RIGHT, "clinic", data, family=BINOMIAL).fit()),
    "MixedLM": ("value", lambda: smf.mixedlm("value" + RIGHT, data, groups="clinic").fit()),
    "BetaModel": ("share", lambda: BetaModel.from_formula("share" + RIGHT, data).fit()),
}
YEARS = {"exposure": data.years}


@pytest.mark.parametrize("name", FORMULAS)
def test_statsmodels_formulas(name):
    outcome, fit = FORMULAS[name]
    results = fit()
    check(results, results.predict, X, data[outcome])
    assert (effects(results, X, refits=2).std_error > 0).all()


@pytest.mark.parametrize(
    ("kind", "outcome"),
    [
        (sm.Probit, "y"),
        (sm.Poisson, "visits"),
        (sm.NegativeBinomialP, "visits"),
        (sm.ZeroInflatedPoisson, "visits"),
        (HurdleCountModel, "visits"),
    ],
)
def test_statsmodels_matrices(kind, outcome):
    results = kind(data[outcome], padded(X)).fit(maxiter=200)
    check(results, lambda d: results.predict(padded(d)), X, data[outcome])
    assert (effects(results, X, refits=2).std_error > 0).all()


def test_statsmodels_with_several_classes():
    multinomial = sm.MNLogit(data.grade, padded(X)).fit()
    ordered = OrderedModel(data.grade, X, distr="logit").fit(method="bfgs")
    for results, rows in ((multinomial, padded), (ordered, lambda d: d)):
        predict = partial(lambda fit, rows, d: np.asarray(fit.predict(rows(d))), results, rows)
        check(results, lambda d, p=predict: p(d)[:, 2], X, data.grade, positive="high")
        upper = ["medium", "high"]
        check(results, lambda d, p=predict: 1 - p(d)[:, 0], X, data.grade, positive=upper)
        found = effects(results, X, positive="high", refits=2).loc["age"]
        assert found.estimate > 0.1 > found.std_error > 0


def test_a_smooth_term_of_statsmodels():
    bounds = [{"lower_bound": 0, "upper_bound": 120}]
    smoother = BSplines(data[["age"]], df=[5], degree=[3], knot_kwds=bounds)
    results = GLMGam.from_formula("value ~ dose + sex", data, smoother=smoother).fit()
    check(results, lambda d: results.predict(d, d[["age"]].to_numpy()), X, data.value)


def test_zeros_modelled_by_a_column_of_their_own():
    counts = zeros = partial(sm.add_constant, has_constant="add")
    model = sm.ZeroInflatedPoisson(data.visits, counts(X[["age", "dose"]]), zeros(X[["sex"]]))
    results = model.fit(maxiter=200)

    def predict(d):
        return results.predict(counts(d[["age", "dose"]]), exog_infl=zeros(d[["sex"]]))

    check(results, predict)
    assert (effects(results, X, refits=2).std_error > 0).all()
