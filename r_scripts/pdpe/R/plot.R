#' Plot a result
#'
#' `plot()` draws a figure, and `ggplot2::autoplot()` returns it for you to change or save. Both
#' need ggplot2.
#'
#' @param x,object A [pdpe_result].
#' @param kind For effects: `"effects"`, `"pairs"`, `"curves"` or `"subgroups"`. The default is
#'   `"subgroups"` if the result has them. For Shapley values: `"values"` or `"importance"`.
#' @param most How many to show, largest first: by default 10 pairs, or 20 effects or features.
#' @param ... Passed on.
#' @return A ggplot, which `plot()` returns invisibly.
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' result <- estimate(low ~ age + lwt + smoke, MASS::birthwt, curves = "lwt")
#' plot(result)
#' ggplot2::autoplot(result, "curves") + ggplot2::labs(title = "Low birth weight")
#' @export
plot.pdpe_result <- function(x, ...) {
  figure <- figure_of(x, ...)
  print(figure)
  invisible(figure)
}

figure_of <- function(result, ...) {
  need_package("ggplot2")
  ggplot2::autoplot(result, ...)
}

#' @rdname plot.pdpe_result
#' @exportS3Method ggplot2::autoplot
autoplot.pdpe_effects <- function(object, kind = NULL, most = NULL, ...) {
  kind <- kind %||% if (is.null(object$overall)) "effects" else "subgroups"
  if (identical(kind, "interactions")) kind <- "pairs"
  most <- most %||% if (identical(kind, "pairs")) 10 else 20
  switch(one_of(kind, c("effects", "pairs", "curves", "subgroups")),
    effects = effects_figure(object, most),
    pairs = pairs_figure(object, most),
    curves = curves_figure(object),
    subgroups = subgroups_figure(object, most)
  )
}

#' @rdname plot.pdpe_result
#' @exportS3Method ggplot2::autoplot
autoplot.pdpe_shapley <- function(object, kind = "values", most = 20, ...) {
  importance <- object$importance
  shown <- largest_last(importance$feature, abs(importance$importance), most)
  figure <- switch(one_of(kind, c("values", "importance")),
    values = shapley_figure(object, shown),
    importance = importance_figure(importance, shown)
  )
  figure + ggplot2::labs(caption = left_out_caption(shown, importance$feature))
}

#' @rdname plot.pdpe_result
#' @exportS3Method ggplot2::autoplot
autoplot.pdpe_comparison <- function(object, most = 20, ...) comparison_figure(object, most)

#' @exportS3Method ggplot2::autoplot
autoplot.pdpe_replication <- function(object, ...) {
  fail("The paper's figures are written to a folder: pass `out` to replicate_paper().")
}

one_of <- function(kind, kinds) {
  if (!isTRUE(kind %in% kinds)) fail("`kind` must be one of ", toString(dQuote(kinds, FALSE)), ".")
  kind
}

utils::globalVariables(".data")

# Okabe and Ito's colours, which stay distinct under the common colour-vision deficiencies.
figure_colours <- c("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
figure_shapes <- c(16, 15, 17, 18, 1, 0, 2, 5)

figure_theme <- function() {
  ggplot2::theme_minimal() + ggplot2::theme(
    legend.position = "top", panel.grid.minor = ggplot2::element_blank(),
    plot.background = ggplot2::element_rect(fill = "white", colour = NA),
    plot.caption.position = "plot", plot.caption = ggplot2::element_text(colour = "grey40")
  )
}

# The first series is drawn at the top, as in the legend.
by_series <- function() {
  ggplot2::aes(colour = .data$series, shape = .data$series, group = -as.integer(.data$series))
}

# Scales that tell series apart by colour and by shape.
series_scales <- function(name, count) {
  list(
    ggplot2::scale_colour_manual(name, values = rep_len(figure_colours, count)),
    ggplot2::scale_shape_manual(name, values = rep_len(figure_shapes, count))
  )
}

# The `most` names of largest size, in the order that puts the largest at the top of an axis.
largest_last <- function(names, sizes, most) {
  rev(utils::head(unique(names[order(sizes, decreasing = TRUE)]), most))
}

left_out_caption <- function(shown, all) {
  total <- length(unique(all))
  if (total > length(shown)) sprintf("Showing %d of %d.", length(shown), total)
}

wrapped <- function(text, width = 45) {
  vapply(text, function(each) paste(strwrap(each, width), collapse = "\n"), "", USE.NAMES = FALSE)
}
