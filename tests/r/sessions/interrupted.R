births <- MASS::birthwt[c("low", "age", "lwt")]
network <- pdpe::fit_network(low ~ ., births, threshold = 0.5)
outcome <- tryCatch(
  pdpe::explain(network, births, "low", refits = 10000, jobs = 2, progress = TRUE),
  interrupt = function(interrupt) "interrupted"
)
cat("", outcome, nobs(pdpe::explain(network, births)))
