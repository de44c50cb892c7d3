# What Python needs in order to call the other functions safely.

#' Call a function of ours by name, and return its value or its failure, with its warnings.
guarded_call <- function(name, arguments) {
  warnings <- character()
  failed <- function(kind, text) list(kind = kind, text = text)
  outcome <- keeping_seed(tryCatch(
    withCallingHandlers(
      # Naming the arguments keeps their data out of the call, which R may deparse or store.
      list(kind = "value", value = do.call(
        name, sapply(names(arguments), as.name, simplify = FALSE),
        envir = list2env(arguments, parent = parent.env(environment()))
      )),
      warning = function(warning) {
        warnings <<- union(warnings, conditionMessage(warning))
        tryInvokeRestart("muffleWarning")
      },
      message = function(message) tryInvokeRestart("muffleMessage")
    ),
    interrupt = function(interrupt) failed("interrupt", ""),
    refused = function(error) failed("refused", conditionMessage(error)),
    packageNotFoundError = function(error) failed("package", error$package),
    error = function(error) failed("error", conditionMessage(error))
  ))
  list(outcome$kind, outcome$value, outcome$text, warnings)
}

#' An R function that runs the Python function registered under `key`.
python_function <- function(dispatch, key) {
  force(key)
  function(...) {
    result <- dispatch(key, list(...))
    if (is.null(result)) stop("the Python function failed")
    result[[1]]
  }
}

#' Versions of R and of `packages`, NA where one is not installed. Nothing is loaded.
installed_versions <- function(packages) {
  versions <- lapply(packages, function(package) {
    suppressWarnings(as.character(utils::packageDescription(package, fields = "Version")))
  })
  stats::setNames(c(as.character(getRversion()), versions), c("R", packages))
}
