# Fitting a user's model again, with its own settings, on other rows or columns.

data_arguments <- c("formula", "form", "data", "x", "y", "design", "subset", "na.action")

sum_of <- function(terms) Reduce(function(left, right) call("+", left, right), terms)

# The arguments of the model's call, unevaluated, less those that give the data.
refit_settings <- function(prepared) {
  changes <- prepared$kind$settings(prepared$model)
  if (is.null(changes)) return(list())
  settings <- as.list(model_call(prepared))[-1]
  given_anew <- c("", data_arguments, prepared$kind$arguments, prepared$kind$row_arguments)
  if (isTRUE(prepared$is_expanded)) given_anew <- c(given_anew, "weights")
  # In survival and rms, x = TRUE and y = TRUE ask for the data to be kept.
  is_flag <- vapply(settings, function(value) isTRUE(value) || isFALSE(value), NA)
  settings <- settings[is_flag | !names(settings) %in% given_anew]
  c(settings[!names(settings) %in% names(changes)], Filter(Negate(is.null), changes))
}

# What the model's call calls; NULL if that is lost, or is a search and not a single fit.
fitting_function <- function(prepared) {
  head <- model_call(prepared)[[1]]
  if (!is.name(head)) return(head)
  name <- as.character(head)
  if (startsWith(name, "best.")) return(NULL)
  # lapply() and its like hide the function's name, which is often that of the class.
  if (name %in% c("FUN", ".f")) name <- class(prepared$model)[1]
  is_found <- exists(name, asNamespace(prepared$kind$package), inherits = FALSE) ||
    exists(name, formula_home(prepared), mode = "function")
  if (is_found) as.name(name)
}

row_settings <- function(prepared) {
  call <- as.list(model_call(prepared))
  by_row <- lapply(call[names(call) %in% prepared$kind$row_arguments], without_tilde)
  Filter(function(code) is.language(code) || length(code) > 1, by_row)
}

# Why the model cannot be refitted; NULL if it can.
refit_obstacle <- function(prepared) {
  kind <- prepared$kind
  if (is.null(kind$refit)) return("its class is not one whose call we can repeat")
  if (!is.null(kind$obstacle(prepared$model))) return(kind$obstacle(prepared$model))
  if (!is.null(kind$settings(prepared$model)) && is.null(fitting_function(prepared))) {
    return("it records no call that we can repeat")
  }
  if (!is.null(prepared$meaning) && is_expandable(prepared)) {
    if (sum(own_head_counts(prepared)$people) > most_people) return("it counts too many people")
  }
  settings <- refit_settings(prepared)
  home <- with_functions(formula_home(prepared), as.expression(settings), kind$package)
  known <- c(".x", prepared$columns, names(prepared$training$whole))
  is_formula <- vapply(settings, function(code) "~" %in% all.names(code), NA)
  for (name in setdiff(variables_in(Filter(is.language, settings[!is_formula])), known)) {
    if (!exists(name, home)) return(paste0("its call uses `", name, "`, which no longer exists"))
  }
  for (name in names(row_settings(prepared))) {
    in_columns <- all(all.vars(row_settings(prepared)[[name]]) %in% prepared$columns)
    if (!in_columns && is.null(prepared$training$by_row[[name]])) {
      return(paste0("its `", name, "` argument belongs to rows that were not found"))
    }
  }
}

# The model fitted to the columns of `data` that it uses, and to the product columns `products`.
#
# `y` is a table of one column. Returns the new model, to be given to prepare_model().
# This sets R's seed: the caller restores it.
refit_model <- function(prepared, data, y, products = character(), seed = 0) {
  obstacle <- refit_obstacle(prepared)
  if (!is.null(obstacle)) {
    refuse("The R model cannot be refitted, because ", obstacle, ". Pass a `fit` function.")
  }
  set.seed(seed, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")
  if (!is.null(prepared$meaning) && is_expandable(prepared)) {
    heads <- if (nrow(data) == nrow(prepared$training$rows)) model_counts(prepared, data, y)
    prepared <- as_fitted_to_people(prepared)
    if (!is.null(heads)) {
      people <- people_of(heads)
      data <- data[people$rows, , drop = FALSE]
      y <- if (is.null(people$y)) y[people$rows, , drop = FALSE] else data.frame(.y = people$y)
    }
  }
  # Many learners paste names into formulas, where "a:b" would be an interaction.
  renamed <- attr(prepared$model, "pdpe_refit")$names
  new <- setdiff(products, c(renamed, prepared$columns))
  safe <- utils::tail(make.names(c(names(data), new), unique = TRUE), length(new))
  renamed <- c(renamed, stats::setNames(new, safe))
  prepared$multiplied <- strsplit(gsub("=[^:]*", "", new), ":", fixed = TRUE)
  data <- as_trained(with_names(data, renamed), prepared$prototypes)
  data <- with_separate_copies(refit_table(prepared, data, y, safe), prepared)
  if (isTRUE(prepared$is_expanded) && prepared$kind$survival) {
    data <- with_copies_counted(data)
    prepared$kind$row_arguments <- c(prepared$kind$row_arguments, "weights")
  }
  refitted <- prepared$kind$refit(prepared, data, safe)
  attr(refitted, "pdpe_refit") <- list(names = renamed, left = prepared$left)
  attr(refitted, "pdpe_data") <- data
  refitted
}

# `data` with its columns as a refitted model knows them, and back again.
with_names <- function(data, renamed) {
  if (length(renamed) == 0 || is.null(data)) return(data)
  stats::setNames(data, swap(names(data), renamed, names(renamed)))
}

users_names <- function(columns, model) {
  renamed <- attr(model, "pdpe_refit")$names
  if (length(renamed) > 0) swap(columns, names(renamed), renamed) else columns
}

swap <- function(x, from, to) unname(ifelse(x %in% from, to[match(x, from)], x))

# The model's columns, with `.outcome` and whatever else belongs to each row, such as `.weights`.
refit_table <- function(prepared, data, y, added) {
  delayedAssign("rows", matching_rows(prepared, data, y[[1]]))
  of_rows <- function(values, what) {
    if (is.null(rows) || is.null(values)) {
      refuse(
        "The R model's ", what, " is unknown for some of these rows, so it cannot be refitted. ",
        "Give only rows that it was fitted to, or pass a `fit` function."
      )
    }
    take_rows(values, rows)
  }
  in_data <- function(code) length(all.vars(code)) > 0 && all(all.vars(code) %in% names(data))
  table <- data[intersect(c(prepared$columns, added), names(data))]
  if (is_matrix_outcome(prepared) || prepared$kind$survival) {
    table$.outcome <- whole_response(prepared, data, y[[1]], rows)
  } else {
    transformed <- transformed_outcome(prepared, y, data)
    variable <- outcome_variables(prepared)
    if (!is.null(transformed) && length(variable) == 1) table[[variable]] <- y[[1]]
    table$.outcome <- as_response(prepared, transformed %||% y[[1]])
  }
  for (name in names(row_settings(prepared))) {
    code <- row_settings(prepared)[[name]]
    table[[paste0(".", name)]] <- if (in_data(code)) eval(code, data, formula_home(prepared)) else
      of_rows(prepared$training$by_row[[name]], paste0("`", name, "`"))
  }
  design <- prepared$kind$design(prepared$model)
  if (!is.null(design)) table$.weights <- of_rows(design$weights, "sampling weight")
  subset <- if (is.null(design)) without_tilde(model_call(prepared)[["subset"]])
  if (in_data(subset)) {
    table <- table[which(eval(subset, data, formula_home(prepared))), ]
  } else if (!is.null(subset)) {
    of_rows(seq_len(NROW(prepared$training$rows)), "`subset`")
  }
  # A GEE takes each run of one `id` as a cluster.
  if (is.null(table[[".id"]])) table else table[order(table[[".id"]]), ]
}

# `y` in the type that the model was fitted to. Any two labels stand for a model's two classes.
as_response <- function(prepared, y) {
  classes <- prepared$classes
  if (is.null(classes) || is_shares(y)) return(y)
  response <- prepared$training$response %||% stored_response(prepared)
  labels <- levels(response) %||% classes
  y <- if (all(y %in% c(labels, NA))) factor(y, labels) else factor(y)
  if (length(labels) == 2 && nlevels(y) > 2) {
    refuse("The R model has two classes, but y has ", nlevels(y), " values.")
  }
  if (is.logical(response) && !prepared$kind$takes_factor) return(as.integer(y) == 2)
  is_coded <- is.numeric(response) || (is.null(response) && identical(classes, c("0", "1")))
  if (is_coded && identical(classes, c("0", "1")) && !prepared$kind$takes_factor) {
    return(as.integer(y) - 1)
  }
  factor(y, levels(y), ordered = is.ordered(response))
}

# The model's formula with `.outcome` on the left, less terms that `data` lacks, plus `added`.
refit_formula <- function(prepared, data, added) {
  formula <- with_constants(prepared$kind$formula(prepared), prepared)
  formula <- stats::as.formula(call("~", quote(.outcome), formula[[length(formula)]]))
  absent <- setdiff(prepared$columns, names(data))
  if (length(c(absent, added)) > 0) {
    right <- quote(.)
    for (label in labels(stats::terms(formula))) {
      term <- str2lang(label)
      # An interaction gives way to its product column, which would duplicate it.
      names <- setdiff(all.names(term), c(":", "factor", "as.factor"))
      is_replaced <- any(vapply(prepared$multiplied, setequal, NA, names))
      if (any(all.vars(term) %in% absent) || is_replaced) right <- call("-", right, term)
    }
    formula <- stats::update(formula, call("~", quote(.), sum_of(c(right, lapply(added, as.name)))))
  }
  environment(formula) <- with_functions(formula_home(prepared), formula, prepared$kind$package)
  formula
}

# A term whose constant is gone, as `kn` in ns(age, knots = kn), takes the values of the fit.
# So does one fitted to a table of counts, whose knots came from its rows and not from its people.
with_constants <- function(code, prepared) {
  if (!is.call(code)) return(code)
  written <- as.list(attr(prepared$terms, "variables"))
  at <- Position(function(variable) identical(variable, code), written)
  if (is.na(at)) return(as.call(lapply(as.list(code), with_constants, prepared)))
  constants <- setdiff(all.vars(code), prepared$columns)
  fixed <- attr(prepared$terms, "predvars")
  is_lost <- !all(vapply(constants, exists, NA, formula_home(prepared)))
  if ((is_lost || isTRUE(prepared$is_expanded)) && !is.null(fixed)) fixed[[at]] else code
}

# Settings with a value for each of the `old` inputs follow them to the `new`, or take `defaults`.
with_input_settings <- function(prepared, defaults, old, new) {
  changes <- prepared$kind$settings(prepared$model)
  written <- refit_settings(prepared)
  for (name in intersect(names(defaults), names(written))) {
    values <- eval(written[[name]], formula_home(prepared))
    changes[[name]] <- for_inputs(values, old, new, defaults[[name]])
  }
  prepared$kind$settings <- function(model) changes
  prepared
}

for_inputs <- function(values, old, new, default) {
  if (length(values) != length(old)) return(values)
  c(unname(values), default)[match(new, old, nomatch = length(old) + 1)]
}

# The model's own call, with `inputs` for its data. They name `.data`, or any of `values`.
repeat_call <- function(prepared, inputs, data, values = list(),
                        head = fitting_function(prepared)) {
  package <- prepared$kind$package
  settings <- refit_settings(prepared)
  for (name in names(row_settings(prepared))) settings[[name]] <- as.name(paste0(".", name))
  if (!is.null(inputs[[prepared$kind$arguments[["formula"]]]])) {
    settings$na.action <- model_call(prepared)[["na.action"]]
  }
  by_row <- as.list(data)[paste0(".", names(row_settings(prepared)), recycle0 = TRUE)]
  values <- c(list(.data = data), by_row, values)
  home <- with_functions(formula_home(prepared), as.expression(settings), package)
  home <- list2env(values, parent = home)
  # A call may name a method that its package does not export, such as nnet.formula.
  if (is.name(head) && exists(as.character(head), asNamespace(package), inherits = FALSE)) {
    assign(as.character(head), get(as.character(head), asNamespace(package)), home)
  }
  inputs <- lapply(inputs, function(input) {
    if (!inherits(input, "formula")) return(input)
    # The new model must find its data again, should it be asked for its model frame.
    environment(input) <- list2env(as.list(home, all.names = TRUE), parent = environment(input))
    input
  })
  eval(as.call(c(head, inputs, settings)), home)
}

refit_by_call <- function(prepared, data, added) {
  if (!is.null(prepared$inputs)) return(refit_by_table(prepared, data, added))
  inputs <- list(refit_formula(prepared, data, added), data = quote(.data))
  names(inputs)[1] <- prepared$kind$arguments[["formula"]]
  repeat_call(prepared, inputs, data)
}

refit_by_table <- function(prepared, data, added) {
  inputs <- stats::setNames(list(quote(.x), quote(.y)), c("x", prepared$kind$arguments[["y"]]))
  columns <- c(intersect(prepared$inputs, names(data)), added)
  refitted <- repeat_call(prepared, inputs, data, list(.x = data[columns], .y = data$.outcome))
  structure(refitted, pdpe_inputs = columns)
}

# The bootstrap draws the sampling units, so the refit needs only the weights.
refit_survey <- function(prepared, data, added) {
  design <- survey::svydesign(~1, weights = ~.weights, data = data)
  inputs <- list(formula = refit_formula(prepared, data, added), design = quote(.design))
  repeat_call(prepared, inputs, data, list(.design = design))
}
