# The R half of r_models.py. Under Rscript it times pdpe_r from R against marginaleffects.

make_data <- function(n) {
  set.seed(1)
  data <- data.frame(matrix(rnorm(n * 10), n))
  data[6:10] <- (data[6:10] > 0) + 0
  cbind(data, y = as.numeric(data$X1 - data$X2 * data$X6 + rnorm(n) > 0))
}

fit_model <- function(kind) {
  data <- make_data(1000)
  switch(kind,
    glm = glm(y ~ ., binomial, data),
    neuralnet = neuralnet::neuralnet(
      y ~ ., data,
      hidden = 5, threshold = 1, err.fct = "ce", linear.output = FALSE
    ),
    ranger = ranger::ranger(factor(y) ~ ., data, 100, probability = TRUE),
    caret = caret::train(
      data[1:10], factor(data$y),
      method = "nnet", trace = FALSE, tuneGrid = data.frame(size = 5, decay = 0.1),
      trControl = caret::trainControl("none")
    )
  )
}

#' The 56 predictions a row that all effects and pairs need, on tables that are built beforehand.
own_predictions <- function(model, data) {
  copies <- max(1, min(56, 2^16 %/% nrow(data)))
  batch <- list2DF(lapply(data, rep, copies))
  arguments <- switch(class(model)[1], glm = list(type = "response"), train = list(type = "prob"))
  function() {
    for (i in seq_len(56 / copies)) do.call(predict, c(list(quote(model), quote(batch)), arguments))
  }
}

mean_change <- function(model, data) {
  probability <- function(rows) {
    switch(class(model)[1],
      glm = predict(model, rows, type = "response"),
      nn = predict(model, rows),
      ranger = predict(model, rows)$predictions[, "1"],
      train = predict(model, rows, type = "prob")[["1"]]
    )
  }
  mean(probability(replace(data, "X1", data$X1 + sd(data$X1))) - probability(data))
}

by_marginaleffects <- function(model, data) {
  moves <- c(lapply(data[1:5], sd), lapply(data[6:10], function(column) 0:1))
  average <- function(variables, cross) {
    table <- marginaleffects::avg_comparisons(
      model,
      variables = variables, newdata = data, cross = cross, vcov = FALSE
    )
    if (cross) table$estimate else table$estimate[match(names(variables), table$term)]
  }
  c(average(moves, FALSE), combn(10, 2, function(pair) average(moves[pair], TRUE)))
}

if (sys.nframe() == 0) {
  pdpe <- source(commandArgs(trailingOnly = TRUE))$value
  model <- fit_model("glm")
  ours <- function(model, data) {
    result <- pdpe$explain(model, data)
    c(result$effects$estimate, result$interactions$joint)
  }
  first_call <- system.time(ours(model, make_data(100)))[["elapsed"]]
  invisible(by_marginaleffects(model, make_data(100)))
  for (n in c(1000, 100000)) {
    data <- make_data(n)
    our_time <- min(replicate(3, system.time(ours(model, data))[["elapsed"]]))
    their_time <- system.time(theirs <- by_marginaleffects(model, data))[["elapsed"]]
    stopifnot(max(abs(ours(model, data) - theirs)) < 1e-10)
    cat(n, our_time, their_time, first_call, "\n")
  }
}
