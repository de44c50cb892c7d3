"""Features, perturbation and the paper's test, on numpy, pandas and scipy alone."""
