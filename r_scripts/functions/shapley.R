# The comparator: iml's Monte Carlo Shapley values.

#' `phi` and `phi.var` as matrices of rows by features, from one seed and the rows in order.
#'
#' `predict` takes a table with the columns of `rows`, by position.
iml_shapley <- function(predict, rows, background, samples = 100, seed = 1) {
  # iml pairs columns by position and takes one row at a time, and checks neither.
  rows <- with_safe_names(rows)
  predictor <- iml::Predictor$new(
    data = with_safe_names(background),
    predict.function = function(model, newdata) predict(newdata)
  )
  results <- with_seed(seed, lapply(seq_len(nrow(rows)), function(i) {
    result <- iml::Shapley$new(predictor, x.interest = rows[i, ], sample.size = samples)$results
    result[match(names(rows), result$feature), ]
  }))
  by_row <- function(column) do.call(rbind, lapply(results, `[[`, column))
  list(phi = by_row("phi"), variance = by_row("phi.var"))
}

#' `iml_shapley` for the mean of some networks, whose inputs are the columns numbered `inputs`.
network_shapley <- function(members, inputs, ...) {
  predict <- ensemble_predictor(members)
  iml_shapley(function(newdata) predict(newdata[inputs]), ...)
}
