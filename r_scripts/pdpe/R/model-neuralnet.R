# neuralnet's networks.

neuralnet_kind <- function() {
  learner_kind(
    "neuralnet",
    check = network_parts, terms = nothing,
    inputs = function(model) model$model.list$variables,
    left = function(model) {
      labels <- model$model.list$response
      if (length(labels) == 1) if_possible(str2lang(labels))
    },
    data = function(model) model[["data"]], size = function(model) NROW(model[["response"]]),
    classes = function(model, response) network_classes(model),
    probabilities = function(model) !model$linear.output,
    predict = function(model, data) {
      model$weights[[1]] <- network_parts(model)$weights
      stats::predict(model, list2DF(Map(as_number, data, names(data))))
    },
    fitted = function(model) model$net.result[[1]],
    obstacle = function(model) if (is.null(model$response)) "it was not fitted by neuralnet",
    settings = network_settings, refit = refit_network
  )
}

# The plain parts of an `nn` object, from its first repetition as in `predict`.
network_parts <- function(network) {
  if (!inherits(network, "nn")) refuse("The R object is a ", class(network)[1], ", not an nn.")
  if (is.null(network$weights)) {
    refuse("This neuralnet fit did not converge, so it has no weights. Raise its stepmax.")
  }
  list(
    # An excluded weight is stored as NA, and counts as 0.
    weights = lapply(network$weights[[1]], function(layer) replace(layer, is.na(layer), 0)),
    inputs = network$model.list$variables,
    response = network$model.list$response,
    activation = attr(network$act.fct, "type"),
    linear_output = network$linear.output,
    steps = network$result.matrix["steps", 1],
    gradient = network$result.matrix["reached.threshold", 1]
  )
}

network_classes <- function(model) {
  labels <- model$model.list$response
  if (length(labels) == 1) {
    is_probability <- !model$linear.output && identical(attr(model$act.fct, "type"), "logistic")
    if (!is_probability || !all(model$response %in% 0:1)) return(NULL)
    return(c("0", "1"))
  }
  # For a factor target, neuralnet orders its outputs one way and their labels another.
  others <- model$data[setdiff(names(model$data), model$model.list$variables)]
  target <- Find(function(column) identical(unique(as.character(column)), labels), others)
  if (is.null(target)) labels else as.character(target)[apply(model$response, 2, which.max)]
}

network_settings <- function(model) {
  units <- vapply(model$weights[[1]], ncol, 0)
  built_in <- function(f) if (attr(f, "type") == "function") f else attr(f, "type")
  list(
    hidden = if (length(units) > 1) utils::head(units, -1) else 0, rep = 1, startweights = NULL,
    act.fct = built_in(model$act.fct), err.fct = built_in(model$err.fct),
    linear.output = model$linear.output
  )
}

refit_network <- function(prepared, data, added) {
  model <- prepared$model
  inputs <- c(intersect(prepared$inputs, names(data)), added)
  if (!is.null(model$call$exclude) && !identical(inputs, prepared$inputs)) {
    refuse("The network's `exclude` names weights by position, so it cannot take other columns.")
  }
  y <- data$.outcome
  if (is.factor(y) && length(model$model.list$response) == 1) y <- as.numeric(y) - 1
  # neuralnet pastes names into formulas, where a user's name would be code.
  safe <- stats::setNames(Map(as_number, data[inputs], inputs), paste0("x", seq_along(inputs)))
  safe <- list2DF(c(safe, list(y = y)))
  refitted <- repeat_call(prepared, list(formula = quote(y ~ .), data = quote(.data)), safe)
  network_parts(refitted) # Refuses a fit that did not converge.
  refitted$model.list$variables <- inputs
  refitted$data <- data[c(inputs, ".outcome")]
  refitted
}
