result <- estimate(low ~ age + lwt + smoke + race, births, curves = c("lwt", "race"))
subgroups <- estimate(low ~ age + lwt + smoke, births, by = smoke, curves = "lwt", alpha = 0.1)

test_that("tidy, coef and confint hold the same numbers under the same names", {
  tidied <- tidy(result)
  expect_equal(tidied$term[4], "race, black vs white")
  expect_equal(coef(result), setNames(result$effects$estimate, tidied$term))
  expect_equal(unname(confint(result)), cbind(tidied$conf.low, tidied$conf.high))
  expect_equal(rownames(confint(result, "race")), tidied$term[4:5])
  expect_equal(colnames(confint(subgroups)), c("5 %", "95 %"))
  expect_equal(anyDuplicated(names(coef(subgroups))), 0)
  expect_equal(tidy(result, "pairs")$adj.p.value, result$interactions$p_adjusted)
  expect_equal(as.data.frame(subgroups, table = "differences"), subgroups$differences)
  expect_equal(nrow(tidy(result, "joint")), 0)
  expect_equal(glance(result)[1:2], data.frame(nobs = 189, pairs.tested = 6))
})

test_that("intervals that a result does not have are refused", {
  expect_error(confint(result, level = 0.9), "alpha = 0.1")
  expect_error(tidy(subgroups, conf.level = 0.95), "level 0.9")
  expect_error(confint(explain(model)), "refits = 200")
  expect_error(confint(result, "height"), "no effect of 'height'")
})

test_that("a result prints briefly, and its summary adds the methods", {
  expect_lt(length(capture.output(explain(model))), 20)
  expect_output(print(summary(result)), "mean_before.*auc.*Methods")
})

test_that("results work in modelsummary and in a knitted document", {
  table <- modelsummary::modelsummary(
    list(data = result, glm = explain(model, refits = 3)),
    statistic = "conf.int", output = "data.frame"
  )
  shown <- table$data[table$term == "smoke, 1 vs 0"]
  expect_equal(shown[1], sprintf("%.3f", coef(result)[["smoke, 1 vs 0"]]))
  expect_equal(table$data[table$term == "auc"], sprintf("%.3f", result$quality$auc[1]))
  withr::local_dir(withr::local_tempdir())
  page <- knitr::knit(text = c("```{r}", "result", "plot(result)", "```"), quiet = TRUE)
  expect_match(page, "black vs white")
  expect_length(list.files("figure"), 1)
})

points_of <- function(figure) {
  layers <- which(vapply(figure$layers, function(layer) inherits(layer$geom, "GeomPoint"), NA))
  ggplot2::ggplot_build(figure)$data[layers]
}

test_that("each figure shows its table's numbers", {
  drawn <- function(x, axis, ...) {
    values <- lapply(points_of(ggplot2::autoplot(x, ...)), function(points) points[[axis]])
    sort(as.double(unlist(values)))
  }
  expect_equal(drawn(result, "x"), sort(result$effects$estimate))
  expect_equal(drawn(result, "x", "pairs"), sort(result$interactions$estimate))
  expect_equal(drawn(result, "y", "curves"), sort(result$curves$estimate))
  expect_equal(drawn(subgroups, "x"), sort(subgroups$effects$estimate))
  expect_equal(drawn(subgroups, "x", "effects"), sort(subgroups$overall$effects$estimate))
  expect_equal(abs(drawn(result, "x", most = 1)), max(abs(result$effects$estimate)))
  values <- shapley(model)
  expect_equal(drawn(values, "x"), sort(tidy(values)$estimate))
  methods <- compare(model, methods = "permutation")
  expect_equal(drawn(methods, "x"), sort(tidy(methods)$relative))
  expect_error(plot(result, "subgroups"), "Run it with `by`")
  expect_error(plot(result, "rows"), "must be one of")
})

test_that("a saved result is whole", {
  file <- withr::local_tempfile()
  staged <- two_stage(model, select = ~ age:smoke)
  saveRDS(list(result, staged), file)
  expect_identical(readRDS(file), list(result, staged))
  for (saved in readRDS(file)) {
    page <- report(saved, withr::local_tempfile(), title = "Births & <weights>")
    expect_match(readChar(page, file.size(page)), "Births &amp; &lt;weights&gt;")
    written <- read.csv(file.path(dirname(page), "effects.csv"))
    expect_equal(written$estimate, saved$effects$estimate)
  }
})
