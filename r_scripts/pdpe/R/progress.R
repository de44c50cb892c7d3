# Progress, drawn on one line of the console.

is_watched <- function() {
  (interactive() || isatty(stderr())) && !isTRUE(getOption("knitr.in.progress"))
}

# A function that redraws the line. With no arguments it wipes it.
progress_line <- function() {
  shown <- 0
  function(description = NULL, share = NULL, detail = NULL) {
    bar <- if (!is.null(share)) {
      filled <- round(20 * min(share, 1))
      sprintf("[%s%s] %3.0f%%", strrep("=", filled), strrep(" ", 20 - filled), 100 * share)
    }
    line <- strtrim(paste(c(description, bar, detail), collapse = " "), getOption("width") - 1)
    cat("\r", formatC(line, width = -shown), if (!nzchar(line)) "\r", sep = "", file = stderr())
    shown <<- nchar(line, "width")
    NULL
  }
}
