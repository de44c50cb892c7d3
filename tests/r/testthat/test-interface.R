workspace <- ls(globalenv(), all.names = TRUE)
pdpe <- source("../../../r_scripts/pdpe_r.R")$value

births <- with(MASS::birthwt, data.frame(
  age = age, lwt = lwt, smoke = smoke,
  race = factor(race, labels = c("white", "black", "other")),
  low = factor(low, labels = c("no", "yes"))
))
model <- glm(low ~ age + lwt + smoke + race, binomial, births)

test_that("the workspace, options and seed are left alone", {
  pdpe$explain(model, births)
  expect_identical(ls(globalenv(), all.names = TRUE), workspace)
  set.seed(9)
  seed <- .Random.seed
  pdpe$explain(model, births, "low", refits = 3, pairs = NULL)
  pdpe$fit_network(low ~ age + lwt, births, threshold = 1)
  expect_identical(.Random.seed, seed)
  expect_null(getOption("pdpe_r.mailbox"))
})

test_that("a glm gives data frames of its own changes in probability", {
  result <- pdpe$explain(model, births, "low", steps = c(age = 10), reference = c(race = "other"))
  probability <- function(...) mean(predict(model, transform(births, ...), type = "response"))
  expect_s3_class(result$effects, "data.frame")
  expect_equal(result$effects$contrast[4:5], c("white vs other", "black vs other"))
  expect_equal(
    result$effects$estimate[c(1, 5)],
    c(
      probability(age = age + 10) - probability(),
      probability(race = "black") - probability(race = "other")
    ),
    tolerance = 1e-12
  )
  expect_true(all(is.na(result$effects$conf_low)))
  expect_false(all(is.na(result$interactions$p_adjusted)))
  expect_match(result$summary, "low = yes")
})

test_that("the plot is a ggplot with a point for each contrast in each subgroup", {
  figure <- pdpe$plot(pdpe$explain(model, births, by = "smoke", pairs = list(c("age", "lwt"))))
  expect_s3_class(figure, "ggplot")
  expect_equal(nrow(ggplot2::layer_data(figure, 3)), 10)
})

test_that("any model works through predict and fit, and an integer's NA stays missing", {
  births$age[1:3] <- NA
  grow <- function(data, y) rpart::rpart(y ~ ., cbind(data, y = y))
  inputs <- births[c("age", "lwt")]
  result <- pdpe$explain(
    grow(inputs, births$low), inputs, births$low,
    predict = function(model, newdata) predict(model, newdata), fit = grow, refits = 4
  )
  expect_equal(result$effects$rows, c(186, 189))
  expect_false(anyNA(result$effects$conf_low))
})

test_that("refits in other processes equal those in this one", {
  effects <- function(jobs) pdpe$explain(model, births, "low", refits = 4, jobs = jobs)$effects
  expect_equal(effects(2), effects(1))
})

test_that("the native trainer gives neuralnet's own network", {
  data <- data.frame(scale(births[1:3]), low = as.numeric(births$low == "yes"))
  ours <- pdpe$fit_network(low ~ ., data, hidden = c(3, 2), threshold = 0.5, scale = FALSE)
  set.seed(3)
  theirs <- neuralnet::neuralnet(
    low ~ ., data,
    hidden = c(3, 2), threshold = 0.5, algorithm = "rprop-", err.fct = "ce", linear.output = FALSE
  )
  expect_s3_class(ours, "nn")
  expect_identical(ours$weights, theirs$weights)
  expect_equal(ours$result.matrix, theirs$result.matrix, tolerance = 1e-10)
  expect_identical(predict(ours, data), predict(theirs, data))
  pdf(NULL)
  on.exit(dev.off())
  expect_no_error(plot(ours, rep = "best"))
})

test_that("a scaled network takes data in its own units, and can be refitted", {
  network <- pdpe$fit_network(low ~ age + lwt, births, threshold = 0.5)
  result <- pdpe$explain(network, births, "low", refits = 5)
  older <- transform(births, age = age + sd(age))
  change <- mean(predict(network, older) - predict(network, births))
  expect_equal(result$effects$estimate[1], change, tolerance = 1e-10)
  expect_false(anyNA(result$effects$conf_low))
})

test_that("errors are plain R errors that name the cause", {
  expect_error(pdpe$explain(model, births[-1]), "^The model was trained with .* 'age'")
  expect_error(pdpe$explain(model, births, "high"), "no column 'high'")
  expect_error(pdpe$fit_network(low ~ age, births, stepmax = 5), "after 5 steps")
  expect_error(pdpe$fit_network(low ~ race, births), "numeric columns")
  expect_warning(pdpe$explain(model, cbind(births, seen = Sys.Date())), "categories: seen")
})

test_that("Ctrl-C still reaches R afterwards", {
  caught <- tryCatch(
    {
      tools::pskill(Sys.getpid(), tools::SIGINT)
      Sys.sleep(5)
    },
    interrupt = function(interrupt) "interrupted"
  )
  expect_equal(caught, "interrupted")
})
