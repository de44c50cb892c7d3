# Fast routes for lm and glm.

# A class that builds on these may have a method of its own, and keeps it. Where a coefficient is
# missing, predict() warns of the rows that cannot be estimated.
is_plain_linear <- function(model) {
  plain <- c("lm", "aov", "glm", "rlm", "negbin", "svyglm", "svrepglm")
  class(model)[1] %in% plain && !anyNA(model$coefficients)
}

# Each coefficient's column for `data`, with the offset and each column's term as attributes.
linear_inputs <- function(prepared, data) {
  model <- prepared$model
  terms <- stats::delete.response(prepared$terms)
  frame <- stats::model.frame(terms, data, xlev = model$xlevels, na.action = stats::na.pass)
  inputs <- stats::model.matrix(terms, frame, contrasts.arg = model$contrasts)
  # svyglm leaves out the coefficients that it cannot estimate.
  if (ncol(inputs) != length(model$coefficients)) {
    inputs <- inputs[, names(model$coefficients), drop = FALSE]
  }
  argument <- eval(model$call[["offset"]], data, environment(terms))
  attr(inputs, "offset") <- (stats::model.offset(frame) %||% 0) + (argument %||% 0)
  inputs
}

# predict() spends more than half its time on copies and row names.
linear_route <- function(prepared) {
  model <- prepared$model
  if (!is_plain_linear(model)) return(function(data) prepared$kind$predict(model, data))
  function(data) {
    inputs <- linear_inputs(prepared, data)
    link <- c(unname(inputs %*% model$coefficients)) + attr(inputs, "offset")
    if (inherits(model, "glm")) model$family$linkinv(link) else link
  }
}

# The columns of each term, the intercept's none first; NULL if the formula transforms any.
plain_terms <- function(prepared) {
  if (!is_plain_linear(prepared$model) || length(offset_terms(prepared)) > 0) return(NULL)
  is_plain <- function(x) identical(x, double()) || (is.factor(x) && !anyNA(levels(x)))
  prototypes <- prepared$prototypes[prepared$columns]
  variables <- term_variables(prepared$terms)
  if (!all(vapply(variables, is.name, NA), vapply(prototypes, is_plain, NA))) return(NULL)
  c(list(character()), lapply(labels(prepared$terms), function(term) all.vars(str2lang(term))))
}

# A formula of plain columns, as numbers from which Python can predict with no call to R.
#
# Each term is the product of its numeric columns, times a value for each combination of its
# factors' levels, the first factor changing fastest. That holds under any contrasts.
describe_linear <- function(prepared) {
  terms <- if (is.null(prepared$predict)) plain_terms(prepared)
  if (length(terms) < 2) return(NULL)
  settings <- lapply(prepared$prototypes, function(x) levels(x) %||% 1)
  sizes <- vapply(terms, function(columns) prod(lengths(settings[columns])), 0)
  if (sum(sizes) > 1000) return(NULL)
  grid <- lapply(settings, function(values) rep(values[1], sum(sizes)))
  term_of_row <- rep(seq_along(terms), sizes)
  for (term in which(sizes > 1)) {
    own <- expand.grid(settings[terms[[term]]], stringsAsFactors = FALSE)
    for (name in names(own)) grid[[name]][term_of_row == term] <- own[[name]]
  }
  inputs <- linear_inputs(prepared, as_trained(list2DF(grid), prepared$prototypes))
  if (is.null(attr(inputs, "assign"))) return(NULL)
  in_term <- outer(term_of_row - 1, attr(inputs, "assign"), `==`)
  list(
    linear_link = prepared$model[["family"]]$link %||% "identity",
    linear_columns = users_names(unlist(terms), prepared$model), linear_orders = lengths(terms),
    linear_values = c(unname((inputs * in_term) %*% prepared$model$coefficients))
  )
}
