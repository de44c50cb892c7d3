# A formula's left side, which may transform the outcome: log(cost), low == "no", cbind(), Surv().

left_side <- function(prepared) {
  terms <- prepared$terms
  origin <- attr(prepared$model, "pdpe_refit")
  if (!is.null(origin)) return(origin$left)
  if (isTRUE(attr(terms, "response") == 1)) return(attr(terms, "variables")[[2]])
  prepared$kind$left(prepared$model)
}

stored_response <- function(prepared) {
  frame <- stored_frame(prepared)
  if (!is.null(frame) && isTRUE(attr(prepared$terms, "response") == 1)) return(frame[[1]])
  prepared$kind$response(prepared$model)
}

is_counts <- function(response) NCOL(response) == 2 && !inherits(response, "Surv")

outcome_label <- function(prepared) {
  left <- prepared$left
  if (is.null(left)) return(NULL)
  if (is.name(left)) return(as.character(left))
  name <- function_name(left)
  if (name %in% c("I", "(", "factor", "as.factor", "ordered")) return(deparse1(left[[2]]))
  if (name == "Surv") return(deparse1(left[[length(left)]]))
  deparse1(if (name == "cbind" && length(left) == 3) share_of(left[[2]], left[[3]]) else left)
}

share_of <- function(successes, failures) {
  is_rest <- is.call(failures) && length(failures) == 3 && function_name(failures) == "-" &&
    identical(failures[[3]], successes)
  call("/", successes, if (is_rest) failures[[2]] else call("+", successes, failures))
}

# The left side's value as a plain table: one column, or a time and an event.
response_table <- function(prepared, response) {
  if (is.null(response)) return(NULL)
  if (inherits(response, "Surv")) {
    columns <- unclass(response)
    return(data.frame(time = columns[, ncol(columns) - 1], event = columns[, ncol(columns)]))
  }
  if (is_counts(response)) response <- response[, 1] / rowSums(response)
  if (NCOL(response) > 1) return(NULL)
  stats::setNames(list2DF(list(plain_column(response))), outcome_label(prepared) %||% "y")
}

# The columns on the left side, if it does more than name one.
outcome_variables <- function(prepared) {
  if (!is.call(prepared$left)) return(character())
  variables <- all.vars(prepared$left)
  is_setting <- function(name) length(get0(name, formula_home(prepared), mode = "numeric")) == 1
  if (length(variables) > 1) Filter(Negate(is_setting), variables) else variables
}

is_matrix_outcome <- function(prepared) {
  is.call(prepared$left) && function_name(prepared$left) %in% c("cbind", "Surv")
}

# The left side worked out from the one-column table `y`; NULL if `y` is already on that scale.
transformed_outcome <- function(prepared, y, data) {
  variable <- outcome_variables(prepared)
  if (length(variable) == 0) return(NULL)
  values <- y[[1]]
  if (length(variable) > 1 || is_matrix_outcome(prepared)) {
    return(combined_outcome(prepared, y, data))
  }
  raw <- prepared$training$rows[[variable]]
  if (is.logical(values) && !is.null(raw) && !is.logical(raw)) return(NULL)
  if (is.factor(raw) && all(values %in% c(levels(raw), NA))) values <- factor(values, levels(raw))
  home <- formula_home(prepared)
  left <- freeze(prepared$left, prepared$training$whole, home)
  transformed <- if_possible(eval(left, stats::setNames(list(values), variable), home))
  if (NROW(transformed) != length(values) || any(is.na(transformed) & !is.na(values))) return(NULL)
  is_raw <- if (is.null(prepared$classes) || is_shares(transformed)) {
    is_nearer(transformed, values, prepared, data)
  } else {
    is_raw_class(values, names(y) == variable, raw, prepared$classes)
  }
  if (is_raw) transformed
}

is_shares <- function(y) is.double(y) && any(y > 0 & y < 1, na.rm = TRUE)

# For a left side of several columns, such as cases / total, where `y` is one of them.
combined_outcome <- function(prepared, y, data) {
  values <- y[[1]]
  is_count <- !is.null(prepared$classes) && is.numeric(values) && any(values > 1, na.rm = TRUE)
  if (!is_count && !names(y) %in% outcome_variables(prepared)) return(NULL)
  if (!is.null(prepared$classes) && is_shares(values)) return(NULL)
  data[names(y)] <- y
  combined <- whole_response(prepared, data, values)
  is_continuous <- is.null(prepared$classes) && !is_matrix_outcome(prepared)
  if (!is_continuous || is_nearer(combined, values, prepared, data)) combined
}

is_nearer <- function(transformed, values, prepared, data) {
  if (!is.numeric(values)) return(TRUE)
  known <- prepared$training$response %||% stored_response(prepared) %||%
    predict_model(prepared, data[prepared$columns])
  shape <- function(x) stats::quantile(as.double(x), c(0.1, 0.5, 0.9), na.rm = TRUE)
  distance <- function(x) sum(abs(shape(x) - shape(known)))
  isTRUE(distance(transformed) < distance(values))
}

# Where 0 and 1 could be either the variable or the left side, as for status == 0, the name decides.
is_raw_class <- function(values, has_its_name, raw, classes) {
  if (!is.null(raw) && !all(values %in% c(as.vector(plain_column(raw)), NA))) return(FALSE)
  if (is.logical(values)) return(is.logical(raw) && has_its_name)
  codes <- if (identical(classes, c("FALSE", "TRUE"))) c("0", "1") else classes
  has_its_name || !all(values %in% c(codes, NA))
}

# The one-column table `y` as the model saw it, whether it came raw or transformed.
transform_outcome <- function(prepared, y, data) {
  if (isTRUE(prepared$kind$survival)) return(y)
  set.seed(1)
  response_table(prepared, transformed_outcome(prepared, y, data) %||% y[[1]]) %||% y
}

# A left side of several columns, which one outcome column cannot give.
whole_response <- function(prepared, data, y, rows = matching_rows(prepared, data, y)) {
  if (is.call(prepared$left) && all(outcome_variables(prepared) %in% names(data))) {
    return(eval(prepared$left, data, formula_home(prepared)))
  }
  if (is.null(rows) || is.null(prepared$training$response)) {
    refuse(
      "The R model's outcome, ", deparse1(prepared$left), ", is unknown for these rows. Give the ",
      "rows that it was fitted to."
    )
  }
  take_rows(prepared$training$response, rows)
}
