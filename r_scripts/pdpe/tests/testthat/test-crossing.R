test_that("any table comes back from Python as it left", {
  withr::local_seed(1)
  texts <- c("NA", "", " a", "\u00e9\u4e2d", iconv("\u00fc", "UTF-8", "latin1"), "x`y\"")
  for (rows in c(0, 1, 2, 7, 40)) {
    for (gap in list(NULL, NA)) {
      draw <- function(values) sample(c(values, gap), rows, replace = TRUE)
      table <- data.frame(
        number = draw(c(rnorm(3), 1e300, -0.1)), `a whole` = draw(c(0L, -5L, .Machine$integer.max)),
        truth = draw(c(TRUE, FALSE)), text = draw(texts),
        `if` = factor(draw(texts[1:3]), rev(texts)),
        grade = ordered(draw(c("low", "high")), c("low", "high")),
        check.names = FALSE
      )
      expect_equal(round_trip(table), table, tolerance = 0)
    }
  }
})

test_that("accents read from a file survive the C locale", {
  skip_on_os("windows")
  withr::local_locale(c(LC_CTYPE = "C"))
  levels(births$race)[2] <- rawToChar(charToRaw("n\u00e9"))
  result <- explain(glm(low ~ race, binomial, births))
  expect_equal(result$effects$contrast[1], "n\u00e9 vs white")
  expect_equal(Sys.getlocale("LC_CTYPE"), "C")
})

test_that("options keep their shape", {
  options <- list(steps = list(age = 10L), pairs = list(c("a", "b"), c("a", "c")), alpha = 0.1)
  expect_identical(round_trip(options), options)
  expect_identical(round_trip(c(age = 10, bmi = 0.5)), list(age = 10L, bmi = 0.5))
  expect_error(round_trip(c(age = 10, 5)), "a name of its own")
})

test_that("a user's warnings arrive once, and their errors as errors", {
  noisy <- function(model, newdata) {
    warning("my own warning")
    predict(model, newdata, type = "response")
  }
  expect_equal(capture_warnings(explain(model, predict = noisy)), "my own warning")
  broken <- function(data, y) stop("my own error")
  expect_error(estimate(low ~ age + lwt, births, broken), "my own error", class = "pdpe_error")
})

test_that("Ctrl-C inside an R model is an R interrupt, and the next call works", {
  skip_on_os("windows")
  slow <- function(data, y) {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(30)
  }
  caught <- tryCatch(explain(model, refits = 5, fit = slow), interrupt = function(why) "stopped")
  expect_equal(caught, "stopped")
  expect_s3_class(explain(model, pairs = NULL), "pdpe_result")
})

test_that("progress shows only when it is wanted", {
  slow <- function(data, y) {
    Sys.sleep(0.2)
    model
  }
  drawn <- function(progress) {
    run <- function() explain(model, pairs = NULL, refits = 4, fit = slow, progress = progress)
    paste(capture.output(invisible(run()), type = "message"), collapse = "")
  }
  expect_match(drawn(TRUE), "\\[=+ *\\] +[0-9]+%")
  expect_equal(drawn(FALSE), "")
})

test_that("the seed and the options are left alone, and `seed` decides a random learner", {
  jittered <- function(data, y) glm(y ~ ., binomial, cbind(data, y)[sample(nrow(data), 100), ])
  run <- function() estimate(low ~ age + lwt, births, jittered, pairs = NULL)$effects
  first <- run()
  withr::local_seed(9, .rng_kind = "L'Ecuyer-CMRG")
  before <- list(.Random.seed, options())
  expect_identical(run(), first)
  explain(model, refits = 3, pairs = NULL)
  expect_identical(list(.Random.seed, options()), before)
})

test_that("each option of Python's verbs is an R argument with the same default", {
  python_door()
  inspect <- reticulate::import("inspect")
  pdpe_r <- reticulate::import("pdpe_r")
  verbs <- c(
    estimate = "estimate", explain = "explain", two_stage = "estimate", shapley = "shapley",
    compare = "compare", fit_network = "Network", replicate_paper = "replicate",
    report = "write_report"
  )
  # The formula and the table give the first ones. The last need rpy2, or belong to the command.
  elsewhere <- c("X", "y", "features", "declared", "fit")
  elsewhere <- c(elsewhere, "engine", "iml_rows", "source", "comparison", "verification")
  for (name in names(verbs)) {
    ours <- formals(get(name))
    parameters <- inspect$signature(reticulate::py_get_attr(pdpe_r, verbs[[name]]))$parameters
    for (parameter in reticulate::iterate(parameters$values())) {
      if (parameter$name %in% elsewhere) next
      expect_contains(names(ours), parameter$name)
      if (is.atomic(parameter$default) && length(parameter$default) == 1) {
        expect_equal(ours[[parameter$name]], parameter$default, label = parameter$name)
      }
    }
  }
})

test_that("installing never asks an index for a name", {
  expect_error(install_pdpe("pdpe-r"), "a folder, a file or a URL")
  from_git <- list(RemoteType = "xgit", RemoteUrl = "file:///pdpe_r", RemoteSha = "abc")
  expect_equal(own_repository(from_git), "git+file:///pdpe_r@abc")
  from_git$RemoteUrl <- "git@example.org:lab/pdpe_r.git"
  expect_equal(own_repository(from_git), "git+ssh://git@example.org/lab/pdpe_r.git@abc")
})
