"""`pdpe-r replicate`."""

from pathlib import Path
from typing import Any

import click

from pdpe_r.cli import options


def _whole(text: str) -> int | str:
    """Any other text is left for `replicate` to accept or to explain."""
    return int(text) if text.strip().isdecimal() else text


@click.command("replicate")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="A new folder, or that of a run to resume.",
)
@click.option(
    "--study",
    type=click.Choice(["all", "simulation", "diabetes", "breast-cancer"]),
    help="What to repeat.  [default: all; with --scenarios, simulation]",
)
@click.option("--quick", is_flag=True, help="Five replicates, which leave most claims undecided.")
@click.option(
    "--replicates",
    type=click.IntRange(min=1),
    metavar="N",
    help="Replicates of each scenario, and diabetes splits.  [default: 100; with --quick, 5]",
)
@click.option(
    "--scenarios",
    multiple=True,
    metavar="FILE.toml|NAME",
    help="Your own scenarios, or one of the paper's such as 2-1, in place of all six. Repeatable.",
)
@options.engine
@click.option(
    "--iml-rows",
    metavar="N|all",
    callback=lambda _, __, text: text and _whole(text),
    help="Rows of each data set that go through iml itself in R; a checked replay does the rest. "
    "Implies --engine r. 'all' takes days.  [default: 2; with --quick, 1]",
)
@click.option(
    "--stepmax",
    type=click.IntRange(min=2),
    metavar="N",
    help="Give up on a network after N steps.  [default: the paper's limits]",
)
@click.option(
    "--threshold",
    type=click.FloatRange(min=0, min_open=True),
    metavar="X",
    help="Train until no gradient is above X.  [default: the paper's 0.05; diabetes, 0.01]",
)
@click.option(
    "--hidden",
    metavar="N[,N...]",
    callback=lambda _, __, text: text and [_whole(units) for units in text.split(",")],
    help="Units of each hidden layer, or 0 for none.  [default: the paper's 2]",
)
@options.jobs
@options.scheduler
def command(out: Path, scenarios: tuple[str, ...], **choices: Any) -> None:
    """Repeat the published studies, and check their claims.

    Writes report.html, claims.csv, tables/ and figures/ to DIR. Each replicate is kept as it ends,
    so the same command resumes a stopped run. With R there, the engine "auto" has R repeat the
    first replicates of every part, and must match it; "r" does everything in R.
    """
    from pdpe_r.study.replication import replicate
    from pdpe_r.study.screen import screen

    try:
        result = replicate(out, scenarios=scenarios or None, **choices)
    except KeyboardInterrupt:
        click.echo("Finished replicates are kept, and the same command resumes.", err=True)
        raise
    click.echo(screen(result))
    record = result.record
    if record["damaged"]:
        click.echo(f"Damaged, and so computed again: {', '.join(record['damaged'])}.")
    click.echo(f"Tasks run: {record['computed']}; already stored: {record['resumed']}.")
    click.echo(f"Report, with every table and figure: {out / 'report.html'}")
