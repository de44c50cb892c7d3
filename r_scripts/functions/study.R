# The paper's analyses, with the seeds and the tables of `pdpe-r replicate`.

alpha <- 0.05
methods <- c("regression", "pdpe", "shap")
changes <- c("regression_change", "network_change")

scenario_seed <- function(name, replicate) {
  sum(as.numeric(strsplit(name, "-")[[1]]) * c(1e6, 1e5)) + replicate
}

#' The network's prediction function, or NULL if it does not converge.
converged_predictor <- function(x, y, threshold, stepmax) {
  tryCatch(
    network_predictor(train_network(x, y, threshold = threshold, stepmax = stepmax)),
    not_converged = function(failure) {
      message("  Left out: ", conditionMessage(failure))
      NULL
    }
  )
}

#' Mean Shapley values over the rows predicted positive.
#'
#' iml itself takes the first `iml_rows` rows, and so checks the replay that takes the others.
shap_scores <- function(predict, x, seed, iml_rows) {
  seed <- seed + 1e7
  phi <- replayed_shapley(predict, x, x, seed = seed)
  leading <- seq_len(min(iml_rows, nrow(x)))
  if (length(leading) > 0) {
    real <- iml_shapley(predict, x[leading, ], x, seed = seed)$phi
    stopifnot("the replay differs from iml" = max(abs(real - phi[leading, ])) <= 1e-12)
    phi[leading, ] <- real
  }
  colMeans(phi[predict(x) > 0.5, , drop = FALSE])
}

#' Each term's raw score by the three methods, and its change in probability in both models.
term_scores <- function(predict, x, y, seed, iml_rows) {
  regression <- fit_logistic(x, y)
  network_change <- main_effects(predict, x)$estimate
  data.frame(
    term = names(x),
    regression_change = main_effects(logistic_predictor(regression), x)$estimate,
    network_change = network_change,
    regression = unname(stats::coef(regression)[-1]),
    pdpe = network_change,
    shap = shap_scores(predict, x, seed, iml_rows)
  )
}

as_relative <- function(scores) {
  replace(scores, methods, lapply(scores[methods], relative_importance))
}

screen_pairs <- function(predict, x) {
  pairs <- pair_effects(predict, x)
  data.frame(
    pair = paste(pairs$feature_1, pairs$feature_2, sep = ":"), joint = pairs$joint,
    contrast = pairs$paper_contrast, t = pairs$paper_t, p = pairs$paper_p,
    flagged = pairs$paper_p < alpha
  )
}

with_products <- function(x, pairs) add_products(x, strsplit(pairs, ":", fixed = TRUE))

#' One column of each replicate's table, as a matrix with a column a replicate.
over_replicates <- function(tables, column) do.call(cbind, lapply(tables, `[[`, column))

#' The tables' labels, then the mean of each of `columns` with its 95% t interval.
summarise_replicates <- function(tables, columns) {
  summary <- tables[[1]][1]
  for (column in columns) {
    values <- over_replicates(tables, column)
    count <- rowSums(!is.na(values))
    mean <- rowMeans(values, na.rm = TRUE)
    error <- apply(values, 1, stats::sd, na.rm = TRUE) / sqrt(count)
    margin <- stats::qt(0.975, pmax(count - 1, 1)) * error
    summary[paste0(column, c("", "_low", "_high"))] <- list(mean, mean - margin, mean + margin)
  }
  summary
}

#' A scenario's tables: `scores`, `changes`, `joint` and, where there is a second stage, `pairs`.
run_scenario <- function(name, replicates = 100, iml_rows = 2, stepmax = 1e8) {
  each_fit <- function(stage, products, measure) {
    results <- Filter(length, lapply(seq_len(replicates), function(replicate) {
      message("Scenario ", name, ", stage ", stage, ": replicate ", replicate, " of ", replicates)
      seed <- scenario_seed(name, replicate)
      data <- simulate_scenario(name, seed = seed)
      x <- with_products(data[names(data) != "Y"], products)
      predict <- converged_predictor(x, data$Y, threshold = 0.05, stepmax)
      if (!is.null(predict)) measure(predict, x, data$Y, seed)
    }))
    if (length(results) == 0) stop("no network converged; raise stepmax")
    message(sprintf("Stage %d: %d of %d networks converged", stage, length(results), replicates))
    results
  }
  two_stages <- startsWith(name, "3")
  score <- function(predict, x, y, seed) term_scores(predict, x, y, seed, iml_rows)
  first <- each_fit(1, character(), function(predict, x, ...) {
    list(pairs = screen_pairs(predict, x), scores = if (!two_stages) score(predict, x, ...))
  })
  screens <- lapply(first, `[[`, "pairs")
  pairs <- summarise_replicates(screens, "contrast")
  pairs$mean_p <- rowMeans(over_replicates(screens, "p"))
  pairs$share_flagged <- rowMeans(over_replicates(screens, "flagged"))
  pairs$selected <- pairs$mean_p < alpha
  scores <- lapply(first, `[[`, "scores")
  if (two_stages) scores <- each_fit(2, pairs$pair[pairs$selected], score)

  # With no true effect, shares of the total would only magnify noise.
  if (startsWith(name, "1")) {
    importance <- summarise_replicates(scores, methods)
  } else {
    importance <- summarise_replicates(lapply(scores, as_relative), methods)
    ranks <- lapply(-abs(importance[methods]), rank, ties.method = "min")
    importance[paste0(methods, "_rank")] <- ranks
  }
  Filter(length, list(
    scores = importance,
    changes = cbind(scenario = name, summarise_replicates(scores, changes)),
    joint = cbind(scenario = name, summarise_replicates(screens, "joint")),
    pairs = if (two_stages) cbind(scenario = name, pairs)
  ))
}

#' Both stages on one split of the prepared diabetes data; NULL if a network does not converge.
run_diabetes_split <- function(data, split, iml_rows = 2, stepmax = 1e5) {
  message("Diabetes, split ", split)
  seed <- 4e6 + split
  features <- setdiff(names(data), "Outcome")
  training <- training_rows(data$Outcome, 0.9, seed)
  x <- data[training, features]
  y <- data$Outcome[training]
  predict <- converged_predictor(x, y, threshold = 0.01, stepmax)
  if (is.null(predict)) return(NULL)
  rates <- lapply(list(training, -training), function(rows) {
    data.frame(classification_accuracy(data$Outcome[rows], predict(data[rows, features])))
  })

  screen <- screen_pairs(predict, x)
  flagged <- screen$pair[screen$flagged]
  wald <- lapply(logistic_table(with_products(x, flagged), y), unname)
  regression <- data.frame(
    term = c("(Intercept)", features, flagged), coefficient = wald$coefficients,
    std_error = wald$standard_errors, p = wald$p_values
  )
  regression$kept <- regression$term %in% flagged & regression$p < alpha

  x <- with_products(x, regression$term[which(regression$kept)])
  second <- converged_predictor(x, y, threshold = 0.01, stepmax)
  if (is.null(second)) return(NULL)
  list(
    accuracy = cbind(rows = c("training", "test"), do.call(rbind, rates)),
    screen = screen,
    regression = regression,
    scores = as_relative(term_scores(second, x, y, seed, iml_rows))
  )
}

#' The tables of the first split on which both networks converge.
run_diabetes <- function(data, splits = 100, ...) {
  data <- prepare_diabetes(data)
  for (split in seq_len(splits)) {
    tables <- run_diabetes_split(data, split, ...)
    if (!is.null(tables)) return(tables)
  }
  stop("no split converged in both stages; raise stepmax")
}
