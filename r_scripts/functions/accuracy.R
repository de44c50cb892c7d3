# Splitting the rows, and scoring a classifier on them.

#' Sorted training rows: the same share of class 0 and of class 1.
training_rows <- function(y, share, seed) {
  with_seed(seed, sort(unlist(lapply(0:1, function(class) {
    rows <- which(y == class)
    rows[sample.int(length(rows), round(share * length(rows)))]
  }))))
}

#' Rates when a probability above 0.5 predicts class 1, and the area under the ROC curve.
classification_accuracy <- function(y, probability) {
  as_class <- function(values) factor(as.numeric(values), levels = 0:1)
  confusion <- caret::confusionMatrix(as_class(probability > 0.5), as_class(y), positive = "1")
  # Left to choose the direction, pROC would never report an area below one half.
  auc <- if (all(0:1 %in% y)) pROC::auc(y, probability, levels = 0:1, direction = "<") else NA
  list(
    accuracy = confusion$overall[["Accuracy"]],
    sensitivity = confusion$byClass[["Sensitivity"]],
    specificity = confusion$byClass[["Specificity"]],
    auc = as.numeric(auc)
  )
}
