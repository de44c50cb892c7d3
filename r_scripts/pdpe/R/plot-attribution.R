# The figures of shapley() and compare().

shapley_figure <- function(x, shown) {
  share_below <- function(values) {
    is_ordered <- is.numeric(values) || is.ordered(values) || is.logical(values)
    if (!is_ordered && length(unique(stats::na.omit(values))) != 2) return(rep(NA, length(values)))
    ranks <- rank(values, na.last = "keep")
    (ranks - min(ranks, na.rm = TRUE)) / max(diff(range(ranks, na.rm = TRUE)), 1)
  }
  points <- data.frame(
    term = factor(rep(shown, each = nrow(x$values)), shown),
    estimate = unlist(x$values[shown], use.names = FALSE),
    height = as.double(unlist(lapply(x$data[shown], share_below), use.names = FALSE))
  )
  ggplot2::ggplot(points, ggplot2::aes(.data$estimate, .data$term, colour = .data$height)) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
    ggplot2::geom_point(position = ggplot2::position_jitter(0, 0.25, seed = 1), size = 1.2) +
    ggplot2::scale_colour_gradient(
      "Feature's value", low = figure_colours[1], high = figure_colours[2], na.value = "grey55",
      limits = c(0, 1), breaks = c(0, 1), labels = c("low", "high")
    ) +
    ggplot2::labs(x = x$title, y = NULL) +
    figure_theme() +
    ggplot2::theme(legend.position = "right")
}

importance_figure <- function(importance, shown) {
  bars <- importance[importance$feature %in% shown, ]
  bars$term <- factor(bars$feature, shown)
  ggplot2::ggplot(bars, ggplot2::aes(.data$importance, .data$term)) +
    ggplot2::geom_col(fill = figure_colours[1], width = 0.7) +
    ggplot2::labs(x = "Mean absolute Shapley value, signed by its direction", y = NULL) +
    figure_theme()
}

comparison_figure <- function(x, most) {
  points <- tidy.pdpe_comparison(x)
  shown <- largest_last(x$table$feature, rowMeans(abs(x$table[x$costs$method])), most)
  points <- points[points$term %in% shown, ]
  points$term <- factor(points$term, shown)
  points$series <- factor(points$method, x$costs$method, x$costs$label)
  ggplot2::ggplot(points, ggplot2::aes(.data$relative, .data$term)) + by_series() +
    ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
    ggplot2::geom_point(position = ggplot2::position_dodge(0.4), size = 2.2, na.rm = TRUE) +
    series_scales(NULL, nrow(x$costs)) +
    ggplot2::labs(
      x = "Relative importance", y = NULL, caption = left_out_caption(shown, x$table$feature)
    ) +
    figure_theme()
}
