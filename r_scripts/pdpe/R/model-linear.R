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

# Each term's `columns` and whether it `is_plain`, the intercept first, and the columns that the
# `rest` of the formula reads. A plain term only multiplies numbers and factors as they are.
split_terms <- function(prepared) {
  has_plain_type <- function(x) identical(x, double()) || (is.factor(x) && !anyNA(levels(x)))
  plain <- names(Filter(has_plain_type, prepared$prototypes))
  code <- lapply(labels(prepared$terms), str2lang)
  is_plain <- vapply(code, function(term) all(all.names(term) %in% c(":", plain)), NA)
  others <- variables_in(c(code[!is_plain], offset_terms(prepared)))
  list(
    columns = c(list(character()), lapply(code, all.vars)), is_plain = c(TRUE, is_plain),
    rest = intersect(prepared$columns, c(others, setdiff(prepared$columns, plain)))
  )
}

# `count` copies of a row that the formula can read, as a list of columns.
readable_rows <- function(prepared, count) {
  row <- prepared$training$rows[1, prepared$columns, drop = FALSE] %||%
    lapply(prepared$prototypes, function(x) levels(x)[1] %||% 1)
  lapply(row, function(x) rep(plain_column(x), count))
}

# The plain terms, as numbers from which Python can predict with no call to R.
#
# Each is the product of its numeric columns, times a value for each combination of its factors'
# levels, the first factor changing fastest. That holds under any contrasts.
describe_linear <- function(prepared) {
  if (!is.null(prepared$predict) || !is_plain_linear(prepared$model)) return(NULL)
  parts <- split_terms(prepared)
  terms <- parts$columns[parts$is_plain]
  has_rest <- !all(parts$is_plain) || length(offset_terms(prepared)) > 0
  if (length(terms) < 2 || (has_rest && length(parts$rest) == 0)) return(NULL)
  settings <- lapply(prepared$prototypes, function(x) levels(x) %||% 1)
  sizes <- vapply(terms, function(columns) prod(lengths(settings[columns])), 0)
  if (sum(sizes) > 1000) return(NULL)
  term_of_row <- rep(seq_along(terms), sizes)
  inputs <- if_possible({
    grid <- lapply(readable_rows(prepared, sum(sizes)), as.vector)
    for (term in seq_along(terms)[-1]) {
      own <- expand.grid(settings[terms[[term]]], stringsAsFactors = FALSE)
      for (name in names(own)) grid[[name]][term_of_row == term] <- own[[name]]
    }
    linear_inputs(prepared, as_trained(list2DF(grid), prepared$prototypes))
  })
  if (is.null(attr(inputs, "assign"))) return(NULL)
  inputs[outer(which(parts$is_plain)[term_of_row] - 1, attr(inputs, "assign"), `!=`)] <- 0
  list(
    linear_link = prepared$model[["family"]]$link %||% "identity",
    linear_columns = users_names(unlist(terms), prepared$model), linear_orders = lengths(terms),
    linear_values = c(unname(inputs %*% prepared$model$coefficients)),
    linear_rest = users_names(parts$rest, prepared$model)
  )
}

# What the other terms and the offsets add to the link, for `data` that holds only their columns.
linear_rest <- function(prepared, data) {
  rows <- readable_rows(prepared, nrow(data))
  data <- with_names(data, attr(prepared$model, "pdpe_refit")$names)
  rows[names(data)] <- data
  inputs <- linear_inputs(prepared, as_trained(list2DF(rows), prepared$prototypes))
  is_rest <- !split_terms(prepared)$is_plain[attr(inputs, "assign") + 1]
  c(unname(inputs %*% (prepared$model$coefficients * is_rest))) + attr(inputs, "offset")
}
