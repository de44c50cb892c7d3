# The search for jumps along each number. Written from docs/estimation.md.

#' The part of the columns `of` that a weighted regression on `b` explains.
explained_by <- function(b, of, w) {
  b %*% solve(crossprod(b, w * b) + diag(0.001, ncol(b)), crossprod(b, w * of))
}

jump_column <- function(jump, x) {
  beyond <- x - jump$cut
  (if (jump$width > 0) tanh(beyond / jump$width) else sign(beyond)) + 2 * jump$share - 1
}

link_score <- function(outcome, b, step) {
  start <- outcome$link(stats::weighted.mean(outcome$y, outcome$f))
  beta <- numeric(ncol(b))
  for (i in 1:5) beta <- newton_step(outcome, b, beta, rep(0.001, ncol(b)), start)$beta
  now <- working_values(outcome, start + drop(b %*% beta))
  left <- step - explained_by(b, step, now$v)
  sum(now$r * step)^2 / (now$phi * (sum(now$v * left^2) + 0.001))
}

#' One target's best step: its checked `score`, and the rows `below` it. `rows` are in rising `x`.
best_step <- function(target, is_outcome, b, rows) {
  x <- rows$x
  w <- rows$outcome$f
  m <- length(x)
  e <- drop(target - explained_by(b, target, w))
  sums <- apply(w * b, 2, cumsum)
  inverse <- solve(crossprod(b, w * b) + diag(0.001, ncol(b)))
  information <- cumsum(w) - rowSums(sums * (sums %*% inverse))
  is_open <- pmin(1:m, m - 1:m) >= 10 & c(diff(x) > 0, FALSE) & information >= 0.1
  gains <- ifelse(is_open, cumsum(w * e)^2 / information, 0)
  scores <- gains / (max(sum(w * e^2), 1e-9) / m)
  below <- which(scores > max(scores) - 1e-6)[1]
  step <- as.numeric(1:m <= below)
  total <- sum(w * e * step)
  if (scores[below] <= 4 + 2 * log(m) || abs(total) < 0.1 * information[below]) {
    return(list(score = 0))
  }
  parts <- rowsum(w * e * (step - explained_by(b, step, w)), rows$cluster)
  on_link <- if (is_outcome) link_score(rows$outcome, cbind(b, rows$explained), step) + 4
  score <- min(scores[below], total^2 / max(sum(parts^2), 1e-9), on_link)
  list(score = score, below = below, gain = gains[below], residuals = e)
}

#' The step as a jump, which is blurred if that gains more.
sharp_or_blurred <- function(step, b, x, w) {
  m <- length(x)
  below <- step$below
  cut <- (x[below] + x[below + 1]) / 2
  reach <- floor(c(0.3, 0.6, 1.2) * below * (m - below) / m)
  widths <- (x[pmin(below + 1 + reach, m)] - x[pmax(below - reach, 1)]) / 2
  ramps <- tanh(outer(x - cut, widths, `/`))
  ramps <- ramps - explained_by(b, ramps, w)
  gains <- colSums(w * step$residuals * ramps)^2 / (colSums(w * ramps^2) + 0.1)
  list(cut = cut, width = c(0, widths)[which.max(c(step$gain, gains))], share = below / m)
}

feature_jumps <- function(targets, b, rows) {
  jumps <- list()
  while (length(unique(rows$x)) >= 9 && length(jumps) < 3) {
    steps <- lapply(seq_len(ncol(targets)), function(k) best_step(targets[, k], k == 1, b, rows))
    scores <- vapply(steps, `[[`, 0, "score")
    if (max(scores) <= 4 + 2 * log(length(rows$x))) break
    best <- steps[[which(scores > max(scores) - 1e-6)[1]]]
    jump <- sharp_or_blurred(best, b, rows$x, rows$outcome$f)
    jumps <- c(jumps, list(jump))
    b <- cbind(b, jump_column(jump, rows$x))
  }
  jumps
}

#' Whether the levels, or few values, of another feature tell the `side` of a jump.
is_marked <- function(side, other, levels) {
  seen <- table(match(other, unique(other), incomparables = NA), side) > 0
  (levels > 2 || sum(seen) < 9) && all(rowSums(seen) < 2)
}

#' The table's shape with the jumps that are found, as further columns marked `is_jump`.
shape_with_jumps <- function(x, levels, outcome, cluster = seq_along(outcome$y)) {
  shape <- table_shape(x, levels)
  rows <- spaced(length(outcome$y), length(shape$order))
  columns <- shape$at(lapply(x, `[`, rows))
  cluster <- cluster[rows]
  outcome <- outcome_rows(outcome, rows)
  w <- outcome$f <- outcome$f / mean(outcome$f)
  standardised <- function(values) {
    values <- values - mean(w * values)
    values / max(sqrt(mean(w * values^2)), 1e-9)
  }
  lines <- apply(columns[, shape$order == 1, drop = FALSE], 2, standardised)
  owner <- shape$feature[shape$order == 1]
  ties_to <- function(b) rowSums(crossprod(lines, w * b)^2) / length(w)
  largest <- function(ties, count) utils::head(order(-round(ties, 6)), count)
  y <- standardised(outcome$y)
  explained <- explained_by(lines[, largest(ties_to(y), 10), drop = FALSE], y, w)
  jumps <- lapply(seq_along(x), function(j) {
    if (!length(columns_of(shape, j, 2))) return(list())
    b <- columns[, columns_of(shape, j, 1:3)]
    ties <- ties_to(b) * (owner != j)
    followers <- intersect(largest(ties, 3), which(ties > 16))
    targets <- cbind(y - explained, lines[, followers])
    values <- replace(x[[j]][rows], w == 0, NA)
    kept <- order(values, na.last = NA)
    found <- feature_jumps(targets[kept, , drop = FALSE], cbind(1, b)[kept, ], list(
      x = values[kept], outcome = outcome_rows(outcome, kept), explained = explained[kept],
      cluster = cluster[kept]
    ))
    for (k in owner[followers]) {
      found <- Filter(function(jump) !is_marked(values > jump$cut, x[[k]][rows], levels[k]), found)
    }
    found
  })
  table_shape(x, levels, jumps)
}
