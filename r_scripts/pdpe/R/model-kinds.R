# What differs between classes of model. A kind overrides only the parts that it needs to.

new_kind <- function(package, ...) {
  kind <- list(
    package = package,
    # Refuses a fit that has no prediction on the outcome's scale.
    check = nothing,
    terms = function(model) part_of(model, "terms") %||% if_possible(stats::terms(model)),
    call = function(model) if_possible(stats::getCall(model)),
    # The names of the inputs, where the model takes a table or matrix rather than a formula.
    inputs = nothing,
    # Applies `change` to formula code that the model keeps outside its terms.
    map_code = function(model, change) model,
    # Such a model's outcome, as code and as values, where it keeps them.
    left = nothing, response = nothing,
    # The model frame and the training table, where the model keeps them.
    frame = function(model) part_of(model, "model"),
    data = nothing,
    size = nothing,
    levels = function(model) part_of(model, "xlevels"),
    # For kinds that keep no levels: a table of no rows, the names of indicator columns, or only
    # which columns are factors.
    types = nothing, indicators = nothing, factors = nothing,
    # NULL for a continuous outcome. `response` is the left side's value, or NULL if it is lost.
    classes = family_classes,
    probabilities = function(model) TRUE,
    link = function(model) stats::family(model)$linkfun,
    # A vector, or a matrix with a column for each class.
    predict = function(model, data) stats::predict(model, data, type = "response"),
    # A function of new data alone, for kinds that have work to do once beforehand.
    route = function(prepared) function(data) prepared$kind$predict(prepared$model, data),
    fitted = function(model) part_of(model, "fitted.values"),
    # Columns that are not features: those that identify clusters, and those that are only carried.
    groups = nothing, passive = nothing,
    design = nothing,
    note = nothing,
    refit = refit_by_call, obstacle = nothing,
    formula = function(prepared) stats::formula(prepared$terms),
    row_arguments = row_arguments, arguments = c(formula = "formula", y = "y"),
    # Arguments that a refit takes from the fitted model and not from its call. NULL removes one.
    # If the whole is NULL, the refit does not use the call.
    settings = function(model) list(),
    survival = FALSE, takes_missing = FALSE, takes_matrix = FALSE, takes_factor = FALSE,
    single_precision = FALSE
  )
  changes <- list(...)
  kind[names(changes)] <- changes
  kind
}

# The kind of `model`, with its package loaded; NULL if it is of no kind that we know.
model_kind <- function(model) {
  # An S4 class cannot be examined until its package is loaded.
  if (isS4(model)) loadNamespace(attr(class(model), "package"))
  kinds <- c(regression_kinds(), survival_kinds(), learner_kinds(), framework_kinds())
  known <- intersect(.class2(model), names(kinds))
  if (length(known) == 0) return(NULL)
  kind <- kinds[[known[1]]]
  loadNamespace(kind$package)
  kind
}

two_classes <- function(response) {
  if (is.logical(response)) return(c("FALSE", "TRUE"))
  if (!is.factor(response)) return(c("0", "1"))
  # A binomial model sets the first level against all the others.
  labels <- levels(droplevels(response))
  c(labels[1], paste(labels[-1], collapse = " or "))
}

family_classes <- function(model, response) {
  if (family_name(model) %in% c("binomial", "quasibinomial")) two_classes(response)
}

no_classes <- function(model, response) NULL

nothing <- function(model) NULL

formula_as_written <- function(prepared) stats::formula(prepared$model)

# A kind that marginaleffects predicts for, on the scale that `type` names.
marginaleffects_kind <- function(package, type = "response", ...) {
  predict <- function(model, data) {
    long <- marginaleffects::get_predict(model, newdata = data, type = type)
    group <- long[["group"]]
    if (length(unique(group)) < 2) return(long$estimate)
    do.call(cbind, split(long$estimate, group))[, as.character(unique(group)), drop = FALSE]
  }
  new_kind(package, predict = predict, ...)
}
