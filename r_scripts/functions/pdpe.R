# PDPE and the paper's t-test, written to be read and not to be fast.
# It shares nothing with the Python implementation, which it exists to check.
#
# `predict` is a function from a data frame to one number a row. A "move" holds two functions,
# which put one feature of a data frame at its `low` and at its `high` setting.

#' From each observed value to that value plus `step`.
shift_move <- function(column, step, feature = column) {
  high <- function(data) replace(data, column, data[column] + step)
  list(feature = feature, low = identity, high = high)
}

#' From `low` to `high` in every row. A one-hot feature has several columns, and a value for each.
switch_move <- function(columns, low, high, feature = columns) {
  everywhere <- function(values) function(data) replace(data, columns, as.list(values))
  list(feature = feature, low = everywhere(low), high = everywhere(high))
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

#' Each row's main effect of one move.
row_effects <- function(predict, data, move) predict(move$high(data)) - predict(move$low(data))

#' Signed shares of the total absolute score.
relative_importance <- function(scores) scores / sum(abs(scores))

main_effects <- function(predict, data, moves = default_moves(data), average = mean) {
  estimate <- vapply(moves, function(move) average(row_effects(predict, data, move)), 0)
  data.frame(
    feature = vapply(moves, `[[`, "", "feature"),
    estimate = estimate,
    relative = relative_importance(estimate)
  )
}

#' The paper's two-sided paired t-test of joint effects against sums of main effects.
paper_test <- function(joint, summed, largest_prediction) {
  contrast <- joint - summed
  # The t statistic ignores scale, so it would find a pattern in rounding errors.
  if (max(abs(contrast)) <= 1e-10 * largest_prediction) return(list(t = 0, p = 1))
  if (length(contrast) < 2) return(list(t = NA_real_, p = NA_real_))
  # t.test refuses a difference that is the same in every row.
  standard_error <- stats::sd(contrast) / sqrt(length(contrast))
  if (standard_error < 10 * .Machine$double.eps * abs(mean(contrast))) {
    return(list(t = sign(mean(contrast)) * Inf, p = 0))
  }
  test <- stats::t.test(joint, summed, paired = TRUE)
  list(t = unname(test$statistic), p = test$p.value)
}

#' For each pair of moves: joint effect, four-corner contrast, and the paper's contrast and test.
pair_effects <- function(predict, data, moves = default_moves(data),
                         pairs = utils::combn(length(moves), 2, simplify = FALSE), average = mean) {
  main <- lapply(moves, function(move) row_effects(predict, data, move))
  do.call(rbind, lapply(pairs, function(pair) {
    first <- moves[[pair[1]]]
    second <- moves[[pair[2]]]
    high_high <- predict(first$high(second$high(data)))
    high_low <- predict(first$high(second$low(data)))
    low_high <- predict(first$low(second$high(data)))
    low_low <- predict(first$low(second$low(data)))
    joint <- high_high - low_low
    summed <- main[[pair[1]]] + main[[pair[2]]]
    test <- paper_test(joint, summed, max(abs(c(high_high, high_low, low_high, low_low))))
    data.frame(
      feature_1 = first$feature,
      feature_2 = second$feature,
      joint = average(joint),
      estimate = average(high_high - high_low - low_high + low_low),
      paper_contrast = average(joint - summed),
      paper_t = test$t,
      paper_p = test$p
    )
  }))
}

pdpe <- function(predict, data, moves = default_moves(data)) {
  list(
    effects = main_effects(predict, data, moves),
    interactions = if (ncol(data) > 1) pair_effects(predict, data, moves)
  )
}

#' `pdpe` for the mean of some networks, on the first `rows` of `data`, with the moves of them all.
network_pdpe <- function(members, data, rows) {
  pdpe(ensemble_predictor(members), utils::head(data, rows), default_moves(data))
}

#' Stage two's inputs: `data` with a column "a:b" for each pair c("a", "b"). It moves alone.
add_products <- function(data, pairs) {
  for (pair in pairs) data[[paste(pair, collapse = ":")]] <- data[[pair[1]]] * data[[pair[2]]]
  data
}
