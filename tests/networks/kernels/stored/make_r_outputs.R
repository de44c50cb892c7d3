# Writes r_outputs.csv, against which the native engine is tested where there is no R.
# It calls R's packages directly, so that it shares no code with what it checks.
#
#   ./run Rscript tests/networks/kernels/stored/make_r_outputs.R

outputs <- list()

for (seed in c(3, 0, -7, 2147483647)) {
  set.seed(seed)
  outputs[[paste("stream", seed)]] <- c(
    runif(3), rnorm(3), rbinom(8, 1, 0.5),
    sample(10), sample(1), sample.int(65536, 3), sample.int(65537, 3, replace = TRUE),
    runif(1)
  )
}
set.seed(1)
normals <- rnorm(1e5)
outputs$normals <- c(range(normals), normals[seq(1, 1e5, by = 2500)])

covariance <- matrix(c(1, 0.5, 0.3, 0.5, 2, 0.1, 0.3, 0.1, 1), 3)
set.seed(4)
x <- MASS::mvrnorm(8, numeric(3), covariance)
x[, 3] <- x[, 3] >= 0
outputs$eigen <- c(x, x[, 1] - 0.4 * (x[, 1] * x[, 2]) + rnorm(8) > 0)
set.seed(4)
x <- matrix(rnorm(24), 8) %*% chol(covariance)
outputs$cholesky <- c(x, rbinom(8, 1, 0.5))

set.seed(11)
x <- matrix(rnorm(450), 150)
value <- x[, 1] - x[, 2] * x[, 3] + rnorm(150)
y <- as.numeric(value > 0)

for (hidden in list(0, 2, c(3, 2))) {
  for (algorithm in c("rprop-", "rprop+")) {
    for (loss in c("ce", "sse")) {
      set.seed(3)
      fit <- neuralnet::neuralnet(
        y ~ ., data.frame(x, y = if (loss == "ce") y else value),
        hidden = hidden, algorithm = algorithm, err.fct = loss, linear.output = loss == "sse",
        threshold = 0.1
      )
      outputs[[paste("network", toString(hidden), algorithm, loss)]] <- c(
        fit$result.matrix["steps", 1], predict(fit, x[1:3, ]), unlist(fit$weights)
      )
    }
  }
}

wald <- function(x, y) {
  fit <- suppressWarnings(glm(y ~ x, family = binomial))
  table <- coef(summary(fit))
  table[match(names(coef(fit)), rownames(table)), c(1, 2, 4)]
}
outputs$glm <- wald(x, y)
outputs$glm_aliased <- wald(cbind(x[, 1], 2 * x[, 1], 5, x[, 2]), y)
outputs$glm_separated <- wald(x, as.numeric(x[, 1] > 0))

set.seed(5)
outputs$split <- sort(c(
  sample(which(y == 0), round(0.1 * sum(y == 0))), sample(which(y == 1), round(0.1 * sum(y == 1)))
))

tied <- floor(10 * plogis(x[, 1])) / 10
confusion <- caret::confusionMatrix(factor(as.numeric(tied > 0.5)), factor(y), positive = "1")
outputs$accuracy <- c(
  confusion$overall["Accuracy"], confusion$byClass[c("Sensitivity", "Specificity")],
  pROC::auc(y, tied, levels = 0:1, direction = "<")
)

as_text <- function(values) paste(sub("NA", "nan", sprintf("%.17g", values)), collapse = " ")
script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
write.csv(
  data.frame(name = names(outputs), values = vapply(outputs, as_text, "")),
  file.path(dirname(script), "r_outputs.csv"),
  row.names = FALSE
)
