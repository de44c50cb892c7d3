# Rows that stand for several people: cbind(events, non_events), or weights that count.

# Past this, a table is not expanded into a row for each person.
most_people <- 2e6

is_whole <- function(x) is.numeric(x) && all(abs(x - round(x)) < 1e-6, na.rm = TRUE)

are_counts <- function(x) is_whole(x) && any(x > 1, na.rm = TRUE)

# As from table() or count(): no two rows are alike, but many differ only in their outcome.
is_cross_table <- function(columns, outcome) {
  if (length(columns) == 0 || NCOL(outcome) != 1 || length(unique(outcome)) > 10) return(FALSE)
  patterns <- row_keys(columns)
  mean(duplicated(patterns)) >= 0.25 && !anyDuplicated(paste(patterns, outcome))
}

family_name <- function(model) {
  family <- part_of(model, "family") %||% if_possible(stats::family(model))
  c(if (is.list(family)) family$family else if (is.character(family)) family, "")[1]
}

# Whether the model's own standard errors take a weight of 3 as three people.
counts_its_weights <- function(model) {
  if (inherits(model, c("coxph", "survreg"))) return(is.null(model[["naive.var"]]))
  if (inherits(model, c("lrm", "orm"))) return(!isTRUE(model$call$normwt))
  inherits(model, c("polr", "multinom", "clm", "negbin")) ||
    (inherits(model, c("glm", "merMod")) && family_name(model) %in% c("binomial", "poisson"))
}

# "trials" where each row has a number of events, "cases" where it has one outcome, or else NULL.
row_meaning <- function(prepared) {
  training <- prepared$training
  response <- training$response
  weights <- training$by_row[["weights"]]
  if (is.null(response) || !is.null(prepared$kind$design(prepared$model))) return(NULL)
  if (length(prepared$classes) == 2 && (is_counts(response) || is_shares(response))) {
    heads <- head_counts("trials", response, weights)
    return(if (are_counts(heads$people) && is_whole(heads$events)) "trials")
  }
  if (!are_counts(weights)) return(NULL)
  outcome <- do.call(paste, response_table(prepared, response) %||% list(""))
  # Weights that follow from the class are there to balance the classes.
  if (all(weights == weights[match(outcome, outcome)]) && anyDuplicated(outcome)) return(NULL)
  if (counts_its_weights(prepared$model)) return("cases")
  own <- c(all.vars(prepared$left), all.vars(row_settings(prepared)[["weights"]]))
  table <- plain_table(training$rows)
  for (columns in list(intersect(prepared$columns, names(table)), setdiff(names(table), own))) {
    if (is_cross_table(table[columns], outcome)) return("cases")
  }
}

head_counts <- function(meaning, response, weights) {
  weights <- as.double(weights %||% 1)
  if (meaning == "cases") return(list(people = weights))
  if (!is_counts(response)) return(list(people = weights, events = c(response) * weights))
  list(people = unname(rowSums(response)) * weights, events = unname(response[, 1]) * weights)
}

# The columns that hold the counts, and nothing that one person has.
count_columns <- function(prepared) {
  in_left <- if (identical(prepared$meaning, "trials")) outcome_variables(prepared)
  setdiff(c(all.vars(row_settings(prepared)[["weights"]]), in_left), prepared$columns)
}

# A quasi-binomial model says that the people in a row are not independent.
is_expandable <- function(prepared) {
  prepared$meaning == "cases" || !startsWith(family_name(prepared$model), "quasi")
}

own_head_counts <- function(prepared) {
  training <- prepared$training
  head_counts(prepared$meaning, training$response, training$by_row[["weights"]])
}

event_label <- function(prepared) {
  left <- prepared$left
  events <- if (is.call(left) && function_name(left) %in% c("cbind", "/")) left[[2]]
  if (is.name(events)) as.character(events) else "event"
}

describe_counts <- function(prepared) {
  if (is.null(prepared$meaning)) {
    return(list(has_other_weights = length(unique(prepared$training$by_row[["weights"]])) > 1))
  }
  list(
    count_columns = count_columns(prepared), are_independent = is_expandable(prepared),
    event = if (prepared$meaning == "trials") event_label(prepared), most_people = most_people
  )
}

# For each row of `data`, its `people` and any `events`. NULL if it is a row for one person.
model_counts <- function(prepared, data, y = NULL) {
  if (is.null(prepared$meaning)) return(NULL)
  known <- if (is.null(y)) data else `[<-`(data, names(y), value = y)
  code <- list(
    response = if (prepared$meaning == "trials") prepared$left,
    weights = row_settings(prepared)[["weights"]]
  )
  values <- if (all(variables_in(code) %in% names(known))) {
    if_possible(lapply(code, eval, known, formula_home(prepared)))
  }
  heads <- if (!is.null(values)) head_counts(prepared$meaning, values$response, values$weights)
  is_as_long <- nrow(data) == nrow(prepared$training$rows)
  if (length(heads$people) == nrow(data) && is_whole(c(heads$people, heads$events))) {
    features <- data[intersect(prepared$columns, names(data))]
    if (is_as_long || !is_expanded(features, heads$people)) list2DF(lapply(heads, round))
  } else if (is_as_long) {
    found <- matching_groups(prepared, data, y[[1]], names(data))
    rows <- if (!is.null(found)) each_once(found)
    if (!is.null(rows)) list2DF(lapply(own_head_counts(prepared), function(x) round(x[rows])))
  }
}

# A table that was expanded by hand often keeps its column of counts.
is_expanded <- function(data, people) {
  keys <- paste(row_keys(data), people)
  first <- match(keys, keys)
  isTRUE(all(tabulate(first)[first] %% people == 0))
}

# The training row of each person, and with trials whether that person had the event.
people_of <- function(heads) {
  people <- round(heads$people)
  rows <- rep(seq_along(people), people)
  events <- heads$events
  list(rows = rows, y = if (!is.null(events)) as.integer(sequence(people) <= round(events)[rows]))
}

# `prepared` as if the model had been fitted to a row for each person, which gives the same fit.
as_fitted_to_people <- function(prepared) {
  people <- people_of(own_head_counts(prepared))
  training <- prepared$training
  prepared$training$response <- people$y %||% take_rows(training$response, people$rows)
  prepared$training$rows <- training$rows[people$rows, , drop = FALSE]
  prepared$training$by_row <- lapply(training$by_row, take_rows, people$rows)
  if (!is.null(people$y)) prepared$left <- as.name(event_label(prepared))
  prepared$kind$row_arguments <- setdiff(prepared$kind$row_arguments, "weights")
  prepared$is_expanded <- TRUE
  prepared
}

# Back to a row for each kind of person, since a Cox model would take copies for tied times.
with_copies_counted <- function(data) {
  keys <- row_keys(cbind(data[names(data) != ".outcome"], unclass(data$.outcome)))
  is_first <- !duplicated(keys)
  data$.weights <- tabulate(match(keys, keys), length(keys))
  data[is_first, , drop = FALSE]
}
