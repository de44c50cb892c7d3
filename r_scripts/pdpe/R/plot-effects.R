# The figures of estimate(), explain() and two_stage().

effects_figure <- function(x, most) {
  effects <- (x$overall %||% x)$effects
  effects$term <- terms_of(x, effects)
  forest(x, effects, largest_last(effects$term, abs(effects$estimate), most))
}

subgroups_figure <- function(x, most) {
  if (is.null(x$overall)) fail("This result has no subgroups. Run it with `by`.")
  effects <- x$effects[!is.na(x$effects$estimate), ]
  effects$term <- terms_of(x, effects)
  effects$series <- factor(effects$group, unique(effects$group))
  shown <- largest_last(effects$term, abs(effects$estimate), most)
  forest(x, effects, shown, series_scales(shown_names(x, x$record$by), nlevels(effects$series)))
}

pairs_figure <- function(x, most) {
  pairs <- (x$overall %||% x)$interactions
  pairs <- pairs[!is.na(pairs$estimate), ]
  if (nrow(pairs) == 0) fail("This result has no pairs.")
  pairs$term <- terms_of(x, pairs)
  verdicts <- c("Interacts", "No evidence", "Not tested")
  pairs$series <- factor(verdicts[ifelse(is.na(pairs$p_adjusted), 3, 2 - pairs$flagged)], verdicts)
  # Flagged pairs come first, however small their contrast.
  size <- abs(pairs$estimate) + pairs$flagged * max(abs(pairs$estimate))
  colours <- c(figure_colours[2], "grey35", figure_colours[1])
  scales <- list(
    ggplot2::scale_colour_manual(NULL, values = stats::setNames(colours, verdicts)),
    ggplot2::scale_shape_manual(NULL, values = stats::setNames(c(16, 1, 4), verdicts))
  )
  test <- sprintf("The test is on %s.", x$record$link_scale)
  remark <- c("Each is a pair's joint effect less its two single effects.", test)
  forest(x, pairs, largest_last(pairs$term, size, most), scales, remark)
}

# A point and an interval for each row of `table` whose term is `shown`, by `series` if it has one.
forest <- function(x, table, shown, scales = NULL, remark = NULL) {
  caption <- c(remark, interval_caption(x, table), left_out_caption(shown, table$term))
  table <- with_limits(table[table$term %in% shown, ])
  table$term <- factor(table$term, shown)
  look <- if (is.null(scales)) list(colour = figure_colours[1])
  series <- if (!is.null(scales)) by_series()
  layer <- function(geom, ...) {
    dodge <- ggplot2::position_dodge(0.6)
    do.call(geom, c(list(..., position = dodge, na.rm = TRUE), look))
  }
  ggplot2::ggplot(table, ggplot2::aes(.data$estimate, .data$term)) + series +
    ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
    layer(
      ggplot2::geom_linerange, ggplot2::aes(xmin = .data$conf_low, xmax = .data$conf_high),
      orientation = "y", show.legend = FALSE
    ) +
    layer(ggplot2::geom_point, size = 2.2) + scales +
    ggplot2::scale_x_continuous(labels = in_units(x)) +
    ggplot2::scale_y_discrete(labels = function(terms) wrapped(terms, 60)) +
    ggplot2::labs(
      x = wrapped(x$axis$heading), y = NULL, caption = wrapped(paste(caption, collapse = " "), 90)
    ) +
    figure_theme()
}

with_limits <- function(table) {
  table[setdiff(c("conf_low", "conf_high"), names(table))] <- NA_real_
  table
}

# Probabilities stay as they are in the figure's data, and are labelled as percentages.
in_units <- function(x, suffix = "") {
  factor <- x$axis$factor
  function(breaks) paste0(format(breaks * factor, trim = TRUE, big.mark = ","), suffix)
}

interval_caption <- function(x, table) {
  if (!all(is.na(table$conf_low))) sprintf("With %g%% intervals.", 100 * (1 - x$record$alpha))
}

curves_figure <- function(x) {
  if (nrow(x$curves) == 0) fail("This result has no curves. Run it with `curves`.")
  curves <- with_limits(x$curves)
  is_line <- curves$feature %in% x$features$feature[x$features$kind == "continuous"]
  axis <- shared_axis(curves, is_line)
  curves$at <- axis$at
  curves$panel <- factor(curves$feature, unique(curves$feature))
  groups <- curves[["group"]] %||% ""
  curves$series <- factor(groups, unique(groups))
  count <- nlevels(curves$series)
  by <- if (count > 1) shown_names(x, x$record$by)
  limits <- ggplot2::aes(ymin = .data$conf_low, ymax = .data$conf_high)
  lines <- curves[is_line, ]
  levels <- curves[!is_line, ]
  dodge <- ggplot2::position_dodge(0.4)
  mapping <- ggplot2::aes(.data$at, .data$estimate, colour = .data$series, shape = .data$series)

  ggplot2::ggplot(curves, mapping) + ggplot2::aes(fill = .data$series) +
    ggplot2::geom_ribbon(limits, lines[!is.na(lines$conf_low), ], alpha = 0.15, colour = NA) +
    ggplot2::geom_line(data = lines, na.rm = TRUE) +
    ggplot2::geom_point(data = lines, na.rm = TRUE) +
    ggplot2::geom_linerange(limits, levels, position = dodge, na.rm = TRUE, show.legend = FALSE) +
    ggplot2::geom_point(data = levels, position = dodge, size = 2.2, na.rm = TRUE) +
    ggplot2::geom_blank(ggplot2::aes(.data$at - 0.5), levels) +
    ggplot2::geom_blank(ggplot2::aes(.data$at + 0.5), levels) +
    ggplot2::facet_wrap(
      "panel", scales = "free_x", strip.position = "bottom",
      labeller = ggplot2::as_labeller(function(names) wrapped(shown_names(x, names), 30))
    ) +
    axis$scale + series_scales(by, count) +
    ggplot2::scale_fill_manual(values = rep_len(figure_colours, count), guide = "none") +
    ggplot2::scale_y_continuous(labels = in_units(x, if (x$axis$factor == 100) "%")) +
    ggplot2::labs(
      x = NULL, y = wrapped(paste("Mean", x$quantity), 30),
      caption = interval_caption(x, curves)
    ) +
    figure_theme() +
    ggplot2::theme(strip.placement = "outside", legend.position = if (count > 1) "top" else "none")
}

# Panels share one kind of scale, so levels are given whole numbers beyond every measured value.
shared_axis <- function(curves, is_line) {
  at <- suppressWarnings(as.numeric(curves$value))
  start <- 10 * ceiling(max(1, abs(at[is_line])))
  keys <- paste(curves$feature, curves$value, sep = "\r")[!is_line]
  at[!is_line] <- start + match(keys, unique(keys))
  names <- as.character(curves$value[!is_line][!duplicated(keys)])
  scale <- ggplot2::scale_x_continuous(
    breaks = function(range) if (range[1] > start) start + seq_along(names) else pretty(range, 4),
    labels = function(breaks) {
      if (any(breaks > start, na.rm = TRUE)) wrapped(names, 12) else format(breaks, trim = TRUE)
    }
  )
  list(at = at, scale = scale)
}
