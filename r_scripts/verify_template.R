# Repeats an analysis by pdpe_r in R alone: it trains the networks with neuralnet, moves each
# feature, and compares the average changes in prediction with those that Python reported.
#
#   Rscript verify.R
#
# It needs the package neuralnet, and verify_data.csv in the same folder.

plan <- NULL

# Functions

# Under Rscript the data are beside the script; under source(), in the working folder.
run_alone <- sys.nframe() == 0
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (run_alone) dirname(gsub("~+~", " ", c(script, ".")[1], fixed = TRUE)) else "."
result <- repeat_analysis(utils::read.csv(file.path(folder, "verify_data.csv")), plan)

if (run_alone) {
  print(cbind(result$effects, python = plan$python_effects), row.names = FALSE)
  if (!is.null(result$interactions)) print(result$interactions, row.names = FALSE)
  difference <- max(abs(result$effects$estimate - plan$python_effects))
  cat("Largest difference from Python's effects:", format(difference, digits = 2), "\n")
  if (!isTRUE(difference <= plan$tolerance)) stop("R and Python disagree", call. = FALSE)
}
