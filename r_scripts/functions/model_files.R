# Users' models on disk, and on their way to another process.

#' The model in an .rds file, or in an .RData file, whose objects stay out of the workspace.
read_model <- function(path, name = NULL) {
  if (grepl("[.]rds$", path, ignore.case = TRUE)) return(readRDS(path))
  saved <- new.env()
  load(path, envir = saved)
  objects <- mget(ls(saved), saved)
  models <- names(Filter(function(object) !is.null(model_kind(object)), objects))
  if (length(objects) == 1) models <- names(objects)
  if (is.null(name) && length(models) == 1) name <- models
  if (!isTRUE(name %in% names(objects))) {
    refuse("Say which object is the model: pass `name`, as one of ", toString(names(objects)), ".")
  }
  objects[[name]]
}

#' The function that the user wrote as text.
parse_function <- function(source) {
  value <- eval(parse(text = source, keep.source = FALSE), new.env(parent = globalenv()))
  if (!is.function(value)) refuse("`predict` must be an R function of a model and new data.")
  value
}

#' The workspace's objects that `code` names, and those that they name in turn.
workspace_needs <- function(code, found = list()) {
  for (name in intersect(all.names(code), ls(globalenv()))) {
    if (name %in% names(found)) next
    found[name] <- list(get(name, globalenv()))
    if (is.function(found[[name]])) found <- workspace_needs(body(found[[name]]), found)
  }
  found
}

#' As bytes, with the packages and workspace objects that its call and `predict` rely on.
pack_model <- function(model, predict = NULL) {
  settings <- if (!is.null(model_kind(model))) model_settings(model)
  formula <- if (is.list(model) && !is.null(model$terms)) model$terms[[3]]
  code <- as.expression(c(settings, formula, if (!is.null(predict)) body(predict)))
  serialize(connection = NULL, list(
    model = model, predict = predict, packages = .packages(), workspace = workspace_needs(code),
    process = this_process()
  ))
}

this_process <- function() c(Sys.info()[["nodename"]], Sys.getpid())

unpack_model <- function(bytes) {
  packed <- unserialize(bytes)
  if (!identical(packed$process, this_process())) {
    for (package in rev(packed$packages)) {
      require(package, character.only = TRUE, quietly = TRUE, warn.conflicts = FALSE)
    }
    list2env(packed$workspace[setdiff(names(packed$workspace), ls(globalenv()))], globalenv())
  }
  packed
}
