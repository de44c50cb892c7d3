#' Explain a fitted model
#'
#' Moves each feature and each pair of features, and averages the change in the model's prediction.
#' The effects describe the model; for what the data show, use [estimate()]. The pairs' p-values
#' describe the data.
#'
#' @param model A fitted model. Most classes need nothing more: regressions, mixed, survey and
#'   survival models, trees, forests, boosting, networks, caret and tidymodels. For any other, give
#'   `predict`. A Python model from reticulate works too.
#' @param data The rows to average over. By default, those that the model was fitted to.
#' @param y The outcome, or its column's name. P-values for pairs and `refits` need it. It is the
#'   model's own where `data` is left out.
#' @param refits How many bootstrap samples to refit the model on, for intervals. Use 200 or more
#'   for intervals that you publish.
#' @param fit A `function(data, y)` that returns a fitted model, if `model` cannot refit itself.
#' @param train The rows that the model was fitted to, as `list(data, y)`, if `data` holds others.
#' @param derived Columns that are worked out from others and must move with them, such as
#'   `list(bmi = ~ weight / height^2)`, or a function that returns the table with them worked out
#'   again. Common ones are recognised unaided. `FALSE` moves every column alone.
#' @param exclude Columns that the model gets but that are not moved.
#' @param horizon For a survival model, effects are on the risk of the event by this time.
#' @param engine `"r"` has neuralnet itself make the predictions of a [fit_network()] network.
#' @inheritParams estimate
#' @return A [pdpe_result].
#' @examples
#' model <- glm(low ~ age + lwt + smoke, binomial, MASS::birthwt)
#' explain(model, steps = c(age = 10))
#' @export
explain <- function(model, data = NULL, y = NULL, positive = NULL, steps = NULL, by = NULL,
                    pairs = "all", refits = 0, seed = 0, focus = NULL, curves = NULL, joint = NULL,
                    kinds = NULL, reference = NULL, groups = NULL, exclude = NULL, labels = NULL,
                    derived = NULL, train = NULL, horizon = NULL, time = NULL, family = NULL,
                    weights = NULL, cluster = NULL, scale = "response", predict = NULL, fit = NULL,
                    output = NULL, adjust = "holm", alpha = 0.05, jobs = NULL, scheduler = NULL,
                    progress = NULL, engine = "auto") {
  local_utf8()
  options <- options_of(c("model", "data", "y", "predict", "fit", "train", "engine"))
  by_row <- by_row_arguments()
  inputs <- fitted_inputs(model, data, y, predict, horizon, by_row$values, engine)
  inputs$fit <- as_python_fit(fit, predict, horizon)
  inputs$train <- training_argument(train)
  arguments <- combine_arguments(inputs, options)
  if (!isTRUE(refits == 0)) arguments <- where_r_can_run(arguments)
  new_result(call_python("explain", arguments), "pdpe_explanation", "pdpe_effects")
}

training_argument <- function(train) {
  if (is.null(train)) return(NULL)
  if (is.data.frame(train) || !is.list(train) || length(train) != 2) {
    fail("`train` must be list(data, y), where y is the outcome or its column's name.")
  }
  given <- given_inputs(as_table(train[[1]], "train"), train[[2]])
  list(plain_or_warn(given$data), given$y)
}
