import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pdpe_r
from pdpe_r import InputError
from pdpe_r.r.models import RModel
from pdpe_r.r.session import call

pytestmark = pytest.mark.r

BIRTHS = """
set.seed(1)
births <- with(MASS::birthwt, data.frame(
  age = as.numeric(age), lwt = lwt / 100, smoke = smoke, weight = bwt / 1000,
  race = factor(race, labels = c("white", "black", "other")),
  low = factor(low, labels = c("no", "yes"))
))
"""
CARET = "trControl = caret::trainControl('none', classProbs = TRUE), tuneLength = 1"
# Each model, and how an R user would get the same number from it.
MODELS = {
    "glm": ("glm(low ~ age + lwt * smoke + race, binomial, births)", "predict(m, d, 'response')"),
    "lm": ("lm(weight ~ poly(age, 2) + smoke + race, births)", "predict(m, d)"),
    "ranger": (
        "ranger::ranger(low ~ age + race + smoke, births, 20, probability = TRUE, num.threads = 1)",
        "predict(m, d)$predictions[, 'yes']",
    ),
    "ranger regression": (
        "ranger::ranger(weight ~ age + race + smoke, births, 20, num.threads = 1)",
        "predict(m, d)$predictions",
    ),
    "caret formula": (
        f"caret::train(low ~ age + race + smoke, births, method = 'glm', {CARET})",
        "predict(m, d, type = 'prob')$yes",
    ),
    "caret table": (
        "caret::train(births[c('race', 'age', 'smoke')], births$weight, method = 'lm', "
        "preProcess = 'center', trControl = caret::trainControl('none'))",
        "predict(m, d)",
    ),
    "neuralnet": (
        "neuralnet::neuralnet(low == 'yes' ~ lwt + smoke + age, births, hidden = 0, "
        "threshold = 0.5, err.fct = 'ce', linear.output = FALSE)",
        "predict(m, d)",
    ),
}


@pytest.fixture(scope="module")
def births(r, r_value):
    r(BIRTHS)
    return r_value("births")


@pytest.fixture(scope="module")
def glm(r, births):
    return r(MODELS["glm"][0])


def effects(model, frame, **options):
    table = pdpe_r.explain(model, frame, pairs=None, **options).effects
    return table.set_index(["feature", "contrast"])["estimate"].sort_index()


def outcome(kind, births):
    return births["low" if "low" in MODELS[kind][0] else "weight"]


@pytest.mark.parametrize("kind", MODELS)
def test_effects_are_those_of_the_models_own_predictions_whatever_the_column_order(
    r, r_value, births, kind
):
    fit, predict = MODELS[kind]
    model = r(f"m <- {fit}")
    expected = r_value(
        f"local({{f <- function(d) mean({predict}); c(f(transform(births, age = age + sd(age))) "
        "- f(births), f(transform(births, smoke = 1)) - f(transform(births, smoke = 0)))})"
    )
    found = effects(model, births)
    np.testing.assert_allclose([found["age"].item(), found["smoke"].item()], expected, atol=1e-12)
    # As text, the levels of race lose their order.
    as_text = births.iloc[:, ::-1].astype({"race": str})
    again = effects(model, as_text, reference={} if kind == "neuralnet" else {"race": "white"})
    pd.testing.assert_series_equal(again, found, atol=1e-12)


@pytest.mark.parametrize("kind", MODELS)
def test_a_refit_takes_products_and_drops_absent_columns(r, births, kind):
    model = RModel(r(MODELS[kind][0]))
    assert model.can_refit
    frame = births[["age", "smoke"]].assign(**{"age:smoke": births.age * births.smoke / 10})
    refitted = model.refit(frame, outcome(kind, births), 1)
    assert set(refitted.as_predictor(frame).columns) == set(frame.columns)
    found = effects(refitted, frame)
    assert (found != 0).all()
    assert found.equals(effects(refitted.refit(frame, outcome(kind, births), 1), frame))


@pytest.mark.parametrize("kind", ["glm", "lm", "caret formula", "caret table"])
def test_a_refit_on_the_same_rows_is_the_same_model(r, births, kind):
    model = RModel(r(MODELS[kind][0]))
    refitted = model.refit(births, outcome(kind, births), 1)
    np.testing.assert_allclose(effects(refitted, births), effects(model, births), atol=1e-10)


def test_glm_effects_match_marginaleffects(r, r_value, births, glm):
    result = pdpe_r.explain(glm, births)
    r(f"m <- {MODELS['glm'][0]}")
    moves = {
        "age": "sd(births$age)",
        "lwt": "sd(births$lwt)",
        "smoke": "0:1",
        "race": "'reference'",
    }

    def theirs(*names):
        variables = ", ".join(f"{name} = {moves[name]}" for name in names)
        cross = "TRUE" if len(names) > 1 else "FALSE"
        return r_value(
            f"marginaleffects::avg_comparisons(m, variables = list({variables}), cross = {cross}, "
            "vcov = FALSE)$estimate"
        )

    for name, ours in result.effects.groupby("feature"):
        np.testing.assert_allclose(ours["estimate"], theirs(name), atol=1e-12, rtol=0)
    joint = result.interactions.set_index(["feature_1", "feature_2"])["joint"].sort_index()
    for pair in [("age", "lwt"), ("age", "smoke"), ("lwt", "smoke")]:
        np.testing.assert_allclose(joint.loc[[pair]], theirs(*pair), atol=1e-12, rtol=0)


def test_the_other_class_reverses_the_signs(births, glm):
    assert pdpe_r.explain(glm, births).positive == "yes"
    np.testing.assert_allclose(effects(glm, births, positive="no"), -effects(glm, births))


def test_classes_with_no_convention_must_be_named(r, births):
    model = r("glm(factor(low, labels = c('control', 'case')) ~ age, binomial, births)")
    with pytest.raises(InputError, match=r"which class is positive.*'case', 'control'"):
        pdpe_r.explain(model, births)


@pytest.mark.parametrize(
    "fit",
    [
        # The first row is virginica, so neuralnet puts that label on the output for setosa.
        "neuralnet::neuralnet(Species ~ Petal.Length + Petal.Width, iris[150:1, ], hidden = 0, "
        "threshold = 0.1, linear.output = FALSE)",
        "ranger::ranger(Species ~ ., iris[150:1, ], 20, probability = TRUE, num.threads = 1)",
        f"caret::train(Species ~ ., iris, method = 'lda', {CARET})",
    ],
)
def test_one_class_of_several(r, r_value, fit):
    iris = r_value("iris")
    model = RModel(r(f"set.seed(1); {fit}"))
    for fitted in (model, model.refit(iris[::-1], iris.Species[::-1], 1)):
        for species in ("setosa", "virginica"):
            probability = fitted.as_predictor(iris, species)(iris)
            assert ((probability > 0.5) == (iris.Species == species)).mean() > 0.9


def test_a_forest_on_a_numeric_target_that_starts_with_1(r, births):
    model = r(
        "ranger::ranger(x = births[189:1, 'weight', drop = FALSE], num.threads = 1, num.trees = 9,"
        "y = as.numeric(births$low[189:1] == 'yes'), probability = TRUE)"
    )
    assert effects(model, births).item() < -0.1


def test_any_model_with_a_predict_function(r, r_value, births):
    model = r("m <- rpart::rpart(low ~ age + lwt + smoke, births)")
    with pytest.raises(InputError, match="class 'own' needs a predict function"):
        pdpe_r.explain(r("structure(list(), class = 'own')"), births)
    expected = r_value("predict(m, births)[, 'yes']")
    for predict in ("function(m, d) predict(m, d)", r("function(m, d) predict(m, d)[, 2]")):
        wrapped = pickle.loads(pickle.dumps(RModel(model, predict)))
        np.testing.assert_array_equal(wrapped.as_predictor(births)(births), expected)
    labels = RModel(model, "function(m, d) predict(m, d, type = 'class')")
    with pytest.raises(InputError, match="must give probabilities"):
        pdpe_r.explain(labels, births)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        ("ranger::ranger(low ~ age, births, 5, num.threads = 1)", "probability = TRUE"),
        (
            "suppressWarnings(neuralnet::neuralnet(weight ~ age, births, stepmax = 2))",
            "did not converge",
        ),
        ("local({height <- births$age; lm(weight ~ age + height, births)})", "lacks: 'height'"),
    ],
)
def test_models_that_cannot_be_explained_say_why(r, births, fit, message):
    with pytest.raises(InputError, match=message):
        pdpe_r.explain(r(fit), births)


@pytest.mark.parametrize("kind", ["glm", "ranger"])
def test_an_unseen_level_is_named(r, births, kind):
    frame = births.assign(race=births.race.astype(str).replace("other", "Other"))
    with pytest.raises(InputError, match="'race' holds 'Other'"):
        pdpe_r.explain(r(MODELS[kind][0]), frame)


@pytest.mark.parametrize("kind", ["glm", "caret formula", "neuralnet"])
def test_missing_values_are_counted_by_column(r, births, kind):
    frame = births.assign(age=births.age.mask(births.index < 3))
    with pytest.raises(InputError, match="3 in 'age'"):
        pdpe_r.explain(r(MODELS[kind][0]), frame)


def test_a_transformed_outcome_is_transformed_once(r, births):
    model = RModel(r("lm(log(weight) ~ age + smoke, births)"))
    for y in (births.weight, np.log(births.weight)):
        np.testing.assert_allclose(effects(model.refit(births, y), births), effects(model, births))


def test_refits_in_workers_find_the_workspace_and_equal_serial_ones(r, births):
    model = r(
        "knots <- c(20, 25)\n"
        "bend <- function(x) splines::ns(x, knots = knots, Boundary.knots = c(14, 45))\n"
        "glm(low ~ bend(age) + smoke, binomial, births)"
    )
    serial, parallel = (
        pdpe_r.explain(model, births, births.low, pairs=None, refits=6, jobs=jobs)
        for jobs in (1, 2)
    )
    assert serial.record["failed_refits"] == 0
    assert serial.effects["conf_low"].notna().all()
    assert_frame_equal(serial.effects, parallel.effects)


def test_saved_models_load_in_a_fresh_session(r, births, tmp_path, fresh_python):
    spline = r("library(splines); m <- glm(low ~ ns(age, 2) + race, binomial, births)\nm")
    forest = r(f"forest <- {MODELS['ranger'][0]}")
    r(f"saveRDS(m, '{tmp_path}/é m.rds')")
    r(f"local({{predict <- function(...) 0; save(forest, predict, file = '{tmp_path}/f.RData')}})")
    births.to_pickle(tmp_path / "births.pkl")
    printed = fresh_python(
        """
        import pandas as pd, pdpe_r
        for file in ("é m.rds", "f.RData"):
            result = pdpe_r.explain(pdpe_r.load_r_model(file), pd.read_pickle("births.pkl"))
            print(result.effects.estimate[0])
        """,
        cwd=tmp_path,
    )
    expected = [effects(model, births)["age"].item() for model in (spline, forest)]
    np.testing.assert_allclose([float(line) for line in printed.split()], expected)


def test_bad_files_are_refused(r, glm, tmp_path):
    r(f"local({{a <- b <- lm(dist ~ speed, cars); save(a, b, file = '{tmp_path}/two.rda')}})")
    (tmp_path / "text.rds").write_text("not a model")
    problems = {"two.rda": "pass `name`.*a, b", "text.rds": "not a readable", "no.rds": "no model"}
    for file, message in problems.items():
        with pytest.raises(InputError, match=message):
            pdpe_r.load_r_model(tmp_path / file)
    assert repr(pdpe_r.load_r_model(tmp_path / "two.rda", name="b")) == "RModel(lm)"


def test_networks_convert_both_ways(births, tmp_path):
    from pdpe_r.r.networks import from_r_nn, to_r_nn

    random = np.random.default_rng(0)
    weights = [random.normal(size=shape) for shape in [(3, 4), (5, 2), (3, 1)]]
    names = ('x); stop("no"); (', "a b")
    network = to_r_nn(weights, names, steps=7, gradient=0.01)
    parts = from_r_nn(network)
    assert (parts.input_names, parts.steps, parts.linear_output) == (names, 7, False)
    for layer, original in zip(parts.weights, weights, strict=True):
        np.testing.assert_array_equal(layer, original)

    frame = pd.DataFrame(random.normal(size=(5, 2)), columns=names)
    expected = frame.to_numpy()
    for layer in weights:
        expected = 1 / (1 + np.exp(-layer[0] - expected @ layer[1:]))
    reordered = frame.iloc[:, ::-1]
    predictor = RModel(network).as_predictor(reordered)
    np.testing.assert_allclose(predictor(reordered), expected[:, 0], atol=1e-15)
    assert call("inherits", x=network, what="nn")[0]


def test_columns_take_the_types_that_the_model_was_fitted_to(r, births):
    model = r(
        "glm(low ~ age + smoke + heavy, binomial, "
        "within(births, {age <- scale(age, FALSE, 1); heavy <- lwt > 1.3}))"
    )
    frame = births.assign(heavy=births.lwt > 1.3)
    recoded = frame.astype({"smoke": bool, "heavy": int})
    np.testing.assert_array_equal(effects(model, recoded), effects(model, frame))


@pytest.mark.parametrize("fit", ["low ~ factor(race), binomial, d", "low ~ race, binomial, f"])
def test_numbers_that_the_model_takes_as_levels_move_as_levels(r, births, fit):
    r("d <- transform(births, race = as.integer(race)); f <- transform(d, race = factor(race))")
    found = effects(r(f"glm({fit})"), births.assign(race=births.race.cat.codes + 1))
    share = (births.low == "yes").groupby(births.race).mean().to_numpy()
    assert found["race"].index.tolist() == ["2 vs 1", "3 vs 1"]
    np.testing.assert_allclose(found, share[1:] - share[0], atol=1e-7)


def test_a_network_with_excluded_weights_predicts_but_keeps_its_columns(r, births):
    model = RModel(r("neuralnet::neuralnet(weight ~ lwt + smoke, births, 0, exclude = 3)"))
    for fitted in (model, model.refit(births, births.weight)):
        assert (effects(fitted, births) == 0).tolist() == [False, True]
    with pytest.raises(InputError, match="names weights by position"):
        model.refit(births[["smoke"]], births.weight)
