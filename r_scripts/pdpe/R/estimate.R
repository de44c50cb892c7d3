#' Estimate what the data show
#'
#' Estimates each feature's effect in the population: the mean change in the outcome when that
#' feature is moved and the others stay as observed. Estimates are cross-fitted and corrected, so
#' that their intervals hold whichever learner is used. They are adjusted associations, and causal
#' only if the features include every confounder.
#'
#' @section The formula:
#' The formula chooses columns. It is no model: curves and interactions are always learned.
#'
#' | You write | It means |
#' |---|---|
#' | `y ~ age + sex` | These features, used as they are |
#' | `y ~ . - id` | Every column that is not mentioned. A doubtful one stops with a question |
#' | `factor(stage)` | `stage` holds categories |
#' | `log(bili)`, `I(age > 65)` | That value is the feature, so a step is one SD of `log(bili)` |
#' | `treated * age` | Test only the pairs that such products name |
#' | `Surv(time, event) ~` | Risk by `horizon`. A factor `event` gives competing events |
#' | `offset(log(years))` | The outcome is a count over that person-time |
#' | `cluster(centre)` | As `cluster = centre` |
#'
#' Splines, `poly()`, random effects and two terms from one column are refused, with the way out.
#'
#' @param formula The outcome and the features. See below.
#' @param data A data frame, or imputed data from mice: a `mids` object or its long form. haven's
#'   value labels, variable labels and missing codes are used.
#' @param model The learner. By default a smooth regression. Otherwise a `function(data, y)` that
#'   returns a fitted R model (it gets `weights` if it has that argument), or an
#'   unfitted scikit-learn estimator from reticulate.
#' @param focus The features to report. The rest only adjust.
#' @param positive The class, or classes, whose probability is wanted, where 0/1, `TRUE`/`FALSE`
#'   or yes/no does not decide it. With competing events, the event of interest.
#' @param steps Steps in a feature's own units, such as `c(age = 10)`. The default is one SD.
#' @param by Subgroups. Like `weights`, `cluster` and `time`, this is a column, with or without
#'   quotes, an expression of columns such as `age > 65`, or a value for each row.
#' @param curves Features whose adjusted mean is given at several values, or a list of the values,
#'   such as `list(age = c(40, 60, 80))`.
#' @param pairs The pairs to test: `"all"`, `NULL`, `list(c("age", "sex"))` or `~ age:sex`.
#' @param joint Sets of features to move together, written as `pairs` is.
#' @param time Follow-up time or a count's person-time, if no formula gives it.
#' @param horizon For a censored outcome, effects are on the risk of the event by this time.
#' @param family `"binary"`, `"continuous"` or `"count"` (or `binomial`, `gaussian`, `poisson`),
#'   where the outcome's values do not decide it.
#' @param weights Sampling weights.
#' @param cluster Rows that share a value are not independent.
#' @param complete_rows Leave out rows with missing values, in place of imputing them.
#' @param imputations How many times missing values are imputed.
#' @param exclude,keep Columns to leave out, and columns to use although they would be left out.
#' @param missing Values that mean missing: in every column, or as `list(age = 999)`.
#' @param kinds `"continuous"`, `"binary"` or `"categorical"` for columns that are misjudged, such
#'   as `c(stage = "categorical")`.
#' @param reference The level that a feature's others are compared with, such as `c(arm = "B")`.
#' @param groups Indicator columns that move as one feature, such as
#'   `list(race = c("black", "other"))`. By default they are found by name.
#' @param labels Names to show in place of the columns' own, such as `c(lwt = "Weight")`.
#' @param scale `"response"` or `"log-odds"`.
#' @param predict A `function(model, newdata)` for a class of model that is not known. It returns
#'   one number a row, or a matrix with a named column for each class.
#' @param output What `predict` returns: `"probability"`, `"logit"` or `"value"`.
#' @param adjust How the pairs' p-values are adjusted: `"holm"` or `"fdr"`.
#' @param alpha The level of the tests. Intervals have level `1 - alpha`.
#' @param seed Seeds every random choice. Your own random seed is left as it was.
#' @param jobs The number of processes. By default all cores, if the work is long enough. R models
#'   are always fitted in this session.
#' @param scheduler The address of a Dask scheduler to run the fits on.
#' @param progress Whether to show progress. By default, when a person is watching.
#' @return A [pdpe_result].
#' @examples
#' result <- estimate(low ~ age + lwt + smoke, MASS::birthwt, steps = c(lwt = 10))
#' result
#' tidy(result)
#' @export
estimate <- function(formula, data, model = NULL, focus = NULL, positive = NULL, steps = NULL,
                     by = NULL, curves = NULL, pairs = "all", joint = NULL, time = NULL,
                     horizon = NULL, family = NULL, weights = NULL, cluster = NULL,
                     complete_rows = FALSE, imputations = NULL, exclude = NULL, keep = NULL,
                     missing = NULL, kinds = NULL, reference = NULL, groups = NULL, labels = NULL,
                     scale = "response", predict = NULL, output = NULL, adjust = "holm",
                     alpha = 0.05, seed = 0, jobs = NULL, scheduler = NULL, progress = NULL) {
  local_utf8()
  options <- options_of(c("formula", "data", "model", "predict"))
  inputs <- formula_inputs(formula, data, by_row_arguments())
  inputs$model <- as_python_fit(model, predict, name = "model")
  arguments <- formula_arguments(inputs, options, base::missing(pairs))
  new_result(call_python("estimate", arguments), "pdpe_estimate", "pdpe_effects")
}

formula_arguments <- function(inputs, options, has_default_pairs) {
  if (!is.null(inputs$family) && !identical(options$family %||% "count", "count")) {
    fail("With an offset the outcome is a count, but `family` says otherwise.")
  }
  if (has_default_pairs) options$pairs <- inputs$pairs %||% options$pairs
  options["keep"] <- list(c(inputs$keep, as.list(options$keep)))
  inputs$features <- if (!is.null(inputs$features)) setdiff(inputs$features, options$exclude)
  where_r_can_run(combine_arguments(inputs, options))
}
