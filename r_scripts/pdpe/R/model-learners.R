# Forests, trees, networks and other learners that take a formula or a table.

learner_kinds <- function() {
  list(
    nn = neuralnet_kind(), ranger = ranger_kind(), randomForest = random_forest_kind(),
    rpart = tree_kind(), nnet = nnet_kind(), svm = svm_kind(), naiveBayes = naive_bayes_kind(),
    lda = discriminant_kind(), qda = discriminant_kind(), gbm = gbm_kind(),
    glmnet = glmnet_kind(), cv.glmnet = glmnet_kind(), xgb.Booster = xgboost_kind()
  )
}

# A learner's fitted values are often out of bag, or labels, so they do not test its predictions.
learner_kind <- function(package, ..., fitted = nothing) {
  new_kind(package, fitted = fitted, takes_factor = !package %in% c("gbm", "nnet"), ...)
}

# The names that `names_of` finds, for a model that was given a table and not a formula.
unless_formula <- function(names_of) {
  function(model) {
    if (!is.null(part_of(model, "terms") %||% part_of(model, "Terms"))) return(NULL)
    attr(model, "pdpe_inputs") %||% names_of(model) %||% refuse(
      "The R model was fitted to columns with no names. Name them and fit it again, or pass a ",
      "predict function."
    )
  }
}

ranger_kind <- function() {
  call <- function(model) match.call(ranger::ranger, model$call)
  learner_kind(
    "ranger",
    check = check_ranger, call = call, terms = nothing,
    left = function(model) {
      formula <- if_possible(stats::as.formula(eval(call(model)$formula, globalenv())))
      name <- model$dependent.variable.name
      if (length(formula) == 3) formula[[2]] else if (length(name) == 1) as.name(name)
    },
    inputs = function(model) model$forest$independent.variable.names,
    levels = function(model) model$forest$covariate.levels,
    size = function(model) model$num.samples,
    classes = function(model, response) ranger_classes(model),
    predict = predict_ranger, refit = refit_by_table, takes_missing = TRUE,
    settings = function(model) {
      list(
        num.trees = model$num.trees, min.node.size = model$min.node.size, importance = "none",
        splitrule = model$splitrule, verbose = FALSE, seed = NULL, dependent.variable.name = NULL,
        probability = model$treetype != "Regression",
        mtry = bquote(min(.(model$mtry), ncol(.x)))
      )
    }
  )
}

check_ranger <- function(model) {
  if (is.null(model$forest)) refuse("This ranger fit holds no forest: set write.forest = TRUE.")
  if (model$treetype == "Survival") {
    refuse("A survival forest needs a predict function that returns the risk by a given time.")
  }
  if (model$treetype == "Classification") {
    refuse("This ranger forest gives votes but no probabilities. Fit it with probability = TRUE.")
  }
}

ranger_classes <- function(model) {
  if (model$treetype == "Regression") return(NULL)
  codes <- sort(model$forest$class.values)
  if (is.null(model$forest$levels)) as.character(codes) else model$forest$levels[codes]
}

predict_ranger <- function(model, data) {
  # ranger would silently use the codes of a factor that it knows as a number.
  numbers <- setdiff(names(data), names(Filter(length, model$forest$covariate.levels)))
  data[numbers] <- Map(as_number, lapply(data[numbers], plain_column), numbers)
  predictions <- stats::predict(model, data, seed = 1, verbose = FALSE)$predictions
  if (!is.matrix(predictions)) return(predictions)
  if (is.null(colnames(predictions))) colnames(predictions) <- model$forest$class.values
  predictions[, ranger_classes(model), drop = FALSE]
}

random_forest_kind <- function() {
  learner_kind(
    "randomForest",
    check = function(model) {
      if (is.null(model$forest)) refuse("This fit holds no forest: set keep.forest = TRUE.")
    },
    inputs = unless_formula(function(model) rownames(model$importance)),
    levels = function(model) Filter(is.character, model$forest$xlevels),
    response = function(model) model[["y"]], size = function(model) length(model$predicted),
    classes = function(model, response) model$classes,
    predict = function(model, data) {
      unclass(stats::predict(model, data, if (is.null(model$classes)) "response" else "prob"))
    },
    settings = function(model) list(ntree = model$ntree, importance = NULL, proximity = NULL)
  )
}

tree_kind <- function() {
  learner_kind(
    "rpart",
    check = function(model) {
      if (!model$method %in% c("anova", "class")) {
        refuse("An rpart tree of the method '", model$method, "' needs a predict function.")
      }
    },
    levels = function(model) attr(model, "xlevels"), size = function(model) length(model$where),
    classes = function(model, response) attr(model, "ylevels"),
    predict = function(model, data) stats::predict(model, data), takes_missing = TRUE,
    settings = function(model) {
      # A pruned tree's table ends at the complexity to which it was pruned.
      complexity <- max(model$control$cp, min(model$cptable[, "CP"]))
      list(control = utils::modifyList(model$control, list(xval = 0, cp = complexity)))
    }
  )
}

nnet_kind <- function() {
  learner_kind(
    "nnet",
    inputs = unless_formula(function(model) if_possible(colnames(eval(model$call$x, globalenv())))),
    classes = function(model, response) {
      targets <- round(model$fitted.values + model$residuals, 8)
      is_logistic <- model$nsunits == model$nunits
      model$lev %||% if (ncol(targets) > 1) {
        colnames(targets, do.NULL = FALSE, prefix = "")
      } else if (is_logistic && all(targets %in% 0:1)) {
        two_classes(response)
      }
    },
    probabilities = function(model) model$nsunits == model$nunits || model$softmax,
    predict = function(model, data) stats::predict(model, data, type = "raw"),
    fitted = function(model) model$fitted.values,
    settings = function(model) list(trace = FALSE, Wts = NULL)
  )
}

svm_kind <- function() {
  classes <- function(model, response) if (model$type < 2) model$levels[sort(model$labels)]
  learner_kind(
    "e1071",
    check = function(model) {
      if (model$type == 2 || (model$type < 2 && !model$compprob)) {
        refuse("This svm gives labels but no probabilities. Fit it with probability = TRUE.")
      }
    },
    inputs = unless_formula(function(model) colnames(model$SV)),
    indicators = function(model) colnames(model$SV), classes = classes,
    size = function(model) length(model$fitted),
    predict = function(model, data) {
      if (model$type > 2) return(stats::predict(model, data))
      labels <- stats::predict(model, data, probability = TRUE)
      attr(labels, "probabilities")[, classes(model), drop = FALSE]
    },
    fitted = function(model) if (model$type > 2) model$fitted
  )
}

naive_bayes_kind <- function() {
  learner_kind(
    "e1071",
    inputs = function(model) names(model$tables),
    levels = function(model) lapply(model$tables, colnames),
    classes = function(model, response) as.character(model$levels),
    size = function(model) sum(model$apriori),
    predict = function(model, data) stats::predict(model, data, type = "raw"),
    # A call made through a formula does not record the smoothing.
    settings = function(model) if (is.name(model$call$laplace)) list(laplace = NULL) else list(),
    takes_missing = TRUE, refit = refit_by_table
  )
}

discriminant_kind <- function() {
  learner_kind(
    "MASS",
    inputs = unless_formula(function(model) colnames(model$means)),
    classes = function(model, response) names(model$prior), size = function(model) model$N,
    predict = function(model, data) stats::predict(model, data)$posterior,
    arguments = c(formula = "formula", y = "grouping")
  )
}

gbm_kind <- function() {
  learner_kind(
    "gbm",
    check = function(model) {
      name <- model$distribution$name
      if (name %in% c("coxph", "pairwise", "huberized") || !is.null(attr(model$Terms, "offset"))) {
        refuse(
          "This gbm (", name, ", or with an offset) predicts a score and not the outcome. ",
          "Pass a predict function that returns a probability or an expected outcome."
        )
      }
    },
    terms = function(model) model$Terms, inputs = unless_formula(function(model) model$var.names),
    levels = function(model) {
      Filter(is.character, stats::setNames(model$var.levels, model$var.names))
    },
    size = function(model) NROW(model$fit),
    classes = function(model, response) {
      if (model$distribution$name %in% c("bernoulli", "adaboost")) two_classes(response) else
        model[["classes"]]
    },
    predict = function(model, data) {
      matrix(stats::predict(model, data, best_trees(model), type = "response"), nrow(data))
    },
    link = function(model) if (model$distribution$name == "poisson") log,
    note = function(model) paste(best_trees(model), "trees"), takes_missing = TRUE,
    settings = function(model) {
      list(
        n.trees = best_trees(model), distribution = model$distribution, cv.folds = NULL,
        verbose = FALSE
      )
    },
    refit = function(prepared, data, added) {
      old <- prepared$model$var.names
      absent <- setdiff(prepared$columns, names(data))
      is_lost <- function(term) any(c(term, if_possible(all.vars(str2lang(term)))) %in% absent)
      new <- c(Filter(Negate(is_lost), old), added)
      refit_by_call(with_input_settings(prepared, list(var.monotone = 0), old, new), data, added)
    }
  )
}

# As gbm's own predict method chooses. A refit has only as many as were chosen.
best_trees <- function(model) {
  if (!is.null(attr(model, "pdpe_refit"))) return(model$n.trees)
  if (model$train.fraction < 1) return(which.min(model$valid.error))
  if (length(model$cv.error) > 0) which.min(model$cv.error) else model$n.trees
}
