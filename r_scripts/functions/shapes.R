# A feature as lines and curves, and terms that multiply them. Written from docs/estimation.md.
#
# A feature's values are numbers, or the positions of its levels from 0. NA is a value set apart.

spaced <- function(n, columns = 1) {
  m <- min(n, 20000, 2^23 %/% columns)
  floor((seq_len(m) - 1) * n / m) + 1
}

population_sd <- function(x) sqrt(mean((x - mean(x))^2))

#' `at` gives the columns for any values. `orders` holds 1 for a line, i + 1 for curve i, 2 for
#' a jump, and 0 for the indicator of values set apart.
feature_shape <- function(x, levels, jumps) {
  known <- x[!is.na(x)]
  if (levels <= 2) known <- known[spaced(length(known))]
  shape <- if (levels > 2) {
    shares <- tabulate(known + 1, levels) / length(known)
    at <- function(x) 2 * sweep(outer(x, seq_len(levels) - 1, `==`), 2, shares)
    list(at = at, orders = rep(1, levels))
  } else if (length(unique(known)) <= 2) {
    half_gap <- diff(range(known)) / 2
    list(at = function(x) cbind((x - mean(known)) / if (half_gap) half_gap else 1), orders = 1)
  } else {
    number_shape(known, jumps)
  }
  shape$is_jump <- seq_along(shape$orders) > length(shape$orders) - length(jumps)
  if (!anyNA(x)) return(shape)
  at <- function(x) cbind(shape$at(replace(x, is.na(x), known[1])) * !is.na(x), is.na(x))
  list(at = at, orders = c(shape$orders, 0), is_jump = c(shape$is_jump, FALSE))
}

number_shape <- function(x, jumps) {
  size <- findInterval(length(x), c(0, 600, 5000))
  reach <- c(2.1, 2.4, 3)[size]
  shares <- stats::pnorm(seq(-reach, reach, length.out = c(6, 8, 14)[size] + 1))
  edges <- unique(stats::quantile(x, shares, names = FALSE))
  if (length(edges) < 2) edges <- range(x)
  half <- diff(range(edges)) / 2
  soften <- function(x) {
    inside <- pmin(pmax(x, min(edges) - half), max(edges) + half)
    inside + half * asinh((x - inside) / half)
  }
  soft <- soften(x)
  line <- function(x) (soften(x) - mean(soft)) / population_sd(soft)
  u <- line(x)
  curves <- curve_maker(u, line(edges))
  list(
    at = function(x) {
      Reduce(cbind, lapply(jumps, jump_column, x), cbind(line(x), curves(line(x))))
    },
    orders = c(seq_len(1 + ncol(curves(0))), rep(2, length(jumps)))
  )
}

#' A function from a feature's line to its curves.
curve_maker <- function(u, edges) {
  gaps <- diff(edges)
  steps <- function(u) {
    cbind(u^2, tanh(sweep(outer(u, edges[-1] - gaps / 2, `-`), 2, 1.5 * gaps, `/`)))
  }
  trend <- qr.solve(cbind(1, u), steps(u))
  bends <- function(u) steps(u) - cbind(1, u) %*% trend
  axes <- eigen(crossprod(bends(u)) / length(u), symmetric = TRUE)
  kept <- axes$values > 1e-8
  rotation <- sweep(axes$vectors[, kept, drop = FALSE], 2, sqrt(axes$values[kept]), `/`)
  inside <- function(u) bends(u) %*% rotation
  ends <- range(u)
  deciles <- stats::quantile(u, c(0.1, 0.9), names = FALSE)
  slopes <- (inside(ends) - inside(deciles)) / (ends - deciles)
  slopes[ends == deciles, ] <- 0
  function(u) {
    nearest <- pmin(pmax(u, ends[1]), ends[2])
    past <- u - nearest
    values <- inside(nearest)
    goes_on <- col(values) <= 2
    ifelse(goes_on, values + past * slopes[1 + (past > 0), ], values * exp(-4 * abs(past)))
  }
}

#' Every feature's columns side by side, with the `feature` and the `order` of each.
table_shape <- function(x, levels, jumps = list(NULL)) {
  shapes <- Map(feature_shape, x, levels, jumps)
  orders <- lapply(shapes, `[[`, "orders")
  list(
    at = function(x) do.call(cbind, Map(function(shape, values) shape$at(values), shapes, x)),
    feature = rep(seq_along(shapes), lengths(orders)),
    order = unlist(orders, use.names = FALSE),
    is_jump = unlist(lapply(shapes, `[[`, "is_jump"), use.names = FALSE)
  )
}

columns_of <- function(shape, feature, orders) {
  which(shape$feature %in% feature & shape$order %in% orders)
}

curves_of <- function(shape, feature) {
  which(shape$feature %in% feature & shape$order > 1 & !shape$is_jump)
}

#' A term is the numbers of the columns that it multiplies. These take one from each set.
products_of <- function(...) {
  grid <- as.matrix(expand.grid(...))
  lapply(seq_len(nrow(grid)), function(row) unname(grid[row, ]))
}

term_orders <- function(shape, terms) vapply(terms, function(term) prod(shape$order[term]), 0)

term_values <- function(columns, terms) {
  times <- function(so_far, j) so_far * columns[, j]
  values <- lapply(terms, Reduce, f = times, init = rep(1, nrow(columns)))
  matrix(as.numeric(unlist(values)), nrow(columns))
}
