# Survival models, as the risk of the event by a horizon.

survival_kinds <- function() {
  cox <- list(
    survival = TRUE, check = check_cox, classes = no_classes, route = cox_route,
    fitted = nothing, size = function(model) length(model$linear.predictors)
  )
  parametric <- cox
  parametric[c("check", "route")] <- list(check_parametric, parametric_route)
  list(
    coxph = do.call(new_kind, c("survival", cox)),
    cph = do.call(rms_kind, cox),
    survreg = do.call(new_kind, c("survival", parametric)),
    psm = do.call(rms_kind, parametric)
  )
}

check_cox <- function(model) {
  specials <- attr(model$terms, "specials")
  obstacle <- if (inherits(model, "clogit")) {
    "is conditional on matched sets"
  } else if (inherits(model, "coxphms")) {
    "has several states"
  } else if (inherits(model, "svycoxph")) {
    "was fitted to a survey design"
  } else if (!is.null(specials$tt)) {
    "has a tt() term"
  } else if (!is.null(model[["frail"]]) || any(startsWith(all.names(model$terms), "frailty"))) {
    "has a frailty term"
  }
  if (!is.null(obstacle)) {
    refuse(
      "This Cox model ", obstacle, ", so we cannot give its risk by a horizon. Pass a predict ",
      "function that returns a probability."
    )
  }
}

check_parametric <- function(model) {
  if (length(model$scale) > 1 || !is.character(model$dist)) {
    refuse("A survreg with strata or its own distribution needs a predict function for the risk.")
  }
}

follow_up <- function(prepared) {
  times <- prepared$model[["y"]] %||% prepared$training$response
  if (is.null(times)) refuse("The survival model holds no follow-up times. Fit it with y = TRUE.")
  times
}

# The pairs' tests take a time and an event: no late entry, nor left or interval censoring.
is_testable <- function(response) !inherits(response, "Surv") || attr(response, "type") == "right"

# The `time` and `event` of `data`'s rows by the model's own left side, if `y` is a column of it.
model_follow_up <- function(prepared, data, y) {
  data[names(y)] <- y
  variables <- outcome_variables(prepared)
  if (!names(y) %in% variables || !all(variables %in% names(data))) return(NULL)
  times <- eval(prepared$left, data, formula_home(prepared))
  if (is_testable(times)) response_table(prepared, times)
}

check_follow_up <- function(times, horizon, whose = "The follow-up") {
  longest <- max(times[, ncol(times) - 1])
  if (horizon > longest) {
    refuse(whose, " ends at ", format(longest), ", before the horizon of ", format(horizon), ".")
  }
}

# Each row's stratum as text, or "" for a model that has none.
strata_of <- function(terms, data) {
  stratifiers <- calls_to(term_variables(terms), c("strata", "strat"))
  arguments <- do.call(c, lapply(stratifiers, function(call) as.list(call)[-1]))
  # Options, such as shortlabel, name no column.
  values <- lapply(Filter(is.language, arguments), eval, data, environment(terms))
  if (length(values) == 0) rep("", nrow(data)) else do.call(paste, unname(values))
}

# The cumulative hazard at a linear predictor of 0. survfit(model) would need the training table,
# which a saved model has lost, so this holds the fitted predictor fixed in a model of its own.
baseline_hazard <- function(times, predictor, weights, ties, horizon) {
  rows <- list2DF(list(predictor = predictor))
  rows$times <- times
  fixed <- survival::coxph(
    times ~ predictor, rows,
    weights = weights, ties = ties, init = 1, iter.max = 0, model = TRUE, robust = FALSE
  )
  fixed$coefficients[] <- 1
  curve <- survival::survfit(fixed, data.frame(predictor = 0), se.fit = FALSE)
  c(0, curve$cumhaz)[findInterval(horizon, curve$time) + 1]
}

cox_route <- function(prepared) {
  model <- prepared$model
  times <- follow_up(prepared)
  rows <- prepared$training$rows
  is_stratified <- any(c("strata", "strat") %in% all.names(prepared$terms))
  has_offset <- !is.null(attr(prepared$terms, "offset"))
  if (is.null(rows) && (is_stratified || has_offset)) {
    refuse(
      "A Cox model with strata or an offset needs its training rows, which were not found. ",
      "Fit it with model = TRUE."
    )
  }
  linear_predictor <- survival_scores(prepared)
  predictor <- if (is.null(rows)) model$linear.predictors else linear_predictor(rows)
  strata <- if (is_stratified) strata_of(prepared$terms, rows) else rep("", length(predictor))
  weights <- model[["weights"]] %||% rep(1, length(predictor))
  ties <- if (identical(model$method, "efron")) "efron" else "breslow"
  hazards <- vapply(split(seq_along(strata), strata), function(own) {
    whose <- if (is_stratified) paste0("The follow-up of stratum '", strata[own[1]], "'")
    check_follow_up(times[own], prepared$horizon, whose %||% "The follow-up")
    baseline_hazard(times[own], predictor[own], weights[own], ties, prepared$horizon)
  }, 0)
  function(data) {
    hazard <- hazards[match(strata_of(prepared$terms, data), names(hazards))]
    -expm1(-unname(hazard) * exp(linear_predictor(data)))
  }
}

# A function from new data to the linear predictor.
survival_scores <- function(prepared) {
  model <- prepared$model
  if (inherits(model, c("cph", "survreg"))) {
    return(function(data) stats::predict(model, data, type = "lp"))
  }
  coefficients <- replace(model$coefficients, is.na(model$coefficients), 0)
  terms <- stats::delete.response(prepared$terms)
  # predict() would look for the training table by name, to centre on it.
  function(data) {
    frame <- stats::model.frame(terms, data, xlev = model$xlevels, na.action = stats::na.pass)
    inputs <- stats::model.matrix(model, data = frame)
    as.vector(inputs %*% coefficients) - sum(model$means * coefficients) +
      (stats::model.offset(frame) %||% 0)
  }
}

parametric_route <- function(prepared) {
  model <- prepared$model
  times <- model[["y"]] %||% prepared$training$response
  if (identical(attr(times, "type"), "right")) check_follow_up(times, prepared$horizon)
  function(data) {
    location <- survival_scores(prepared)(data)
    survival::psurvreg(prepared$horizon, location, model$scale, model$dist, model$parms)
  }
}
