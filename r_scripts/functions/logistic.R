# The benchmark: logistic regression on every column.

fit_logistic <- function(x, y) {
  stats::glm(y ~ ., family = stats::binomial(), data = cbind(with_safe_names(x), y = y))
}

#' Coefficients, standard errors and Wald p-values, intercept first. An aliased term has NA.
wald_table <- function(fit) {
  table <- stats::coef(summary(fit))
  table <- table[match(names(stats::coef(fit)), rownames(table)), , drop = FALSE]
  list(coefficients = table[, 1], standard_errors = table[, 2], p_values = table[, 4])
}

logistic_table <- function(x, y) wald_table(fit_logistic(x, y))

#' A function from a table to the fit's probabilities. Columns count by position.
logistic_predictor <- function(fit) {
  force(fit)
  function(newdata) as.vector(stats::predict(fit, with_safe_names(newdata), type = "response"))
}
