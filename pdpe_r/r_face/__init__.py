"""Python's side of the R package in `r_scripts/pdpe`, which calls it through reticulate."""

# The R package refuses any other number. Raise it in both when what crosses between them changes.
INTERFACE = 1
