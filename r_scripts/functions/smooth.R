# The default learner, a penalised regression on shapes. Written from docs/estimation.md.

#' `y` on the scale of the fit, with its prior weights `f`, and the way back to its own units.
scaled_outcome <- function(family, y, weight, exposure) {
  weight <- weight / mean(weight)
  y <- y / exposure
  f <- weight * exposure
  centre <- if (family == "continuous") stats::weighted.mean(y, f) else 0
  spread <- if (family == "continuous") sqrt(stats::weighted.mean((y - centre)^2, f)) else 1
  y <- (y - centre) / spread
  link <- switch(family,
    binary = function(mu) stats::qlogis(if (mu <= 0) 1e-6 else if (mu >= 1) 1 - 1e-6 else mu),
    count = function(mu) log(if (mu <= 0) 1e-6 else mu),
    identity
  )
  list(
    family = family, y = y, f = f, weight = weight, centre = centre, spread = spread,
    link = link, start = link(stats::weighted.mean(y, f)),
    mean = switch(family, binary = stats::plogis, count = exp, identity),
    variance = switch(family, binary = function(mu) mu * (1 - mu), count = identity, function(mu) {
      mu * 0 + 1
    })
  )
}

outcome_rows <- function(outcome, rows) {
  by_row <- c("y", "f", "weight")
  replace(outcome, by_row, lapply(outcome[by_row], `[`, rows))
}

#' Weighted residuals `r`, their variances `v` and the dispersion `phi`, at the index `eta`.
working_values <- function(outcome, eta) {
  mu <- outcome$mean(eta)
  r <- outcome$f * (outcome$y - mu)
  v <- outcome$f * outcome$variance(mu)
  list(r = r, v = v, phi = max(sum(r^2) / sum(v), 1e-8))
}

newton_step <- function(outcome, b, beta, ridge, offset = outcome$start) {
  at <- function(beta) working_values(outcome, offset + drop(b %*% beta))
  score <- function(beta) drop(crossprod(b, at(beta)$r)) - ridge * beta
  v <- at(beta)$v
  inverse <- chol2inv(chol(crossprod(b * sqrt(v)) + diag(ridge, length(ridge))))
  step <- drop(inverse %*% score(beta))
  least <- -0.1 * sum(step * score(beta)) - 1e-9 * sum(v)
  for (try in 1:20) {
    if (isTRUE(sum(step * score(beta + step)) >= least)) break
    step <- step * if (try < 20) 0.5 else 0
  }
  list(beta = beta + step, freedom = 1 - ridge * diag(inverse))
}

#' One Newton step, then each group's prior variance `tau` and the dispersion.
update_smooth <- function(fit, outcome, columns) {
  part <- function(name) unlist(lapply(fit$groups, `[[`, name), recursive = FALSE)
  owner <- rep(seq_along(fit$groups), lengths(lapply(fit$groups, `[[`, "terms")))
  b <- term_values(columns, part("terms"))
  beta <- c(fit$beta, numeric(ncol(b) - length(fit$beta)))
  step <- newton_step(outcome, b, beta, fit$phi / (part("share") * fit$tau[owner]))
  tau <- rowsum(step$beta^2 / part("share"), owner) / (rowsum(step$freedom, owner) + 0.2)
  fit$tau[-1] <- pmin(pmax(tau[-1], 1e-6), 25)
  fit$beta <- step$beta
  fit$terms <- part("terms")
  if (outcome$family != "binary") {
    n <- sum(outcome$f > 0)
    phi <- working_values(outcome, outcome$start + drop(b %*% fit$beta))$phi
    fit$phi <- phi * n / max(1, n - sum(step$freedom))
  }
  fit
}

#' The groups that may enter: each feature's curves, and each pair's two groups of products.
candidate_groups <- function(shape) {
  features <- unique(shape$feature)
  curves <- lapply(features, function(j) {
    terms <- as.list(curves_of(shape, j))
    list(terms = terms, share = 1 / seq_along(terms)^2, tested = utils::head(terms, 4))
  })
  pairs <- if (length(features) > 1) utils::combn(features, 2, simplify = FALSE)
  products <- lapply(pairs, function(pair) {
    terms <- products_of(columns_of(shape, pair[1], 1:3), columns_of(shape, pair[2], 1:3))
    lapply(unname(split(terms, term_orders(shape, terms) > 1)), function(terms) {
      list(terms = terms, share = 1 / term_orders(shape, terms), tested = terms, is_pair = TRUE)
    })
  })
  is_usable <- function(group) length(group$terms) %in% 1:64
  Filter(is_usable, c(curves, unlist(products, recursive = FALSE)))
}

admit_groups <- function(fit, outcome, columns, d) {
  index <- outcome$start + drop(term_values(columns, fit$terms) %*% fit$beta)
  now <- working_values(outcome, index)
  spread <- (fit$phi * now$v + now$r^2) / 2
  chi_squared <- vapply(fit$waiting, function(group) {
    b <- term_values(columns, group$tested)
    sum(crossprod(b, now$r)^2 / pmax(crossprod(b^2, spread), 1e-300))
  }, 0)
  size <- lengths(lapply(fit$waiting, `[[`, "tested"))
  p <- stats::pchisq(chi_squared, size, lower.tail = FALSE)
  is_pair <- vapply(fit$waiting, function(group) isTRUE(group$is_pair), NA)
  strongest <- order((size - chi_squared) / sqrt(size))
  pairs <- strongest[(is_pair & p < 1 / (d * (d - 1)))[strongest]]
  entering <- c(which(!is_pair & p < min(0.2, 2 / d)), utils::head(pairs, 8))
  fit$groups <- c(fit$groups, fit$waiting[entering])
  fit$tau <- c(fit$tau, rep(0.1, length(entering)))
  fit$waiting <- fit$waiting[!seq_along(fit$waiting) %in% entering]
  fit
}

#' A function from a table of features to the link of the outcome's mean, in its own units.
fit_smooth <- function(x, levels, outcome) {
  shape <- shape_with_jumps(x, levels, outcome)
  columns <- shape$at(x)
  rows <- spaced(nrow(columns), ncol(columns))
  some <- list(outcome_rows(outcome, rows), columns[rows, , drop = FALSE])
  straight <- lapply(seq_along(x), function(j) as.list(columns_of(shape, j, 0:1)))
  jumps <- unname(split(as.list(which(shape$is_jump)), shape$feature[shape$is_jump]))
  groups <- lapply(c(list(list(integer())), straight, jumps), function(terms) {
    list(terms = terms, share = rep(1, length(terms)))
  })
  fit <- list(
    groups = groups, tau = c(100, rep(1, length(groups) - 1)), waiting = candidate_groups(shape),
    beta = 0, phi = working_values(some[[1]], outcome$start)$phi
  )
  for (round in 1:3) {
    if (round > 1) fit <- admit_groups(fit, some[[1]], some[[2]], length(x))
    for (update in 1:4) fit <- update_smooth(fit, some[[1]], some[[2]])
  }
  if (length(rows) < nrow(columns)) for (update in 1:2) fit <- update_smooth(fit, outcome, columns)
  function(x) {
    index <- outcome$start + drop(term_values(shape$at(x), fit$terms) %*% fit$beta)
    outcome$centre + outcome$spread * index
  }
}
