# Repeats an analysis by pdpe_r in R alone: it fits the model, moves each feature, and compares
# every number with the one that Python reported.
#
#   Rscript verify.R
#
# It needs verify_data.csv in the same folder and, for networks, the package neuralnet.

plan <- NULL

# Functions

# Under Rscript the data are beside the script; under source(), in the working folder.
run_alone <- sys.nframe() == 0
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (run_alone) dirname(gsub("~+~", " ", c(script, ".")[1], fixed = TRUE)) else "."
result <- get(plan$run)(utils::read.csv(file.path(folder, "verify_data.csv")), plan)

if (run_alone) {
  difference <- 0
  for (name in names(plan$python)) {
    cat("\n", name, "\n", sep = "")
    print(result[[name]], row.names = FALSE, digits = 4)
    for (column in names(plan$python[[name]])) {
      python <- plan$python[[name]][[column]]
      scale <- if (grepl("ratio", column)) log else identity
      gaps <- scale(result[[name]][[column]][!is.na(python)]) - scale(python[!is.na(python)])
      difference <- max(difference, abs(gaps))
    }
  }
  cat("\nLargest difference from Python:", format(difference, digits = 2), "\n")
  if (!isTRUE(difference <= plan$tolerance)) stop("R and Python disagree", call. = FALSE)
}
