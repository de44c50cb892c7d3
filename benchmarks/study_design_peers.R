# Public cohorts from the survival package, and what R's own tools make of such data.

rotterdam_cohort <- function() {
  data <- survival::rotterdam
  # On their own scales these two are far from linear, which the Cox model would not survive.
  data[c("log_nodes", "log_pgr")] <- log1p(data[c("nodes", "pgr")])
  features <- c("year", "age", "size", "grade", "log_nodes", "log_pgr", "hormon", "chemo")
  data[c(features, "dtime", "death")]
}

# Progression to a plasma cell malignancy (1) competes with death (2).
mgus_cohort <- function() {
  data <- survival::mgus2
  data$cause <- ifelse(data$pstat == 1, 1, 2 * data$death)
  stats::na.omit(data[c("age", "sex", "hgb", "mspike", "ptime", "cause")])
}

# Every relapse, and a random subcohort that stands for the other children.
wilms_cohort <- function() {
  data <- survival::nwtco
  others <- data$rel == 0
  share <- mean(data$in.subcohort[others])
  data$weight <- ifelse(others, data$in.subcohort / share, 1)
  data$stage <- factor(data$stage)
  data$histol <- factor(data$histol)
  data[c("stage", "histol", "age", "rel", "weight")]
}

pbc_cohort <- function() {
  data <- survival::pbc
  measured <- cbind(data[c("age", "albumin")], log(data[c("bili", "copper", "chol")]))
  # Standardised, so that marginaleffects' step of 1 is one SD.
  data.frame(scale(measured), hepato = factor(data$hepato), died = as.numeric(data$status == 2))
}

# riskRegression's average effect of each level of each factor in `effects`.
risk_effects <- function(data, time, status, horizon, effects, estimator = "G-formula", cause = 1) {
  loadNamespace("riskRegression")
  # Its functions evaluate the models' calls again, and look for these by name.
  Surv <- survival::Surv # nolint
  Hist <- prodlim::Hist # nolint
  data[effects] <- lapply(data[effects], factor)
  features <- setdiff(names(data), c(time, status))
  formula <- function(left, right = features) stats::reformulate(right, str2lang(left))
  cox <- function(left) do.call(survival::coxph, list(formula(left), data, x = TRUE, y = TRUE))
  event <- if (max(data[[status]]) > 1) {
    do.call(riskRegression::CSC, list(formula(sprintf("Hist(%s, %s)", time, status)), data))
  } else {
    cox(sprintf("Surv(%s, %s)", time, status))
  }
  is_plain <- estimator == "G-formula"
  censor <- if (!is_plain) cox(sprintf("Surv(%s, %s == 0)", time, status))
  do.call(rbind, lapply(effects, function(name) {
    others <- formula(name, setdiff(features, name))
    treatment <- if (is_plain) name else do.call(stats::glm, list(others, "binomial", data))
    found <- riskRegression::ate(
      event = event, treatment = treatment, censor = censor, data = data, times = horizon,
      cause = cause, estimator = estimator, verbose = FALSE
    )$diffRisk
    found <- found[found$A == levels(data[[name]])[1], ]
    data.frame(feature = name, estimate = found$estimate, std_error = found$se)
  }))
}

as_effects <- function(found) {
  data.frame(feature = found$term, estimate = found$estimate, std_error = found$std.error)
}

# A step of 1 onwards, and each level against the first.
survey_effects <- function(data, outcome, weights) {
  data <- data[data[[weights]] > 0, ]
  design <- survey::svydesign(~1, weights = data[[weights]], data = data)
  formula <- stats::reformulate(setdiff(names(data), c(outcome, weights)), outcome)
  model <- survey::svyglm(formula, design, family = stats::quasibinomial())
  as_effects(marginaleffects::avg_comparisons(model, newdata = data, wts = data[[weights]]))
}

imputed <- function(data, imputations) {
  mice::mice(data, m = imputations, seed = 1, printFlag = FALSE)
}

stacked <- function(data, imputations) {
  mice::complete(imputed(data, imputations), "long", include = TRUE)
}

mice_effects <- function(data, outcome, imputations) {
  text <- paste(outcome, "~", paste(setdiff(names(data), outcome), collapse = " + "))
  tables <- imputed(data, imputations)
  fits <- eval(bquote(with(tables, glm(.(str2lang(text)), family = binomial))))
  as_effects(marginaleffects::avg_comparisons(fits))
}
