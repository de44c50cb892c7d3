# lmtp's main effects for each data set in a CSV file: set, feature, seconds, estimate, limits.
suppressMessages(library(lmtp))
options(warn = -1, progressr.enable = FALSE)

effect <- function(data, name) {
  fit <- function(shift) {
    lmtp_tmle(
      data, name, "y", setdiff(names(data), c(name, "y")),
      shift = shift, mtp = !binary, learners_outcome = "SL.glm", learners_trt = "SL.glm", folds = 5
    )
  }
  binary <- all(data[[name]] %in% 0:1)
  if (binary) {
    lmtp_contrast(fit(static_binary_on), ref = fit(static_binary_off))$estimates
  } else {
    # The observed mean needs no fit, which spares lmtp half its work.
    moved <- fit(function(data, name) data[[name]] + 1)$estimate
    ife::tidy(moved - ife::ife(mean(data$y), data$y - mean(data$y)))
  }
}

sets <- read.csv(commandArgs(trailingOnly = TRUE))
for (set in unique(sets$set)) {
  set.seed(set)
  data <- sets[sets$set == set, names(sets) != "set"]
  for (name in setdiff(names(data), "y")) {
    seconds <- sum(system.time(found <- effect(data, name), gcFirst = FALSE)[1:2])
    cat(set, name, seconds, found$estimate, found$conf.low, found$conf.high, "\n")
  }
}
