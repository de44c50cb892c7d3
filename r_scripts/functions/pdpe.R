# PDPE and the paper's t-test, written to be read and not to be fast.
# It shares nothing with the Python implementation, which it exists to check.
#
# `predict` is a function from a data frame to one number a row. A "move" takes one column from
# its low setting to its high one.

#' From each observed value to that value plus `step`.
shift_move <- function(column, step) {
  list(column = column, low = identity, high = function(values) values + step)
}

#' From `low` to `high` in every row.
switch_move <- function(column, low, high) {
  everywhere <- function(level) function(values) replace(values, TRUE, level)
  list(column = column, low = everywhere(low), high = everywhere(high))
}

#' The paper's moves: a two-valued column switches, and any other gains one standard deviation.
default_moves <- function(data) {
  lapply(names(data), function(column) {
    values <- data[[column]]
    levels <- sort(unique(values))
    if (length(levels) == 2) {
      switch_move(column, levels[1], levels[2])
    } else {
      shift_move(column, stats::sd(values, na.rm = TRUE))
    }
  })
}

#' Predictions with each of `moves` at its setting, "low" or "high", and all else as observed.
predict_at <- function(predict, data, moves, settings) {
  for (i in seq_along(moves)) {
    column <- moves[[i]]$column
    data[[column]] <- moves[[i]][[settings[i]]](data[[column]])
  }
  predict(data)
}

#' Each row's main effect of one move.
row_effects <- function(predict, data, move) {
  predict_at(predict, data, list(move), "high") - predict_at(predict, data, list(move), "low")
}

#' Signed shares of the total absolute score.
relative_importance <- function(scores) scores / sum(abs(scores))

main_effects <- function(predict, data, moves = default_moves(data)) {
  estimate <- vapply(moves, function(move) mean(row_effects(predict, data, move)), 0)
  data.frame(
    feature = vapply(moves, `[[`, "", "column"),
    estimate = estimate,
    relative = relative_importance(estimate)
  )
}

#' The paper's two-sided paired t-test of joint effects against sums of main effects.
paper_test <- function(joint, summed, largest_prediction) {
  contrast <- joint - summed
  # The t statistic ignores scale, so it would find a pattern in rounding errors.
  if (max(abs(contrast)) <= 1e-10 * largest_prediction) return(list(t = 0, p = 1))
  # t.test refuses a difference that is the same in every row.
  standard_error <- stats::sd(contrast) / sqrt(length(contrast))
  if (standard_error < 10 * .Machine$double.eps * abs(mean(contrast))) {
    return(list(t = sign(mean(contrast)) * Inf, p = 0))
  }
  test <- stats::t.test(joint, summed, paired = TRUE)
  list(t = unname(test$statistic), p = test$p.value)
}

#' For every pair: the joint effect, the four-corner contrast, and the paper's contrast and test.
pair_effects <- function(predict, data, moves = default_moves(data)) {
  main <- lapply(moves, function(move) row_effects(predict, data, move))
  pairs <- if (length(moves) > 1) utils::combn(length(moves), 2, simplify = FALSE)
  do.call(rbind, lapply(pairs, function(pair) {
    corner <- function(first, second) predict_at(predict, data, moves[pair], c(first, second))
    high_high <- corner("high", "high")
    high_low <- corner("high", "low")
    low_high <- corner("low", "high")
    low_low <- corner("low", "low")
    joint <- high_high - low_low
    summed <- main[[pair[1]]] + main[[pair[2]]]
    test <- paper_test(joint, summed, max(abs(c(high_high, high_low, low_high, low_low))))
    data.frame(
      feature_1 = moves[[pair[1]]]$column,
      feature_2 = moves[[pair[2]]]$column,
      joint = mean(joint),
      estimate = mean(high_high - high_low - low_high + low_low),
      paper_contrast = mean(joint - summed),
      paper_t = test$t,
      paper_p = test$p
    )
  }))
}

pdpe <- function(predict, data, moves = default_moves(data)) {
  list(
    effects = main_effects(predict, data, moves),
    interactions = pair_effects(predict, data, moves)
  )
}

#' Stage two's inputs: `data` with a column "a:b" for each pair c("a", "b"). It moves alone.
add_products <- function(data, pairs) {
  for (pair in pairs) data[[paste(pair, collapse = ":")]] <- data[[pair[1]]] * data[[pair[2]]]
  data
}
