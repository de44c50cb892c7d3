library(testthat)
library(pdpe)

test_check("pdpe", stop_on_warning = TRUE)
