"""`pdpe-r validate`."""

import click


@click.command("validate")
@click.option("--seed", type=int, help="Repeat the run that printed this seed.  [default: fresh]")
@click.option("--quick", is_flag=True, help="Fewer rows and shorter fits.")
def command(seed: int | None, quick: bool) -> None:
    """Run Python and live R side by side on fresh data. Exits with 1 on any mismatch."""
    from pdpe_r.report.tables import print_table
    from pdpe_r.study.validation import validate

    result = validate(seed, quick=quick)
    print_table(result.shown(), "Python against R, on six scenarios and the diabetes data")
    click.echo(result.verdict)
    if not result.agrees:
        raise SystemExit(1)
