# Finding Python, and the one call into it. The other half is pdpe_r/r_face.

# As INTERFACE in pdpe_r/r_face/__init__.py.
python_interface <- 1L
python_environment <- "r-pdpe"

#' Install the Python side
#'
#' Makes a virtual environment and has pip download and install `pdpe_r` into it, with what it
#' depends on. Nothing else in this package downloads anything. It needs Python 3.11 or later;
#' if you have none, see [reticulate::install_python()].
#'
#' Python is found in reticulate's usual order, so you may instead run `pip install` yourself and
#' name that Python with `RETICULATE_PYTHON` or [reticulate::use_virtualenv()].
#'
#' @param source What pip installs: the folder of a clone of pdpe_r, a wheel, or a `git+` URL. By
#'   default, the repository and commit that remotes installed this package from.
#' @param envname The environment. The default one is found with no further setting.
#' @param ... Passed to [reticulate::virtualenv_create()], such as `python`.
#' @return The path of the environment's Python, invisibly.
#' @examples
#' \dontrun{
#' install_pdpe("~/pdpe_r")
#' }
#' @export
install_pdpe <- function(source = NULL, envname = "r-pdpe", ...) {
  source <- source %||% own_repository() %||%
    fail("Say where pdpe_r is: install_pdpe(\"path/to/a/clone\"), or give its git+ URL.")
  if (file.exists(source)) {
    source <- normalizePath(source)
  } else if (!grepl("://", source, fixed = TRUE)) {
    # pip would look the name up in a public index, where anyone may have taken it.
    fail("`source` must be a folder, a file or a URL, and '", source, "' is none of these.")
  }
  if (!reticulate::virtualenv_exists(envname)) {
    reticulate::virtualenv_create(envname, ..., version = ">=3.11", packages = FALSE)
  }
  reticulate::virtualenv_install(envname, source)
  if (reticulate::py_available()) message("Restart R to use it.")
  invisible(reticulate::virtualenv_python(envname))
}

own_repository <- function(about = suppressWarnings(utils::packageDescription("pdpe"))) {
  address <- switch(
    part_of(about, "RemoteType") %||% "none",
    github = paste0("https://github.com/", about$RemoteUsername, "/", about$RemoteRepo),
    git = , xgit = , git2r = about$RemoteUrl
  )
  if (is.null(address)) return(NULL)
  # git also takes a bare path, and user@host:path. pip needs a URL.
  if (dir.exists(address)) address <- paste0("file://", normalizePath(address, "/"))
  address <- sub("^([^/:]+@[^/:]+):", "ssh://\\1/", address)
  if (grepl("://", address, fixed = TRUE)) paste0("git+", address, "@", about$RemoteSha)
}

fail <- function(..., class = NULL) {
  stop(errorCondition(paste0(...), class = c(class, "pdpe_error")))
}

# Run a verb of pdpe_r/r_face/verbs.py.
call_python <- function(verb, arguments) {
  sent <- to_python(stated_only(arguments))
  # A handler of the caller's would jump over Python's frames, so conditions wait until the end.
  warnings <- messages <- character()
  reply <- with_own_seed(arguments[["seed"]], {
    door <- python_door()
    withCallingHandlers(
      from_python(door(verb, sent, to_python(progress_line()))),
      warning = function(warning) {
        warnings <<- union(warnings, conditionMessage(warning))
        tryInvokeRestart("muffleWarning")
      },
      message = function(message) {
        messages <<- union(messages, conditionMessage(message))
        tryInvokeRestart("muffleMessage")
      }
    )
  })
  for (text in messages) message(text, appendLF = FALSE)
  for (text in union(warnings, reply$warnings)) warning(text, call. = FALSE)
  if (!is.null(reply$error)) fail(reply$error$message, class = paste0("pdpe_", reply$error$type))
  reply$value
}

# A user's own `fit` or `predict` may draw random numbers. Python refuses a bad seed.
with_own_seed <- function(seed, code) {
  is_usable <- is.numeric(seed) && length(seed) == 1 && is.finite(seed)
  withr::with_seed(
    if (is_usable) seed %% .Machine$integer.max else 0, code,
    .rng_kind = "Mersenne-Twister", .rng_normal_kind = "Inversion", .rng_sample_kind = "Rejection"
  )
}

python_door <- function() {
  if (!reticulate::py_available()) start_python()
  face <- tryCatch(reticulate::import("pdpe_r.r_face"), error = function(error) NULL)
  if (!identical(face$INTERFACE, python_interface)) {
    problem <- if (reticulate::py_module_available("pdpe_r")) "another version of" else "no"
    without_python("The Python at ", reticulate::py_exe(), " has ", problem, " pdpe_r.")
  }
  tryCatch(
    reticulate::import("pdpe_r.r_face.calling")$call,
    python.builtin.ImportError = function(error) {
      without_python("pdpe_r cannot be loaded by ", reticulate::py_exe(), ": ", first_line(error))
    }
  )
}

start_python <- function() {
  # reticulate's last resort is to download a Python, which the user may ask for by py_require().
  if (!any(grepl("pdpe", reticulate::py_require()$packages))) {
    withr::local_envvar(RETICULATE_USE_MANAGED_VENV = "no")
  }
  # reticulate runs conda to activate a conda environment, and fails where there is no conda. One
  # that is active needs none, so a link to its Python hides what it is.
  python <- Sys.getenv("RETICULATE_PYTHON")
  if (nzchar(python) && dirname(dirname(python)) == Sys.getenv("CONDA_PREFIX")) {
    link <- file.path(tempfile("pdpe"), "bin", "python")
    dir.create(dirname(link), recursive = TRUE)
    file.symlink(python, link)
    withr::local_envvar(RETICULATE_PYTHON = link)
  }
  reticulate::import("pdpe_r", delay_load = list(environment = python_environment))
  tryCatch(reticulate::py_config(), error = function(error) {
    without_python("Python could not be started: ", first_line(error))
  })
}

first_line <- function(error) sub("[.]?(\n.*)?$", ".", conditionMessage(error))

without_python <- function(...) {
  source <- if (is.null(own_repository())) "\"path/to/a/clone/of/pdpe_r\""
  is_named <- nzchar(Sys.getenv("RETICULATE_PYTHON"))
  fail(
    ..., "\nRun install_pdpe(", source, ")", if (is_named) ", unset RETICULATE_PYTHON",
    " and restart R.",
    class = "pdpe_MissingDependencyError"
  )
}
