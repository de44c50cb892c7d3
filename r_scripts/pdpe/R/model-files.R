# Users' models on disk, and on their way to another process.

# The model in an .rds file, or in an .RData file, whose objects stay out of the workspace.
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
  model <- objects[[name]]
  # The table and settings that were saved beside the model are the ones that its call means.
  map_terms(model, function(terms) {
    home <- environment(terms) %||% globalenv()
    beside <- objects[setdiff(names(objects), c(name, if (!identical(home, globalenv())) ls(home)))]
    environment(terms) <- list2env(beside, parent = home)
    terms
  })
}

# The function that the user wrote as text.
parse_function <- function(source) {
  value <- eval(parse(text = source, keep.source = FALSE), new.env(parent = globalenv()))
  if (!is.function(value)) refuse("`predict` must be an R function of a model and new data.")
  value
}

# The workspace's objects that `code` names, and those that they name in turn.
workspace_needs <- function(code, found = list()) {
  for (name in intersect(all.names(code), ls(globalenv()))) {
    if (name %in% names(found)) next
    found[name] <- list(get(name, globalenv()))
    if (is.function(found[[name]])) found <- workspace_needs(body(found[[name]]), found)
  }
  found
}

# As bytes, with its training table and the packages and workspace objects that it relies on.
pack_model <- function(prepared) {
  model <- prepared$original
  code <- c(
    attr(prepared$terms, "variables"), if (!is.null(prepared$predict)) body(prepared$predict),
    if (!is.null(prepared$kind$refit)) c(refit_settings(prepared), row_settings(prepared))
  )
  attr(model, "pdpe_data") <- prepared$training$whole %||% attr(model, "pdpe_data")
  serialize(connection = NULL, list(
    model = model, predict = prepared$predict, packages = .packages(),
    workspace = workspace_needs(as.expression(code)), process = this_process()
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
