#' Run both stages of PDPE
#'
#' Stage one finds the effects and the interacting pairs. Stage two adds the product of each such
#' pair as a feature, refits the model and explains it. Report stage one's effects: in stage two a
#' product moves alone, as no real row can.
#'
#' @param formula A formula, as for [estimate()], which is then stage one. Or a fitted model, which
#'   stage one explains as [explain()] does.
#' @param data A data frame. For a fitted model, by default the rows that it was fitted to.
#' @param select The pairs for stage two, written as `pairs` is, or a function of stage one's result
#'   that returns them. By default, the pairs that the test flags.
#' @param centre Whether continuous features are centred before they are multiplied.
#' @param y For a fitted model with `data`: the outcome, or its column's name.
#' @inheritParams estimate
#' @inheritParams explain
#' @return A [pdpe_result] for stage one, with `pairs`, the pairs that were chosen, and `second`,
#'   the result of stage two. That is `NULL` if no pair was chosen.
#' @examples
#' model <- glm(low ~ age + lwt + smoke, binomial, MASS::birthwt)
#' result <- two_stage(model, select = ~ age:smoke)
#' tidy(result$second)
#' @export
two_stage <- function(formula, data = NULL, model = NULL, select = NULL, centre = TRUE, refits = 0,
                      y = NULL, fit = NULL, focus = NULL, positive = NULL, steps = NULL, by = NULL,
                      curves = NULL, pairs = "all", joint = NULL, time = NULL, horizon = NULL,
                      family = NULL, weights = NULL, cluster = NULL, complete_rows = FALSE,
                      imputations = NULL, exclude = NULL, keep = NULL, missing = NULL, kinds = NULL,
                      reference = NULL, groups = NULL, labels = NULL, scale = "response",
                      predict = NULL, output = NULL, adjust = "holm", alpha = 0.05, seed = 0,
                      jobs = NULL, scheduler = NULL, progress = NULL, derived = NULL) {
  local_utf8()
  options <- options_of(c("formula", "data", "model", "y", "fit", "predict"))
  by_row <- by_row_arguments()
  if (is.function(select)) {
    options$select <- function(first) as.list(as_sets(select(new_result(first, "pdpe_effects"))))
  }
  if (inherits(formula, "formula")) {
    inputs <- formula_inputs(formula, data, by_row)
    inputs$model <- as_python_fit(model %||% fit, predict, name = "model")
    arguments <- formula_arguments(inputs, options, base::missing(pairs))
  } else {
    if (!is.null(model)) fail("`model` is for a formula, but a fitted model came first.")
    inputs <- fitted_inputs(formula, data, y, predict, horizon, by_row$values)
    if (is.null(inputs[["y"]])) fail("Stage two needs the outcome, to refit the model: pass `y`.")
    inputs$fit <- as_python_fit(fit, predict, horizon)
    arguments <- where_r_can_run(combine_arguments(inputs, options))
  }
  parts <- call_python("two_stage", arguments)
  if (!is.null(parts$second)) {
    parts$second <- new_result(parts$second, "pdpe_explanation", "pdpe_effects")
  }
  new_result(parts, "pdpe_two_stage", "pdpe_effects")
}
