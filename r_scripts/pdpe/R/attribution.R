#' Shapley values
#'
#' Shares each row's prediction, less the mean prediction, among the features.
#'
#' @param data The rows to explain. By default, those that the model was fitted to.
#' @param background The rows that stand in for absent features. By default `data`, of which
#'   `"exact"` and `"sampled"` draw 100. For `"retrain"`, the training rows.
#' @param method `"exact"` visits every coalition, for up to 16 features. `"iml"` gives the values
#'   of `iml::Shapley()`. `"sampled"` needs the Python package shap. `"retrain"` fits a model to
#'   each subset of the features.
#' @param samples Draws a row for `"iml"` (100), or orders of the features for `"sampled"` (20) and
#'   `"retrain"` (32).
#' @param y For `"retrain"`: the training rows' outcome, or its column's name.
#' @inheritParams explain
#' @return A [pdpe_result] with `values`, a data frame of rows by features; `importance`, each
#'   feature's mean absolute value, signed by its direction; and `data`, `prediction` and `base`.
#' @examples
#' model <- glm(low ~ age + lwt + smoke, binomial, MASS::birthwt)
#' shapley(model)
#' @export
shapley <- function(model, data = NULL, background = NULL, method = "exact", samples = NULL,
                    seed = 0, positive = NULL, groups = NULL, predict = NULL, output = NULL,
                    horizon = NULL, y = NULL, fit = NULL, jobs = NULL, progress = NULL) {
  local_utf8()
  options <- options_of(c("model", "data", "background", "y", "fit", "predict"))
  is_retrained <- identical(method, "retrain")
  has_background <- !is.null(background)
  inputs <- fitted_inputs(model, data, if (!has_background) y, predict, horizon)
  inputs[c("labels", "time")] <- NULL
  if (has_background) {
    given <- given_inputs(as_table(background, "background"), y)
    if (is.character(y) && length(y) == 1) inputs$X[[y]] <- NULL
    inputs$background <- plain_or_warn(given$data[intersect(names(given$data), names(inputs$X))])
    inputs$y <- given$y
  }
  if (!is_retrained && is.null(y)) inputs$y <- NULL
  inputs$fit <- as_python_fit(fit, predict, horizon)
  arguments <- combine_arguments(inputs, options)
  if (is_retrained) arguments <- where_r_can_run(arguments)
  new_result(call_python("shapley", arguments), "pdpe_shapley")
}

#' Compare PDPE with other methods
#'
#' Scores each feature of a model by several methods, and measures their agreement and their time.
#'
#' @param methods Any of `"shap"`, `"lime"`, `"permutation"` and `"logistic"`, to set beside PDPE.
#'   By default all that can run: LIME needs the Python package lime, and the last two the outcome.
#' @param rows How many random rows SHAP and LIME explain.
#' @param shapley_method `"exact"`, `"iml"` or `"sampled"`. By default exact where that is cheap.
#' @inheritParams explain
#' @return A [pdpe_result] with `table`, the relative importances; `scores`, in each method's own
#'   units; `agreement` between each two methods; and `costs`, their time.
#' @examples
#' model <- glm(low ~ age + lwt + smoke, binomial, MASS::birthwt)
#' compare(model, methods = c("shap", "permutation"), rows = 20)
#' @export
compare <- function(model, data = NULL, y = NULL, methods = NULL, rows = 200, shapley_method = NULL,
                    seed = 0, positive = NULL, steps = NULL, kinds = NULL, reference = NULL,
                    groups = NULL, exclude = NULL, derived = NULL, horizon = NULL, predict = NULL,
                    output = NULL, progress = NULL) {
  local_utf8()
  options <- options_of(c("model", "data", "y", "predict"))
  inputs <- fitted_inputs(model, data, y, predict, horizon)
  # Without its times, a censored outcome is none that the other methods can use.
  inputs[c("labels", "time", if (!is.null(inputs$time)) "y")] <- NULL
  new_result(call_python("compare", combine_arguments(inputs, options)), "pdpe_comparison")
}
