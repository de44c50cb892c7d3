# What a formula means to estimate(): which columns, which outcome, and which pairs to test.

# Wrappers that only say that a column holds categories, so the feature keeps the column's name.
as_categories <- c("factor", "as.factor", "ordered", "as.ordered", "relevel", "as_factor")
smooth_terms <- c("poly", "ns", "bs", "rcs", "pspline", "s", "te", "ti", "lo", "strata", "strat")

# The arguments of Python's `estimate` that come from the formula, the data and `by_row`.
formula_inputs <- function(formula, data, by_row) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    fail("`formula` must have an outcome and features, as in died ~ age + sex.")
  }
  data <- as_table(if (inherits(data, "mids")) mice::complete(data, "long") else data)
  data[] <- lapply(data, without_missing_codes)
  stack <- intersect(c(".imp", ".id"), if (".imp" %in% names(data)) names(data))
  rows <- Filter(Negate(is.null), by_row$values(data))
  in_roles <- unlist(lapply(by_row$code[setdiff(names(rows), "by")], all.vars))
  in_roles <- c(in_roles, named_columns(rows[names(rows) != "by"]))
  dot <- setdiff(names(data), c(all.vars(formula), in_roles, stack))
  right <- read_right_side(formula, data, dot)
  stated <- c(read_left_side(formula, data), right$roles)
  twice <- intersect(names(stated), names(rows))
  if (length(twice) > 0 || anyDuplicated(names(stated))) {
    fail("The formula already gives `", c(twice, "time")[1], "`. Give it only once.")
  }

  features <- names(right$columns)
  # A column that is named for a role is no feature, unless the formula names it too.
  for (role in setdiff(names(Filter(is.character, rows)), "by")) {
    name <- rows[[role]]
    if (name %in% features) rows[[role]] <- one_a_row(data[[name]], paste0("(", role, ")"))
  }
  others <- setdiff(c(named_columns(rows), stack), features)
  columns <- list2DF(c(right$columns, data[others]), nrow(data))
  table <- plain_or_warn(columns)
  named <- setdiff(features, dot)
  # A date is a number of days only if the formula names it. Otherwise the column policy judges it.
  for (name in intersect(dot, names(Filter(is_dated, columns)))) {
    table[[name]] <- as.POSIXct(columns[[name]])
  }
  settled <- if (length(named) == length(features)) "features" else "keep"
  stated$value_labels <- c(stated$value_labels, value_labels(columns))
  stated$labels <- c(stated$labels, variable_labels(columns))
  c(
    list(X = table), stats::setNames(list(as.list(named)), settled), stated, rows,
    if (length(right$pairs) > 0) list(pairs = right$pairs)
  )
}

is_dated <- function(x) inherits(x, c("Date", "POSIXt"))

formula_value <- function(code, data, formula) {
  home <- environment(formula) %||% globalenv()
  if ("Surv" %in% all.names(code) && !exists("Surv", home, mode = "function")) {
    home <- list2env(list(Surv = survival::Surv), parent = home)
  }
  value <- tryCatch(eval(code, data, home), error = function(error) {
    fail("The formula's ", deparse1(code), " failed on `data`: ", conditionMessage(error))
  })
  if (is.function(value) || NROW(value) != nrow(data)) {
    fail("The formula's ", deparse1(code), " is no column of `data`, nor has a value for each row.")
  }
  if (is.call(code)) with_labels_that_hold(value, code, data) else value
}

# R's arithmetic keeps a column's labels, which no longer fit. factor() drops them, and they do.
with_labels_that_hold <- function(value, code, data) {
  attr(value, "label") <- attr(value, "labels") <- NULL
  column <- if (function_name(code) %in% as_categories) data[[code_label(code)]]
  if (is.null(column)) return(value)
  texts <- value_labels(list(x = column))$x
  if (is.factor(value) && all(levels(value) %in% texts$code)) {
    levels(value) <- texts$text[match(levels(value), texts$code)]
  }
  structure(value, label = attr(column, "label", exact = TRUE))
}

code_label <- function(code) {
  if (is.name(code)) return(as.character(code))
  name <- function_name(code)
  if (name %in% c("I", "(", as_categories)) code_label(code[[2]]) else deparse1(code)
}

read_left_side <- function(formula, data) {
  code <- formula[[2]]
  is_surv <- is.call(code) && function_name(code) == "Surv"
  values <- withCallingHandlers(formula_value(code, data, formula), warning = function(warning) {
    # Surv() only warns that it has turned a third status into NA.
    if (is_surv && function_name(conditionCall(warning) %||% quote(none())) == "Surv") {
      fail(
        deparse1(code), " warned: ", conditionMessage(warning), ". For competing events, make the ",
        "status a factor whose first level is censoring, and name the event with `positive`."
      )
    }
  })
  if (inherits(values, "Surv")) {
    event <- if (is_surv) as.list(match.call(survival::Surv, code))[c("event", "time2")]
    status <- c(unlist(event), code)[[1]]
    return(survival_outcome(values, code_label(status), formula_value(status, data, formula)))
  }
  if (NCOL(values) > 1) {
    fail("The outcome must be one column, or Surv(). For counts of successes, give a row a trial.")
  }
  name <- code_label(code)
  outcome <- stats::setNames(list(values), name)
  list(
    y = one_a_row(values, name),
    labels = variable_labels(outcome), value_labels = value_labels(outcome)
  )
}

# Surv() turns 1 and 2 into 0 and 1. Results must name the event as the column `given` does.
survival_outcome <- function(values, name, given = NULL) {
  if (!attr(values, "type") %in% c("right", "mright")) {
    fail("Only Surv(time, event) is supported: not late entry, nor left or interval censoring.")
  }
  status <- as.integer(unclass(values)[, "status"])
  states <- attr(values, "states")
  if (!is.null(states)) status <- factor(status, 0:length(states), c("censored", states))
  is_recoded <- is.null(states) && is.null(dim(given)) && any(plain_column(given) %in% 2)
  if (is_recoded) status <- status + 1L
  list(
    y = one_a_row(status, name), time = one_a_row(unclass(values)[, "time"], "time"),
    positive = if (is.null(states)) 1 + is_recoded else if (length(states) == 1) states
  )
}

# The features' `columns`, the `pairs` that its products name, and the `roles` of special terms.
read_right_side <- function(formula, data, dot) {
  if ("." %in% all.vars(formula[[3]]) && length(dot) == 0) fail("No column is left for the dot.")
  others <- call("(", sum_of(lapply(dot, as.name)))
  terms <- stats::terms(stats::as.formula(
    call("~", do.call(substitute, list(formula[[3]], list(. = others))))
  ))
  variables <- as.list(attr(terms, "variables"))[-1]
  wrappers <- vapply(variables, function(code) if (is.call(code)) function_name(code) else "", "")
  is_used <- vapply(variables, code_label, "") %in% unlist(term_members(terms))
  features <- variables[is_used & wrappers != "cluster"]
  check_features(features, data)
  columns <- lapply(features, formula_value, data, formula)
  names(columns) <- vapply(features, code_label, "")
  for (name in names(Filter(function(x) is.null(plain_column(x)), columns))) {
    if (!name %in% dot) fail("The formula's ", name, " is not one number or label a row.")
  }
  list(
    columns = columns, pairs = product_pairs(terms),
    roles = special_roles(variables, wrappers, function(code) formula_value(code, data, formula))
  )
}

# For each term, the names of the features in it.
term_members <- function(terms) {
  names <- vapply(as.list(attr(terms, "variables"))[-1], code_label, "")
  lapply(seq_along(attr(terms, "term.labels")), function(j) names[attr(terms, "factors")[, j] > 0])
}

product_pairs <- function(terms) {
  products <- Filter(function(members) length(members) > 1, term_members(terms))
  for (members in Filter(function(members) length(members) > 2, products)) {
    fail(
      "A product in the formula names a pair to test, but ", paste(members, collapse = ":"),
      " has more. Write (", paste(members, collapse = " + "), ")^2, and see `joint`."
    )
  }
  products
}

check_features <- function(features, data) {
  if (length(features) == 0) fail("The formula names no feature.")
  for (code in Filter(is.call, features)) {
    if (function_name(code) %in% c("|", "||")) {
      fail("For (", deparse1(code), "), pass cluster = ", deparse1(code[[3]]), " instead.")
    }
    if (function_name(code) %in% smooth_terms) {
      fail(
        "Write ", paste(all.vars(code), collapse = " + "), " in place of ", deparse1(code),
        ": the learner finds each feature's shape itself, and `curves` shows it."
      )
    }
  }
  sources <- lapply(features, function(code) intersect(all.vars(code), names(data)))
  for (column in unique(unlist(sources)[duplicated(unlist(sources))])) {
    sharing <- features[vapply(sources, function(names) column %in% names, NA)]
    fail(
      paste(vapply(sharing, deparse1, ""), collapse = " and "), " come from the same column, so ",
      "neither can move alone. Write ", column, " once: the learner finds its shape itself."
    )
  }
}

special_roles <- function(variables, wrappers, value_of) {
  if (anyDuplicated(wrappers[wrappers %in% c("offset", "cluster")])) {
    fail("The formula can have only one offset() and one cluster().")
  }
  roles <- list()
  for (code in variables[wrappers == "cluster"]) {
    roles$cluster <- one_a_row(value_of(code[[2]]), code_label(code[[2]]))
  }
  for (code in variables[wrappers == "offset"]) {
    inner <- code[[2]]
    is_log <- is.call(inner) && function_name(inner) == "log" && length(inner) == 2
    if (!is_log) {
      fail("An offset is a count's person-time, so write it as offset(log(years)).")
    }
    roles$time <- one_a_row(value_of(inner[[2]]), code_label(inner[[2]]))
    roles$family <- "count"
  }
  roles
}
