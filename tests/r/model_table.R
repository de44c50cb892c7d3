# One fit of each class, and how an R user would get the same predictions from it.
# No package is attached, as in a session that has only read the model from a file.

set.seed(1)
births <- with(MASS::birthwt, data.frame(
  age = as.numeric(age), lwt = lwt / 100, smoke = smoke, weight = bwt / 1000, visits = ftv,
  both = bwt / 1000 + age / 10,
  race = factor(race, labels = c("white", "black", "other")),
  low = factor(low, labels = c("no", "yes")), low01 = low,
  size = cut(bwt, c(0, 2500, 3300, Inf), c("small", "medium", "large"), ordered_result = TRUE),
  clinic = factor(rep_len(1:12, 189)), w = 1 + 4 * low + age %% 3,
  days = round(bwt / 10 * runif(189)) + 1, event = rbinom(189, 1, 0.7)
))
inputs <- c("age", "lwt", "smoke", "race")
design <- survey::svydesign(~1, weights = ~w, data = births)
recipe <- recipes::recipe(low ~ age + lwt + smoke + race, births)
matrix_of <- function(d) model.matrix(~ age + lwt + smoke + race, d)[, -1]
on_inputs <- function(left) reformulate(inputs, left, env = globalenv())
by_marginaleffects <- function(type, class = NULL) {
  function(m, d) {
    long <- marginaleffects::predictions(m, newdata = d, type = type, vcov = FALSE)
    if (is.null(class)) long$estimate else long$estimate[long$group == class]
  }
}
response <- function(m, d) predict(m, d, type = "response")
probability <- function(m, d) predict(m, d, type = "prob")[, "yes", drop = TRUE]
risk <- function(m, d) 1 - as.vector(summary(survival::survfit(m, d), times = 150)$surv)
no_tuning <- function() caret::trainControl("none", classProbs = TRUE)
with_attached <- function(package, code) {
  exports <- mget(getNamespaceExports(package), asNamespace(package), inherits = TRUE)
  eval(substitute(code), list2env(exports, parent = globalenv()))
}

# `exact` says that a refit on the same rows involves no luck.
case <- function(fit, predict, y = "low", positive = NULL, exact = TRUE, horizon = NULL) {
  list(
    fit = substitute(fit), predict = predict, y = y, positive = positive, exact = exact,
    horizon = horizon
  )
}

cases <- list(
  lm = case(
    lm(weight ~ poly(age, 2) + smoke + race, births), by_marginaleffects("response"), "weight"
  ),
  glm = case(glm(low ~ age + lwt * smoke + race, binomial, births), by_marginaleffects("response")),
  negbin = case(
    MASS::glm.nb(visits ~ age + smoke + race, births), by_marginaleffects("response"), "visits"
  ),
  rlm = case(
    MASS::rlm(weight ~ age + smoke + race, births), by_marginaleffects("response"), "weight"
  ),
  polr = case(
    MASS::polr(size ~ age + smoke + race, births), by_marginaleffects("probs", "small"), "size",
    "small"
  ),
  lda = case(
    MASS::lda(low ~ age + smoke + race, births), function(m, d) predict(m, d)$posterior[, "yes"]
  ),
  qda = case(
    MASS::qda(size ~ age + smoke + lwt, births), function(m, d) predict(m, d)$posterior[, "large"],
    "size", "large"
  ),
  glmmPQL = case(
    MASS::glmmPQL(low ~ age + smoke + race, ~ 1 | clinic, binomial, births, verbose = FALSE),
    response
  ),
  loess = case(
    loess(weight ~ age + smoke, births, degree = 1, surface = "direct"), predict, "weight"
  ),
  nls = case(
    nls(weight ~ a * exp(b * age) + c * smoke, births, list(a = 3, b = 0, c = 0)), predict, "weight"
  ),
  gam = case(
    mgcv::gam(low ~ s(age, k = 4) + smoke + race, binomial, births), by_marginaleffects("response")
  ),
  bam = case(
    mgcv::bam(weight ~ s(age, k = 4) + smoke + s(clinic, bs = "re"), data = births), response,
    "weight"
  ),
  lmerMod = case(
    lme4::lmer(weight ~ age + smoke + (1 | clinic) + (1 | race), births), response, "weight"
  ),
  glmerMod = case(lme4::glmer(low ~ age + smoke + (1 | race), births, binomial), response),
  lme = case(nlme::lme(weight ~ age + smoke, births, ~ 1 | race), predict, "weight"),
  gls = case(nlme::gls(weight ~ age + smoke + race, births), predict, "weight"),
  svyglm = case(
    survey::svyglm(low ~ age + smoke + race, design, family = quasibinomial),
    by_marginaleffects("response")
  ),
  svyolr = case(
    survey::svyolr(size ~ age + smoke + race, design),
    function(m, d) predict(m, d, type = "probs")[, "small"], "size", "small"
  ),
  ols = case(
    with_attached("rms", ols(weight ~ rcs(age, 3) + smoke + race, births)), predict, "weight"
  ),
  lrm = case(
    with_attached("rms", lrm(low ~ rcs(age, 3) + smoke + race, births)),
    function(m, d) predict(m, d, type = "fitted")
  ),
  orm = case(
    rms::orm(size ~ age + smoke + race, births),
    function(m, d) predict(m, d, type = "fitted.ind")[, 2], "size", "medium"
  ),
  Glm = case(
    rms::Glm(visits ~ age + smoke + race, poisson, births), function(m, d) exp(predict(m, d)),
    "visits"
  ),
  multinom = case(
    nnet::multinom(size ~ age + smoke + race, births, trace = FALSE),
    by_marginaleffects("probs", "medium"), "size", "medium"
  ),
  nnet = case(
    nnet::nnet(low ~ age + smoke + race, births, size = 2, decay = 0.1, trace = FALSE), predict,
    exact = FALSE
  ),
  neuralnet = case(
    neuralnet::neuralnet(
      low01 ~ lwt + smoke + age, births, 0, 0.5, err.fct = "ce", linear.output = FALSE
    ),
    predict, "low01", exact = FALSE
  ),
  glmnet = case(
    glmnet::glmnet(matrix_of(births), births$low, "binomial", lambda = 0.01),
    function(m, d) predict(m, matrix_of(d), type = "response")
  ),
  cv.glmnet = case(
    glmnet::cv.glmnet(matrix_of(births), births$both, nfolds = 3),
    function(m, d) predict(m, matrix_of(d)), "both"
  ),
  randomForest = case(
    randomForest::randomForest(on_inputs("low"), births, ntree = 20), probability, exact = FALSE
  ),
  `randomForest on a table` = case(
    randomForest::randomForest(births[inputs], births$weight, ntree = 20), predict, "weight",
    exact = FALSE
  ),
  ranger = case(
    ranger::ranger(low ~ age + race + smoke, births, 20, probability = TRUE, num.threads = 1),
    function(m, d) predict(m, d)$predictions[, "yes"], exact = FALSE
  ),
  rpart = case(rpart::rpart(on_inputs("low"), births), probability),
  svm = case(
    e1071::svm(low ~ age + smoke + race + weight, births, probability = TRUE),
    function(m, d) attr(predict(m, d, probability = TRUE), "probabilities")[, "yes"], exact = FALSE
  ),
  `svm regression` = case(e1071::svm(on_inputs("weight"), births), predict, "weight"),
  naiveBayes = case(
    e1071::naiveBayes(on_inputs("low"), births), function(m, d) predict(m, d, "raw")[, "yes"]
  ),
  gbm = case(
    gbm::gbm(on_inputs("low01"), "bernoulli", births, n.trees = 30, bag.fraction = 1),
    function(m, d) predict(m, d, 30, type = "response"), "low01"
  ),
  xgboost = case(
    xgboost::xgboost(births[inputs], births$low, nrounds = 5, nthreads = 1),
    function(m, d) predict(m, d[inputs])
  ),
  xgb.Booster = case(
    xgboost::xgb.train(
      list(objective = "binary:logistic", nthread = 1),
      xgboost::xgb.DMatrix(matrix_of(births), births$low01, nthread = 1), 5
    ),
    function(m, d) predict(m, matrix_of(d)), "low01"
  ),
  caret = case(
    caret::train(on_inputs("low"), births, method = "glm", trControl = no_tuning()), probability
  ),
  `caret on a recipe` = case(
    caret::train(
      recipes::step_normalize(recipe, age), births,
      method = "glm", trControl = no_tuning()
    ),
    probability
  ),
  parsnip = case(
    generics::fit(parsnip::logistic_reg(), on_inputs("low"), births),
    by_marginaleffects("prob", "yes")
  ),
  `parsnip on a matrix` = case(
    generics::fit(
      parsnip::linear_reg(penalty = 0.01, engine = "glmnet"), weight ~ age + race + smoke, births
    ),
    function(m, d) predict(m, d)$.pred, "weight"
  ),
  workflow = case(
    generics::fit(
      workflows::workflow(recipes::step_dummy(recipe, race), parsnip::logistic_reg()),
      births
    ),
    function(m, d) predict(m, d, type = "prob")$.pred_yes
  ),
  clm = case(
    ordinal::clm(size ~ age + smoke + race, data = births),
    function(m, d) predict(m, d[inputs])$fit[, "large"], "size", "large"
  ),
  rq = case(quantreg::rq(weight ~ age + smoke + lwt, 0.3, births), predict, "weight"),
  coxph = case(
    survival::coxph(survival::Surv(days, event) ~ age + smoke + race, births), risk, "event",
    horizon = 150
  ),
  `coxph with strata` = case(
    with_attached(
      "survival", coxph(Surv(days, event) ~ age + smoke + strata(race), births, weights = w)
    ),
    risk, "event", horizon = 150
  ),
  cph = case(
    rms::cph(survival::Surv(days, event) ~ age + smoke + race, births, x = TRUE, y = TRUE),
    function(m, d) 1 - rms::survest(m, d, times = 150, conf.int = FALSE)$surv, "event",
    horizon = 150
  ),
  survreg = case(
    survival::survreg(survival::Surv(days, event) ~ age + smoke + race, births),
    function(m, d) pweibull(150, 1 / m$scale, predict(m, d)), "event", horizon = 150
  )
)

# The fitted model, and its own predictions as they are, a year older and with everyone smoking.
fit_case <- function(name) {
  case <- cases[[name]]
  set.seed(1)
  model <- suppressWarnings(eval(case$fit, globalenv()))
  tables <- list(births, transform(births, age = age + 1), transform(births, smoke = 1))
  case$expected <- lapply(tables, function(d) as.double(suppressWarnings(case$predict(model, d))))
  assign("m", model, globalenv())
  case[c("y", "positive", "exact", "horizon", "expected")]
}
