# Values to and from Python, as tagged lists. The other half is pdpe_r/r_face/crossing.py.

tagged <- function(tag, ...) structure(list(tag = tag, ...), class = "pdpe_tagged")

# In the C locale R cannot say what a byte such as an accent is, and would send Python its code.
local_utf8 <- function(frame = parent.frame()) {
  if (Sys.getlocale("LC_CTYPE") %in% c("C", "POSIX")) {
    suppressWarnings(withr::local_locale(c(LC_CTYPE = "C.UTF-8"), .local_envir = frame))
  }
}

# A named vector is a mapping, a vector of one is a scalar, and 200 is a whole number.
to_python <- function(x) {
  if (is.null(x)) return(NULL)
  if (inherits(x, "pdpe_tagged")) return(unclass(x))
  if (inherits(x, "python.builtin.object")) return(list(tag = "object", object = x))
  if (is.function(x)) return(list(tag = "function", guarded = guarded(x)))
  if (is.data.frame(x)) {
    columns <- lapply(unname(as.list(x)), column_to_python)
    names <- as.list(enc2utf8(names(x)))
    return(list(tag = "table", names = names, columns = columns, rows = nrow(x)))
  }
  if (is.factor(x)) x <- stats::setNames(as.character(x), names(x))
  if (!is.atomic(x) && !is.list(x)) fail("An option cannot be a ", class(x)[1], ": ", deparse1(x))
  if (!is.null(names(x))) {
    if (!all(nzchar(names(x))) || anyDuplicated(names(x))) {
      fail("Give each value a name of its own in ", deparse1(x), ".")
    }
    values <- lapply(unname(as.list(x)), to_python)
    return(list(tag = "mapping", keys = as.list(enc2utf8(names(x))), values = values))
  }
  if (is.list(x) || length(x) != 1) return(lapply(x, to_python))
  scalar_to_python(as.vector(x))
}

scalar_to_python <- function(x) {
  if (is.na(x)) return(NaN)
  if (is.character(x)) return(enc2utf8(x))
  if (is.double(x) && x == round(x) && abs(x) <= .Machine$integer.max) as.integer(x) else x
}

# One value a row, which stays a column whatever its length.
as_python_column <- function(x, name = NULL) {
  tagged("column", column = column_to_python(x), name = name)
}

column_to_python <- function(x) {
  type <- if (is.factor(x)) "factor" else if (inherits(x, "POSIXct")) "time" else typeof(x)
  if (is.character(x)) x <- factor(x, unique(x[!is.na(x)]))
  list(
    type = type, values = array(as.double(x)),
    levels = as.list(enc2utf8(as.character(levels(x)))), ordered = is.ordered(x)
  )
}

# `f` as Python calls it. Failures come back as values, for Python to raise.
guarded <- function(f) {
  force(f)
  function(...) {
    failed <- function(outcome) function(why) list(outcome = outcome, message = why$message)
    tryCatch(
      list(outcome = "value", value = to_python(do.call(f, lapply(list(...), from_python)))),
      interrupt = failed("interrupt"),
      refused = failed("refused"),
      pdpe_error = failed("refused"),
      error = function(error) {
        list(outcome = "error", message = paste("R stopped with:", conditionMessage(error)))
      }
    )
  }
}

from_python <- function(x) {
  if (!is.list(x)) return(x)
  switch(x$tag,
    table = {
      columns <- lapply(x$columns, column_from_python)
      list2DF(stats::setNames(columns, unlist(x$names)), x$rows)
    },
    column = column_from_python(x$column),
    mapping = stats::setNames(lapply(x$values, from_python), unlist(x$keys)),
    list = {
      items <- lapply(x$values, from_python)
      is_single <- vapply(items, function(item) is.atomic(item) && length(item) == 1, NA)
      if (all(is_single) && !any(vapply(items, is.matrix, NA))) unlist(items) else items
    },
    object = x$object
  )
}

column_from_python <- function(column) {
  values <- as.vector(column$values)
  if (anyNA(values)) values[is.na(values)] <- NA
  levels <- as.character(unlist(column$levels))
  switch(column$type,
    character = levels[values],
    factor = structure(
      as.integer(values),
      levels = levels, class = c(if (column$ordered) "ordered", "factor")
    ),
    as.vector(values, column$type)
  )
}
