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

#' `iml_shapley` for the mean of some networks.
network_shapley <- function(members, ...) {
  iml_shapley(ensemble_predictor(members), ...)
}

#' The `phi` of `iml_shapley`, some hundred times sooner: iml's own draws, without its data frames.
replayed_shapley <- function(predict, rows, background, samples = 100, seed = 1) {
  rows <- as.matrix(rows)
  background <- as.matrix(background)
  p <- ncol(rows)
  draws <- seq_len(samples)
  one_row <- function(i) {
    pool <- sample.int(nrow(background), samples, replace = TRUE)
    turn <- matrix(0L, samples, p)
    other <- integer(samples)
    for (draw in draws) {
      turn[draw, sample.int(p)] <- seq_len(p)
      other[draw] <- pool[sample.int(samples, 1)]
    }
    # Each draw walks from its background row to row i, one feature a turn.
    walked <- turn[rep(draws, p + 1), ] <= rep(0:p, each = samples)
    mixed <- background[rep(other, p + 1), ]
    mixed[walked] <- rep(rows[i, ], each = nrow(mixed))[walked]
    predictions <- predict(mixed)
    after <- c(turn) * samples + draws
    colMeans(matrix(predictions[after] - predictions[after - samples], samples))
  }
  with_seed(seed, t(vapply(seq_len(nrow(rows)), one_row, numeric(p))))
}
