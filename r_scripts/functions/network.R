# The network: neuralnet with logistic units, by default on the paper's settings.

#' The columns of `x` as x1, x2, ... A name in a formula is code, so users' names stay out of it.
with_safe_names <- function(x) {
  stats::setNames(as.data.frame(x), paste0("x", seq_len(ncol(x))))
}

not_converged <- function(steps, gradient) {
  errorCondition(
    sprintf("the network did not converge: %d steps, largest gradient %.3g", steps, gradient),
    steps = steps, gradient = gradient, class = "not_converged"
  )
}

#' Fit a network to numeric `x` and `y` (0/1 unless the output is linear), giving an `nn` object.
#'
#' Signals a `not_converged` error at `stepmax` or after `time_limit` seconds, where neuralnet
#' would only warn. `progress(steps, gradient)` is called a few times a second.
train_network <- function(x, y, hidden = 2, algorithm = "rprop-", linear_output = FALSE,
                          threshold = 0.05, stepmax = 1e8, seed = 3, time_limit = NULL,
                          progress = NULL) {
  deadline <- Sys.time() + min(time_limit, Inf)
  # neuralnet's life signs are our only way into its loop. Their text gives the lowest gradient
  # so far, so the current one is read from the frame that sent them.
  on_life_sign <- function(sign) {
    gradient <- dynGet("reached.threshold", ifnotfound = 0)
    if (gradient > threshold) {
      steps <- dynGet("step")
      if (steps >= stepmax || Sys.time() > deadline) stop(not_converged(steps, gradient))
      if (!is.null(progress)) progress(steps, gradient)
    }
    invokeRestart("muffleMessage")
  }
  cells <- as.numeric(nrow(x)) * (ncol(x) + max(hidden)) * (sum(hidden) + 1)
  withCallingHandlers(
    with_seed(seed, neuralnet::neuralnet(
      y ~ ., cbind(with_safe_names(x), y = as.numeric(y)),
      hidden = hidden, algorithm = algorithm, threshold = threshold, stepmax = stepmax, rep = 1,
      act.fct = "logistic", err.fct = if (linear_output) "sse" else "ce",
      linear.output = linear_output,
      learningrate = 1e-4, # As in the paper, though only algorithm = "backprop" reads it.
      lifesign = "full", lifesign.step = min(500, ceiling(1e7 / cells))
    )),
    message = on_life_sign
  )
}

#' What `train_network` found, as plain numbers, whether or not it converged.
trained_weights <- function(...) {
  tryCatch(
    {
      fit <- train_network(...)
      list(
        weights = fit$weights[[1]],
        steps = fit$result.matrix["steps", 1],
        gradient = fit$result.matrix["reached.threshold", 1]
      )
    },
    not_converged = function(failure) list(steps = failure$steps, gradient = failure$gradient)
  )
}

#' A function from a table to the network's predictions. Columns count by position.
network_predictor <- function(network) {
  force(network)
  function(newdata) as.vector(stats::predict(network, newdata))
}

#' The same for the mean of several networks, each with its own centre and spread of the inputs.
ensemble_predictor <- function(members) {
  predictors <- lapply(members, function(member) {
    inputs <- paste0("x", seq_along(member$centre))
    network <- network_from_weights(member$weights, inputs, linear_output = member$linear_output)
    function(x) network_predictor(network)(scale(x, member$centre, member$spread))
  })
  function(newdata) {
    x <- as.matrix(newdata)
    Reduce(`+`, lapply(predictors, function(predict) predict(x))) / length(predictors)
  }
}

ensemble_predictions <- function(members, x) ensemble_predictor(members)(x)
