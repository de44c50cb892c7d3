"""Corner means that hold in the population: cross-fitted, then corrected in one step."""

from pdpe_r.inference.correction.means import Corrected, corrected_means

__all__ = ["Corrected", "corrected_means"]
