# Writes iml.csv, from the root of the project: Rscript tests/networks/kernels/stored/iml.R
# tests/networks/kernels/test_iml.py builds the same tables and models.

make_table <- function(n, p) {
  as.data.frame(outer(seq_len(n), seq_len(p), function(i, j) (i * (7 + 4 * j)) %% 101 / 25 - 2))
}

network <- function(model, newdata) {
  first <- matrix(sin(seq_len(2 * (ncol(newdata) + 1))), ncol = 2)
  hidden <- plogis(cbind(1, as.matrix(newdata)) %*% first)
  drop(plogis(cbind(1, hidden) %*% c(0.5, 3, -4)))
}

mixed <- function(model, newdata) {
  ifelse(is.na(newdata$V1), 5, newdata$V1) * (newdata$V2 == "b") * newdata$V3 + newdata$V3
}

mixed_table <- make_table(30, 3)
mixed_table$V1[seq(2, 30, by = 4)] <- NA
mixed_table$V2 <- factor(rep(c("a", "b", "c"), 10))

explain_case <- function(case, data, predict, samples, seed) {
  predictor <- iml::Predictor$new(data = data, predict.function = predict)
  set.seed(seed)
  do.call(rbind, lapply(1:3, function(row) {
    result <- iml::Shapley$new(predictor, x.interest = data[row, ], sample.size = samples)$results
    data.frame(
      case, samples, seed, row,
      feature = result$feature,
      phi = sprintf("%.17g", result$phi),
      variance = sprintf("%.17g", result$phi.var)
    )
  }))
}

results <- rbind(
  explain_case("paper", make_table(1000, 10), network, 100, 1),
  explain_case("one word", make_table(32768, 2), network, 16, 2),
  explain_case("two words", make_table(32769, 3), network, 7, 3),
  explain_case("mixed", mixed_table, mixed, 33, 4)
)
write.csv(results, "tests/networks/kernels/stored/iml.csv", row.names = FALSE, quote = FALSE)
