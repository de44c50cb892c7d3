"""Effects, interaction tests, refit intervals, Shapley values and comparisons."""
