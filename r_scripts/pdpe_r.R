# pdpe_r for R users, through reticulate. This file defines nothing in the workspace: the `$value`
# of source() is a list of the functions explain, plot and fit_network. See docs/tutorial-r.md.

local(envir = new.env(parent = .BaseNamespaceEnv), {
  #' reticulate runs conda to activate a conda environment, and fails where there is no conda, as
  #' under ./run. That environment is active already, so a link to its Python hides what it is.
  start_python <- function() {
    before <- Sys.getenv(c("RETICULATE_PYTHON", "RETICULATE_USE_MANAGED_VENV"), NA)
    on.exit({
      Sys.unsetenv(names(before))
      if (!all(is.na(before))) do.call(Sys.setenv, as.list(before[!is.na(before)]))
    })
    # reticulate's last resort is to download a Python, which would not have pdpe_r.
    Sys.setenv(RETICULATE_USE_MANAGED_VENV = "no")
    if (isTRUE(dirname(dirname(before[[1]])) == Sys.getenv("CONDA_PREFIX"))) {
      link <- file.path(tempfile("pdpe_r"), "bin", "python")
      dir.create(dirname(link), recursive = TRUE)
      file.symlink(before[[1]], link)
      Sys.setenv(RETICULATE_PYTHON = link)
    }
    reticulate::py_config()
  }

  python <- function(module) {
    if (!reticulate::py_available()) start_python()
    reticulate::import(module, convert = FALSE)
  }

  #' Run `work(hosting)` with `values` on offer to Python, and return what Python sent back.
  exchange <- function(values, work) {
    mailbox <- list2env(values, parent = emptyenv())
    before <- options(pdpe_r.mailbox = mailbox)
    on.exit(options(before))
    # reticulate draws no random numbers, but makes a seed where there is none.
    seed <- function() intersect(".Random.seed", names(globalenv()))
    if (length(seed()) == 0) on.exit(rm(list = seed(), envir = globalenv()), add = TRUE)
    tryCatch(
      work(python("pdpe_r.r.hosting")),
      python.builtin.KeyboardInterrupt = function(error) stop("Interrupted.", call. = FALSE),
      pdpe_r.errors.PdpeError = function(error) {
        stop(reticulate::py_str(error), call. = FALSE)
      }
    )
    mailbox
  }

  #' Columns of numbers, truth values, text and factors. Dates and the like cannot be moved.
  plain_columns <- function(data) {
    if (length(dim(data)) != 2) stop("`data` must be a data frame or a matrix.", call. = FALSE)
    data <- as.data.frame(data)
    is_plain <- function(x) {
      NCOL(x) == 1 && (is.numeric(x) || is.logical(x) || is.character(x) || is.factor(x))
    }
    plain <- vapply(data, is_plain, NA)
    if (!all(plain)) {
      warning("Left out, being neither numbers nor categories: ", toString(names(data)[!plain]),
              call. = FALSE)
    }
    list2DF(lapply(as.list(data)[plain], function(x) if (is.factor(x)) x else as.vector(x)))
  }

  #' R's way of writing options, as Python's: 200 is a whole number, and c(age = 10) a mapping.
  python_options <- function(options) {
    whole <- intersect(names(options), c("refits", "seed", "jobs"))
    options[whole] <- lapply(options[whole], function(x) {
      if (is.numeric(x) && all(x == round(x))) as.integer(x) else x
    })
    mappings <- intersect(names(options), c("steps", "kinds", "reference"))
    options[mappings] <- lapply(options[mappings], as.list)
    options
  }

  #' A network from `fit_network` goes back to Python, where it predicts and refits much faster.
  receive_model <- function(model, predict, hosting, for_workers) {
    native <- attr(model, "pdpe_r")
    if (is.null(native) || !is.null(predict) || !identical(native$weights, model$weights)) {
      return(hosting$receive_model(for_workers))
    }
    python("pdpe_r")$Network$from_dict(python("json")$loads(native$json))
  }

  explain <- function(model, data, y = NULL, ..., predict = NULL, fit = NULL) {
    if (is.character(y) && length(y) == 1) {
      if (!y %in% colnames(data)) stop("`data` has no column '", y, "'.", call. = FALSE)
      outcome <- as.data.frame(data)[y]
      data <- data[, colnames(data) != y, drop = FALSE]
    } else {
      outcome <- if (!is.null(y)) data.frame(y = y)
    }
    offered <- list(
      model = model, data = plain_columns(data), predict = predict, fit = fit,
      y = if (!is.null(outcome)) plain_columns(outcome)
    )
    options <- python_options(list(...))
    received <- exchange(offered, function(hosting) {
      # An R function cannot be sent to other processes.
      if (!is.null(fit)) options[c("fit", "jobs")] <- list(hosting$receive_fit(), 1L)
      fitted <- receive_model(model, predict, hosting, for_workers = isTRUE(options$refits > 0))
      inputs <- list(fitted, hosting$receive("data"), hosting$receive("y"))
      result <- do.call(python("pdpe_r")$explain, c(inputs, options))
      for (table in c("effects", "interactions", "joint")) hosting$send(table, result[table])
      for (text in c("summary", "methods")) hosting$send(text, result[text]())
      hosting$send("quantity", python("pdpe_r.results.wording")$quantity(result))
    })
    mget(c("effects", "interactions", "joint", "summary", "methods", "quantity"), received)
  }

  plot <- function(result) {
    effects <- result$effects
    label <- paste0(effects$feature, ": ", effects$contrast)
    effects$label <- factor(label, unique(label[order(abs(effects$estimate))]))
    figure <- ggplot2::ggplot(effects, ggplot2::aes(estimate, label)) +
      ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
      ggplot2::geom_linerange(
        ggplot2::aes(xmin = conf_low, xmax = conf_high),
        colour = "#0072B2", na.rm = TRUE
      ) +
      ggplot2::geom_point(colour = "#0072B2", size = 2) +
      ggplot2::labs(x = paste("Average change in", result$quantity), y = NULL) +
      ggplot2::theme_minimal()
    if (is.null(effects$group)) figure else figure + ggplot2::facet_wrap("group")
  }

  fit_network <- function(formula, data, ...) {
    frame <- stats::model.frame(formula, data, na.action = stats::na.pass)
    inputs <- frame[-1]
    if (!all(names(inputs) %in% names(data)) || !all(vapply(inputs, is.numeric, NA)) ||
          any(attr(stats::terms(frame), "order") > 1)) {
      stop("As in neuralnet, the formula must add up numeric columns of `data`. ",
           "Code factors and products with model.matrix() first.", call. = FALSE)
    }
    options <- python_options(list(...))
    offered <- list(x = plain_columns(inputs), y = plain_columns(frame[1]))
    received <- exchange(offered, function(hosting) {
      inputs <- list(hosting$receive("x"), hosting$receive("y"))
      network <- do.call(python("pdpe_r")$fit_network, c(inputs, options))
      hosting$send("network", network$to_r())
      hosting$send("positive", network$target_$modelled)
      hosting$send("json", python("json")$dumps(network$to_dict()))
    })
    network <- received$network
    network$call <- match.call()
    y <- if (network$linear.output) frame[[1]] else frame[[1]] == received$positive
    errors <- network$err.fct(stats::predict(network, inputs), as.vector(y))
    network$result.matrix["error", ] <- sum(errors, na.rm = TRUE)
    structure(network, pdpe_r = list(json = received$json, weights = network$weights))
  }

  list(explain = explain, plot = plot, fit_network = fit_network)
})
