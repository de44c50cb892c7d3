# Fitting a user's model again, with its own settings, on other rows or columns.

#' The arguments of the model's call, unevaluated, less those that give the data.
model_settings <- function(model) {
  call <- model$call
  # Only ranger stores its call without naming the arguments.
  if (inherits(model, "ranger")) call <- match.call(ranger::ranger, call)
  settings <- as.list(call)[-1]
  settings[!names(settings) %in% c("formula", "form", "data", "x", "y", "dependent.variable.name")]
}

#' Why `model` cannot be refitted from `columns` and an outcome; NULL if it can.
refit_obstacle <- function(model, columns = model_columns(model, NULL)) {
  if (is.null(model_kind(model))) return("its class is not one whose call we can repeat")
  if (inherits(model, "nn") && is.null(model$response)) return("it was not fitted by neuralnet")
  if (inherits(model, "lm") && NCOL(stats::model.response(stats::model.frame(model))) > 1) {
    return("its outcome has several columns")
  }
  settings <- model_settings(model)
  by_row <- c("weights", "subset", "offset", "case.weights", "inbag", "etastart", "mustart")
  for (name in intersect(by_row, names(settings))) {
    # lm and glm look these up in the data, so there they can follow the rows.
    variables <- all.vars(settings[[name]])
    in_columns <- length(variables) > 0 && all(variables %in% columns)
    if (!(inherits(model, "lm") && in_columns)) {
      return(paste0("its `", name, "` belongs to the original rows"))
    }
  }
}

#' The formula of `model` with `.outcome` on the left, less terms that `data` lacks, plus `added`.
refit_formula <- function(model, data, added) {
  formula <- stats::formula(if (inherits(model, "train")) model$terms else model)
  absent <- setdiff(model_columns(model, names(data)), names(data))
  right <- quote(.)
  for (label in labels(stats::terms(formula))) {
    term <- str2lang(label)
    # An interaction gives way to its product column, which would duplicate it.
    if (any(all.vars(term) %in% absent) || label %in% added) right <- call("-", right, term)
  }
  for (column in added) right <- call("+", right, as.name(column))
  formula <- stats::update(formula, call("~", quote(.outcome), right))
  environment(formula) <- environment(with_splines(model)$terms)
  formula
}

#' `y` on the scale of the formula's left side, such as log(y), whichever scale it came on.
on_response_scale <- function(model, y) {
  left <- model$terms[[2]]
  if (is.name(left) || is.factor(y)) return(y)
  fitted_to <- signif(stats::model.response(stats::model.frame(model)), 10)
  if (all(signif(y, 10) %in% fitted_to)) return(y)
  y <- eval(left, stats::setNames(list(y), all.vars(left)[1]), environment(model$terms))
  if (all(signif(y, 10) %in% fitted_to)) return(y)
  refuse("The R model cannot be refitted: y is not the ", deparse(left), " that it was fitted to.")
}

refit_regression <- function(model, data, y, added) {
  data$.outcome <- on_response_scale(model, y)
  settings <- model_settings(model)
  settings$start <- NULL
  if (!is.null(settings$family)) settings$family <- model$family
  formula <- refit_formula(model, data, added)
  # The refit's own formula must find the data too, should it be asked for its model frame.
  environment(formula) <- list2env(list(.data = data), parent = environment(formula))
  call <- as.call(c(model$call[[1]], formula = formula, data = quote(.data), settings))
  eval(call, environment(formula))
}

#' The call's settings as values, where `stored` (what the model itself records) has none.
evaluated_settings <- function(model, stored) {
  settings <- model_settings(model)
  c(stored, lapply(settings[setdiff(names(settings), names(stored))], eval, globalenv()))
}

refit_neuralnet <- function(model, data, y) {
  parts <- network_parts(model)
  units <- vapply(parts$weights, ncol, 0)
  built_in <- function(f) if (attr(f, "type") == "function") f else attr(f, "type")
  settings <- evaluated_settings(model, list(
    hidden = if (length(units) > 1) utils::head(units, -1) else 0, rep = 1, startweights = NULL,
    act.fct = built_in(model$act.fct), err.fct = built_in(model$err.fct),
    linear.output = model$linear.output
  ))
  if (!is.null(settings$exclude) && !identical(names(data), parts$inputs)) {
    refuse("The network's `exclude` names weights by position, so it cannot take other columns.")
  }
  if (is.factor(y) && length(parts$response) == 1) y <- as.numeric(y) - 1
  safe <- cbind(with_safe_names(as_numbers(data, names(data))), y = y)
  refitted <- do.call(neuralnet::neuralnet, c(list(y ~ ., quote(safe)), settings))
  network_parts(refitted) # Refuses a fit that did not converge.
  refitted$model.list$variables <- names(data)
  if (!is.null(attr(y, "levels"))) refitted$data <- data.frame(.outcome = y)
  refitted
}

refit_ranger <- function(model, data, y, seed) {
  settings <- evaluated_settings(model, list(
    num.trees = model$num.trees, mtry = min(model$mtry, ncol(data)), seed = seed %% 1e9 + 1,
    min.node.size = model$min.node.size, splitrule = model$splitrule, importance = "none",
    probability = is.factor(y), verbose = FALSE
  ))
  do.call(ranger::ranger, c(list(x = quote(data), y = quote(y)), settings))
}

#' With the tuning parameters that caret chose: they are not tuned again.
refit_caret <- function(model, data, y, added) {
  # Many of caret's methods paste names into formulas.
  added <- stats::setNames(added, make.names(added, unique = TRUE))
  names(data)[match(added, names(data))] <- names(added)
  control <- caret::trainControl(
    "none",
    classProbs = model$control$classProbs, sampling = model$control$sampling,
    preProcOptions = model$control$preProcOptions
  )
  steps <- setdiff(names(model$preProcess$method), c("ignore", "remove"))
  steps <- union(steps, intersect(c("zv", "nzv", "corr"), unlist(lapply(
    model$call[startsWith(names(model$call), "preProc")], eval, globalenv()
  ))))
  settings <- c(model$dots, list(
    method = model$modelInfo, tuneGrid = model$bestTune, trControl = control,
    preProcess = if (length(steps) > 0) steps
  ))
  inputs <- list(x = quote(data), y = quote(y))
  if (!is.null(model$terms)) {
    inputs <- list(refit_formula(model, data, names(added)), data = quote(data))
    data$.outcome <- y
  }
  refitted <- do.call(caret::train, c(inputs, settings))
  refitted$method <- model$method
  structure(refitted, column_names = added)
}

#' `model` fitted to the columns of `data` that it uses, and to the product columns `products`.
refit_model <- function(model, data, y, products, seed) {
  obstacle <- refit_obstacle(model, names(data))
  if (!is.null(obstacle)) {
    refuse("The R model cannot be refitted, because ", obstacle, ". Pass a `fit` function.")
  }
  kind <- model_kind(model)
  own <- intersect(model_columns(model, names(data)), names(data))
  added <- setdiff(products, own)
  data <- with_levels(data, kind$levels(model))
  classes <- kind$classes(model)
  if (!is.null(classes)) y <- if (all(y %in% classes)) factor(y, classes) else factor(y)
  if (length(classes) == 2 && nlevels(y) > 2) {
    refuse("The R model has two classes, but y has ", nlevels(y), " values.")
  }
  inputs <- data[c(own, added)]
  with_seed(seed, {
    if (inherits(model, "nn")) {
      refit_neuralnet(model, inputs, y)
    } else if (inherits(model, "ranger")) {
      refit_ranger(model, inputs, y, seed)
    } else if (inherits(model, "train")) {
      refit_caret(model, inputs, y, intersect(names(inputs), products))
    } else {
      refit_regression(model, data, y, added)
    }
  })
}
