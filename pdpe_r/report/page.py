"""Self-contained HTML pages. Templates extend base.html and take `table` and `figure` from
macros.html; every value is escaped."""

from base64 import b64encode
from typing import Any

import jinja2
from matplotlib.figure import Figure

from pdpe_r.report.tables import as_cells
from pdpe_r.results.style import figure_bytes
from pdpe_r.results.text import format_cell
from pdpe_r.version import __version__


def render_page(template: str, **context: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pdpe_r.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=format_cell, cells=as_cells, address=_address)
    return environment.get_template(template).render(version=__version__, **context)


def _address(figure: Figure) -> str:
    """As an image, an SVG is sharp in print and can run nothing."""
    return "data:image/svg+xml;base64," + b64encode(figure_bytes(figure, "svg")).decode()
