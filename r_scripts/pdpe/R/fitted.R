# A user's fitted model and its rows, as Python takes them.

# What explain(), shapley() and the rest send: `model`, `X` and `y`, with `time` and `labels`.
# `by_row` gives the arguments that hold a value a row, from the table that they refer to.
fitted_inputs <- function(model, data, y, predict, horizon = NULL, by_row = function(data) NULL,
                          engine = "auto") {
  check_function(predict, "predict", "function(model, newdata)")
  if (inherits(model, "formula")) {
    fail("`model` must be a fitted model. For a formula and data, use estimate().")
  }
  withr::local_preserve_seed()
  as_own_errors({
    given <- if (is.null(data)) {
      training_inputs(model, y, horizon)
    } else {
      given_inputs(as_table(data), y)
    }
    rows <- by_row(given$data)
    # The model sees a labelled column's codes, but its subgroups can go by their labels.
    if (is.character(rows$by) && !is.null(attr(given$data[[rows$by]], "labels"))) {
      rows$by <- one_a_row(with_value_labels(given$data[[rows$by]]), rows$by)
    }
    kept <- if (!is.null(given$columns)) c(given$columns, named_columns(rows))
    table <- plain_or_warn(given$data[intersect(kept %||% names(given$data), names(given$data))])
    c(
      list(model = as_python_model(model, table, predict, horizon, engine), X = table, y = given$y),
      if (is.null(rows$time)) given["time"], Filter(Negate(is.null), rows),
      list(labels = variable_labels(given$data[names(table)]))
    )
  })
}

# The model code's refusals, where no call into Python surrounds it.
as_own_errors <- function(code) {
  tryCatch(code, refused = function(error) fail(conditionMessage(error), class = "pdpe_InputError"))
}

given_inputs <- function(data, y) {
  if (is.null(y)) return(list(data = data, time = NULL))
  if (is.character(y) && length(y) == 1) {
    if (!y %in% names(data)) fail("`data` has no column '", y, "'.")
    return(c(list(data = data[names(data) != y]), outcome_inputs(data[[y]], y)))
  }
  is_table <- is.data.frame(y) && ncol(y) == 1
  c(list(data = data), if (is_table) outcome_inputs(y[[1]], names(y)) else outcome_inputs(y, "y"))
}

outcome_inputs <- function(values, name) {
  if (!inherits(values, "Surv")) return(list(y = one_a_row(values, name), time = NULL))
  survival_outcome(values, name)[c("y", "time")]
}

training_inputs <- function(model, y, horizon) {
  if (inherits(model, "mira")) {
    fail("For imputed data use estimate(formula, data), with mice's result as `data`.")
  }
  is_known <- !inherits(model, "python.builtin.object") && !is.null(model_kind(model))
  prepared <- if (is_known) prepare_model(model, horizon = horizon)
  training <- if (is_known) model_training(prepared)
  if (is.null(training)) {
    fail("This model has not kept the rows that it was fitted to. Pass them as `data`.")
  }
  data <- training$data
  for (name in names(data)) {
    declared <- attributes(prepared$training$whole[[name]])
    for (part in c("label", "labels")) attr(data[[name]], part) <- declared[[part]]
  }
  outcome <- if (is_testable(prepared$training$response)) training$y
  inputs <- if (!is.null(y) || is.null(outcome)) {
    given_inputs(data, y)
  } else if (ncol(outcome) == 2) {
    time <- one_a_row(outcome$time, "time")
    list(data = data, y = one_a_row(outcome$event, outcome_label(prepared)), time = time)
  } else {
    given_inputs(data, outcome)
  }
  c(inputs, list(columns = describe_model(prepared)$columns))
}

as_python_model <- function(model, data, predict = NULL, horizon = NULL, engine = "auto") {
  if (inherits(model, "python.builtin.object")) return(model)
  # A network from fit_network() goes back to Python, where it predicts and refits much faster.
  native <- attr(model, "pdpe_r", exact = TRUE)
  is_native <- !is.null(native) && identical(native$weights, model$weights)
  if (is_native && is.null(predict) && !identical(engine, "r")) {
    return(tagged("network", json = native$json))
  }
  # A warning of this trial run comes again with the real predictions.
  prepared <- suppressWarnings(prepare_model(model, data, predict, horizon))
  numbers <- function(values) if (!is.null(values)) as_python_column(values)
  parts <- list(
    description = lapply(describe_model(prepared), unname),
    predict_model = function(data, number) numbers(predict_model(prepared, data, number)),
    refit_model = function(data, y, products, seed) {
      refitted <- refit_model(prepared, data, y, as.character(products), seed)
      as_python_model(refitted, data, predict, horizon)
    },
    transform_outcome = function(y, data) transform_outcome(prepared, y, data),
    model_training = function() model_training(prepared),
    model_fitted = function(number) numbers(model_fitted(prepared, number)),
    model_design = function(data) model_design(prepared, data),
    model_counts = function(data, y) model_counts(prepared, data, y),
    model_follow_up = function(data, y) model_follow_up(prepared, data, y),
    linear_rest = function(data) numbers(linear_rest(prepared, data))
  )
  tagged("model", parts = to_python(parts))
}

# A user's function(data, y) as one that returns a model which Python can predict from.
as_python_fit <- function(fit, predict, horizon = NULL, name = "fit") {
  if (is.null(fit) || inherits(fit, "python.builtin.object")) return(fit)
  check_function(fit, name, "function(data, y) that returns a fitted model")
  check_function(predict, "predict", "function(model, newdata)")
  outcome <- if (name == "model") as_learner_outcome else identity
  if (!"weights" %in% names(formals(fit))) {
    plain <- function(data, y) as_python_model(fit(data, outcome(y)), data, predict, horizon)
    return(tagged("learner", fit = to_python(plain)))
  }
  tagged("weighted", fit = to_python(function(data, y, weights) {
    weights <- weights %||% rep(1, nrow(data))
    as_python_model(fit(data, outcome(y), weights = weights), data, predict, horizon)
  }))
}

# R's classifiers know two classes by a factor, or by 0 and 1.
as_learner_outcome <- function(y) {
  is_coded <- is.character(y) || (is.numeric(y) && !all(y %in% 0:1))
  if (is_coded && length(unique(y)) == 2) factor(y) else y
}

check_function <- function(value, name, form) {
  if (!is.null(value) && !is.function(value)) fail("`", name, "` must be a ", form, ".")
}

# R's functions cannot be sent to other processes, so work that calls them stays in this one.
where_r_can_run <- function(arguments) {
  in_r <- function(x) {
    (is.function(x) && !inherits(x, "python.builtin.object")) ||
      (inherits(x, "pdpe_tagged") && x$tag != "network")
  }
  called <- c(list(arguments[["model"]], arguments[["fit"]]), arguments[["derived"]])
  if (!any(vapply(called, in_r, NA))) return(arguments)
  if (!is.null(arguments$scheduler)) {
    fail("An R model is fitted in this R session, so it cannot use `scheduler`.")
  }
  if (!isTRUE((arguments$jobs %||% 1) == 1)) {
    message("An R model is fitted in this R session, so `jobs` is not used.")
  }
  arguments$jobs <- 1
  arguments
}
