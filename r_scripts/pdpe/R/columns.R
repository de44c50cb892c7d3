# The user's table, and what its columns declare of themselves.

as_table <- function(data, name = "data") {
  if (inherits(data, "mids")) fail("Imputed data need a formula: use estimate() or two_stage().")
  if (length(dim(data)) != 2) fail("`", name, "` must be a data frame or a matrix.")
  data <- as.data.frame(if (inherits(data, "Matrix")) as.matrix(data) else data)
  twice <- names(data)[duplicated(names(data))]
  if (length(twice) > 0) fail("`", name, "` has more than one column named '", twice[1], "'.")
  data
}

plain_or_warn <- function(data) {
  table <- plain_table(data)
  lost <- setdiff(names(data), names(table))
  if (length(lost) > 0) {
    warning("Left out, being neither numbers nor categories: ", toString(lost), call. = FALSE)
  }
  table
}

one_a_row <- function(values, name) {
  plain <- plain_column(values) %||%
    fail("`", name, "` must be one number or label a row, but is a ", class(values)[1], ".")
  as_python_column(plain, name)
}

# SPSS's missing codes as NA, before a formula can take the logarithm of 999.
without_missing_codes <- function(x) {
  if (!inherits(x, "haven_labelled_spss")) return(x)
  `attributes<-`(plain_column(x), attributes(x))
}

# The display names that haven, labelled and Hmisc keep in the attribute "label".
variable_labels <- function(data) {
  labels <- lapply(data, attr, "label", exact = TRUE)
  Filter(function(label) is.character(label) && length(label) == 1 && !is.na(label), labels)
}

# For each of haven's labelled columns, its codes and their texts.
value_labels <- function(data) {
  labels <- lapply(data, function(x) {
    codes <- attr(x, "labels", exact = TRUE)
    if (!is.null(names(codes))) {
      known <- !is.na(codes)
      data.frame(code = unname(codes)[known], text = names(codes)[known])
    }
  })
  Filter(Negate(is.null), labels)
}

# A column whose every value has a label, as a factor of those labels. Any other is left as it is.
with_value_labels <- function(x) {
  labels <- value_labels(list(x = x))$x
  values <- plain_column(x)
  if (is.null(labels) || !all(values %in% c(labels$code, NA))) return(x)
  labels <- labels[order(labels$code), ]
  droplevels(factor(values, labels$code, labels$text))
}
