#' Write a report
#'
#' Writes `report.html`, one page that needs no other file, with the tables beside it as CSV.
#'
#' @param result A result of [estimate()], [explain()] or [two_stage()]. It may have been saved.
#' @param folder The folder to write in. It is made if need be.
#' @param word,latex Also write the tables for Word, or for LaTeX. Word needs the Python package
#'   python-docx.
#' @param figures Also write each figure as a file.
#' @param rows Also write each row's own effects.
#' @param overwrite Replace an earlier report in `folder`, and nothing else.
#' @param title The page's title.
#' @param units The columns' units, such as `c(age = "years")`.
#' @param time_unit The unit of the horizon or of person-time, such as `"days"`.
#' @inheritParams estimate
#' @return The page's path, invisibly, for [utils::browseURL()].
#' @examples
#' model <- glm(low ~ age + lwt + smoke, binomial, MASS::birthwt)
#' page <- report(explain(model), tempfile(), units = c(age = "years", lwt = "lb"))
#' @export
report <- function(result, folder, word = FALSE, latex = FALSE, figures = FALSE, rows = FALSE,
                   overwrite = FALSE, title = NULL, labels = NULL, units = NULL, time_unit = NULL) {
  local_utf8()
  options <- options_of("result")
  stored <- attr(result, "stored") %||%
    fail("`result` must be a result of estimate(), explain() or two_stage().")
  options$folder <- as_path(folder, "folder")
  invisible(call_python("report", c(list(stored = tagged("object", object = stored)), options)))
}

as_path <- function(path, name) {
  if (!is.character(path) || !isTRUE(!is.na(path))) fail("`", name, "` must be one path.")
  path.expand(path)
}
