"""Observed outcomes against held-out predictions."""

from textwrap import fill

import numpy as np
from matplotlib.figure import Figure

from pdpe_r.errors import InputError
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.style import BLUE, GREY, GRID, INK, as_text, new_figure
from pdpe_r.results.text import format_fixed, with_interval
from pdpe_r.results.units import capital, interval_name, units_of


def calibration_plot(result: EffectTables) -> Figure:
    if not isinstance(result, EstimationTables):
        raise InputError("Calibration needs held-out predictions: plot a result of `estimate`.")
    units, calibration = units_of(result, of_outcome=True), result.calibration
    values = units.factor * calibration.groups.drop(columns="rows")
    figure, axes = new_figure(4.4, 4.3)
    axes.vlines(values["predicted"], values["conf_low"], values["conf_high"], BLUE, linewidth=1.2)
    axes.plot(values["predicted"], values["observed"], "o", color=BLUE, markersize=5, clip_on=False)
    limits = np.clip(
        [np.min([axes.get_xlim(), axes.get_ylim()]), np.max([axes.get_xlim(), axes.get_ylim()])],
        *(units.factor * np.array(result.sample.family.bounds)),
    )
    axes.plot(limits, limits, "--", color=GREY, linewidth=1, zorder=1)
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    axes.grid(color=GRID)
    axes.set_xlabel(units.in_heading(f"Predicted {units.noun}"))
    axes.set_ylabel(units.in_heading(f"Observed {units.noun}"))
    axes.set_title(fill(as_text(capital(units.quantity), 100), 50), fontsize=9.5, color=INK)
    slope = calibration.slope, calibration.slope_low, calibration.slope_high
    if text := with_interval(lambda value: format_fixed(value, 2), *slope):
        note = f"Slope ({interval_name(result)})\n{text}"
        axes.text(0.04, 0.97, note, transform=axes.transAxes, va="top", fontsize=8.5, color=INK)
    return figure
