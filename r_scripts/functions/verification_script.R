# Writing the stand-alone script of `pdpe-r explain --verify-r`, and running it.

#' Fill in verify_template.R. Users' text enters only as strings that R itself has quoted.
write_verification_script <- function(plan, scripts, path) {
  read <- function(...) c(readLines(file.path(scripts, ...)), "")
  # With \u escapes the script reads the same in any locale. They cannot mix with octal ones.
  plan <- rapply(plan, function(text) gsub("[[:cntrl:]]", " ", text), "character", how = "replace")
  literal <- deparse(plan, width.cutoff = 70, control = c("niceNames", "keepNA", "digits17"))
  literal <- iconv(enc2utf8(literal), "UTF-8", "ASCII", sub = "c99")
  parts <- list(
    "plan <- NULL" = c("plan <-", paste0("  ", trimws(literal, "right"))),
    "# Functions" = c(
      if ("network.R" %in% plan$scripts) read("pdpe", "R", "model-network-object.R"),
      unlist(lapply(plan$scripts, function(file) read("functions", file)))
    )
  )
  lines <- lapply(read("verify_template.R"), function(line) {
    if (line %in% names(parts)) parts[[line]] else line
  })
  writeLines(unlist(lines), path)
}

run_verification_script <- function(path) {
  home <- new.env(parent = .BaseNamespaceEnv)
  source(path, local = home, chdir = TRUE)
  home$result
}
