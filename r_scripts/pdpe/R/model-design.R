# Finding a table's rows among the training rows, and with them their weights and clusters.

row_keys <- function(columns) {
  text <- lapply(unname(columns), function(x) {
    x <- plain_column(x)
    # A number may have been through a text file.
    if (is.numeric(x) || is.logical(x)) signif(as.numeric(x), 12) else as.character(x)
  })
  do.call(paste, c(text, sep = "\r"))
}

# For each row of `data`, the training rows that it cannot be told from: their `group`, and the
# group of each training row. `y` narrows the choice. NULL if a row is not a training row.
matching_groups <- function(prepared, data, y = NULL, columns = prepared$columns) {
  training <- prepared$training
  shared <- intersect(intersect(columns, names(data)), names(training$rows))
  if (length(shared) == 0) return(NULL)
  theirs <- row_keys(as_trained(training$rows[shared], prepared$prototypes))
  ours <- row_keys(as_trained(data[shared], prepared$prototypes))
  outcomes <- c(
    response_table(prepared, training$response),
    training$rows[intersect(all.vars(prepared$left), names(training$rows))]
  )
  for (outcome in c(if (!is.null(y)) outcomes, list(NULL))) {
    known <- if (is.null(outcome)) theirs else paste(theirs, row_keys(list(outcome)))
    group <- match(if (is.null(outcome)) ours else paste(ours, row_keys(list(y))), known)
    if (!anyNA(group)) return(list(group = group, training = match(known, known)))
  }
}

# The training row of each row, if what `matching_groups` has `found` holds every one once.
each_once <- function(found) {
  sorted <- order(found$training)
  if (identical(sort(found$group), found$training[sorted])) sorted[order(order(found$group))]
}

# The training row that each row of `data` is. Among rows that look alike it is drawn at random,
# as a bootstrap would draw it, unless `data` holds every training row once.
matching_rows <- function(prepared, data, y = NULL, columns = prepared$columns) {
  found <- matching_groups(prepared, data, y, columns)
  if (is.null(found)) return(NULL)
  if (!is.null(each_once(found))) return(each_once(found))
  sorted <- order(found$training)
  first <- match(found$group, found$training[sorted])
  sizes <- tabulate(found$training)[found$group]
  sorted[first + floor(stats::runif(length(first)) * sizes)]
}

# A survey's weights and sampling units, or the call's clusters, for the training rows.
sampling_design <- function(prepared) {
  by_row <- prepared$training$by_row
  cluster <- by_row[["cluster"]] %||% by_row[["clusters"]] %||% by_row[["id"]]
  prepared$kind$design(prepared$model) %||%
    if (anyDuplicated(cluster)) data.frame(cluster = as.integer(factor(cluster)))
}

# What the columns themselves give: a mixed model's outermost groups, and a rate's person-time.
design_code <- function(prepared) {
  groups <- intersect(prepared$kind$groups(prepared$model), prepared$columns)
  offsets <- offset_terms(prepared)
  is_rate <- length(offsets) > 0 && is.null(prepared$classes) &&
    identical(if_possible(stats::family(prepared$model)$link), "log")
  c(
    if (length(groups) > 0) list(cluster = as.name(groups[1])),
    if (is_rate) list(exposure = call("exp", sum_of(offsets)))
  )
}

# For the rows of `data`, a data frame of whichever the model has: `weights`, `cluster`, `exposure`.
model_design <- function(prepared, data) {
  columns <- lapply(design_code(prepared), eval, data, formula_home(prepared))
  design <- sampling_design(prepared)
  if (is.null(design)) return(list2DF(columns))
  set.seed(1)
  rows <- matching_rows(prepared, data, columns = names(data)) %||% matching_rows(prepared, data)
  if (is.null(rows) || nrow(design) != nrow(prepared$training$rows)) {
    refuse(
      "The R model was fitted with a survey design or clusters, which are unknown for these rows. ",
      "Pass ", paste0("`", names(design), "`", collapse = " and "), "."
    )
  }
  list2DF(c(lapply(design, `[`, rows), columns))
}

# A bootstrap sample may hold a group several times. Under one label the copies would count as a
# single group, and intervals would be too narrow, so each further copy gets a label of its own.
with_separate_copies <- function(data, prepared) {
  groups <- intersect(prepared$kind$groups(prepared$model), names(data))
  rows <- prepared$training$rows
  if (length(groups) == 0 || is.null(rows)) return(data)
  outer <- as.character(data[[groups[1]]])
  copies <- c(table(outer))[outer] / c(table(as.character(rows[[groups[1]]])))[outer]
  if (anyNA(copies) || any(copies != round(copies)) || all(copies == 1)) return(data)
  # Sorted, the copies of a row are adjacent, and can be dealt out in turn.
  copy <- order(order(outer, row_keys(Filter(function(x) NCOL(x) == 1, data)))) %% copies
  for (name in groups) {
    labels <- as.character(data[[name]])
    is_nested <- !anyDuplicated(labels[!duplicated(paste(labels, outer))])
    if (is_nested) data[[name]] <- factor(ifelse(copy == 0, labels, paste(labels, "copy", copy)))
  }
  data
}
