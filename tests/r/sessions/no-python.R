tryCatch(
  pdpe::estimate(low ~ age, MASS::birthwt),
  pdpe_MissingDependencyError = function(error) cat(conditionMessage(error))
)
