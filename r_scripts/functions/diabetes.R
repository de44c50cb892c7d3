# The Pima Indians diabetes data, prepared as in the paper.

#' Replace impossible zeros by the mean of the column's other values, then z-score the features.
prepare_diabetes <- function(data) {
  for (column in c("Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI")) {
    impossible <- data[[column]] == 0
    data[[column]][impossible] <- mean(data[[column]][!impossible])
  }
  features <- setdiff(names(data), "Outcome")
  data[features] <- lapply(data[features], function(values) {
    (values - mean(values)) / stats::sd(values)
  })
  data
}
