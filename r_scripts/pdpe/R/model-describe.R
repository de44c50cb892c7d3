# What Python needs to know of a model, as plain text, numbers and truth values.

describe_model <- function(prepared) {
  model <- prepared$model
  about <- list(
    class = class(model)[1],
    classes = prepared$classes,
    by_function = !is.null(prepared$predict),
    gives_link = isTRUE(prepared$gives_link),
    horizon = prepared$horizon,
    refit_obstacle = refit_obstacle(prepared)
  )
  kind <- prepared$kind
  if (is.null(kind)) return(about)
  c(about, describe_columns(prepared), describe_linear(prepared), describe_counts(prepared), list(
    note = kind$note(model),
    probabilities = kind$survival || (!is.null(prepared$classes) && kind$probabilities(model)),
    survival = kind$survival,
    single_precision = kind$single_precision,
    outcome = outcome_label(prepared),
    transformed = is.call(prepared$left) && !kind$survival && !isTRUE(prepared$has_own_scale) &&
      !(identical(prepared$meaning, "trials") && is_expandable(prepared)),
    drops_incomplete = length(dropped_rows(prepared)) > 0,
    has_training = !is.null(prepared$training),
    design = c(names(sampling_design(prepared)), names(design_code(prepared)))
  ))
}

describe_columns <- function(prepared) {
  model <- prepared$model
  is_dated <- vapply(prepared$prototypes, inherits, NA, c("Date", "POSIXt"))
  written <- as.list(attr(prepared$terms, "variables"))[-1]
  terms <- Filter(is.call, utils::tail(written, length(term_variables(prepared$terms))))
  used <- lapply(terms, function(term) intersect(all.vars(term), prepared$columns))
  levels <- lapply(prepared$prototypes, function(x) setdiff(levels(x), NA))
  list(
    columns = users_names(prepared$columns, model),
    factors = factor_columns(prepared),
    groups = intersect(prepared$kind$groups(model), prepared$columns),
    passive = passive_columns(prepared),
    offsets = offset_columns(prepared),
    dates = names(prepared$prototypes)[is_dated],
    # Each term that transforms a column, and each level of a factor, beside its column.
    terms = rep(vapply(terms, deparse1, ""), lengths(used)), terms_of = unlist(used),
    levels = unlist(levels, use.names = FALSE), levels_of = rep(names(levels), lengths(levels))
  )
}
