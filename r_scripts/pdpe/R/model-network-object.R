# An `nn` object that neuralnet's `predict` and `plot` accept. It holds no training rows.
network_from_weights <- function(weights, inputs, response = "y", linear_output = FALSE,
                                 steps = NA, gradient = NA) {
  loadNamespace("neuralnet")
  hidden <- lapply(seq_len(length(weights) - 1), function(layer) {
    paste0(layer, "layhid", seq_len(ncol(weights[[layer]])))
  })
  edges <- Map(
    function(from, to) paste0(c("Intercept", from), ".to.", rep(to, each = length(from) + 1)),
    c(list(inputs), hidden), c(hidden, list(response))
  )
  # The error is unknown without the rows. NA would break plot(rep = "best").
  results <- matrix(
    c(Inf, gradient, steps, unlist(weights)),
    dimnames = list(c("error", "reached.threshold", "steps", unlist(edges)), NULL)
  )
  # Made in the base environment, so that a saved network carries nothing else with it.
  functions <- evalq(list(
    logistic = function(x) 1 / (1 + exp(-x)),
    ce = function(x, y) -(y * log(x) + (1 - y) * log(1 - x)),
    sse = function(x, y) (y - x)^2 / 2
  ), baseenv())
  loss <- if (linear_output) "sse" else "ce"
  structure(class = "nn", list(
    call = quote(neuralnet()),
    model.list = list(response = response, variables = inputs),
    err.fct = structure(functions[[loss]], type = loss),
    act.fct = structure(functions$logistic, type = "logistic"),
    linear.output = linear_output,
    weights = list(weights),
    result.matrix = results
  ))
}
