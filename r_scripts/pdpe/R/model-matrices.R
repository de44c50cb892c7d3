# glmnet and xgboost, which take a matrix. Indicator and product columns are rebuilt by name.

# `predict` takes the matrix.
matrix_kind <- function(package, predict, ...) {
  route <- function(prepared) function(data) predict(prepared$model, model_inputs(prepared, data))
  learner_kind(package, terms = nothing, route = route, takes_matrix = TRUE, ...)
}

# For each input, the columns and levels whose product it is.
# model.matrix() names them "age", "raceblack" or "age:raceblack".
input_parts <- function(inputs, data) {
  categories <- Filter(function(x) !is.numeric(x), as.list(data))
  indicators <- do.call(c, unname(Map(function(x, column) {
    levels <- if (is.logical(x)) c("FALSE", "TRUE") else levels(as.factor(x))
    parts <- lapply(levels, function(level) list(column = column, level = level))
    stats::setNames(parts, paste0(column, levels))
  }, categories, names(categories))))
  find <- function(name) {
    if (!name %in% names(data)) name <- gsub("`", "", name, fixed = TRUE)
    if (name %in% names(data)) list(column = name) else indicators[[name]]
  }
  lapply(stats::setNames(nm = inputs), function(input) {
    if (input == "(Intercept)") return(list())
    if (!is.null(find(input))) return(list(find(input)))
    parts <- lapply(strsplit(input, ":", fixed = TRUE)[[1]], find)
    if (any(vapply(parts, is.null, NA))) list(list(column = input)) else parts
  })
}

part_columns <- function(parts) unique(vapply(do.call(c, unname(parts)), `[[`, "", "column"))

# The model's matrix for `data`; a data frame if the model takes factors as they are.
model_inputs <- function(prepared, data, parts = prepared$parts) {
  if (length(prepared$kind$factors(prepared$model)) > 0) return(data[part_columns(parts)])
  values <- lapply(parts, function(factors) {
    Reduce(`*`, lapply(factors, function(part) {
      column <- data[[part$column]]
      if (is.null(part$level)) as_number(column, part$column) else column == part$level
    }), rep(1, nrow(data)))
  })
  matrix(unlist(values, use.names = FALSE), nrow(data), dimnames = list(NULL, names(parts)))
}

# The matrix for a refit: the inputs that `data` can give, and the `added` columns.
refit_inputs <- function(prepared, data, added) {
  is_there <- function(parts) all(vapply(parts, `[[`, "", "column") %in% names(data))
  model_inputs(prepared, data, c(Filter(is_there, prepared$parts), input_parts(added, data)))
}

glmnet_kind <- function() {
  path <- function(model) model[["glmnet.fit"]] %||% model
  matrix_kind(
    "glmnet",
    check = function(model) check_glmnet(path(model), penalty_of(model)),
    inputs = function(model) {
      coefficients <- path(model)$beta
      rownames(if (is.list(coefficients)) coefficients[[1]] else coefficients)
    },
    size = function(model) path(model)$nobs,
    classes = function(model, response) {
      path(model)$classnames %||% family_classes(path(model), response)
    },
    predict = function(model, inputs) {
      predictions <- stats::predict(model, inputs, s = penalty_of(model), type = "response")
      matrix(predictions, nrow(inputs))
    },
    note = function(model) paste("lambda =", format(penalty_of(model), digits = 3)),
    settings = function(model) {
      lambda <- path(model)$lambda
      tuning <- c("nfolds", "foldid", "type.measure", "grouped", "keep", "parallel", "alignment")
      c(
        list(lambda = c(lambda[lambda > penalty_of(model)], penalty_of(model))),
        stats::setNames(vector("list", length(tuning)), tuning)
      )
    },
    refit = function(prepared, data, added) {
      inputs <- list(.x = refit_inputs(prepared, data, added), .y = data$.outcome)
      defaults <- list(penalty.factor = 1, lower.limits = -Inf, upper.limits = Inf)
      prepared <- with_input_settings(prepared, defaults, prepared$inputs, colnames(inputs$.x))
      repeat_call(prepared, list(x = quote(.x), y = quote(.y)), data, inputs, quote(glmnet))
    }
  )
}

# That of glmnet's own predict method. A refit's path ends at the penalty that was chosen.
penalty_of <- function(model) {
  if (inherits(model, "cv.glmnet")) return(model$lambda.1se)
  if (is.null(attr(model, "pdpe_refit"))) model$lambda else min(model$lambda)
}

check_glmnet <- function(fit, penalty) {
  if (inherits(fit, c("coxnet", "mrelnet", "relaxed")) || isTRUE(fit$offset)) {
    refuse(
      "A glmnet that is Cox, relaxed, or has an offset or several outcomes needs a predict ",
      "function that returns a probability or an expected outcome."
    )
  }
  if (length(penalty) > 1) {
    refuse(
      "This glmnet holds ", length(penalty), " models, one for each lambda. Pass the result of ",
      "cv.glmnet(), or fit it with one lambda."
    )
  }
}

xgboost_kind <- function() {
  inputs <- function(model) {
    stats::variable.names(model) %||% refuse(
      "The booster was fitted to columns with no names. Name them and fit it again."
    )
  }
  matrix_kind(
    "xgboost",
    check = check_booster, call = function(model) attr(model, "call"), inputs = inputs,
    factors = function(model) inputs(model)[xgboost::getinfo(model, "feature_type") == "c"],
    classes = function(model, response) booster_classes(model),
    predict = function(model, inputs) stats::predict(model, inputs),
    settings = nothing, refit = refit_booster,
    takes_missing = TRUE, single_precision = TRUE
  )
}

booster_setup <- function(model) xgboost::xgb.config(model)$learner

check_booster <- function(model) {
  if (utils::packageVersion("xgboost") < "3") {
    refuse("This needs xgboost 3 or later for R, or a predict function.")
  }
  objective <- booster_setup(model)$objective$name
  if (!grepl("^(reg:|count:|binary:logistic|multi:softprob)", objective)) {
    refuse(
      "The booster's objective, ", objective, ", gives neither probabilities nor an expected ",
      "outcome. Fit it with one that does, such as binary:logistic or multi:softprob."
    )
  }
}

booster_classes <- function(model) {
  setup <- booster_setup(model)
  count <- switch(setup$objective$name,
    "binary:logistic" = 2,
    "multi:softprob" = as.integer(setup$learner_model_param$num_class)
  )
  if (is.null(count)) return(NULL)
  attr(model, "metadata")$y_levels %||% as.character(seq_len(count) - 1)
}

refit_booster <- function(prepared, data, added) {
  model <- prepared$model
  settings <- attr(model, "params")
  if (is.null(settings)) refuse("The booster has lost its settings. Pass a `fit` function.")
  settings$seed <- sample.int(1e6, 1)
  y <- data$.outcome
  inputs <- refit_inputs(prepared, data, added)
  monotone <- settings$monotone_constraints
  settings$monotone_constraints <- for_inputs(monotone, prepared$inputs, colnames(inputs), 0)
  rows <- xgboost::xgb.DMatrix(
    inputs,
    label = if (is.factor(y)) as.integer(y) - 1 else y, weight = data[[".weights"]], nthread = 1
  )
  best <- xgboost::xgb.attr(model, "best_iteration")
  rounds <- if (is.null(best)) xgboost::xgb.get.num.boosted.rounds(model) else as.integer(best) + 1
  refitted <- xgboost::xgb.train(settings, rows, rounds, verbose = 0)
  attr(refitted, "metadata") <- list(y_levels = prepared$classes)
  refitted
}
