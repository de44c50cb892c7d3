"""A calibrated test, on the data alone, of whether two features interact."""

from pdpe_r.inference.pair_tests.table import DESCRIPTION, pair_p_values

__all__ = ["DESCRIPTION", "pair_p_values"]
