# The rows that a model was fitted to, which it may have kept, named or lost.

# Arguments of a fitting function that give one value a row.
row_arguments <- c("weights", "case.weights", "cluster", "clusters", "id", "strata")

model_call <- function(prepared) prepared$kind$call(prepared$model)

formula_home <- function(prepared) environment(prepared$terms) %||% globalenv()

stored_frame <- function(prepared) {
  frame <- prepared$kind$frame(prepared$model)
  if (is.data.frame(frame)) frame
}

training_size <- function(prepared) {
  size <- nrow(stored_frame(prepared)) %||% prepared$kind$size(prepared$model) %||%
    NROW(prepared$kind$fitted(prepared$model))
  if (size > 0) size
}

dropped_rows <- function(prepared) {
  dropped <- attr(stored_frame(prepared), "na.action") %||% part_of(prepared$model, "na.action")
  # rms wraps them in a list.
  if (is.list(dropped)) dropped <- dropped$omit
  if (is.numeric(dropped)) as.vector(dropped)
}

# The training table, from the first source that agrees with what the model has kept of it:
# `whole`, as the formula saw it; `rows`, those that were used; their `response` and `by_row`
# arguments; and whether they are `certain` to be the right ones. NULL if they are lost.
find_training <- function(prepared, data) {
  model <- prepared$model
  call <- model_call(prepared)
  home <- formula_home(prepared)
  sources <- list(
    kept = function() attr(model, "pdpe_data") %||% prepared$kind$data(model),
    named = function() eval(call[["data"]] %||% call[["x"]], home) %||% list(),
    frame = function() stored_frame(prepared),
    offered = function() data
  )
  stale <- NULL
  for (source in names(sources)) {
    training <- if_possible(training_from(prepared, sources[[source]](), source))
    if (is.list(training)) return(training)
    stale <- c(stale, training)
  }
  if (length(stale) > 0) {
    refuse(
      "The term ", stale[1], " no longer gives the values that the R model was fitted to. ",
      "Something that it names has changed since: restore it, or fit the model again."
    )
  }
}

# NULL if `table` is not the training table; a term's name if only that term's constants differ.
training_from <- function(prepared, table, source) {
  whole <- if (!is.null(table) && !is.environment(table)) whole_table(prepared, table)
  if (is.null(whole)) return(NULL)
  used <- used_rows(prepared, whole)
  if (length(used) == 0 || length(used) != (training_size(prepared) %||% length(used))) return(NULL)
  frame <- stored_frame(prepared)
  # With nothing to check it against, the table on offer may be any table.
  evidence <- frame %||% prepared$kind$fitted(prepared$model)
  if (source == "offered" && is.null(evidence) && !prepared$kind$survival) return(NULL)
  changed <- changed_terms(prepared, whole, used, frame)
  if (length(changed) > 0) {
    uses_workspace <- function(term) {
      others <- setdiff(all.names(term), names(whole))
      any(others %in% c(all.vars(term), ls(globalenv())))
    }
    return(if (source != "offered" && all(vapply(changed, uses_workspace, NA))) names(changed)[1])
  }
  c(
    list(whole = whole, rows = whole[used, , drop = FALSE]),
    values_by_row(prepared, whole, used, frame),
    certain = source == "kept" || !is.null(frame)
  )
}

values_by_row <- function(prepared, whole, used, frame) {
  home <- formula_home(prepared)
  call <- model_call(prepared)
  in_rows <- function(code) {
    # A model may keep only its formula's columns, and not its weights.
    value <- if_possible(eval(code, whole, home)) %||%
      if_possible(eval(code, eval(call[["data"]], home), home))
    if (NROW(value) == nrow(whole)) take_rows(value, used)
  }
  by_row <- Map(function(code, name) {
    frame[[paste0("(", name, ")")]] %||% whole[[paste0(".", name)]][used] %||% in_rows(code)
  }, row_settings(prepared), names(row_settings(prepared)))
  left <- if (".outcome" %in% names(whole)) quote(.outcome) else prepared$left
  list(by_row = by_row, response = stored_response(prepared) %||% in_rows(left %||% call[["y"]]))
}

take_rows <- function(x, rows) if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]

# `table` with any columns that the formula found beside it; NULL if one is missing.
whole_table <- function(prepared, table) {
  if (inherits(table, "Matrix")) table <- as.matrix(table)
  table <- as.data.frame(table)
  attr(table, "terms") <- NULL
  inputs <- prepared$kind$inputs(prepared$model)
  if (prepared$kind$takes_matrix) inputs <- part_columns(input_parts(inputs, table))
  if (!is.null(inputs)) return(if (all(inputs %in% names(table))) table)
  code <- c(term_variables(prepared$terms), offset_terms(prepared))
  absent <- setdiff(c(variables_in(code), all.vars(prepared$left)), names(table))
  beside <- lapply(stats::setNames(nm = absent), get0, formula_home(prepared))
  # An argument may name a function, as in C(race, sum); a column that is missing may seem to.
  found <- names(Filter(Negate(is.null), beside))
  beside <- Filter(function(value) !is.null(value) && !is.function(value), beside)
  bare <- variables_in(Filter(is.name, code))
  if (!all(variables_in(code) %in% c(names(table), found))) return(NULL)
  if (!all(bare %in% c(names(table), names(beside)))) return(NULL)
  if (ncol(table) == 0) table <- list2DF(nrow = max(vapply(beside, NROW, 0)))
  for (name in names(beside)) {
    if (NROW(beside[[name]]) == nrow(table)) table[[name]] <- beside[[name]]
  }
  table
}

used_rows <- function(prepared, whole) {
  rows <- seq_len(nrow(whole))
  if (identical(nrow(whole), as.integer(training_size(prepared)))) return(rows)
  subset <- eval(model_call(prepared)[["subset"]], whole, formula_home(prepared))
  if (!is.null(subset)) rows <- rows[subset]
  dropped <- dropped_rows(prepared)
  if (length(dropped) > 0) rows[-dropped] else rows
}

# The formula's variables whose values in `whole` are not those in the model's own `frame`.
changed_terms <- function(prepared, whole, used, frame) {
  if (is.null(frame)) return(NULL)
  variables <- term_variables(prepared$terms)
  written <- vapply(as.list(attr(prepared$terms, "variables"))[-1], deparse1, "")
  names(variables) <- utils::tail(written, length(variables))
  bare <- function(x) if (is.factor(x) || is.character(x)) as.character(x) else as.double(x)
  variables[Filter(function(name) {
    value <- take_rows(eval(variables[[name]], whole, formula_home(prepared)), used)
    stored <- frame[[name]]
    if (identical(value, stored)) return(FALSE)
    if (is.factor(stored)) value <- as.character(value)
    !isTRUE(all.equal(bare(value), bare(stored)))
  }, intersect(names(variables), names(frame)))]
}

# A table found by its name may have changed since the fit, or be another of that name.
gives_fitted_values <- function(prepared) {
  rows <- prepared$training$rows
  some <- unique(round(seq(1, nrow(rows), length.out = 200)))
  rows <- rows[some, , drop = FALSE]
  if (prepared$kind$survival) {
    # Linear predictors are centred in various ways.
    scores <- if_possible(survival_scores(prepared)(as_trained(rows, prepared$prototypes)))
    return(isTRUE(diff(range(scores - prepared$model$linear.predictors[some])) < 1e-6))
  }
  fitted <- prepared$kind$fitted(prepared$model)
  if (is.null(fitted)) return(TRUE)
  predictions <- if_possible(all_predictions(prepared, rows[prepared$columns]))
  last <- function(x) as.vector(as.matrix(x)[, NCOL(x)])
  !is.null(predictions) && isTRUE(all.equal(last(predictions), last(fitted)[some], 1e-6))
}

# The model's own rows as plain tables, for explaining it with no data given: `data`, and `y`, the
# left side as the model saw it (time and event for a survival model). NULL if they are lost.
model_training <- function(prepared) {
  training <- prepared$training
  if (is.null(training)) return(NULL)
  data <- plain_table(training$rows)
  data <- data[!names(data) %in% paste0(".", c("outcome", row_arguments))]
  names(data) <- users_names(names(data), prepared$model)
  list(data = data, y = response_table(prepared, training$response))
}

# The model's fitted values on those rows; NULL if it keeps none, or the user predicts for it.
model_fitted <- function(prepared, class_number = NULL) {
  fitted <- if (is.null(prepared$predict)) prepared$kind$fitted(prepared$model)
  if (!is.null(fitted) && !is.null(prepared$training)) of_class(fitted, class_number)
}
