#' Train a neuralnet network
#'
#' Trains the network of `neuralnet::neuralnet()`, with logistic units, many times faster. With
#' `scale = FALSE`, the weights are exactly those of `set.seed(seed)` and then
#' `neuralnet(algorithm = "rprop-", err.fct = "ce", linear.output = FALSE)`.
#'
#' @param formula The outcome and a sum of numeric columns, as in neuralnet.
#' @param data A data frame.
#' @param hidden The units of each hidden layer, or 0 for none.
#' @param threshold Training ends once no weight's gradient, summed over rows, is larger.
#' @param stepmax,time_limit The steps and the seconds after which training fails.
#' @param seed Seeds the starting weights.
#' @param scale Train on standardised columns. The returned weights take them in their own units.
#' @param algorithm As in neuralnet.
#' @param linear_output `TRUE` for a continuous outcome and `FALSE` for classes. By default the
#'   outcome decides.
#' @param keep Columns to use although they look like identifiers.
#' @param engine `"r"` has Python call neuralnet itself, which needs the Python package rpy2.
#' @inheritParams estimate
#' @return An `nn` object, for neuralnet's `predict()` and `plot()` and for [explain()]. It holds no
#'   training rows. As in neuralnet, `predict()` takes columns by position when `newdata` has
#'   exactly as many as the network has inputs.
#' @examplesIf requireNamespace("neuralnet", quietly = TRUE)
#' network <- fit_network(low ~ age + lwt, MASS::birthwt, threshold = 0.5)
#' head(predict(network, MASS::birthwt))
#' @export
fit_network <- function(formula, data, hidden = 2, threshold = 0.05, stepmax = 1e5, seed = 3,
                        scale = TRUE, algorithm = "rprop-", positive = NULL, time_limit = 600,
                        linear_output = NULL, keep = NULL, progress = NULL, engine = "auto") {
  local_utf8()
  options <- options_of(c("formula", "data"))
  need_package("neuralnet")
  data <- as_table(data)
  terms <- stats::terms(formula, data = data)
  frame <- stats::model.frame(terms, data, na.action = stats::na.pass)
  # A column that the formula takes away is still in the frame.
  inputs <- frame[-1][!names(frame)[-1] %in% setdiff(names(data), unlist(term_members(terms)))]
  is_plain_sum <- all(names(inputs) %in% names(data)) && all(attr(terms, "order") == 1)
  if (!is_plain_sum || !all(vapply(inputs, is.numeric, NA))) {
    fail(
      "As in neuralnet, the formula must add up numeric columns of `data`. ",
      "Code factors and products with model.matrix() first."
    )
  }
  sent <- list(X = plain_table(inputs), y = one_a_row(frame[[1]], names(frame)[1]))
  trained <- call_python("fit_network", combine_arguments(sent, options))

  network <- do.call(network_from_weights, trained$parts)
  network$call <- match.call()
  outcome <- plain_column(frame[[1]])
  y <- if (network$linear.output) outcome else outcome == trained$positive
  errors <- network$err.fct(stats::predict(network, sent$X), y)
  network$result.matrix["error", ] <- sum(errors, na.rm = TRUE)
  structure(network, pdpe_r = list(json = trained$json, weights = network$weights))
}

need_package <- function(package) {
  if (!requireNamespace(package, quietly = TRUE)) {
    fail(
      "This needs the R package ", package, ". Run install.packages(\"", package, "\").",
      class = "pdpe_MissingDependencyError"
    )
  }
}
