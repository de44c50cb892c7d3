"""Plots, tables and pages. This layer formats results and computes nothing."""
