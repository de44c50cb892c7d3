# A user's fitted model, reduced to one number a row on the outcome's own scale.

# Stop because of the user's input. Python shows the message as it is.
refuse <- function(...) stop(errorCondition(paste0(...), class = "refused"))

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value

# The value of `code`, or NULL if it fails: for parts that a model may or may not have kept.
if_possible <- function(code) tryCatch(suppressWarnings(code), error = function(error) NULL)

# A component by its exact name. `$` would match part of a name, and fails on an S4 object.
part_of <- function(model, name) if (is.list(model)) .subset2(model, name)

# Everything that predicting and refitting need, worked out once.
#
# `data` is the table to be explained, `predict` the user's own function of the model and new data,
# and `horizon` the time by which a survival model's risk is taken.
prepare_model <- function(model, data = NULL, predict = NULL, horizon = NULL) {
  kind <- model_kind(model)
  if (!is.null(predict)) return(prepare_with_function(model, data, predict, horizon))
  if (is.null(kind)) {
    refuse(
      "An R model of class '", class(model)[1], "' needs a predict function: pass `predict`, a ",
      "function(model, newdata) that returns probabilities or expected outcomes. Check its ",
      "`type`, since many predict methods give log-odds or another link by default."
    )
  }
  kind$check(model)
  check_horizon(kind, horizon)
  prepared <- list(original = model, kind = kind, horizon = horizon)
  data <- with_names(data, attr(model, "pdpe_refit")$names)
  prepared$model <- with_formula_functions(model, kind$package)
  prepared$terms <- kind$terms(prepared$model)
  prepared$left <- left_side(prepared)
  training <- find_training(prepared, data)
  if (!is.null(training)) {
    with_rows <- with_training(prepared, training, data)
    if (training$certain || gives_fitted_values(with_rows)) return(with_rows)
  }
  with_training(prepared, NULL, data)
}

with_training <- function(prepared, training, data) {
  kind <- prepared$kind
  prepared$training <- training
  prepared$model <- with_frozen_terms(prepared$model, training$whole)
  prepared$model <- kind$map_code(prepared$model, function(code) {
    freeze(code, training$whole, formula_home(prepared))
  })
  prepared$terms <- kind$terms(prepared$model)
  prepared$inputs <- kind$inputs(prepared$model)
  if (kind$takes_matrix) prepared$parts <- input_parts(prepared$inputs, data %||% training$whole)
  prepared$columns <- model_columns(prepared, data)
  prepared$prototypes <- column_prototypes(prepared, data)
  prepared$classes <- kind$classes(prepared$model, training$response %||% stored_response(prepared))
  prepared$meaning <- row_meaning(prepared)
  # With no horizon, a survival model can still be refitted.
  if (!kind$survival || !is.null(prepared$horizon)) prepared$route <- kind$route(prepared)
  prepared
}

check_horizon <- function(kind, horizon) {
  if (is.null(horizon)) return()
  if (!kind$survival) refuse("`horizon` applies only to a survival model.")
  if (!(is.numeric(horizon) && length(horizon) == 1 && isTRUE(horizon > 0))) {
    refuse("`horizon` must be one positive number.")
  }
}

# The user's function says nothing of its class or scale. Our own route, where there is one, does.
prepare_with_function <- function(model, data, predict, horizon) {
  own <- if_possible(prepare_model(model, data, horizon = horizon))
  prepared <- own %||% list(original = model, model = model, horizon = horizon)
  prepared$predict <- predict
  # The model's columns keep their types, but the function may need other columns as well.
  frozen <- prepared$model
  prepared$route <- function(data) predict(frozen, data)
  prepared["classes"] <- list(NULL)
  if (is.null(data)) return(prepared)
  rows <- data[unique(round(seq(1, nrow(data), length.out = 50))), , drop = FALSE]
  complete <- stats::complete.cases(rows[intersect(own$columns, names(rows))])
  if (length(own$columns) > 0 && any(complete)) rows <- rows[complete, , drop = FALSE]
  theirs <- all_predictions(prepared, rows)
  if (ncol(theirs) > 1) {
    prepared$classes <- sub("^[.]pred_", "", colnames(theirs, do.NULL = FALSE, prefix = ""))
    return(prepared)
  }
  if (is.null(own)) return(prepared)
  ours <- if_possible(all_predictions(own, rows))
  prepared$gives_link <- isTRUE(if_possible(is_link_scale(own, rows, theirs, ours)))
  # It may undo the left side, as exp() does log(cost).
  prepared$has_own_scale <- is.null(own$classes) &&
    !isTRUE(if_possible(abs(mean(theirs - ours)) <= 2 * stats::sd(ours)))
  if (length(own$classes) == 2 && !is.null(ours)) {
    second <- ours[, ncol(ours)]
    is_first <- sum(abs(theirs - (1 - second)) - abs(theirs - second), na.rm = TRUE) < 0
    prepared$classes <- if (is_first) rev(own$classes) else own$classes
  }
  prepared
}

is_link_scale <- function(own, rows, theirs, ours) {
  if (own$kind$survival) {
    scores <- survival_scores(own)(as_trained(rows, own$prototypes))
    is_shift <- function(x) isTRUE(diff(range(x - scores)) < 1e-6)
    return(is_shift(theirs) || (inherits(own$model, "coxph") && is_shift(log(theirs))))
  }
  if (!is.null(own$classes) && own$kind$probabilities(own$model)) {
    if (any(theirs < 0 | theirs > 1, na.rm = TRUE)) return(TRUE)
  }
  link <- own$kind$link(own$model)(ours)
  sum(abs(theirs - link) - abs(theirs - ours), na.rm = TRUE) < 0
}

# A matrix with a row for each of `data`, and one column or a column for each class.
all_predictions <- function(prepared, data) {
  # On one row, many methods drop a dimension, and some then mix up the classes.
  if (nrow(data) == 1) {
    return(all_predictions(prepared, data[c(1, 1), , drop = FALSE])[1, , drop = FALSE])
  }
  data <- with_names(data, attr(prepared$model, "pdpe_refit")$names)
  if (is.null(prepared$predict)) data <- data[prepared$columns]
  predictions <- prepared$route(as_trained(data, prepared$prototypes))
  if (is.data.frame(predictions)) predictions <- as.matrix(predictions)
  if (!is.numeric(predictions)) {
    refuse("The R model predicted a ", class(predictions)[1], ". It must give probabilities.")
  }
  # Copying a vector's row names takes longer than most predictions.
  if (is.matrix(predictions)) predictions else matrix(unname(predictions))
}

of_class <- function(predictions, class_number) {
  predictions <- unname(as.matrix(predictions))
  if (ncol(predictions) > 1) {
    if (is.null(class_number)) refuse("The R model has several outcomes. Pass a predict function.")
    return(as.double(predictions[, class_number]))
  }
  # A single column is the probability of the second class.
  if (isTRUE(class_number == 1)) 1 - as.double(predictions) else as.double(predictions)
}

# Predictions for `data`: of the class numbered `class_number`, where the model has classes.
predict_model <- function(prepared, data, class_number = NULL) {
  by_function <- !is.null(prepared$predict)
  gaps <- !by_function && !prepared$kind$takes_missing && anyNA(unclass(data), recursive = TRUE)
  if (!gaps) return(of_class(all_predictions(prepared, data), class_number))
  # Some methods drop such rows and others fail on them. Each must come back as NA, in its place.
  complete <- stats::complete.cases(data[setdiff(names(data), missing_as_level(prepared))])
  predictions <- rep(NA_real_, nrow(data))
  if (any(complete)) {
    rows <- data[complete, , drop = FALSE]
    predictions[complete] <- of_class(all_predictions(prepared, rows), class_number)
  }
  predictions
}
