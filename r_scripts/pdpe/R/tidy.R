# Results under broom's names.

#' @importFrom generics tidy glance
#' @rawNamespace export(tidy, glance)
NULL

broom_names <- c(
  std_error = "std.error", p_value = "p.value", p_adjusted = "adj.p.value",
  conf_low = "conf.low", conf_high = "conf.high"
)

#' @rdname pdpe_result
#' @exportS3Method generics::tidy
tidy.pdpe_effects <- function(x, table = NULL, conf.int = TRUE, conf.level = NULL, ...) { # nolint: object_name_linter, line_length_linter.
  if (conf.int) check_level(x, conf.level)
  table <- as.data.frame(x, table = table)
  if (!"estimate" %in% names(table)) return(table)
  columns <- c(
    "group", "estimate", "std_error", "p_value", "p_adjusted", "flagged",
    if (conf.int) c("conf_low", "conf_high"), "feature", "feature_1", "feature_2", "value"
  )
  tidied <- cbind(term = terms_of(x, table), table[intersect(columns, names(table))])
  is_renamed <- names(tidied) %in% names(broom_names)
  names(tidied)[is_renamed] <- broom_names[names(tidied)[is_renamed]]
  tidied
}

#' @exportS3Method generics::tidy
tidy.pdpe_shapley <- function(x, ...) {
  data.frame(
    row = seq_len(nrow(x$values)), term = rep(names(x$values), each = nrow(x$values)),
    estimate = unlist(x$values, use.names = FALSE)
  )
}

#' @exportS3Method generics::tidy
tidy.pdpe_comparison <- function(x, ...) {
  methods <- x$costs$method
  data.frame(
    term = x$table$feature, method = rep(methods, each = nrow(x$table)),
    estimate = unlist(x$scores[methods], use.names = FALSE),
    relative = unlist(x$table[methods], use.names = FALSE)
  )
}

#' @exportS3Method generics::tidy
tidy.pdpe_replication <- function(x, table = NULL, ...) as.data.frame(x, table = table)

#' @rdname pdpe_result
#' @exportS3Method generics::glance
glance.pdpe_effects <- function(x, ...) {
  pairs <- (x$overall %||% x)$interactions
  count <- function(rows) nrow(unique(pairs[rows, c("feature_1", "feature_2")]))
  quality <- x[["quality"]]
  columns <- c(auc = "auc", brier = "brier", r.squared = "r_squared", rmse = "rmse")
  scores <- lapply(columns[columns %in% names(quality)], function(name) quality[[name]][1])
  data.frame(c(
    list(
      nobs = x$record$rows,
      pairs.tested = count(!is.na(pairs$p_adjusted)), pairs.flagged = count(pairs$flagged)
    ),
    scores
  ))
}

# modelsummary prints every digit of a score that it does not know.
#' @exportS3Method modelsummary::glance_custom
glance_custom.pdpe_effects <- function(x, ...) { # nolint: object_name_linter.
  scores <- glance.pdpe_effects(x)
  unknown <- intersect(c("auc", "brier"), names(scores))
  scores[unknown] <- lapply(scores[unknown], sprintf, fmt = "%.3f")
  scores
}

#' @exportS3Method generics::glance
glance.pdpe_shapley <- function(x, ...) {
  data.frame(nobs = nrow(x$values), method = x$record$method, base = x$base)
}

#' @exportS3Method generics::glance
glance.pdpe_comparison <- function(x, ...) {
  data.frame(nobs = max(x$costs$rows), methods = nrow(x$costs), seconds = sum(x$costs$seconds))
}

#' @exportS3Method generics::glance
glance.pdpe_replication <- function(x, ...) {
  data.frame(c(list(claims = nrow(x$claims)), table(x$claims$verdict)))
}
