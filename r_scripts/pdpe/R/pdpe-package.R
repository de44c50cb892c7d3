#' Effects and interactions by perturbation
#'
#' PDPE moves each feature (one SD up, or from one level to another), averages the change in the
#' outcome, and tests each pair of features for interaction.
#'
#' * [estimate()] says what the data show, with intervals.
#' * [explain()] says what a fitted model does.
#' * [two_stage()] adds the products of interacting pairs and refits.
#' * [shapley()] and [compare()] give other methods' view of a model.
#' * [fit_network()] trains the paper's network, and [replicate_paper()] repeats its studies.
#' * [report()] writes a page to share. See [pdpe_result] for tables, and [plot.pdpe_result()].
#'
#' The numbers come from the Python package `pdpe_r`; see [install_pdpe()]. No function changes
#' your random seed. dplyr also has an `explain`, so write `pdpe::explain` when both are attached.
#'
#' @section Errors:
#' An error that you can act on has the class `pdpe_error`.
#' @keywords internal
"_PACKAGE"
