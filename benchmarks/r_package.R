# What the R package adds to `estimate`, against Python's own call on a table that it already has.
#
# ./run Rscript benchmarks/r_package.R

make_data <- function(n) {
  set.seed(1)
  data <- data.frame(matrix(rnorm(n * 10), n))
  data[6:10] <- (data[6:10] > 0) + 0
  cbind(data, y = as.numeric(data$X1 - data$X2 * data$X6 + rnorm(n) > 0))
}

cpu_seconds <- function(code) sum(system.time(code)[c("user.self", "sys.self")])

invisible(pdpe::estimate(y ~ ., make_data(300)))
python <- reticulate::import("pdpe_r", convert = FALSE)
cat("| Rows | From R | Python | Ratio |\n|---|---|---|---|\n")
for (n in c(1000, 10000)) {
  data <- make_data(n)
  table <- reticulate::r_to_py(data)
  features <- table$drop(columns = "y")
  # In turns, so that both meet the same load.
  times <- replicate(10, c(
    cpu_seconds(ours <<- pdpe::estimate(y ~ ., data, jobs = 1, progress = FALSE)),
    cpu_seconds(theirs <<- python$estimate(features, table["y"], jobs = 1L, progress = FALSE))
  ))
  expected <- reticulate::py_to_r(theirs$effects["estimate"]$to_numpy())
  stopifnot(max(abs(ours$effects$estimate - expected)) < 1e-12)
  best <- apply(times, 1, min)
  cat(sprintf("| %d | %.3f s | %.3f s | %.2f |\n", n, best[1], best[2], best[1] / best[2]))
}
