# caret and tidymodels, which wrap other learners.

framework_kinds <- function() {
  list(train = caret_kind(), workflow = workflow_kind(), model_fit = parsnip_kind())
}

caret_kind <- function() {
  learner_kind(
    "caret",
    check = function(model) {
      if (model$modelType != "Regression" && is.null(model$modelInfo$prob)) {
        refuse("caret's method '", model$method, "' gives labels but no probabilities.")
      }
    },
    terms = function(model) model[["terms"]],
    inputs = unless_formula(function(model) {
      if (is.null(model$recipe)) colnames(model$ptype) else recipe_columns(model$recipe)
    }),
    left = function(model) if (!is.null(model$recipe)) as.name(recipe_outcome(model$recipe)),
    passive = function(model) recipe_extras(model$recipe),
    data = caret_rows, size = function(model) NROW(model$trainingData),
    levels = function(model) {
      c(lapply(model$ptype %||% model$recipe$ptype, levels), model$xlevels)
    },
    classes = function(model, response) {
      if (model$modelType != "Regression") as.character(model$levels)
    },
    predict = function(model, data) {
      type <- if (model$modelType == "Regression") "raw" else "prob"
      # By default caret predicts labels, and drops incomplete rows.
      stats::predict(model, data, type = type, na.action = stats::na.pass)
    },
    takes_missing = TRUE, settings = nothing, refit = refit_caret
  )
}

# caret calls the left side's column .outcome, though it holds cost and not log(cost).
caret_rows <- function(model) {
  rows <- model$trainingData
  left <- model[["terms"]][[2]]
  if (is.call(left) && !is.null(rows)) {
    variables <- all.vars(left)
    names(rows)[names(rows) == ".outcome"] <- if (length(variables) == 1) variables else ".part"
  }
  rows
}

recipe_columns <- function(recipe) {
  roles <- recipe$var_info
  unique(roles$variable[!roles$role %in% c("outcome", "case_weights")])
}

recipe_outcome <- function(recipe) recipe$var_info$variable[recipe$var_info$role %in% "outcome"][1]

# A recipe asks for its identifiers and the like at prediction, though they are not predictors.
recipe_extras <- function(recipe) {
  roles <- recipe$var_info
  setdiff(recipe_columns(recipe), roles$variable[roles$role %in% "predictor"])
}

# With the tuning parameters that caret chose: they are not tuned again.
refit_caret <- function(prepared, data, added) {
  model <- prepared$model
  control <- caret::trainControl(
    "none",
    classProbs = model$control$classProbs, sampling = model$control$sampling,
    preProcOptions = model$control$preProcOptions
  )
  settings <- c(
    model$dots,
    list(method = model$modelInfo, tuneGrid = model$bestTune, trControl = control)
  )
  settings$weights <- data[[".weights"]]
  if (!is.null(model$recipe)) {
    data[[recipe_outcome(model$recipe)]] <- data$.outcome
    inputs <- list(untrained(model$recipe), data = quote(data))
  } else {
    # Filters leave no trace in the fitted preprocessing.
    asked <- unlist(lapply(model$call[startsWith(names(model$call), "preProc")], eval, globalenv()))
    steps <- setdiff(names(model$preProcess$method), c("ignore", "remove"))
    steps <- union(steps, intersect(c("zv", "nzv", "corr"), asked))
    if (length(steps) > 0) settings$preProcess <- steps
    inputs <- if (is.null(prepared$terms)) {
      columns <- c(intersect(prepared$inputs, names(data)), added)
      list(x = bquote(data[.(columns)]), y = quote(data$.outcome))
    } else {
      list(refit_formula(prepared, data, added), data = quote(data))
    }
  }
  refitted <- do.call(caret::train, c(inputs, settings))
  refitted$method <- model$method
  refitted
}

# prep() would skip a step that has been trained.
untrained <- function(recipe) {
  recipe$term_info <- recipe$var_info
  recipe$steps <- lapply(recipe$steps, function(step) replace(step, "trained", list(FALSE)))
  recipe
}

# parsnip names its contrasts as text, which R looks up only among attached packages.
with_parsnip <- function(code) {
  if (!"package:parsnip" %in% search()) {
    attachNamespace("parsnip")
    on.exit(detach("package:parsnip", character.only = TRUE))
  }
  code
}

tidy_kind <- function(package, fit_of, ...) {
  learner_kind(
    package,
    check = function(model) {
      if (is.null(fit_of(model))) refuse("This workflow has not been fitted.")
      mode <- fit_of(model)$spec$mode
      if (!mode %in% c("classification", "regression")) {
        refuse("A tidymodels fit in the mode '", mode, "' needs a predict function.")
      }
    },
    call = nothing,
    classes = function(model, response) {
      if (fit_of(model)$spec$mode == "classification") fit_of(model)$lvl
    },
    predict = function(model, data) {
      is_classifier <- fit_of(model)$spec$mode == "classification"
      with_parsnip(stats::predict(model, data, type = if (is_classifier) "prob" else "numeric"))
    },
    takes_missing = TRUE, settings = nothing, ...
  )
}

workflow_kind <- function() {
  types <- function(model) model$pre$mold$blueprint$ptypes
  recipe <- function(model) model$pre$actions$recipe$recipe
  tidy_kind(
    "workflows", function(model) model$fit$fit,
    terms = nothing,
    inputs = function(model) c(names(types(model)$predictors), recipe_extras(recipe(model))),
    passive = function(model) recipe_extras(recipe(model)),
    left = function(model) {
      formula <- model$pre$actions$formula$formula
      if (is.null(formula)) as.name(names(types(model)$outcomes)[1]) else formula[[2]]
    },
    levels = function(model) lapply(types(model)$predictors, levels),
    types = function(model) types(model)$predictors,
    refit = function(prepared, data, added) {
      if (is.name(prepared$left)) data[[as.character(prepared$left)]] <- data$.outcome
      if (!all(all.vars(prepared$left) %in% names(data))) {
        refuse("To refit this workflow, pass y before it became ", deparse1(prepared$left), ".")
      }
      with_parsnip(generics::fit(prepared$original, data))
    }
  )
}

parsnip_kind <- function() {
  # With a formula, parsnip either keeps the terms itself or leaves them to the engine.
  of_engine <- function(part) {
    function(model) if (!is.null(model_kind(model$fit))) model_kind(model$fit)[[part]](model$fit)
  }
  terms <- function(model) {
    if (is.null(model$preproc$x_var)) model$preproc$terms %||% of_engine("terms")(model)
  }
  tidy_kind(
    "parsnip", identity,
    terms = terms,
    inputs = function(model) {
      if (is.null(terms(model))) model$preproc$x_var %||% of_engine("inputs")(model)
    },
    levels = function(model) model$preproc$xlevels %||% of_engine("levels")(model),
    data = function(model) if (is.null(model$preproc$terms)) of_engine("data")(model),
    frame = function(model) if (is.null(model$preproc$terms)) of_engine("frame")(model),
    refit = function(prepared, data, added) {
      formula <- if (is.null(prepared$terms)) {
        columns <- lapply(c(intersect(prepared$inputs, names(data)), added), as.name)
        stats::as.formula(call("~", quote(.outcome), sum_of(columns)))
      } else {
        refit_formula(prepared, data, added)
      }
      with_parsnip(generics::fit(prepared$model$spec, formula, data = data))
    }
  )
}
