births <- with(MASS::birthwt, data.frame(
  age, lwt, smoke,
  race = factor(race, labels = c("white", "black", "other")),
  low = factor(low, labels = c("no", "yes"))
))
model <- glm(low ~ age + lwt + smoke + race, binomial, births)

# A value that has been to Python and back.
round_trip <- function(value) {
  python_door()
  crossing <- reticulate::import("pdpe_r.r_face.crossing", convert = FALSE)
  from_python(reticulate::py_to_r(crossing$to_r(crossing$from_r(to_python(value)))))
}

# The same analysis as a Python user runs it. The table goes through a file, not our crossing.
in_python <- function(verb, data, outcome, ...) {
  python_door()
  file <- withr::local_tempfile(fileext = ".csv")
  exact <- function(x) if (is.double(x)) sprintf("%.17g", x) else x
  utils::write.csv(lapply(data, exact), file, row.names = FALSE)
  pandas <- reticulate::import("pandas", convert = FALSE)
  table <- pandas$read_csv(file, float_precision = "round_trip")
  pdpe_r <- reticulate::import("pdpe_r", convert = FALSE)
  reticulate::py_get_attr(pdpe_r, verb)(table$drop(columns = outcome), table[outcome], ...)
}

expect_same_numbers <- function(ours, theirs, tables = c("effects", "interactions")) {
  for (table in tables) {
    expect_gt(nrow(ours[[table]]), 0)
    for (column in setdiff(names(Filter(is.double, ours[[table]])), "group")) {
      values <- reticulate::py_get_attr(theirs, table)[column]$to_numpy(dtype = "float")
      expected <- as.vector(reticulate::py_to_r(values))
      expect_equal(ours[[table]][[column]], expected, tolerance = 1e-12, label = column)
    }
  }
}
