# The paper's six simulated scenarios: three outcomes, each under two covariance matrices.

#' One term of the linear predictor: a coefficient times the product of some columns.
term <- function(coefficient, ...) list(coefficient = coefficient, columns = c(...))

scenario_outcomes <- list(
  "1" = list(),
  "2" = list(term(1, 1), term(-0.6, 2), term(0.4, 3), term(0.7, 6), term(0.1, 7), term(-0.8, 8)),
  "3" = list(term(1, 1), term(0.7, 2), term(-0.2, 7), term(-0.4, 1, 2))
)

scenario_names <- c("1-1", "1-2", "2-1", "2-2", "3-1", "3-2")

correlated_covariance <- function() {
  upper <- matrix(0, 10, 10)
  upper[cbind(1:9, 2:10)] <- 0.1
  upper[cbind(c(1, 6), c(2, 7))] <- 0.5
  upper[cbind(1:8, 3:10)] <- 0.3
  diag(10) + upper + t(upper)
}

#' Draw features `x` and a 0/1 outcome `y`. With no terms, `y` is a fair coin.
#'
#' `MASS::mvrnorm` factorises by eigenvectors, which depend on the processor when eigenvalues
#' repeat. "cholesky" is for such matrices.
draw_data <- function(n, covariance, binary, terms, seed, factorisation = "eigen") {
  p <- ncol(covariance)
  with_seed(seed, {
    x <- switch(factorisation,
      eigen = matrix(MASS::mvrnorm(n, mu = numeric(p), Sigma = covariance), n),
      cholesky = matrix(stats::rnorm(n * p), n) %*% chol(covariance)
    )
    x[, binary] <- x[, binary] >= 0
    if (length(terms) == 0) {
      y <- stats::rbinom(n, 1, 0.5)
    } else {
      values <- lapply(terms, function(one) {
        one$coefficient * Reduce(`*`, lapply(one$columns, function(j) x[, j]), 1)
      })
      # The paper's sigmoid(z) > 0.5 is z > 0.
      y <- Reduce(`+`, values) + stats::rnorm(n) > 0
    }
    list(x = x, y = as.numeric(y))
  })
}

#' A data frame of X1 to X10 and Y for a scenario such as "2-1".
simulate_scenario <- function(name, n = 1000, seed = 1) {
  stopifnot("the scenario must be 1-1, 1-2, 2-1, 2-2, 3-1 or 3-2" = name %in% scenario_names)
  covariance <- if (endsWith(name, "1")) diag(10) else correlated_covariance()
  drawn <- draw_data(n, covariance, binary = 6:10, scenario_outcomes[[substr(name, 1, 1)]], seed)
  data.frame(drawn$x, Y = drawn$y)
}
