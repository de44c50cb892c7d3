# The R package in pdpe/, with nothing installed. This file defines nothing in the workspace: the
# `$value` of source() is a list of the package's functions. See docs/tutorial-r.md.

local(envir = new.env(parent = .BaseNamespaceEnv), {
  sourcing <- Filter(function(frame) is.character(frame$ofile), sys.frames())
  here <- rev(sourcing)[[1]]
  folder <- if (isTRUE(here$chdir)) "." else dirname(here$ofile)
  code <- new.env(parent = .BaseNamespaceEnv)
  for (file in Sys.glob(file.path(folder, "pdpe", "R", "*.R"))) sys.source(file, code)

  declared <- parseNamespaceFile("pdpe", folder)
  apply(declared$S3methods, 1, function(method) {
    package <- if (is.na(method[4])) "base" else method[4]
    register <- function(...) {
      implementation <- code[[paste(method[1], method[2], sep = ".")]]
      registerS3method(method[1], method[2], implementation, asNamespace(package))
    }
    if (isNamespaceLoaded(package)) register() else setHook(packageEvent(package), register)
  })
  c(mget(intersect(declared$exports, names(code)), code), plot = code$figure_of)
})
