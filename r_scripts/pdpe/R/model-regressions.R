# Models with a formula and a link: base R, MASS, mgcv, lme4, rms, survey and their like.

regression_kinds <- function() {
  c(
    list(
      lm = linear_kind("stats", check = refuse_several_outcomes, route = linear_route),
      glm = linear_kind("stats", route = linear_route),
      rlm = linear_kind("MASS", route = linear_route),
      negbin = linear_kind(
        "MASS",
        route = linear_route, settings = function(model) list(start = NULL)
      ),
      gam = additive_kind(),
      Gam = linear_kind("gam"),
      svyglm = survey_kind(route = linear_route),
      svyolr = survey_kind(
        predict = marginaleffects_kind("survey", "probs")$predict, classes = stored_levels
      ),
      merMod = mixed_kind(),
      lme = nlme_kind("nlme"),
      glmmPQL = nlme_kind("MASS"),
      gls = new_kind(
        "nlme",
        fitted = function(model) model$fitted, arguments = c(formula = "model"),
        levels = function(model) lapply(model$contrasts, rownames),
        # Its `weights` is a model of the variance.
        row_arguments = character()
      ),
      loess = new_kind("stats", fitted = function(model) model$fitted),
      nls = nonlinear_kind(),
      polr = marginaleffects_kind("MASS", "probs", classes = stored_levels),
      multinom = multinomial_kind(),
      clm = new_kind(
        "ordinal",
        classes = function(model, response) model$y.levels, fitted = nothing,
        predict = function(model, data) stats::predict(model, data, type = "prob")$fit
      ),
      rq = marginaleffects_kind("quantreg", note = function(model) paste("quantile", model$tau))
    ),
    rms_kinds(),
    lapply(response_packages, insight_kind)
  )
}

# Classes for which marginaleffects' type "response" is the expected outcome.
response_packages <- c(
  betareg = "betareg", fixest = "fixest", glmmTMB = "glmmTMB", glmrob = "robustbase",
  lmrob = "robustbase", hurdle = "pscl", zeroinfl = "pscl", lm_robust = "estimatr"
)

# Their formulas have several parts, such as fixed effects or a model of the zeros, which insight
# can read. A refit changes only the left side.
insight_kind <- function(package) {
  marginaleffects_kind(
    package,
    terms = function(model) {
      formula <- stats::formula(model)
      columns <- insight::find_predictors(model, "all", "all", flatten = TRUE, verbose = FALSE)
      right <- do.call(substitute, list(formula[[3]], list(`|` = quote(`+`), `||` = quote(`+`))))
      right <- sum_of(c(right, lapply(setdiff(columns, all.vars(right)), as.name)))
      stats::terms(stats::as.formula(call("~", formula[[2]], right), environment(formula)))
    },
    groups = function(model) {
      c(insight::find_random(model, split_nested = TRUE, flatten = TRUE), model[["fixef_vars"]])
    },
    frame = nothing, size = function(model) if_possible(stats::nobs(model)),
    fitted = function(model) if_possible(stats::na.omit(stats::fitted(model))),
    arguments = c(formula = if (package == "fixest") "fml" else "formula"),
    refit = function(prepared, data, added) {
      formula <- eval(model_call(prepared)[[2]], formula_home(prepared))
      formula[[2]] <- quote(.outcome)
      inputs <- stats::setNames(list(formula, quote(.data)), c(prepared$kind$arguments, "data"))
      repeat_call(prepared, inputs, data)
    }
  )
}

stored_levels <- function(model, response) model$lev

refuse_several_outcomes <- function(model) {
  if (inherits(model, "mlm")) refuse("The R model has several outcomes. Fit one at a time.")
}

linear_kind <- function(package, ..., settings = linear_settings) {
  new_kind(package, data = function(model) part_of(model, "data"), settings = settings, ...)
}

linear_settings <- function(model) {
  c(list(start = NULL), if (!is.null(model$call$family)) list(family = model$family))
}

additive_kind <- function() {
  linear_kind(
    "mgcv",
    formula = formula_as_written, map_code = map_smooths,
    check = function(model) {
      if (is.list(model$formula) || !is.null(model$family$predict) && !is_one_mean(model)) {
        refuse(
          "A gam of the family '", model$family$family, "' has no single expected outcome. ",
          "Pass a predict function."
        )
      }
    },
    groups = function(model) {
      random <- Filter(function(smooth) inherits(smooth, "random.effect"), model$smooth)
      intersect(unlist(lapply(random, `[[`, "term")), names(Filter(is.factor, model$model)))
    },
    levels = function(model) lapply(Filter(is.factor, model$model), levels),
    # An extended family, such as nb(), holds the state of its last fit.
    settings = function(model) {
      if (inherits(model$family, "extended.family")) list() else linear_settings(model)
    }
  )
}

# A smooth keeps its variables as text.
map_smooths <- function(model, change) {
  model$smooth <- lapply(model$smooth, function(smooth) {
    smooth$term[] <- vapply(smooth$term, function(text) {
      code <- if_possible(str2lang(text))
      if (identical(change(code), code)) text else deparse1(change(code), control = "digits17")
    }, "")
    smooth
  })
  model
}

is_one_mean <- function(model) !grepl("^(Cox|Ordered|Zero)", model$family$family)

survey_kind <- function(...) {
  design_of <- function(model) model$survey.design
  new_kind(
    "survey",
    data = function(model) design_of(model)$variables,
    design = function(model) {
      design <- design_of(model)
      if (is.null(design)) return(NULL)
      columns <- data.frame(weights = as.vector(stats::weights(design, "sampling")))
      units <- design$cluster[[1]]
      if (anyDuplicated(units)) columns$cluster <- as.integer(factor(units))
      columns
    },
    obstacle = function(model) {
      if (inherits(design_of(model), "svyrep.design")) "replicate weights hide its sampling units"
    },
    refit = refit_survey, settings = linear_settings, ...
  )
}

mixed_kind <- function() {
  new_kind(
    "lme4",
    formula = formula_as_written,
    terms = function(model) attr(model@frame, "terms"),
    frame = function(model) model@frame,
    levels = function(model) lapply(Filter(is.factor, model@frame), levels),
    # A bootstrap sample lacks some groups.
    predict = function(model, data) {
      stats::predict(model, data, type = "response", allow.new.levels = TRUE)
    },
    fitted = function(model) lme4::getME(model, "mu"),
    groups = function(model) {
      counts <- vapply(model@flist, nlevels, 0)
      unlist(lapply(names(sort(counts)), function(name) all.vars(str2lang(name))))
    },
    note = function(model) "with each group's own random effects",
    settings = function(model) {
      c(list(start = NULL), if (lme4::isGLMM(model)) list(family = stats::family(model)))
    }
  )
}

nlme_kind <- function(package) {
  new_kind(
    package,
    check = function(model) loadNamespace("nlme"), row_arguments = character(),
    data = function(model) model$data,
    terms = function(model) {
      formula <- stats::formula(model$terms)
      for (name in all.vars(stats::formula(model$modelStruct$reStruct)[[1]])) {
        formula[[3]] <- call("+", formula[[3]], as.name(name))
      }
      for (name in names(model$groups)) formula[[3]] <- call("+", formula[[3]], as.name(name))
      stats::terms(formula)
    },
    predict = function(model, data) {
      # nlme evaluates the call's formula again, by a name that may be gone.
      model$call$fixed <- stats::formula(model$terms)
      stats::predict(model, data, type = "response")
    },
    levels = function(model) lapply(model$contrasts, rownames),
    classes = function(model, response) {
      if (inherits(model, "glmmPQL")) family_classes(model, response)
    },
    fitted = nothing, size = function(model) model$dims$N,
    groups = function(model) names(model$groups),
    note = function(model) "with each group's own random effects",
    refit = NULL
  )
}

nonlinear_kind <- function() {
  new_kind(
    "stats",
    terms = function(model) {
      formula <- stats::formula(model)
      formula[[3]] <- sum_of(lapply(names(model$dataClasses), as.name))
      stats::terms(formula)
    },
    fitted = function(model) as.vector(model$m$fitted()),
    settings = function(model) list(start = as.list(stats::coef(model))),
    refit = function(prepared, data, added) {
      formula <- stats::formula(prepared$model)
      formula[[2]] <- quote(.outcome)
      repeat_call(prepared, list(formula = formula, data = quote(.data)), data)
    }
  )
}

multinomial_kind <- function() {
  new_kind(
    "nnet",
    classes = function(model, response) model$lev %||% model$lab,
    predict = function(model, data) {
      matrix(stats::predict(model, data, type = "probs"), nrow(data))
    },
    settings = function(model) list(trace = FALSE)
  )
}

rms_kinds <- function() {
  linear_predictor <- function(model, data) stats::predict(model, data, type = "lp")
  ordinal <- rms_kind(
    classes = function(model, response) names(model$freq),
    predict = function(model, data) {
      type <- if (length(model$freq) > 2) "fitted.ind" else "fitted"
      matrix(stats::predict(model, data, type = type), nrow(data))
    },
    fitted = function(model) {
      if (length(model$freq) == 2 && inherits(model, "lrm")) stats::plogis(model$linear.predictors)
    },
    size = function(model) sum(model$freq)
  )
  list(
    lrm = ordinal, orm = ordinal,
    ols = rms_kind(predict = linear_predictor),
    Glm = rms_kind(predict = function(model, data) {
      model$family$linkinv(linear_predictor(model, data))
    })
  )
}

rms_kind <- function(...) {
  levels <- function(model) {
    design <- model$Design
    design$parms[design$name[design$assume %in% c("category", "strata", "scored")]]
  }
  map_code <- function(model, change) {
    model$sformula[[3]] <- map_variables(model$sformula[[3]], change)
    model
  }
  new_kind("rms", levels = levels, frame = nothing, map_code = map_code, ...)
}
