# Formulas: the columns that they use, and terms that must not depend on the other rows.

# The name of the function in a call, without its package.
function_name <- function(call) {
  head <- call[[1]]
  if (is.call(head) && as.character(head[[1]])[1] %in% c("::", ":::")) head <- head[[3]]
  if (is.name(head)) as.character(head) else ""
}

# The expressions that a formula's right side evaluates, with what their fitting has fixed.
term_variables <- function(terms) {
  variables <- as.list(attr(terms, "predvars") %||% attr(terms, "variables"))[-1]
  if (isTRUE(attr(terms, "response") == 1)) variables[-1] else variables
}

variables_in <- function(expressions) all.vars(as.expression(expressions))

# Every call inside `expressions` to one of `functions`.
calls_to <- function(expressions, functions) {
  found <- lapply(Filter(is.call, expressions), function(call) {
    c(if (function_name(call) %in% functions) list(call), calls_to(as.list(call)[-1], functions))
  })
  do.call(c, unname(found))
}

# `model` with `change` applied to each terms object in it. Wrappers keep theirs several lists deep.
map_terms <- function(model, change, depth = 5) {
  if (inherits(model, "terms")) return(change(model))
  if (isS4(model) && inherits(model, "merMod")) {
    attr(model@frame, "terms") <- change(attr(model@frame, "terms"))
    return(model)
  }
  holders <- c(
    "terms", "Terms", "pterms", "fit", "finalModel", "preproc", "pre", "mold", "blueprint",
    "predictors"
  )
  if (depth == 0 || !is.list(model) || is.data.frame(model)) return(model)
  for (name in intersect(names(model), holders)) {
    changed <- map_terms(.subset2(model, name), change, depth - 1)
    if (!identical(changed, .subset2(model, name))) model[[name]] <- changed
  }
  model
}

# An environment in which `code` finds `ns`, `Surv` or `rcs`, though no package is attached.
with_functions <- function(home, code, package) {
  absent <- Filter(function(name) !exists(name, home), unique(all.names(code)))
  found <- list()
  for (source in c("splines", package, "survival")) {
    if (length(absent) == 0 || !requireNamespace(source, quietly = TRUE)) break
    exported <- intersect(absent, getNamespaceExports(source))
    found[exported] <- lapply(exported, getExportedValue, ns = source)
    # What is left is mostly columns, for which no further package need be loaded.
    absent <- intersect(setdiff(absent, exported), setdiff(all.names(code), all.vars(code)))
  }
  if (length(found) == 0) home else list2env(found, parent = home)
}

with_formula_functions <- function(model, package) {
  map_terms(model, function(terms) {
    code <- attr(terms, "variables")
    environment(terms) <- with_functions(environment(terms) %||% globalenv(), code, package)
    terms
  })
}

# `model` with each statistic of a column, as in I(age - mean(age)), at its value in `training`.
with_frozen_terms <- function(model, training) {
  map_terms(model, function(terms) {
    # lme4 keeps the fixed and the random part apart.
    for (name in c("predvars", "predvars.fixed", "predvars.random")) {
      variables <- attr(terms, name, exact = TRUE)
      if (name == "predvars") variables <- variables %||% attr(terms, "variables")
      if (is.null(variables)) next
      frozen <- as.call(lapply(as.list(variables), function(variable) {
        freeze(without_relevel(variable), training, environment(terms))
      }))
      if (!identical(frozen, variables)) attr(terms, name) <- frozen
    }
    terms
  })
}

# A formula's right side with `change` applied to each variable.
map_variables <- function(code, change) {
  is_operator <- is.call(code) && function_name(code) %in% c("+", "-", "*", ":", "(", "^", "%ia%")
  if (!is_operator) return(change(code))
  as.call(c(code[[1]], lapply(as.list(code)[-1], map_variables, change)))
}

# relevel() fails on text, or on rows that lack its level. Prediction restores the order anyway.
without_relevel <- function(variable) {
  if (!is.call(variable) || function_name(variable) != "relevel") return(variable)
  call("as.factor", match.call(stats::relevel, variable)$x)
}

freeze <- function(code, training, home) {
  if (!is.call(code) || !any(all.vars(code) %in% names(training))) return(code)
  if (function_name(code) %in% c("function", "~", "$")) return(code)
  value <- if_possible(eval(code, training, home))
  if (is.null(value)) return(code)
  # Anything nearly as long as the column, such as diff(age), is no summary of it.
  if (NROW(value) != nrow(training)) return(if (NROW(value) < nrow(training) / 2) value else code)
  for (i in seq_along(code)[-1]) {
    if (is.call(code[[i]])) code[[i]] <- freeze(code[[i]], training, home)
  }
  argument <- function(name) eval(code[[name]], training, home)
  name <- function_name(code)
  if (name %in% c("factor", "as.factor", "ordered", "as.ordered")) {
    if (endsWith(name, "ordered")) code$ordered <- TRUE
    code[[1]] <- quote(factor)
    code <- match.call(factor, code)
    if (is.null(code$levels) && is.null(code$exclude)) code$levels <- levels(factor(argument("x")))
  } else if (name == "cut") {
    code <- match.call(cut.default, code)
    if (length(argument("breaks")) == 1) {
      ends <- range(argument("x"), na.rm = TRUE)
      inner <- seq(ends[1], ends[2], length.out = argument("breaks") + 1)
      code$breaks <- c(-Inf, inner[-c(1, length(inner))], Inf)
      if (is.factor(value)) code$labels <- levels(value)
    }
  } else if (name %in% c("scale", "poly", "ns", "bs")) {
    # R does this itself only for a term's outermost call.
    code <- stats::makepredictcall(value, code)
  }
  code
}

# The arguments of the call, such as an offset, that prediction evaluates in the new data.
offset_terms <- function(prepared) {
  argument <- without_tilde(model_call(prepared)[["offset"]])
  c(calls_to(term_variables(prepared$terms), "offset"), argument)
}

# Some functions take a column as ~weight.
without_tilde <- function(code) if (is.call(code) && function_name(code) == "~") code[[2]] else code

# The columns that the model needs. A formula may also name constants, such as a spline's knots.
model_columns <- function(prepared, data) {
  if (!is.null(prepared$parts)) return(part_columns(prepared$parts))
  if (!is.null(prepared$inputs)) return(prepared$inputs)
  code <- c(term_variables(prepared$terms), offset_terms(prepared))
  if (length(calls_to(code, c("$", "[[")))) {
    refuse(
      "The R model names a column as ", deparse1(calls_to(code, c("$", "[["))[[1]]), ", so it ",
      "would ignore new data. Fit it again with plain column names and a `data` argument."
    )
  }
  names <- variables_in(code)
  constants <- Filter(function(name) is_constant(name, prepared, data), names)
  setdiff(names, constants)
}

is_constant <- function(name, prepared, data) {
  if (!is.null(prepared$training)) return(!name %in% names(prepared$training$whole))
  if (name %in% names(data) || list(as.name(name)) %in% term_variables(prepared$terms)) {
    return(FALSE)
  }
  value <- get0(name, environment(prepared$terms))
  !is.null(value) && !is.function(value) && NROW(value) < (training_size(prepared) %||% Inf)
}

# The columns that are factors to the model, as `race` is in y ~ factor(race).
factor_columns <- function(prepared) {
  converters <- c(
    "factor", "as.factor", "as_factor", "ordered", "as.ordered", "as.character", "strata", "strat"
  )
  converted <- lapply(calls_to(term_variables(prepared$terms), converters), function(call) {
    Filter(is.name, if (function_name(call) == "strata") as.list(call)[-1] else list(call[[2]]))
  })
  factors <- c(names(Filter(is.factor, prepared$prototypes)), variables_in(unlist(converted)))
  intersect(prepared$columns, factors)
}

# The columns that only an offset uses.
offset_columns <- function(prepared) {
  offsets <- intersect(variables_in(offset_terms(prepared)), prepared$columns)
  setdiff(offsets, term_columns(prepared$terms))
}

# The columns that prediction asks for and ignores, as `id` in y ~ . - id.
passive_columns <- function(prepared) {
  if (is.null(prepared$terms)) return(prepared$kind$passive(prepared$model))
  setdiff(prepared$columns, c(term_columns(prepared$terms), variables_in(offset_terms(prepared))))
}

term_columns <- function(terms) variables_in(lapply(attr(terms, "term.labels"), str2lang))

# The columns in which the model gives a missing value a meaning of its own.
missing_as_level <- function(prepared) {
  handlers <- c("addNA", "is.na", "fct_na_value_to_level", "coalesce", "replace_na", "%in%")
  has_level <- vapply(prepared$prototypes, function(prototype) anyNA(levels(prototype)), NA)
  handled <- variables_in(calls_to(term_variables(prepared$terms), handlers))
  intersect(prepared$columns, c(handled, names(prepared$prototypes)[has_level]))
}
