#' Replicate the paper
#'
#' Repeats the paper's studies and judges each of its claims. The numbers are those that R's own
#' neuralnet and iml give from the same seeds.
#'
#' @param out A folder for the report, tables and figures. It keeps each replicate as it ends, so
#'   the same call resumes a stopped run. Without it, nothing is kept on disk.
#' @param study `"all"`, `"simulation"`, `"diabetes"` or `"breast-cancer"`.
#' @param quick Run a few replicates only.
#' @param replicates The number of data sets for each scenario, and of diabetes splits.
#' @param scenarios Some of the paper's six by name, such as `"2-1"`, or TOML files of your own.
#' @param hidden,threshold The networks' units and their stopping rule, in place of the paper's.
#' @param stepmax The steps after which a fit is left out and reported.
#' @inheritParams estimate
#' @return A [pdpe_result] with `claims`, each with its verdict, and `tables`, a list of the paper's
#'   tables as data frames.
#' @examples
#' study <- replicate_paper(scenarios = "2-1", replicates = 2, jobs = 1)
#' study$tables$table_3
#' @export
replicate_paper <- function(out = NULL, study = NULL, quick = FALSE, replicates = NULL,
                            scenarios = NULL, hidden = NULL, threshold = NULL, stepmax = NULL,
                            jobs = NULL, scheduler = NULL, progress = NULL) {
  local_utf8()
  options <- options_of(NULL)
  if (!is.null(out)) options$out <- as_path(out, "out")
  new_result(call_python("replicate_paper", options), "pdpe_replication")
}
