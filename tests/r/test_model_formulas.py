"""Formulas, columns and calls that must not be misread."""

import numpy as np
import pandas as pd
import pytest

import pdpe_r
from pdpe_r import InputError
from pdpe_r.r.models import RModel
from pdpe_r.r.session import call

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::pdpe_r.errors.RWarning")]

COHORT = """
set.seed(2)
cohort <- within(data.frame(age = round(rnorm(300, 50, 10), 1), smoke = rbinom(300, 1, 0.4)), {
  site <- factor(sample(c("north", "east", "west"), 300, TRUE), c("north", "east", "west"))
  ward <- factor(rep_len(1:15, 300))
  risk <- plogis((age - 50) / 10 + smoke + sin(as.integer(ward)))
  ill <- factor(rbinom(300, 1, risk), labels = c("no", "yes"))
  ill01 <- as.integer(ill == "yes")
  cost <- exp(5 + age / 50 + smoke / 2 + rnorm(300, 0, 0.2))
  trials <- sample(3:9, 300, TRUE)
  cases <- rbinom(300, trials, risk)
  share <- cases / trials
  w <- ifelse(age > 55, 9, 1)
  seen <- as.Date("2020-01-01") + sample(900, 300)
  days <- ceiling(rexp(300, risk / 100))
  dead <- rbinom(300, 1, 0.8)
})
"""


@pytest.fixture(scope="module")
def cohort(r):
    r(COHORT)
    return call("plain_table", data=r("cohort"))


def effects(model, frame, y=None, **options):
    result = pdpe_r.explain(model, frame, y, pairs=None, **options)
    return result.effects.drop_duplicates("feature").set_index("feature")


def smoking_effect(r_value, predict="predict(m, d, type = 'response')", rows="cohort"):
    return r_value(
        f"local({{f <- function(d) as.double({predict})\n"
        f"f(transform({rows}, smoke = 1)) - f(transform({rows}, smoke = 0))}})"
    )


@pytest.mark.parametrize(
    ("fit", "term", "fixed"),
    [
        ("glm(ill ~ %s + smoke, binomial, cohort)", "I(age - mean(age))", "age"),
        ("glm(ill ~ %s + smoke, binomial, cohort)", "I(age > median(age))", "I(age > middle)"),
        ("glm(ill ~ %s + smoke, binomial, cohort)", "I(2 * scale(age))", "age"),
        ("glm(ill ~ %s + smoke, binomial, cohort)", "cut(age, 2)", "I(age > halfway)"),
        ("lme4::glmer(ill ~ %s + (1 | ward), cohort, binomial)", "I(age - mean(age))", "age"),
        ("mgcv::gam(ill ~ s(%s, k = 4), binomial, cohort)", "I(age - mean(age))", "age"),
        ("rms::lrm(ill ~ %s + smoke, cohort)", "I(age - mean(age))", "age"),
    ],
)
def test_a_statistic_in_a_formula_keeps_its_training_value(r, cohort, fit, term, fixed):
    r("middle <- median(cohort$age); halfway <- mean(range(cohort$age))")
    found, expected = (effects(r(fit % t), cohort[:40]).estimate for t in (term, fixed))
    assert expected["age"] > 0.05
    pd.testing.assert_series_equal(found.sort_index(), expected.sort_index(), atol=1e-4)


def test_a_statistic_is_not_taken_from_a_table_that_has_changed(r, cohort):
    model = r("changed <- cohort; m <- lm(cost ~ I(age - mean(age)), changed); m")
    r("changed$age <- changed$age * 12")
    predictor = RModel(model).as_predictor(cohort)
    np.testing.assert_allclose(predictor(cohort[:5]), call("unname", obj=r("fitted(m)"))[:5])
    with pytest.raises(InputError, match=r"mean\(age\)"):
        pdpe_r.explain(model, cohort[:50])


def test_a_constant_that_has_changed_since_the_fit_is_refused(r, cohort):
    model = r("limit <- 50; m <- lm(cost ~ I(age > limit) + smoke, cohort); limit <- 60; m")
    with pytest.raises(InputError, match=r"I\(age > limit\) no longer gives"):
        pdpe_r.explain(model, cohort)


def test_a_term_that_cannot_be_frozen_is_named(r, cohort):
    with pytest.raises(InputError, match=r"rank\(age\)"):
        pdpe_r.explain(r("glm(ill ~ rank(age) + smoke, binomial, cohort)"), cohort)


@pytest.mark.parametrize(
    ("left", "y", "positive"),
    [("ill == 'no'", "ill", "yes"), ("ill01 == 0", "ill01", 1), ("1 - ill01", "ill01", 1)],
)
def test_a_left_side_that_swaps_the_classes(r, cohort, left, y, positive):
    plain = effects(r("glm(ill ~ age + smoke, binomial, cohort)"), cohort, cohort.ill, refits=3)
    model = r(f"glm({left} ~ age + smoke, binomial, cohort)")
    assert pdpe_r.explain(model, cohort, cohort[y]).positive == positive
    found = effects(model, cohort, cohort[y], refits=3)
    for column in ("estimate", "std_error"):
        np.testing.assert_allclose(found[column], plain[column], atol=1e-8)


def test_one_column_of_the_first_class_is_not_taken_for_the_second(r, cohort):
    model = r("glm(factor(ill, c('yes', 'no')) ~ age + smoke, binomial, cohort)")
    by_function = RModel(model, "function(m, d) predict(m, d, type = 'response')")
    expected = effects(r("glm(ill ~ age + smoke, binomial, cohort)"), cohort).estimate
    found = effects(by_function, cohort[["smoke", "age"]], cohort.ill).estimate
    pd.testing.assert_series_equal(found.sort_index(), expected.sort_index())


@pytest.mark.parametrize(
    "fit",
    [
        "lm(%s ~ age + smoke, d)",
        "rms::ols(%s ~ age + smoke, d)",
        "ranger::ranger(%s ~ age + smoke, d, 30, seed = 1, num.threads = 1)",
        "caret::train(%s ~ age + smoke, d, method = 'lm', trControl = caret::trainControl('none'))",
    ],
)
def test_a_logged_outcome_is_labelled_tested_and_refitted_as_such(r, cohort, fit):
    r("d <- transform(cohort, logged = log(cost))")
    found = pdpe_r.explain(r(fit % "log(cost)"), cohort, cohort.cost, refits=3)
    expected = pdpe_r.explain(r(fit % "logged"), cohort, np.log(cohort.cost), refits=3)
    assert "log(cost)" in found.summary()
    np.testing.assert_allclose(found.effects.std_error, expected.effects.std_error, rtol=1e-6)
    np.testing.assert_allclose(found.interactions.p_adjusted, expected.interactions.p_adjusted)


@pytest.mark.parametrize(
    "fit",
    [
        "lme4::glmer(ill ~ age + smoke + (1 | ward), cohort, binomial)",
        "gbm::gbm(ill01 ~ age + smoke, 'bernoulli', cohort, n.trees = 20)",
        "rms::lrm(ill ~ age + smoke, cohort)",
        "glm(cases ~ age + smoke, poisson, cohort)",
        "survival::coxph(survival::Surv(days, dead) ~ age + smoke, cohort)",
    ],
)
def test_a_predict_function_that_gives_the_link_is_refused(r, cohort, fit):
    with pytest.raises(InputError, match="returns the model's link"):
        pdpe_r.explain(RModel(r(fit), "function(m, d) predict(m, d)"), cohort)


def test_a_predict_function_may_choose_another_right_scale(r, r_value, cohort):
    frame = cohort[["age", "smoke", "ward"]]
    for fit, predict, y in [
        ("lm(log(cost) ~ age + smoke, cohort)", "exp(predict(m, d))", "cost"),
        (
            "lme4::glmer(ill ~ age + smoke + (1 | ward), cohort, binomial)",
            "predict(m, d, type = 'response', re.form = NA)",
            "ill",
        ),
    ]:
        model = RModel(r(f"m <- {fit}"), f"function(m, d) {predict}")
        result = pdpe_r.explain(model, frame, cohort[y], pairs=None)
        assert "log(" not in result.summary()
        found = result.effects.set_index("feature").estimate["smoke"]
        assert found == pytest.approx(smoking_effect(r_value, predict).mean())


def test_a_survey_design_gives_the_weights_and_clusters(r, r_value, cohort):
    model = r(
        "m <- survey::svyglm(ill ~ age * smoke, family = quasibinomial,"
        "survey::svydesign(~ward, weights = ~w, data = cohort))"
    )
    each = smoking_effect(r_value)
    expected = np.average(each, weights=cohort.w)
    assert abs(expected - each.mean()) > 0.01
    shuffled = cohort.sample(frac=1, random_state=0)
    result = pdpe_r.explain(model, shuffled[["age", "smoke"]], shuffled.ill, refits=3)
    assert result.effects.estimate[1] == pytest.approx(expected, abs=1e-10)
    assert result.record["clusters"] == 15
    with pytest.raises(InputError, match="survey design"):
        pdpe_r.explain(model, cohort.assign(age=cohort.age + 0.01))


def test_groups_offsets_and_dropped_terms_are_not_features(r, cohort):
    for fit in (
        "lme4::glmer(cases ~ age + offset(log(trials)) + (1 | ward), cohort, poisson)",
        "lm(cost ~ . - ward, cohort[c('cost', 'age', 'ward')])",
    ):
        assert effects(r(fit), cohort).index.tolist() == ["age"]


@pytest.mark.parametrize(
    ("fit", "y"),
    [
        ("glm(ill ~ age + smoke, quasibinomial, cohort, weights = trials)", "ill"),
        ("glm(ill ~ site + smoke, quasibinomial, cohort, weights = cohort$trials)", "ill"),
        ("glm(cbind(cases, trials - cases) ~ age + smoke, binomial, cohort)", "cases"),
        ("lm(I(ill == 'yes') ~ age + smoke, cohort)", "ill"),
        ("glm(cbind(cases, trials - cases) ~ age + smoke, binomial, cohort)", "share"),
        ("glm(cases / trials ~ age + smoke, binomial, cohort, weights = trials)", "cases"),
        ("glm(share ~ age + smoke, quasibinomial, cohort)", "share"),
        ("glm(I(cost > 500) ~ age + smoke, binomial, cohort)", "cost"),
        ("lm(I(cost - 9 * age) ~ age + smoke, cohort)", "cost"),
        ("lm(cost ~ age + smoke, cohort, subset = site != 'west')", "cost"),
        ("MASS::glm.nb(days ~ age + smoke + offset(log(trials)), cohort)", "days"),
        ("lapply(list(cohort), lm, formula = cost ~ age + smoke)[[1]]", "cost"),
        ("glm(ill ~ relevel(site, 'west') + smoke, binomial, cohort)", "ill"),
        ("glm(ill ~ relevel(factor(trials), '5') + smoke, binomial, cohort)", "ill"),
        ("glm(ill ~ seen + smoke, binomial, cohort)", "ill"),
    ],
)
def test_ordinary_calls_are_explained_and_refitted(r, r_value, cohort, fit, y):
    model = RModel(r(f"m <- {fit}"))
    frame = cohort.astype({"site": str})
    predictor = model.as_predictor(frame)
    rows = frame[frame.site != "west"] if "subset" in fit else frame
    again = model.refit(rows[list(predictor.columns)][::-1], rows[y][::-1])
    np.testing.assert_allclose(again.as_predictor(frame)(frame), predictor(frame), rtol=1e-4)
    found = effects(model, frame, frame[y], refits=3).loc["smoke"]
    expected = np.average(smoking_effect(r_value), weights=frame.trials if "cases" in fit else None)
    assert found.estimate == pytest.approx(expected, abs=1e-10)
    assert 0 < found.std_error < abs(found.estimate)


def test_each_copy_of_a_group_is_refitted_as_a_group_of_its_own(r, cohort):
    model = RModel(r("lme4::lmer(cost ~ age + (1 | ward), cohort)"))
    twice = pd.concat([cohort, cohort[cohort.ward == "3"]], ignore_index=True)
    frame = call("attr", x=model.refit(twice, twice.cost).r_object, which="frame")
    assert frame.groupby("ward").size().tolist() == [20] * 16
    assert frame.groupby("ward").age.sum().round(6).duplicated().sum() == 1


def test_a_formula_may_use_havens_labels(r, r_value, cohort):
    r("spss <- within(cohort, group <- haven::labelled(trials %% 3, c(a = 0, b = 1, c = 2)))")
    model = r("m <- glm(ill ~ haven::as_factor(group) * smoke, binomial, spss)")
    result = pdpe_r.explain(model, call("plain_table", data=r("spss")), pairs=None)
    effects = result.effects.set_index("contrast").estimate
    assert len(effects) == 3
    assert effects.iloc[0] == pytest.approx(smoking_effect(r_value, rows="spss").mean())


def test_knots_that_are_gone_keep_their_values(r, cohort):
    model = r("kn <- c(45, 55); glm(ill ~ splines::ns(age, knots = kn) + smoke, binomial, cohort)")
    before = effects(model, cohort, cohort.ill, refits=3)
    r("rm(kn)")
    after = effects(model, cohort, cohort.ill, refits=3)
    np.testing.assert_allclose(after.estimate, before.estimate)
    np.testing.assert_allclose(after.std_error, before.std_error, rtol=0.2)


@pytest.mark.parametrize("written", [pd.Series.copy, lambda dates: dates.dt.strftime("%Y-%m-%d")])
def test_a_date_reaches_the_model_from_python(r, r_value, cohort, written):
    model = r("m <- glm(ill ~ seen * smoke, binomial, cohort)")
    found = effects(model, cohort.assign(seen=written(pd.to_datetime(cohort.seen, unit="D"))))
    assert found.estimate.to_dict() == {"smoke": pytest.approx(smoking_effect(r_value).mean())}


def test_a_missing_value_may_be_a_level(r, r_value, cohort):
    r("gaps <- within(cohort, {site[1:40] <- NA; kept <- addNA(site)})")
    frame = call("plain_table", data=r("gaps"))
    for term in ("addNA(site)", "kept"):
        found = effects(r(f"m <- glm(ill ~ {term} * smoke, binomial, gaps)"), frame)
        assert found.estimate["smoke"] == pytest.approx(smoking_effect(r_value, rows="gaps").mean())


def test_rows_that_the_model_dropped_are_dropped(r, cohort):
    r(
        "coded <- cohort; coded$age[1:20] <- 9999\n"
        "coded$age <- haven::labelled_spss(coded$age, c(refused = 9999), na_values = 9999)"
    )
    frame = call("plain_table", data=r("coded"))
    found = effects(r("glm(ill ~ age + smoke, binomial, coded)"), frame, frame.ill, refits=3)
    expected = effects(r("glm(ill ~ age + smoke, binomial, cohort[-(1:20), ])"), cohort[20:])
    np.testing.assert_allclose(found.estimate, expected.estimate)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("haven::labelled_spss(c(1, 98, 99), na_range = c(97, Inf))", [1, np.nan, np.nan]),
        ("haven::labelled(c(1, haven::tagged_na('a'), 3), c(low = 1))", [1, np.nan, 3]),
        ("bit64::as.integer64(c(1, NA, 2^40))", [1, np.nan, 2**40]),
        ("as.difftime(1:3, units = 'weeks')", [1, 2, 3]),
        ("scale(1:3)", [-1, 0, 1]),
    ],
)
def test_classed_numbers_cross_as_their_values(r, column, values):
    np.testing.assert_array_equal(call("plain_column", x=r(column)), values)


@pytest.mark.parametrize(
    ("fit", "options", "message"),
    [
        ("lm(cohort$cost ~ cohort$age)", {}, r"cohort\$age, so it would ignore new data"),
        ("lm(cbind(cost, days) ~ age, cohort)", {}, "several outcomes"),
        ("e1071::svm(ill ~ age, cohort)", {}, "probability = TRUE"),
        ("glmnet::glmnet(as.matrix(cohort[1:2]), cohort$cost)", {}, "one for each lambda"),
        ("survival::coxph(survival::Surv(days, dead) ~ age, cohort)", {}, "Pass `horizon`"),
        (
            "survival::coxph(survival::Surv(days, dead) ~ age, cohort)",
            {"horizon": 1e6},
            "follow-up ends at",
        ),
        ("lm(cost ~ age, cohort)", {"horizon": 5}, "only to a survival model"),
    ],
)
def test_a_model_with_no_right_answer_is_refused(r, cohort, fit, options, message):
    with pytest.raises(InputError, match=message):
        pdpe_r.explain(r(fit), cohort, **options)


@pytest.mark.parametrize("seed", range(12))
def test_any_few_rows_get_their_fitted_values_whatever_the_formula(r, r_value, cohort, seed):
    random = np.random.default_rng(seed)
    inner = ["%s", "log(%s)", "(%s - min(%s))", "(%s / sd(%s))", "pmin(%s, quantile(%s, 0.8))"]
    outer = ["I(%s^2)", "poly(%s, 2)", "cut(%s, 3)", "I(scale(%s)^3)", "factor(%s > mean(%s))"]
    terms = [
        random.choice(outer).replace("%s", random.choice(inner).replace("%s", column))
        for column in ("age", "days")
    ]
    model = RModel(r(f"m <- lm(cost ~ {' + '.join(terms)} + relevel(site, 'east'), cohort)"))
    rows = random.choice(len(cohort), random.integers(1, 6))
    few = cohort.iloc[rows]
    np.testing.assert_allclose(model.as_predictor(few)(few), r_value("unname(fitted(m))")[rows])


@pytest.mark.parametrize(
    "fit",
    [
        "glm(ill ~ age * site * smoke + ward, binomial, cohort)",
        "glm(ill ~ 0 + site + site:age + ward, binomial('probit'), cohort)",
        "glm(cases ~ site * rank + age, poisson, d, contrasts = list(site = 'contr.sum'))",
        "lm(cost ~ age:smoke + rank:age - 1, d)",
    ],
)
def test_a_formula_of_plain_columns_is_predicted_without_calling_r(
    r, r_value, cohort, fit, monkeypatch
):
    r("d <- transform(cohort, rank = ordered(trials %% 3))")
    frame = cohort.assign(rank=cohort.trials % 3, site=cohort.site.astype(str))
    predictor = RModel(r(f"m <- {fit}")).as_predictor(frame)
    expected = r_value("unname(predict(m, d, type = 'response'))")
    monkeypatch.delattr("pdpe_r.r.models.call")
    np.testing.assert_allclose(predictor(frame), expected, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize(
    "fit",
    [
        "glm(ill ~ log(age) * site + splines::ns(days, 2) + age * smoke, binomial, cohort)",
        "glm(cases ~ age + site + offset(log(trials)), poisson, cohort)",
        "lm(cost ~ age + I(1 / (age - 1)) + factor(trials):smoke + seen, cohort)",
    ],
)
def test_r_sees_the_transformed_columns_only_when_they_change(r, r_value, cohort, fit, monkeypatch):
    predictor = RModel(r(f"m <- {fit}")).as_predictor(cohort)
    for rows, change in [(cohort, "age"), (cohort.assign(age=cohort.age + 2), "age + 2")]:
        expected = r_value(f"unname(predict(m, transform(cohort, age = {change}), type = 'r'))")
        np.testing.assert_allclose(predictor(pd.concat([rows] * 40)), np.tile(expected, 40))
    monkeypatch.delattr("pdpe_r.r.models.call")
    np.testing.assert_allclose(predictor(pd.concat([rows] * 40)), np.tile(expected, 40))


@pytest.mark.parametrize(
    "fit",
    [
        "glmnet::glmnet(x, cohort$cost, lambda = 0.01, penalty.factor = 0:2, lower.limits = -3:-5)",
        "gbm::gbm(cost ~ age + smoke + trials, 'gaussian', cohort, var.monotone = c(1, 1, 0))",
    ],
)
def test_settings_for_each_input_reach_stage_two(r, cohort, fit):
    r("set.seed(1); x <- as.matrix(cohort[c('age', 'smoke', 'trials')])")
    result = pdpe_r.two_stage(cohort, cohort.cost, model=r(fit), select=[("age", "smoke")])
    assert result.second.effects.set_index("feature").estimate["age:smoke"] > 0


def test_a_survival_models_pairs_are_tested_on_its_own_left_side(r, cohort):
    r("gaps <- within(cohort, age[1:5] <- NA)")
    frame = call("plain_table", data=r("gaps"))
    model = r("survival::coxph(survival::Surv(days, 1 - dead == 0) ~ age + smoke, gaps)")
    options = {"horizon": 100, "cluster": np.arange(len(frame)) // 2}
    found = pdpe_r.explain(model, frame, frame.dead, refits=2, **options)
    expected = pdpe_r.explain(model, frame, frame.dead, time="days", **options)
    assert found.interactions.p_value[0] == expected.interactions.p_value[0]
    assert found.effects.std_error.notna().all()
    late = r("survival::coxph(survival::Surv(days / 2, days, dead) ~ age + smoke, cohort)")
    assert pdpe_r.explain(late, cohort, cohort.dead, horizon=100).interactions.p_value.isna().all()
