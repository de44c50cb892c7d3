# The corrected estimator. Written from docs/estimation.md, to be read and not to be fast.
#
# `data` holds the features x1, x2, ... in order of name, and y, weight, observed (the censoring
# weight), response (y, or its pseudo-outcome), exposure, cluster, group and fold. A question holds
# the features that move and each corner's values, which are added if stepped and otherwise set.

feature_table <- function(data, plan) data[paste0("x", seq_along(plan$features))]

level_counts <- function(plan) vapply(plan$features, `[[`, 0, "levels")

#' The learner, which takes each column of a one-hot feature as a feature of its own.
learn <- function(data, plan) {
  inputs <- function(x) {
    unlist(recursive = FALSE, Map(x, plan$features, f = function(values, feature) {
      if (is.null(feature$one_hot)) list(values) else lapply(feature$one_hot, `==`, values)
    }))
  }
  levels <- unlist(lapply(plan$features, function(feature) {
    if (is.null(feature$one_hot)) feature$levels else rep(2, length(feature$one_hot))
  }))
  outcome <- scaled_outcome(plan$family, data$y, data$weight * data$observed, data$exposure)
  index <- fit_smooth(lapply(inputs(feature_table(data, plan)), as.numeric), levels, outcome)
  function(x) index(lapply(inputs(x), as.numeric))
}

#' A function that gives each row of a table the index of the fit that did not see that row.
cross_fit <- function(data, plan) {
  x <- feature_table(data, plan)
  kinds <- c(x[level_counts(plan) > 0], lapply(x, is.na), if (plan$family == "binary") list(data$y))
  folds <- sort(unique(data$fold))
  fits <- lapply(folds, function(fold) {
    others <- data$fold != fold
    lacking <- lapply(kinds, function(kind) match(setdiff(kind, kind[others]), kind))
    learn(data[sort(union(which(others), unlist(lacking))), ], plan)
  })
  function(x) {
    unsplit(Map(function(fit, rows) fit(rows), fits, split(x, data$fold)), data$fold)
  }
}

#' What the questions share in one group's `rows`. `at` takes a table's held-out index and its
#' features' columns, recalibrates the index, and adds z, t and t squared to the columns.
prepare_group <- function(rows, study) {
  outcome <- outcome_rows(study$outcome, rows)
  raw <- study$observed$index[rows]
  average <- stats::weighted.mean(outcome$y, outcome$f)
  ridge <- c(0.01, 4) * working_values(outcome, outcome$link(average))$phi
  beta <- c(0, 0)
  for (step in 1:8) beta <- newton_step(outcome, cbind(1, raw - mean(raw)), beta, ridge, raw)$beta
  calibrated <- function(index) index + beta[1] + beta[2] * (index - mean(raw))
  at <- function(table) {
    eta <- calibrated(table$index[rows])
    z <- (eta - mean(calibrated(raw))) / max(population_sd(calibrated(raw)), 0.5)
    t <- tanh(if (outcome$family == "binary") eta / 2 else z / 2)
    list(eta = eta, columns = cbind(table$columns[rows, , drop = FALSE], z, t, t^2))
  }
  c(working_values(outcome, calibrated(raw)), list(rows = rows, outcome = outcome, at = at))
}

#' Everything that the questions share. `read` gives a table's held-out index and its columns.
prepare_study <- function(data, plan) {
  x <- feature_table(data, plan)
  outcome <- scaled_outcome(plan$family, data$response, data$weight, data$exposure)
  held_out <- cross_fit(data, plan)
  cluster <- if (plan$clustered) data$cluster else seq_len(nrow(x))
  shape <- shape_with_jumps(x, level_counts(plan), outcome, cluster)
  reach <- if (plan$family == "continuous") Inf else 7
  read <- function(x) {
    index <- (held_out(x) - outcome$centre) / outcome$spread
    index <- pmin(pmax(index, outcome$start - reach), outcome$start + reach)
    list(index = index, columns = shape$at(x))
  }
  observed <- read(x)
  lines <- which(shape$order == 1 | shape$is_jump)
  rows <- spaced(nrow(x), length(shape$order))
  correlation <- cbind(observed$columns[rows, lines], outcome$y[rows])
  correlation <- suppressWarnings(stats::cor(correlation))
  correlation <- round(abs(replace(correlation, is.na(correlation), 0)), 9)
  study <- list(
    x = x, outcome = outcome, read = read, shape = shape, observed = observed,
    lines = lines, levels = level_counts(plan),
    between = correlation[seq_along(lines), seq_along(lines), drop = FALSE],
    with_y = correlation[seq_along(lines), length(lines) + 1]
  )
  groups <- c(list(TRUE), lapply(seq_len(plan$groups) - 1, `==`, data$group))
  c(study, list(groups = lapply(lapply(groups, `&`, data$weight > 0), prepare_group, study)))
}

ridged <- function(terms, ridge) list(terms = as.list(terms), ridge = rep_len(ridge, length(terms)))

joined <- function(parts) {
  lapply(c(terms = "terms", ridge = "ridge"), function(name) do.call(c, lapply(parts, `[[`, name)))
}

#' The places of z, t and t squared, which are left out beside a feature of many levels.
index_columns <- function(study, wanted) {
  if (max(study$levels) > 10) integer() else length(study$shape$order) + wanted
}

common_terms <- function(study) {
  shape <- study$shape
  d <- length(study$x)
  curves <- curves_of(shape, seq_len(d))
  curves <- curves[shape$order[curves] <= 1 + c(4, 2, 0)[findInterval(d, c(0, 20, 501))]]
  strongest <- utils::head(study$lines[order(-study$with_y)], 14)
  apart <- function(term) shape$feature[term[1]] < shape$feature[term[2]]
  joined(list(
    ridged(list(integer()), 0.001),
    ridged(which(shape$order <= 1 | shape$is_jump), 0.3),
    ridged(index_columns(study, 1:3), 3),
    ridged(curves, 40 * (shape$order[curves] - 1)^3 * max(1, d / 10)),
    ridged(Filter(apart, products_of(strongest, strongest)), 100)
  ))
}

moved_feature_terms <- function(j, study, question) {
  shape <- study$shape
  curves <- curves_of(shape, j)
  own <- ridged(curves, (if (question$kind == "curve") 0.1 else 20) * (shape$order[curves] - 1)^3)
  if (study$levels[j] > 10) return(own)
  owner <- shape$feature[study$lines]
  closeness <- apply(study$between[owner == j, , drop = FALSE], 2, max) * !owner %in% question$moved
  partners <- utils::head(study$lines[order(-closeness)], min(3, sum(closeness > 0.2)))
  own_columns <- columns_of(shape, j, 1:3)
  joined(list(
    own,
    ridged(products_of(columns_of(shape, j, 1), index_columns(study, c(1, 3))), 100),
    ridged(products_of(own_columns, partners), 40 * shape$order[own_columns])
  ))
}

question_terms <- function(study, question) {
  shape <- study$shape
  moved <- question$moved
  orders <- seq_len(1 + c(2, 3, 4)[findInterval(nrow(study$x), c(0, 600, 5000))])
  lines <- lapply(moved, columns_of, shape = shape, orders = 1)
  sizes <- seq_along(moved)[-1]
  if (prod(lengths(lines) + 1) > 400) sizes <- utils::head(sizes, 1)
  sets <- do.call(c, lapply(sizes, utils::combn, x = moved, simplify = FALSE))
  products <- lapply(sets, function(set) {
    factors <- lapply(set, columns_of, shape = shape, orders = if (length(set) == 2) orders else 1)
    terms <- do.call(products_of, factors)
    order <- term_orders(shape, terms)
    ridged(terms, ifelse(order == 1, 1, 2.5 * order))
  })
  joined(c(lapply(moved, moved_feature_terms, study, question), products))
}

at_corner <- function(x, question, corner) {
  for (k in seq_along(question$moved)) {
    values <- x[[question$moved[k]]]
    x[[question$moved[k]]] <- corner[k] + values * question$stepped[k]
  }
  x
}

#' For one question and one group: each corner's mean, and each row's part in its error.
correct_group <- function(group, study, question, corners, on_link) {
  outcome <- group$outcome
  weight <- outcome$weight
  rows <- group$rows
  r <- group$r
  v <- group$v
  moved <- lapply(corners, group$at)
  common <- common_terms(study)
  all <- joined(list(common, question_terms(study, question)))
  b <- term_values(group$at(study$observed)$columns, all$terms)
  unit <- sum(v) * sum(weight^2) / sum(weight)^2
  information <- crossprod(b * sqrt(v)) + diag(unit * all$ridge)
  first <- seq_along(common$ridge)
  leverage <- v * colSums(t(b[, first]) * solve(information[first, first], t(b[, first])))
  kept <- 1 - pmin(0.8, leverage * (1 - min(weight) / weight))

  a <- weight * stats::complete.cases(study$x[rows, question$moved])
  a <- a / sum(a)
  mu <- vapply(moved, function(corner) if (on_link) corner$eta else outcome$mean(corner$eta), a)
  slope <- if (on_link) mu * 0 + 1 else outcome$variance(mu)
  g <- vapply(seq_along(moved), function(k) {
    drop(crossprod(term_values(moved[[k]]$columns, all$terms), a * slope[, k]))
  }, all$ridge)
  alpha <- b %*% solve(information, g)
  theta <- colSums(a * mu + alpha * r / kept)
  noise <- weight * v * sum(r^2) / sum(weight * v)
  everywhere <- function(values) {
    whole <- matrix(0, length(rows), ncol(values))
    whole[rows, ] <- values
    whole * outcome$spread
  }
  list(
    means = outcome$centre + outcome$spread * theta,
    scores = everywhere(a * sweep(mu, 2, theta) + alpha * r),
    floor = everywhere(alpha * sqrt(noise)),
    freedom = rep(sum(rows) - 1, length(theta))
  )
}

#' The corner means of all rows and then of each subgroup, with their rival covariances.
corrected_means <- function(study, question, data, plan) {
  corners <- lapply(question$corners, function(at) study$read(at_corner(study$x, question, at)))
  parts <- lapply(study$groups, correct_group, study, question, corners, plan$log_odds)
  side_by_side <- function(name) do.call(cbind, lapply(parts, `[[`, name))
  means <- unlist(lapply(parts, `[[`, "means"))
  scores <- side_by_side("scores")
  if (!plan$clustered) {
    covariances <- list(crossprod(scores), crossprod(side_by_side("floor")))
    return(list(means = means, covariances = covariances, freedom = c(side_by_side("freedom"))))
  }
  sizes <- rowsum(side_by_side("floor")^2, data$cluster)
  freedom <- pmax(1, colSums(sizes)^2 / colSums(sizes^2) - 1)
  sums <- sweep(rowsum(scores, data$cluster), 2, sqrt(1 + 1 / freedom), `*`)
  list(means = means, covariances = list(crossprod(sums)), freedom = freedom)
}
