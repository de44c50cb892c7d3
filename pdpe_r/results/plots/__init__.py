"""A result's plots."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from pdpe_r.results.plots.calibration import calibration_plot
from pdpe_r.results.plots.curves import curve_plot
from pdpe_r.results.plots.effects import forest, row_plot
from pdpe_r.results.plots.pairs import heat_map
from pdpe_r.results.plots.subgroups import subgroup_forest

PLOTS: dict[str, Callable[[Any], Figure]] = {
    "effects": forest,
    "interactions": heat_map,
    "curves": curve_plot,
    "subgroups": subgroup_forest,
    "calibration": calibration_plot,
    "rows": row_plot,
}
