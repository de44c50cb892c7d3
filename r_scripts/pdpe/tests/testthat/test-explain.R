test_that("a glm's effects are its own changes in probability, on its own rows", {
  result <- explain(model, steps = c(age = 10), reference = c(race = "other"))
  probability <- function(...) mean(predict(model, transform(births, ...), type = "response"))
  expect_equal(
    result$effects$estimate[c(1, 5)],
    c(
      probability(age = age + 10) - probability(),
      probability(race = "black") - probability(race = "other")
    ),
    tolerance = 1e-12
  )
  given <- explain(model, births, "low", steps = c(age = 10), reference = c(race = "other"))
  expect_equal(result$interactions, given$interactions)
  expect_false(all(is.na(result$interactions$p_adjusted)))
})

test_that("rows that the model left out stay out, and other columns can give subgroups", {
  births$age[1:3] <- NA
  attr(births$lwt, "label") <- "Mother's weight"
  fitted <- glm(low ~ age + lwt, binomial, births, subset = lwt < 200)
  result <- explain(fitted, by = race, pairs = NULL)
  expect_equal(nobs(result), nobs(fitted))
  expect_equal(unique(result$effects$group), levels(births$race))
  expect_match(tidy(result)$term[2], "^Mother's weight, ")
})

test_that("any model works through predict and fit, and an integer's NA stays missing", {
  births$age[1:3] <- NA
  grow <- function(data, y) structure(list(rpart::rpart(y ~ ., cbind(data, y))), class = "mine")
  inputs <- births[c("age", "lwt")]
  mine <- grow(inputs, births$low)
  result <- explain(
    mine, inputs, births$low,
    predict = function(model, newdata) predict(model[[1]], newdata), fit = grow, refits = 4
  )
  expect_equal(result$effects$rows, c(186, 189))
  expect_false(anyNA(result$effects$conf_low))
  expect_error(explain(mine, inputs), "needs a predict function", class = "pdpe_error")
  expect_error(explain(mine), "Pass them as `data`")
})

test_that("an R model is refitted here, whatever `jobs` says", {
  expect_message(result <- explain(model, refits = 3, jobs = 2, pairs = NULL), "this R session")
  expect_false(anyNA(confint(result)))
})

test_that("a transformed outcome is refitted as the model saw it", {
  result <- explain(lm(log(bwt) ~ age + lwt, MASS::birthwt), refits = 20, pairs = NULL)
  expect_true(all(result$effects$std_error < 0.05))
})

test_that("a derived column moves with its source", {
  births$bend <- sin(births$age / 3)
  columns <- glm(low ~ age + bend, binomial, births)
  expected <- explain(glm(low ~ age + sin(age / 3), binomial, births))$effects$estimate
  rebuild <- function(data) transform(data, bend = sin(age / 3))
  for (derived in list(list(bend = ~ sin(age / 3)), rebuild)) {
    expect_equal(explain(columns, derived = derived)$effects$estimate, expected, tolerance = 1e-10)
  }
  expect_equal(explain(columns, derived = FALSE)$effects$feature, c("age", "bend"))
})

test_that("errors name the cause", {
  expect_error(explain(model, births[-1]), "'age'", class = "pdpe_InputError")
  expect_error(explain(model, births, "high"), "no column 'high'")
  expect_error(explain(low ~ age, births), "use estimate()", fixed = TRUE)
  expect_error(explain(model, refit_count = 2), "unused argument")
  expect_error(explain(model, cbind(births, age = 1)), "more than one column named 'age'")
  births$notes <- as.list(births$age)
  expect_warning(explain(model, births), "categories: notes")
})

test_that("Shapley values add up to the prediction", {
  result <- shapley(model, births[1:5, ], background = births)
  expected <- unname(predict(model, births[1:5, ], type = "response"))
  expect_equal(unname(rowSums(result$values)) + result$base, expected, tolerance = 1e-12)
  expect_equal(result$base, mean(fitted(model)))
  retrained <- shapley(glm(low ~ age + lwt, binomial, births), method = "retrain")
  expect_named(retrained$values, c("age", "lwt"))
})

test_that("the native trainer gives neuralnet's own network", {
  data <- data.frame(scale(births[1:3]), low = as.numeric(births$low == "yes"))
  ours <- fit_network(low ~ ., data, hidden = c(3, 2), threshold = 0.5, scale = FALSE)
  theirs <- withr::with_seed(3, neuralnet::neuralnet(
    low ~ ., data,
    hidden = c(3, 2), threshold = 0.5, algorithm = "rprop-", err.fct = "ce", linear.output = FALSE
  ))
  expect_identical(ours$weights, theirs$weights)
  expect_equal(ours$result.matrix, theirs$result.matrix, tolerance = 1e-10)
  expect_identical(predict(ours, data), predict(theirs, data))
})

test_that("a scaled network takes data in its own units, and can be refitted", {
  network <- fit_network(low ~ . - race - smoke, births, threshold = 0.5)
  result <- explain(network, births, "low", refits = 5)
  older <- transform(births, age = age + sd(age))
  change <- mean(predict(network, older) - predict(network, births))
  expect_equal(result$effects$estimate[1], change, tolerance = 1e-10)
  expect_false(anyNA(result$effects$conf_low))
  expect_error(fit_network(low ~ age, births, stepmax = 5), class = "pdpe_ConvergenceError")
  expect_error(fit_network(low ~ race, births), "numeric columns")
})
