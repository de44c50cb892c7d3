"""Multiple imputation that uses the outcome, and neither invents nor erases interactions."""

from pdpe_r.inference.imputation.chain import Donors, filled, impute
from pdpe_r.inference.imputation.support import unobserved_reasons

__all__ = ["Donors", "filled", "impute", "unobserved_reasons"]
