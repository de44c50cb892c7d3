"""`pdpe-r replicate`."""

from pathlib import Path
from typing import Any

import click

from pdpe_r.cli import options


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
@click.option("--quick", is_flag=True, help="A few replicates, for provisional verdicts.")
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
    callback=lambda _, __, text: int(text) if text and text.isdecimal() else text,
    help="Rows of each data set that go through iml itself in R; a checked replay does the rest. "
    "'all' takes days.  [default: 2; with --quick, 1]",
)
@click.option(
    "--stepmax",
    type=click.IntRange(min=2),
    metavar="N",
    help="Give up on a network after N steps.  [default: the paper's limits]",
)
@options.jobs
@options.scheduler
def command(out: Path, scenarios: tuple[str, ...], **choices: Any) -> None:
    """Repeat the published studies, and check their claims.

    Writes report.html, claims.csv, tables/ and figures/ to DIR. Each replicate is kept as it ends,
    so the same command resumes a stopped run. The engine "auto" is R if R is there.
    """
    from pdpe_r.study.replication import replicate
    from pdpe_r.study.report import print_study

    try:
        result = replicate(out, scenarios=scenarios or None, **choices)
    except KeyboardInterrupt:
        click.echo("Finished replicates are kept, and the same command resumes.", err=True)
        raise
    print_study(result)
    record = result.record
    if record["damaged"]:
        click.echo(f"Damaged, and so computed again: {', '.join(record['damaged'])}.")
    click.echo(
        f"Engine: {record['engine']}. Tasks run: {record['computed']}; already stored: "
        f"{record['resumed']}. Report: {out / 'report.html'}"
    )
