#' Results
#'
#' A result is a list of data frames and texts. It needs no Python to be printed, tabulated or
#' plotted, and survives [saveRDS()]. For the sake of [report()], it also holds values for each row,
#' as a fitted model does: share its tables or its report, and not the object.
#'
#' Results of [estimate()], [explain()] and [two_stage()] hold:
#'
#' * `effects`: each feature's effect, with the means before and after the move and their ratio.
#' * `interactions`: each pair's four-corner contrast and test. `flagged` marks those that interact.
#' * `joint`, `curves`: what those arguments asked for.
#' * `differences`: with `by`, each subgroup's effects less the first's. The other tables then have
#'   a `group` column, and `overall` holds them for all rows.
#' * `quality`: scores on held-out rows, of the learner and of a plain regression.
#' * `methods`: a paragraph for a methods section. `notes`: what a reader must know.
#' * `record`: the settings and the versions.
#'
#' `tidy()` gives a table under broom's column names, and `glance()` one row on the whole, so that
#' results work in modelsummary. With `by`, give it `shape = term ~ group`.
#'
#' @param x,object A result.
#' @param table Which of the result's tables. By default the first, such as `"effects"`.
#' @param conf.int Whether to include the intervals.
#' @param conf.level,level The intervals' level, which `alpha` has fixed. Another is refused.
#' @param parm Features or terms, by name, or terms by position.
#' @param row.names,optional,... Not used.
#' @return `tidy()`, `glance()` and `as.data.frame()` give data frames, `coef()` a named vector and
#'   `confint()` a matrix. `summary()` adds the means, ratios, quality and methods to what prints.
#' @examples
#' result <- estimate(low ~ age + lwt + smoke, MASS::birthwt)
#' summary(result)
#' confint(result, "smoke")
#' tidy(result, "interactions")
#' glance(result)
#' @name pdpe_result
#' @aliases tidy glance
NULL

new_result <- function(parts, ...) {
  parts$notes <- as.character(parts$notes)
  structure(parts[names(parts) != "stored"], stored = parts$stored, class = c(..., "pdpe_result"))
}

#' @rdname pdpe_result
#' @export
print.pdpe_result <- function(x, ...) {
  writeLines(x$summary)
  invisible(x)
}

#' @rdname pdpe_result
#' @export
summary.pdpe_result <- function(object, ...) {
  parts <- unclass(object)
  attr(parts, "stored") <- NULL
  structure(parts, class = "summary.pdpe_result", is_two_stage = inherits(object, "pdpe_two_stage"))
}

#' @export
print.summary.pdpe_result <- function(x, ...) {
  writeLines(x$summary)
  means <- c("group", "feature", "contrast", "mean_before", "mean_after")
  effects <- x[["effects"]]
  columns <- intersect(c(means, "ratio", "ratio_low", "ratio_high"), names(effects))
  print_table("Means before and after each move:", effects[columns])
  # The summary of two stages has this table already.
  if (!attr(x, "is_two_stage")) print_table("Quality on held-out rows:", x$quality)
  print_table("Scores in each method's own units:", x$scores)
  if (!is.null(x$methods)) writeLines(c("", "Methods:", strwrap(x$methods)))
  invisible(x)
}

print_table <- function(heading, table) {
  if (NROW(table) == 0) return()
  writeLines(c("", heading))
  print(Filter(function(column) !all(is.na(column)), table), digits = 3, row.names = FALSE)
}

#' @rdname pdpe_result
#' @export
as.data.frame.pdpe_result <- function(x, row.names = NULL, optional = FALSE, ..., table = NULL) { # nolint: object_name_linter, line_length_linter.
  tables <- Filter(is.data.frame, c(unclass(x), x[["tables"]]))
  table <- table %||% names(tables)[1]
  if (identical(table, "pairs") && inherits(x, "pdpe_effects")) table <- "interactions"
  if (!isTRUE(table %in% names(tables))) {
    fail("`table` must be one of ", toString(dQuote(names(tables), FALSE)), ".")
  }
  tables[[table]]
}

#' @rdname pdpe_result
#' @exportS3Method stats::coef
coef.pdpe_effects <- function(object, ...) {
  stats::setNames(object$effects$estimate, effect_names(object))
}

#' @rdname pdpe_result
#' @exportS3Method stats::confint
confint.pdpe_effects <- function(object, parm, level = NULL, ...) {
  check_level(object, level)
  effects <- object$effects
  if (object$record$refits == 0 && !"p_value" %in% names(effects)) {
    fail("A model's effects have intervals only if it is refitted. Pass refits = 200.")
  }
  tails <- 100 * (c(0, 1) + c(1, -1) * object$record$alpha / 2)
  limits <- cbind(effects$conf_low, effects$conf_high)
  dimnames(limits) <- list(effect_names(object), paste(format(tails, trim = TRUE), "%"))
  if (missing(parm)) return(limits)
  if (!is.character(parm)) return(limits[parm, , drop = FALSE])
  rows <- lapply(parm, function(name) which(effects$feature == name | rownames(limits) == name))
  if (any(lengths(rows) == 0)) fail("There is no effect of '", parm[lengths(rows) == 0][1], "'.")
  limits[unlist(rows), , drop = FALSE]
}

#' @rdname pdpe_result
#' @exportS3Method stats::nobs
nobs.pdpe_effects <- function(object, ...) object$record$rows

effect_names <- function(x) {
  terms <- terms_of(x, x$effects)
  if (is.null(x$overall)) return(terms)
  paste(terms, "|", shown_names(x, x$record$by), "=", x$effects$group)
}

check_level <- function(x, level) {
  own <- 1 - x$record$alpha
  if (!is.null(level) && !isTRUE(all.equal(level, own))) {
    fail(
      "This result's intervals have level ", own, ". For ", level, ", run it again with alpha = ",
      1 - level, "."
    )
  }
}

shown_names <- function(x, features) {
  features <- as.character(features)
  labels <- unlist(x$record$labels)
  ifelse(features %in% names(labels), labels[features], features)
}

# A name for each row of a table. It holds the move, since an effect means nothing without it.
# modelsummary would print a colon as a product.
terms_of <- function(x, table) {
  moved <- function(suffix) {
    features <- shown_names(x, table[[paste0("feature", suffix)]])
    sprintf("%s, %s", features, table[[paste0("contrast", suffix)]])
  }
  if ("feature_1" %in% names(table)) return(sprintf("%s \u00d7 %s", moved("_1"), moved("_2")))
  if ("value" %in% names(table)) {
    return(sprintf("%s = %s", shown_names(x, table$feature), table$value))
  }
  if ("feature" %in% names(table)) moved("") else as.character(table$contrast)
}
