# Repeating a user's networks and their effects, from a `plan` and a table of numbers.
#
# The table has a column x1, x2, ... for each of the plan's `columns` (a category is the number of
# its level; NA is a value set apart), the outcome y, and each row's weight.

#' A number is one input. A category has a 0/1 input for each level but its baseline.
network_inputs <- function(data, plan) {
  do.call(cbind, lapply(plan$columns, function(column) {
    values <- data[[column$stored_as]]
    values[is.na(values)] <- column$stand_in
    if (is.null(column$levels)) values else outer(values, seq_along(column$levels), `==`) + 0
  }))
}

#' Each network's weights and steps, with the centre and spread of the inputs that it takes.
#' The spread is `plan$scale` standard deviations; with 0, the inputs are not scaled.
repeat_fits <- function(data, plan) {
  x <- network_inputs(data, plan)
  centre <- if (plan$scale) colMeans(x) else numeric(ncol(x))
  spread <- if (plan$scale) plan$scale * apply(x, 2, stats::sd) else rep(1, ncol(x))
  y_scale <- if (plan$scale && plan$linear_output) c(mean(data$y), stats::sd(data$y)) else 0:1
  Map(plan$seeds, plan$thresholds, f = function(seed, threshold) {
    fit <- train_network(
      scale(x, centre, spread), (data$y - y_scale[1]) / y_scale[2],
      hidden = plan$hidden, algorithm = plan$algorithm, linear_output = plan$linear_output,
      threshold = threshold, stepmax = plan$stepmax, seed = seed
    )
    # The output layer takes a scaled outcome back to its own units.
    weights <- fit$weights[[1]]
    last <- length(weights)
    weights[[last]] <- weights[[last]] * y_scale[2]
    weights[[last]][1] <- weights[[last]][1] + y_scale[1]
    list(
      weights = weights, steps = fit$result.matrix["steps", 1], centre = centre, spread = spread,
      linear_output = plan$linear_output
    )
  })
}

repeat_networks <- function(data, plan) {
  networks <- repeat_fits(data, plan)
  mean_prediction <- ensemble_predictor(networks)
  predict <- function(rows) {
    prediction <- mean_prediction(network_inputs(rows, plan))
    if (plan$other_class) prediction <- 1 - prediction
    if (plan$log_odds) stats::qlogis(prediction) else prediction
  }
  moves <- lapply(plan$moves, function(move) {
    if (!is.null(move$high)) return(switch_move(move$stored_as, move$low, move$high, move$label))
    step <- if (is.null(move$step)) stats::sd(data[[move$stored_as]], TRUE) else move$step
    shift_move(move$stored_as, step, move$label)
  })
  # A row counts towards the moves of the features that it has.
  over_rows <- function(work, which) {
    columns <- unlist(lapply(plan$moves[which], `[[`, "stored_as"))
    rows <- data[stats::complete.cases(data[columns]), ]
    work(predict, rows, moves[which], average = function(x) stats::weighted.mean(x, rows$weight))
  }
  effects <- do.call(rbind, lapply(seq_along(moves), over_rows, work = main_effects))
  pairs <- do.call(rbind, lapply(plan$pairs, over_rows, work = pair_effects))
  list(
    networks = networks,
    model = effects[c("feature", "estimate")],
    model_pairs = pairs[c("feature_1", "feature_2", "joint", "estimate")]
  )
}
