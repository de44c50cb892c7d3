# From corner means to the tables of `estimate`, pooled over any imputations by Rubin's rules.

#' One contrast of the corner means, after `transform`, with its interval. `parts` holds what
#' `corrected_means` gave for each imputed table.
contrast_of <- function(parts, signs, alpha, transform = identity, slope = function(means) 1) {
  used <- signs != 0
  draws <- vapply(parts, function(part) part$means[used], signs[used])
  draws <- matrix(draws, sum(used))
  means <- rowMeans(draws)
  gradient <- signs[used] * slope(means)
  m <- length(parts)
  variance <- function(covariance) sum(gradient * covariance[used, used] %*% gradient)
  rivals <- lapply(parts, function(part) vapply(part$covariances, variance, 0))
  within <- max(Reduce(`+`, rivals)) / m
  freedoms <- matrix(vapply(parts, function(part) part$freedom[used], means), sum(used))
  freedom <- min(apply(freedoms, 1, stats::median))
  between <- if (m > 1) (1 + 1 / m) * stats::var(drop(gradient %*% draws)) else 0
  if (m > 1) {
    missing <- between / (within + between)
    observed <- freedom * (freedom + 1) / (freedom + 3) * (1 - missing)
    freedom <- 1 / (missing^2 / (m - 1) + 1 / observed)
  }
  estimate <- sum(signs[used] * suppressWarnings(transform(means)))
  error <- sqrt(within + between)
  margin <- stats::qt(1 - alpha / 2, freedom) * error
  c(
    estimate = estimate, std_error = error, conf_low = estimate - margin,
    conf_high = estimate + margin, p_value = 2 * stats::pt(-abs(estimate / error), freedom)
  )
}

#' The rows that one question adds to each table, for all rows (group 0) and for each subgroup.
question_rows <- function(parts, question, plan) {
  corners <- do.call(rbind, question$corners)
  low <- corners[1, ]
  corner <- function(values, group) {
    is_it <- colSums(t(corners) == values) == length(values)
    c(outer(is_it, 0:plan$groups == group))
  }
  contrast <- function(signs, ...) contrast_of(parts, signs, plan$alpha, ...)
  ratio <- function(signs, name, ...) {
    values <- exp(contrast(signs, ...)[c("estimate", "conf_low", "conf_high")])
    stats::setNames(values, paste0(name, c("", "_low", "_high")))
  }
  is_reported <- question$kind == "curve" | colSums(t(corners) == low) == 0
  rows <- list()
  for (group in 0:plan$groups) for (high in question$corners[is_reported]) {
    change <- corner(high, group) - corner(low, group)
    found <- switch(question$kind,
      curve = list(curves = contrast(corner(high, group))),
      joint = list(joint = contrast(change)),
      pair = list(interactions = c(joint = contrast(change)[["estimate"]], contrast(
        corner(high, group) + corner(low, group) -
          corner(c(high[1], low[2]), group) - corner(c(low[1], high[2]), group)
      ))),
      effect = list(effects = c(
        contrast(change),
        mean_before = contrast(corner(low, group))[["estimate"]],
        mean_after = contrast(corner(high, group))[["estimate"]],
        ratio(change, "ratio", log, function(p) 1 / p),
        ratio(change, "odds_ratio", stats::qlogis, function(p) 1 / (p * (1 - p)))
      ))
    )
    if (question$kind == "effect" && group > 1) {
      found$differences <- contrast(change - corner(high, 1) + corner(low, 1))
    }
    rows <- c(rows, lapply(found, function(values) {
      data.frame(group, feature = question$label, at = toString(signif(high, 4)), t(values))
    }))
  }
  rows
}

#' The uncorrected effects of one fit to all the rows.
models_own <- function(data, plan) {
  index <- learn(data, plan)
  scale <- scaled_outcome(plan$family, data$y, data$weight, data$exposure)$mean
  if (plan$log_odds) scale <- identity
  x <- feature_table(data, plan)
  effects <- lapply(Filter(function(q) q$kind == "effect", plan$questions), function(question) {
    weight <- data$weight * !is.na(x[[question$moved]])
    means <- vapply(question$corners, function(corner) {
      stats::weighted.mean(scale(index(at_corner(x, question, corner))), weight)
    }, 0)
    data.frame(feature = question$label, estimate = means[-1] - means[1])
  })
  do.call(rbind, effects)
}

#' `data` also holds each row's imputed `table`, and its `position` in the estimator's order.
repeat_estimates <- function(data, plan) {
  tables <- split(data, data$table)
  result <- list(model = models_own(tables[[1]], plan))
  if (!plan$corrected) return(result)
  means <- lapply(tables, function(table) {
    table <- table[order(table$position), ]
    study <- prepare_study(table, plan)
    lapply(plan$questions, corrected_means, study = study, data = table, plan = plan)
  })
  rows <- do.call(c, lapply(seq_along(plan$questions), function(k) {
    question_rows(lapply(means, `[[`, k), plan$questions[[k]], plan)
  }))
  c(result, lapply(split(rows, names(rows)), function(part) {
    table <- do.call(rbind, unname(part))
    table[order(table$group), ]
  }))
}
