numbers <- MASS::birthwt[c("low", "age", "lwt", "smoke")]

test_that("the numbers are Python's", {
  numbers$w <- 1 + numbers$age %% 3 / 7
  ours <- estimate(
    low ~ age + lwt + smoke, numbers,
    steps = c(age = 10), by = smoke, curves = list(lwt = c(110, 130)), weights = w, seed = 4
  )
  theirs <- in_python(
    "estimate", numbers, "low",
    steps = list(age = 10L), by = "smoke", curves = list(lwt = c(110, 130)),
    weights = "w", seed = 4L
  )
  expect_same_numbers(ours, theirs, c("effects", "interactions", "curves", "differences"))
})

test_that("a factor keeps its order, and a transformed term is the feature", {
  result <- estimate(low ~ log(lwt) + race + I(age > 25) + factor(smoke), births, pairs = NULL)
  expect_equal(result$effects$feature, c("log(lwt)", "race", "race", "age > 25", "smoke"))
  expect_equal(result$effects$contrast[2:3], c("black vs white", "other vs white"))
  expect_match(result$effects$contrast[1], format(sd(log(births$lwt)), digits = 4), fixed = TRUE)
})

test_that("products name the pairs, and the dot is whatever is not mentioned", {
  features <- function(formula, ...) unique(estimate(formula, births, ...)$effects$feature)
  expect_equal(features(low ~ . - race, pairs = NULL), c("age", "lwt", "smoke"))
  expect_setequal(features(low ~ . + log(lwt) - race, weights = sqrt(age)), c("log(lwt)", "smoke"))
  tested <- estimate(low ~ age * smoke + lwt, births)$interactions
  expect_equal(c(tested$feature_1, tested$feature_2), c("age", "smoke"))
  expect_equal(nrow(estimate(low ~ age * smoke + lwt, births, pairs = "all")$interactions), 3)
})

test_that("terms with no clear meaning are refused with the way out", {
  refused <- function(formula, pattern, ...) {
    expect_error(estimate(formula, births, ...), pattern, fixed = TRUE, class = "pdpe_error")
  }
  refused(low ~ age + I(age^2), "Write age once")
  refused(low ~ poly(age, 2), "Write age in place of poly(age, 2)")
  refused(low ~ age + (1 | race), "cluster = race")
  refused(low ~ age * lwt * smoke, "(age + lwt + smoke)^2")
  refused(low ~ age + offset(lwt), "offset(log(years))")
  refused(low ~ age + weight, "weight")
  refused(low ~ 1, "names no feature")
  refused(~age, "an outcome and features")
  refused(cbind(smoke, 1 - smoke) ~ age, "one column")
  refused(Surv(age, lwt, smoke) ~ race, "late entry")
  refused(Surv(age, as.integer(race) - 1) ~ lwt, "make the status a factor")
  refused(Surv(age, smoke) ~ lwt, "already gives `time`", time = age)
  refused(low ~ age, "steps = c(age = ...)", steps = 10)
  refused(low ~ age, "`by` names 'sex'", by = "sex")
})

test_that("a value for each row may be a name, a string, an expression or a vector", {
  births$w <- births$lwt / 100
  effects <- function(...) estimate(low ~ age + smoke, births, pairs = NULL, ...)$effects
  expected <- effects(weights = w)
  outside <- births$w
  name <- "w"
  expect_equal(effects(weights = "w"), expected)
  expect_equal(effects(weights = name), expected)
  expect_equal(effects(weights = ~w), expected)
  expect_equal(effects(weights = lwt / 100), expected)
  expect_equal(effects(weights = outside), expected)
  expect_equal((function(unit) effects(weights = lwt / unit))(100), expected)
  expect_false(isTRUE(all.equal(effects(), expected)))
})

test_that("an R learner gets the weights if it asks for them", {
  seen <- NULL
  learner <- function(data, y, weights) {
    seen <<- c(seen, cor(weights, data$age))
    glm(y ~ age + lwt, quasibinomial, cbind(data, y), weights)
  }
  result <- estimate(low ~ age + lwt, births, learner, weights = age, pairs = NULL)
  expect_equal(seen, rep(1, 5))
  expect_match(result$methods, "glm")
})

test_that("other processes give the numbers of this one", {
  python_door()
  learner <- reticulate::import("sklearn.linear_model")$LogisticRegression(max_iter = 500L)
  effects <- function(jobs) estimate(low ~ ., numbers, learner, pairs = NULL, jobs = jobs)$effects
  expect_equal(effects(2), effects(1), tolerance = 1e-12)
})

test_that("two stages run from a formula or from a fitted model", {
  ours <- two_stage(low ~ age + lwt + smoke, numbers, select = ~ age:smoke)
  theirs <- in_python("two_stage", numbers, "low", select = list(c("age", "smoke")))
  expect_same_numbers(ours, theirs)
  expect_same_numbers(ours$second, theirs$second, "effects")

  first_pair <- function(first) first$interactions[1, ]
  result <- two_stage(model, select = first_pair, centre = FALSE)
  wider <- transform(births, product = age * lwt)
  refitted <- glm(low ~ age + lwt + smoke + race + product, binomial, wider)
  expected <- explain(refitted, derived = FALSE)$effects$estimate
  expect_equal(result$second$effects$estimate, expected, tolerance = 1e-8)
  expect_null(two_stage(model, select = function(first) NULL)$second)
})

test_that("an R function can be the learner", {
  logistic <- function(data, y) glm(y ~ ., binomial, cbind(data, y))
  result <- estimate(I(1 + (low == "yes")) ~ age + smoke, births, logistic, positive = 2)
  expect_equal(result$effects$estimate[2], 0.15, tolerance = 0.2)
})
