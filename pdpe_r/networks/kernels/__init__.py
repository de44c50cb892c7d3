"""R's arithmetic, compiled by numba."""
