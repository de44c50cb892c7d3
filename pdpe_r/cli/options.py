"""Options that mean the same in every command."""

import click

engine = click.option(
    "--engine",
    type=click.Choice(["auto", "native", "r"]),
    default="auto",
    show_default=True,
    help="What trains the networks. R and native give the same numbers.",
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Parallel workers.  [default: all cores]",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."
)
