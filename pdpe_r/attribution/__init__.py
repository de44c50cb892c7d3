"""Shapley values, LIME, and their comparison with PDPE."""
