test_that("Surv() gives Python's risks by the horizon, with competing events from a factor", {
  pbc <- survival::pbc[c("time", "status", "age", "bili")]
  ours <- estimate(Surv(time, factor(status)) ~ age + bili, pbc, horizon = 1500, positive = 2)
  theirs <- in_python("estimate", pbc, "status", time = "time", horizon = 1500, positive = 2L)
  expect_same_numbers(ours, theirs)

  # A name that Python would ask about: Surv() has said what 1 means.
  pbc$cens <- as.integer(pbc$status == 2)
  plain <- estimate(Surv(time, cens) ~ age + bili, pbc, horizon = 1500, pairs = NULL)
  expect_match(plain$quantity, "cens = 1 ")
  pbc$cens <- pbc$cens + 1
  recoded <- estimate(Surv(time, cens) ~ age + bili, pbc, horizon = 1500, pairs = NULL)
  expect_match(recoded$quantity, "cens = 2 ")
  expect_equal(recoded$effects$estimate, plain$effects$estimate)
})

test_that("a Cox model gives its own change in risk", {
  gbsg <- survival::gbsg
  cox <- survival::coxph(survival::Surv(rfstime, status) ~ hormon + age, gbsg)
  risk <- function(value) {
    rows <- transform(gbsg, hormon = value, rfstime = 1095)
    mean(1 - predict(cox, rows, type = "survival"))
  }
  result <- explain(cox, horizon = 1095)
  expect_equal(result$effects$estimate[1], risk(1) - risk(0), tolerance = 1e-12)
  expect_false(anyNA(result$interactions$p_value))
})

test_that("offset() gives Python's rates, and cluster() its clusters", {
  seizures <- MASS::epil[c("y", "base", "age", "period", "subject")]
  ours <- estimate(y ~ . + offset(log(period)) + cluster(subject), seizures)
  theirs <- in_python(
    "estimate", seizures, "y",
    time = "period", family = "count", cluster = "subject"
  )
  expect_same_numbers(ours, theirs)
})

test_that("missing values cross as missing, and mice's imputations as imputations", {
  births <- MASS::birthwt[c("low", "age", "lwt")]
  births$age[1:12] <- NA
  expect_same_numbers(estimate(low ~ ., births), in_python("estimate", births, "low"))
  imputed <- mice::mice(births, m = 2, maxit = 1, seed = 1, printFlag = FALSE)
  result <- estimate(low ~ age + lwt, imputed)
  expect_equal(nobs(result), 189)
  expect_same_numbers(result, in_python("estimate", mice::complete(imputed, "long"), "low"))
  expect_error(explain(model, imputed), "need a formula")
})

test_that("haven's labels name things, and its missing codes are missing", {
  plain <- transform(births, lwt = replace(lwt, 1:5, NA))
  labelled <- list2DF(list(
    low = haven::labelled(as.integer(births$low) - 1L, c(no = 0L, yes = 1L)),
    lwt = haven::labelled_spss(replace(births$lwt, 1:5, 999L), na_values = 999L, label = "Weight"),
    race = haven::labelled(as.double(births$race), c(white = 1, black = 2, other = 3), "Race")
  ))
  for (formula in c(low ~ lwt + race, low ~ log(lwt) + factor(race))) {
    run <- function(data) estimate(formula, data, pairs = NULL, complete_rows = TRUE)
    result <- run(labelled)
    expect_equal(result$effects, run(plain)$effects)
    expect_match(result$quantity, "low = yes")
  }
  expect_equal(result$record$labels, list(race = "Race"))
})

test_that("the dot asks about a doubtful column in R's syntax, and naming it settles that", {
  births <- MASS::birthwt[c("low", "age", "bwt")]
  expect_error(estimate(low ~ ., births), 'exclude = "bwt"', class = "pdpe_OpenQuestionsError")
  for (formula in c(low ~ age + bwt, low ~ . + bwt)) {
    expect_equal(estimate(formula, births, pairs = NULL)$effects$feature, c("age", "bwt"))
  }
})
