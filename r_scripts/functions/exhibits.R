# The study's tables and ggplot2 figures as files, numbered as in the paper.

method_labels <- c(regression = "Logistic regression", pdpe = "PDPE", shap = "SHAP")
change_labels <- c(regression_change = "Logistic regression", network_change = "Neural network")

# The paper's number for each exhibit, in scenarios 1-1 to 3-2.
table_numbers <- list(
  scores = c(1, 2, 3, 4, 6, 7), pairs = c(NA, NA, NA, NA, 5, 5),
  changes = c("s2", "s2", "s4", "s4", NA, NA), joint = c("s3", "s3", "s5", "s5", NA, NA)
)
figure_numbers <- list(
  changes = c(4, 5, 6, 7, 12, 13), scores = c(NA, NA, 8, 10, 14, 15),
  ranks = c(NA, NA, 9, 11, NA, NA)
)

#' The columns of `table` named in `labels`, side by side for each term, with any intervals.
comparison_figure <- function(table, labels, title, axis) {
  long <- do.call(rbind, lapply(names(labels), function(column) {
    limit <- function(end) if (is.null(table[[end]])) NA_real_ else table[[end]]
    data.frame(
      term = factor(table$term, rev(table$term)), series = factor(labels[[column]], labels),
      value = table[[column]], low = limit(paste0(column, "_low")),
      high = limit(paste0(column, "_high"))
    )
  }))
  apart <- ggplot2::position_dodge(-0.6)
  ggplot2::ggplot(long, ggplot2::aes(value, term, colour = series, shape = series)) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
    ggplot2::geom_linerange(ggplot2::aes(xmin = low, xmax = high), position = apart, na.rm = TRUE) +
    ggplot2::geom_point(position = apart, size = 2, na.rm = TRUE) +
    ggplot2::scale_colour_manual(values = c("#0072B2", "#D55E00", "#009E73")) +
    ggplot2::labs(title = title, x = axis, y = NULL, colour = NULL, shape = NULL) +
    ggplot2::theme_minimal() +
    ggplot2::theme(legend.position = "bottom")
}

#' `tables` and `figures`, each a list by file name.
scenario_exhibits <- function(name, tables) {
  numbered <- function(items, form, numbers) {
    number <- vapply(numbers[names(items)], function(n) paste(n[scenario_names == name]), "")
    files <- ifelse(number == "NA", paste0(names(items), "_", name), paste0(form, "_", number))
    stats::setNames(items, files)
  }
  title <- paste0("Scenario ", name, if (!is.null(tables$pairs)) ", stage two")
  figures <- list(
    changes = comparison_figure(tables$changes, change_labels, title, "Change in probability")
  )
  if (is.null(tables$scores$pdpe_rank)) {
    figures$scores <- comparison_figure(tables$scores, method_labels, title, "Raw score")
  } else {
    figures$scores <- comparison_figure(tables$scores, method_labels, title, "Relative importance")
    ranks <- stats::setNames(method_labels, paste0(names(method_labels), "_rank"))
    figures$ranks <- comparison_figure(tables$scores, ranks, title, "Rank") +
      ggplot2::scale_x_continuous(breaks = seq_len(nrow(tables$scores)))
  }
  list(
    tables = numbered(tables, "table", table_numbers),
    figures = numbered(figures, "figure", figure_numbers)
  )
}

diabetes_exhibits <- function(tables) {
  figure <- function(labels, axis) {
    comparison_figure(tables$scores, labels, "Diabetes, stage two", axis)
  }
  list(
    tables = list(
      diabetes_accuracy = tables$accuracy, table_s6 = tables$screen, table_s7 = tables$regression,
      table_9 = tables$scores
    ),
    figures = list(
      figure_16 = figure(method_labels, "Relative importance"),
      changes_diabetes = figure(change_labels, "Change in probability")
    )
  )
}

write_exhibits <- function(exhibits, folder) {
  path <- function(part, name, suffix) {
    dir.create(file.path(folder, part), recursive = TRUE, showWarnings = FALSE)
    file.path(folder, part, paste0(name, suffix))
  }
  for (name in names(exhibits$tables)) {
    file <- path("tables", name, ".csv")
    utils::write.csv(exhibits$tables[[name]], file, row.names = FALSE, na = "")
  }
  for (name in names(exhibits$figures)) {
    for (suffix in c(".png", ".pdf")) {
      # A graphics device reads its file name as a format.
      file <- gsub("%", "%%", path("figures", name, suffix), fixed = TRUE)
      figure <- exhibits$figures[[name]]
      ggplot2::ggsave(file, figure, width = 7, height = 5, dpi = 150, bg = "white")
    }
  }
}
