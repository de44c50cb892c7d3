# The package with nothing installed, as its first release was used.
stopifnot(!requireNamespace("pdpe", quietly = TRUE))
local({
  pdpe <- source(commandArgs(TRUE))$value
  births <- MASS::birthwt[c("low", "age", "lwt", "smoke")]
  model <- glm(low ~ ., binomial, births)
  result <- pdpe$explain(model, births, y = "low", steps = c(age = 10), by = "smoke", refits = 3)
  stopifnot(
    length(ls(globalenv(), all.names = TRUE)) == 0,
    is.data.frame(result$effects), is.data.frame(result$interactions), is.data.frame(result$joint),
    is.character(result$summary), is.character(result$methods), is.character(result$quantity),
    inherits(pdpe$plot(result), "ggplot"),
    identical(capture.output(result), strsplit(result$summary, "\n")[[1]]),
    identical(generics::tidy(result)$estimate, result$effects$estimate),
    !"rpy2" %in% names(reticulate::import("sys")$modules)
  )
})
