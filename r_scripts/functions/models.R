# Users' fitted models, each reduced to one number a row on the response scale.
#
# Each kind gives the model's `variables`, the `levels` of its factors, its `classes` (NULL for a
# continuous outcome), and `predict`: a vector, or a matrix with a column for each class.

formula_variables <- function(model) {
  terms <- stats::delete.response(model$terms)
  union(all.vars(terms), all.vars(model$call$offset))
}

is_binomial <- function(model) {
  inherits(model, "glm") && model$family$family %in% c("binomial", "quasibinomial")
}

regression_kind <- list(
  variables = formula_variables,
  levels = function(model) model$xlevels,
  classes = function(model) {
    if (!is_binomial(model)) return(NULL)
    response <- stats::model.response(stats::model.frame(model))
    if (is.logical(response)) return(c("FALSE", "TRUE"))
    if (!is.factor(response)) return(c("0", "1"))
    # glm sets the first level against all the others.
    c(levels(response)[1], paste(levels(response)[-1], collapse = " or "))
  },
  # A glm would otherwise predict its link.
  predict = function(model, data) stats::predict(with_splines(model), data, type = "response")
)

neuralnet_kind <- list(
  variables = function(model) network_parts(model)$inputs,
  levels = function(model) NULL,
  classes = function(model) {
    labels <- model$model.list$response
    if (length(labels) == 1) {
      is_probability <- !model$linear.output && identical(attr(model$act.fct, "type"), "logistic")
      return(if (is_probability && all(model$response %in% 0:1)) c("0", "1"))
    }
    # For a factor target, neuralnet orders its outputs one way and their labels another.
    others <- model$data[setdiff(names(model$data), model$model.list$variables)]
    target <- Find(function(column) identical(unique(as.character(column)), labels), others)
    if (is.null(target)) labels else as.character(target)[apply(model$response, 2, which.max)]
  },
  predict = function(model, data) {
    model$weights[[1]] <- network_parts(model)$weights
    stats::predict(model, as_numbers(data, names(data)))
  }
)

caret_kind <- list(
  variables = function(model) {
    if (is.null(model$terms)) colnames(model$ptype) else formula_variables(model)
  },
  levels = function(model) c(lapply(model$ptype, levels), model$xlevels),
  classes = function(model) {
    if (model$modelType == "Regression") return(NULL)
    if (is.null(model$modelInfo$prob)) {
      refuse("caret's method '", model$method, "' gives labels but no probabilities.")
    }
    as.character(model$levels)
  },
  predict = function(model, data) {
    type <- if (model$modelType == "Regression") "raw" else "prob"
    # By default caret predicts labels, and drops incomplete rows.
    stats::predict(model, data, type = type, na.action = stats::na.pass)
  }
)

ranger_kind <- list(
  variables = function(model) model$forest$independent.variable.names,
  levels = function(model) model$forest$covariate.levels,
  classes = function(model) {
    if (is.null(model$forest)) refuse("This ranger fit holds no forest: set write.forest = TRUE.")
    if (model$treetype == "Regression") return(NULL)
    if (model$treetype != "Probability estimation") {
      refuse(
        "This ranger forest (", tolower(model$treetype), ") gives no class probabilities. ",
        "Fit it with probability = TRUE, or pass a predict function."
      )
    }
    forest <- model$forest
    if (is.null(forest$levels)) return(as.character(sort(forest$class.values)))
    forest$levels[sort(forest$class.values)]
  },
  predict = function(model, data) {
    # ranger would silently use the codes of a factor that it knows as a number.
    factors <- names(Filter(length, model$forest$covariate.levels))
    data <- as_numbers(data, setdiff(names(data), factors))
    predictions <- stats::predict(model, data, seed = 1, verbose = FALSE)$predictions
    if (!is.matrix(predictions)) return(predictions)
    if (is.null(colnames(predictions))) colnames(predictions) <- model$forest$class.values
    predictions[, ranger_kind$classes(model), drop = FALSE]
  }
)

# The classes whose methods are missing from a fresh session until their package is loaded.
model_packages <- c(
  nn = "neuralnet", train = "caret", ranger = "ranger", gam = "mgcv", negbin = "MASS", rlm = "MASS"
)

#' The kind of `model`, with its package loaded; NULL if it is of no kind that we know.
model_kind <- function(model) {
  for (package in model_packages[names(model_packages) %in% class(model)]) loadNamespace(package)
  kinds <- list(nn = neuralnet_kind, train = caret_kind, ranger = ranger_kind, lm = regression_kind)
  known <- intersect(class(model), names(kinds))
  if (length(known) > 0) kinds[[known[1]]]
}

#' Let a saved formula find `ns` and `bs` in a session that has not attached splines.
with_splines <- function(model) {
  home <- environment(model$terms)
  wanted <- intersect(c("ns", "bs"), all.names(model$terms))
  absent <- Filter(function(name) !exists(name, home, mode = "function"), wanted)
  if (length(absent) > 0) {
    environment(model$terms) <- list2env(mget(absent, asNamespace("splines")), parent = home)
  }
  model
}

as_numbers <- function(data, columns) {
  for (column in columns) {
    values <- data[[column]]
    if (is.factor(values) || is.character(values)) {
      data[[column]] <- suppressWarnings(as.numeric(as.character(values)))
      if (any(is.na(data[[column]]) & !is.na(values))) {
        refuse("Column '", column, "' holds text, but the R model takes it as a number.")
      }
    }
  }
  data
}

#' Give each factor the levels that it had in training, in their order.
with_levels <- function(data, levels) {
  levels <- Filter(length, levels)
  for (column in intersect(names(levels), names(data))) {
    values <- data[[column]]
    if (identical(levels(values), levels[[column]])) next
    data[[column]] <- factor(values, levels[[column]], ordered = is.ordered(values))
    unseen <- values[is.na(data[[column]]) & !is.na(values)]
    if (length(unseen) > 0) {
      refuse("Column '", column, "' holds '", unseen[1], "', a level that the R model never saw.")
    }
  }
  data
}

#' A formula's columns in the types that it was fitted to, on which `predict` insists.
with_types <- function(data, terms) {
  types <- attr(terms, "dataClasses")
  for (column in intersect(names(types), names(data))) {
    values <- data[[column]]
    # scale() makes a matrix of one column.
    if (types[[column]] == "nmatrix.1") data[[column]] <- as.matrix(values)
    if (types[[column]] == "numeric" && is.logical(values)) data[[column]] <- as.numeric(values)
    if (types[[column]] == "logical" && all(values %in% c(0, 1, NA))) data[[column]] <- values == 1
  }
  data
}

#' The columns that are factors to the model, as `race` is in y ~ factor(race).
factor_columns <- function(model) {
  factors <- names(Filter(length, model_kind(model)$levels(model)))
  in_formula <- Filter(is.call, as.list(attr(model$terms, "variables"))[-1])
  converted <- Filter(function(term) {
    converter <- deparse(term[[1]]) %in% c("factor", "as.factor", "ordered", "as.character")
    converter && is.name(term[[2]])
  }, in_formula)
  c(character(), factors, vapply(converted, function(term) as.character(term[[2]]), ""))
}

#' The columns that `model` needs. A formula may also name constants, such as a spline's knots.
model_columns <- function(model, available) {
  variables <- model_kind(model)$variables(model)
  renamed <- match(variables, names(attr(model, "column_names")))
  variables[!is.na(renamed)] <- attr(model, "column_names")[stats::na.omit(renamed)]
  is_constant <- function(name) {
    value <- if (!is.null(model$terms)) get0(name, environment(model$terms))
    is.atomic(value) && length(value) > 0 && length(value) < length(model$residuals)
  }
  Filter(function(name) name %in% available || !is_constant(name), variables)
}

#' What Python needs to know of a model. With `predict`, a `sample` of rows shows its classes.
describe_model <- function(model, names, sample = NULL, predict = NULL) {
  kind <- model_kind(model)
  about <- list(class = class(model)[1], gives_probabilities = FALSE)
  if (!is.null(predict)) {
    predictions <- predict(model, sample)
    classes <- if (NCOL(predictions) > 1) colnames(predictions, do.NULL = FALSE, prefix = "")
    return(c(about, list(classes = classes)))
  }
  if (is.null(kind)) {
    refuse(
      "An R model of class '", class(model)[1], "' needs a predict function, such as ",
      "predict='function(model, newdata) predict(model, newdata)'."
    )
  }
  about$gives_probabilities <- !isTRUE(model$linear.output)
  c(about, list(
    classes = kind$classes(model),
    columns = as.character(model_columns(model, names)),
    factors = factor_columns(model)
  ))
}

#' Predictions for `data`: of the class numbered `class_number`, where the model has classes.
predict_model <- function(model, data, class_number = NULL, predict = NULL) {
  kind <- model_kind(model)
  if (is.null(predict)) {
    renamed <- match(names(data), attr(model, "column_names"))
    names(data)[!is.na(renamed)] <- names(attr(model, "column_names"))[stats::na.omit(renamed)]
    data <- with_types(with_levels(data, kind$levels(model)), model$terms)
    predictions <- kind$predict(model, data)
  } else {
    predictions <- predict(model, data)
  }
  if (is.data.frame(predictions)) predictions <- as.matrix(predictions)
  if (!is.numeric(predictions)) {
    refuse("The R model predicted a ", class(predictions)[1], ". It must give probabilities.")
  }
  # Copying a vector's row names, as as.double would, takes longer than most predictions.
  predictions <- unname(predictions)
  if (NCOL(predictions) > 1) {
    if (is.null(class_number)) refuse("The R model has several outcomes. Pass a predict function.")
    return(as.double(predictions[, class_number]))
  }
  # A single column is the probability of the second class.
  if (isTRUE(class_number == 1)) 1 - as.double(predictions) else as.double(predictions)
}
