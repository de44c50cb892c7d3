# One scenario of the paper, or its diabetes analysis, in R alone.

usage <- "Usage: Rscript replicate.R STUDY --out FOLDER [--replicates N] [--iml-rows N|all]
                           [--stepmax N]

STUDY is 1-1, 1-2, 2-1, 2-2, 3-1, 3-2 or diabetes. FOLDER must be new or empty.
  --replicates  Data sets to simulate, or the most diabetes splits to try (100).
  --iml-rows    Rows of each data set that go through iml itself (2). A replay of its draws
                gives the same values for the others.
  --stepmax     Steps after which a fit is left out (1e8; 1e5 for diabetes)."

fail <- function(...) {
  message(...)
  quit(status = 1)
}

read_options <- function(words) {
  flags <- words[-1][c(TRUE, FALSE)]
  known <- c("--out", "--replicates", "--iml-rows", "--stepmax")
  if (length(words) %% 2 == 0 || !all(flags %in% known) || !"--out" %in% flags) fail(usage)
  options <- as.list(words[-1][c(FALSE, TRUE)])
  names(options) <- chartr("-", "_", substring(flags, 3))
  for (name in setdiff(names(options), "out")) {
    all_rows <- name == "iml_rows" && options[[name]] == "all"
    value <- if (all_rows) Inf else suppressWarnings(as.numeric(options[[name]]))
    least <- if (name == "iml_rows") 0 else 1
    if (!isTRUE(value >= least && value == round(value))) {
      fail("Error: --", chartr("_", "-", name), " must be a whole number of ", least, " or more.")
    }
    options[[name]] <- value
  }
  options
}

# Rscript writes a space in the script's path as ~+~.
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
here <- dirname(gsub("~+~", " ", script, fixed = TRUE))
for (file in list.files(file.path(here, "functions"), "[.]R$", full.names = TRUE)) source(file)

words <- commandArgs(trailingOnly = TRUE)
if (any(words %in% c("-h", "--help"))) {
  cat(usage, "\n")
  quit()
}
study <- words[1]
if (!study %in% c(scenario_names, "diabetes")) fail(usage)
settings <- read_options(words)
out <- settings$out
settings$out <- NULL
dir.create(out, recursive = TRUE, showWarnings = FALSE)
if (!dir.exists(out) || length(dir(out, all.files = TRUE, no.. = TRUE)) > 0) {
  fail("Error: ", out, " is not an empty folder. Choose another.")
}

exhibits <- tryCatch(
  {
    # Better to miss it now than after the last replicate.
    loadNamespace("ggplot2")
    if (study == "diabetes") {
      # The package is beside this folder in a checkout, and around it once installed.
      places <- file.path(here, c("../pdpe_r", ".."), "study/data/diabetes.csv")
      names(settings) <- sub("replicates", "splits", names(settings))
      data <- utils::read.csv(Find(file.exists, places))
      diabetes_exhibits(do.call(run_diabetes, c(list(data), settings)))
    } else {
      scenario_exhibits(study, do.call(run_scenario, c(study, settings)))
    }
  },
  error = function(error) fail("Error: ", conditionMessage(error))
)
write_exhibits(exhibits, out)
for (name in grep("^table_[0-9]|accuracy", names(exhibits$tables), value = TRUE)) {
  cat("\n", name, "\n", sep = "")
  print(exhibits$tables[[name]], digits = 3, row.names = FALSE)
}
cat("\nTables and figures are in", out, "\n")
