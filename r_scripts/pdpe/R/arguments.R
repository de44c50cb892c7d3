# R's ways of writing options, as Python's.

by_row_names <- c("by", "weights", "cluster", "time")

# The calling function's arguments, less those that it deals with itself.
options_of <- function(handled, frame = parent.frame(), verb = sys.function(sys.parent())) {
  names <- setdiff(names(formals(verb)), c(handled, by_row_names))
  options <- lapply(stats::setNames(nm = names), get, envir = frame)
  for (name in intersect(names, c("pairs", "joint", "select"))) {
    options[name] <- list(as_sets(options[[name]]))
  }
  for (name in intersect(names, c("focus", "curves", "exclude", "keep"))) {
    if (inherits(options[[name]], "formula")) options[[name]] <- all.vars(options[[name]])
  }
  for (name in intersect(names, c("steps", "kinds", "reference", "groups", "labels", "units"))) {
    options[name] <- list(as_mapping(options[[name]], name))
  }
  if ("derived" %in% names) options["derived"] <- list(as_derived(options$derived))
  if ("family" %in% names) options["family"] <- list(as_family(options$family))
  if ("progress" %in% names) options$progress <- options$progress %||% is_watched()
  options
}

as_mapping <- function(values, name) {
  if (is.null(values) || !is.null(names(values))) return(values)
  if (length(values) == 0) return(stats::setNames(list(), character()))
  fail("`", name, "` must name the column of each value, as in ", name, " = c(age = ...).")
}

# Sets of features: a list of vectors, one vector, or a formula such as ~ age:sex + age:bmi.
as_sets <- function(sets) {
  if (inherits(sets, "formula")) return(term_members(stats::terms(sets)))
  if (is.data.frame(sets)) return(unname(do.call(Map, c(list(c), unname(sets[1:2])))))
  if (is.character(sets) && length(sets) > 1) list(sets) else sets
}

as_derived <- function(derived) {
  if (is.function(derived)) return(function(data) plain_table(derived(data)))
  if (!is.list(derived)) return(derived)
  lapply(as_mapping(derived, "derived"), function(how) {
    if (!inherits(how, "formula") && !is.function(how)) return(how)
    function(data) {
      values <- if (is.function(how)) how(data) else eval(how[[2]], data, environment(how))
      one_a_row(values, "derived")
    }
  })
}

as_family <- function(family) {
  if (is.function(family)) family <- family()
  if (inherits(family, "family")) family <- family$family
  known <- c(
    binomial = "binary", quasibinomial = "binary", gaussian = "continuous",
    poisson = "count", quasipoisson = "count"
  )
  if (isTRUE(family %in% names(known))) known[[family]] else family
}

# The code that the calling function was given for `by`, `weights` and their like, and a function
# of the table that evaluates them in it. Each becomes a column's name, or a value for each row.
by_row_arguments <- function(frame = parent.frame()) {
  # substitute() would lose the place where the code was written, if it came through `...`.
  quoted <- lapply(stats::setNames(nm = by_row_names), function(name) {
    eval(as.call(list(rlang::enquo, as.name(name))), frame)
  })
  code <- lapply(quoted, rlang::quo_squash)
  values <- function(data) {
    Map(function(quoted, code, name) {
      is_column <- is.name(code) && as.character(code) %in% names(data)
      value <- if (is_column) as.character(code) else rlang::eval_tidy(quoted, data)
      by_row_value(value, code, name, data)
    }, quoted, code, by_row_names)
  }
  list(code = code, values = values)
}

by_row_value <- function(value, code, name, data) {
  if (inherits(value, "formula")) {
    code <- value[[length(value)]]
    value <- if (is.name(code)) as.character(code) else eval(code, data, environment(value))
  }
  if (is.null(value)) return(NULL)
  if (!is.character(value) || length(value) != 1) {
    return(one_a_row(with_value_labels(value), if (is.language(code)) deparse1(code) else name))
  }
  if (!value %in% names(data)) fail("`", name, "` names '", value, "', which is not in `data`.")
  value
}

named_columns <- function(rows) unlist(Filter(is.character, rows), use.names = FALSE)

# The user's options over what the data or the model supplied. Labels add to the table's own.
combine_arguments <- function(inputs, options) {
  labels <- utils::modifyList(as.list(inputs$labels), as.list(options$labels))
  options <- stated_only(options)
  inputs[names(options)] <- options
  inputs$labels <- if (length(labels) > 0) labels
  inputs
}

# NULL leaves an argument at Python's default, but for those where it means none.
stated_only <- function(arguments) {
  arguments[!vapply(arguments, is.null, NA) | names(arguments) %in% c("pairs", "time_limit")]
}
