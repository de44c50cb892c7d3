"""Smooth functions of features, and the penalised regression on them."""
