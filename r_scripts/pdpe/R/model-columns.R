# Columns on their way to Python, and back into the types that a model was fitted to.

# A column as numbers, truth values, text or a factor; NULL if it is none of these at heart.
plain_column <- function(x) {
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (!is.atomic(x) || NCOL(x) != 1 || is.complex(x) || is.raw(x)) return(NULL)
  if (is.factor(x)) return(if (anyNA(levels(x))) factor(x, stats::na.omit(levels(x))) else x)
  if (inherits(x, "integer64")) return(bit64::as.double.integer64(x))
  values <- as.vector(unclass(x))
  # SPSS's declared missing values, which is.na() knows only while haven is loaded.
  declared <- values %in% attr(x, "na_values", exact = TRUE)
  range <- attr(x, "na_range", exact = TRUE)
  if (!is.null(range)) declared <- declared | (values >= range[1] & values <= range[2])
  values[which(declared)] <- NA
  values
}

# The columns of `data` that have a plain form. Dates become days, and times seconds, since 1970.
plain_table <- function(data) {
  if (inherits(data, "Matrix")) data <- as.matrix(data)
  data <- as.data.frame(data)
  list2DF(Filter(Negate(is.null), lapply(data, plain_column)), nrow(data))
}

# For each column, an empty vector of the type that the model expects. Earlier sources know better.
column_prototypes <- function(prepared, data) {
  kind <- prepared$kind
  types <- attr(prepared$terms, "dataClasses")
  by_type <- list(numeric = double(), logical = logical(), nmatrix.1 = matrix(0, 0, 1))
  of_table <- function(table) lapply(table[intersect(prepared$columns, names(table))], prototype_of)
  prototypes <- c(
    Filter(Negate(is.null), stats::setNames(by_type[types], names(types))),
    of_table(stored_frame(prepared)), of_table(kind$types(prepared$model)),
    of_table(prepared$training$rows)
  )
  # A bootstrap sample lacks some groups, and their rows must still be predicted.
  is_refit <- !is.null(attr(prepared$model, "pdpe_refit"))
  columns <- setdiff(prepared$columns, if (is_refit) kind$groups(prepared$model))
  prototypes <- prototypes[intersect(columns, names(prototypes))]
  levels <- Filter(length, kind$levels(prepared$model))
  factors <- c(names(types)[types %in% c("factor", "character")], kind$factors(prepared$model))
  for (name in setdiff(intersect(columns, factors), names(levels))) {
    levels[[name]] <- levels(prototypes[[name]]) %||% recovered_levels(prepared, data[[name]], name)
  }
  for (name in intersect(columns, names(levels))) {
    ordered <- is.ordered(prototypes[[name]]) || isTRUE(types[name] == "ordered")
    prototypes[[name]] <- factor(NULL, levels[[name]], exclude = NULL, ordered = ordered)
  }
  prototypes
}

# The order of a factor's levels, for a model that relies on it and has not kept it.
recovered_levels <- function(prepared, values, name) {
  if (is.null(values)) return(NULL)
  levels <- levels(as.factor(values))
  indicators <- prepared$kind$indicators(prepared$model)
  at <- match(make.names(paste0(name, levels)), make.names(indicators))
  if (sum(is.na(at)) <= 1) return(levels[order(at, na.last = FALSE)])
  if (is.null(indicators) && !name %in% prepared$kind$factors(prepared$model)) return(NULL)
  refuse(
    "The R model does not record the levels of '", name, "', and its training table was not ",
    "found. Pass a predict function that gives the factor its levels in their training order."
  )
}

prototype_of <- function(x) {
  if (is.matrix(x)) return(matrix(0, 0, ncol(x)))
  if (is.factor(x) || inherits(x, c("Date", "POSIXct", "difftime"))) return(x[0])
  # A formula may call haven's as_factor(), which needs the labels.
  if (inherits(x, "haven_labelled") && is.numeric(attr(x, "labels"))) {
    return(structure(double(), labels = attr(x, "labels") + 0, class = "haven_labelled"))
  }
  if (is.character(x)) character() else if (is.logical(x)) logical() else double()
}

as_trained <- function(data, prototypes) {
  for (name in intersect(names(prototypes), names(data))) {
    data[[name]] <- like_prototype(data[[name]], prototypes[[name]], name)
  }
  data
}

like_prototype <- function(values, prototype, name) {
  if (is.factor(prototype)) return(as_levels(values, prototype, name))
  if (inherits(prototype, c("Date", "POSIXct", "difftime"))) return(as_time(values, prototype))
  if (is.character(prototype)) return(as.character(values))
  if (is.logical(prototype)) {
    truths <- as.logical(if (is.factor(values)) as.character(values) else values)
    if (is.numeric(values) && !all(values %in% c(0, 1, NA))) truths[] <- NA
    return(checked(truths, values, name, "but the R model takes it as TRUE or FALSE"))
  }
  if (inherits(prototype, "haven_labelled")) {
    codes <- as.double(as_number(plain_column(values), name))
    return(haven::labelled(codes, attr(prototype, "labels")))
  }
  # scale() makes a matrix of one column.
  if (is.matrix(prototype)) as.matrix(as_number(values, name)) else as_number(values, name)
}

checked <- function(converted, values, name, problem) {
  if (!anyNA(converted)) return(converted)
  lost <- values[is.na(converted) & !is.na(values)]
  if (length(lost) > 0) refuse("Column '", name, "' holds '", lost[1], "', ", problem, ".")
  converted
}

as_number <- function(values, name) {
  if (is.numeric(values)) return(values)
  if (is.logical(values)) return(as.numeric(values))
  numbers <- suppressWarnings(as.numeric(as.character(values)))
  checked(numbers, values, name, "but the R model takes it as a number")
}

as_levels <- function(values, prototype, name) {
  wanted <- levels(prototype)
  if (identical(attributes(values), attributes(prototype))) return(values)
  distinct <- unique(values)
  codes <- match(as.character(distinct), wanted)[match(values, distinct)]
  attributes(codes) <- attributes(prototype)
  checked(codes, values, name, "a level that the R model never saw")
}

as_time <- function(values, prototype) {
  if (is.factor(values)) values <- as.character(values)
  if (inherits(values, "difftime")) values <- as.numeric(values, units = units(prototype))
  if (is.character(values) || inherits(values, c("Date", "POSIXct"))) {
    zone <- attr(prototype, "tzone") %||% ""
    values <- if (inherits(prototype, "Date")) as.Date(values) else as.POSIXct(values, tz = zone)
  }
  values <- as.double(unclass(values))
  attributes(values) <- attributes(prototype)
  values
}
