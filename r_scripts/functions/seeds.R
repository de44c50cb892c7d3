# Random numbers that neither depend on nor disturb those of the surrounding R session.

#' Evaluate `code`, then put the generator back as it was.
keeping_seed <- function(code) {
  state <- get0(".Random.seed", globalenv(), inherits = FALSE)
  kinds <- RNGkind()
  on.exit(
    if (is.null(state)) {
      # With no state to carry them, the kinds must be set by name. That makes a state.
      suppressWarnings(RNGkind(kinds[1], kinds[2], kinds[3]))
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", state, globalenv()) # nolint: object_name_linter.
    }
  )
  code
}

#' Evaluate `code` after `set.seed(seed)` on R's default generators, whichever are in use.
with_seed <- function(seed, code) {
  keeping_seed({
    set.seed(seed, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")
    code
  })
}

#' `n` draws of each kind that the native engine repeats, from one stream.
random_draws <- function(n, seed) {
  with_seed(seed, list(
    runif = stats::runif(n),
    rnorm = stats::rnorm(n),
    rbinom = stats::rbinom(n, 1, 0.5),
    sample = sample.int(n),
    "sample with replacement" = sample.int(1e6, n, replace = TRUE)
  ))
}
