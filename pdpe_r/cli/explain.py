"""`pdpe-r explain`: its options."""

import shlex
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from pdpe_r.cli import options

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
# The help's sections, each by its first option.
SECTIONS = {
    "target": "Options",
    "features": "Columns and rows",
    "focus": "Analysis",
    "as_json": "Output",
    "sheet": "Reading the file, where detection is not enough",
}
# A reproducing command leaves out where the work ran, and overwrites nothing.
INCIDENTAL = {"jobs", "scheduler", "overwrite", "as_json"}
ALWAYS_STATED = {"seed"}


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if parameter.name in SECTIONS:
                records = sections[SECTIONS[parameter.name]] = []
            if record := parameter.get_help_record(ctx):
                records.append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def _repeatable(name: str, metavar: str, help: str, **more: Any) -> Callable[..., Any]:
    return click.option(name, metavar=metavar, multiple=True, help=help, **more)


def _separator(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    if text is not None and len((text := SEPARATOR_NAMES.get(text, text)).encode()) != 1:
        raise click.BadParameter("give one character, 'tab' or 'space'.")
    return text


@click.command("explain", cls=SectionedCommand)
@click.argument("file", type=FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The outcome.")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder for report.html, effects.csv and interactions.csv.",
)
@_repeatable("--positive", "CLASS", "The class or classes to explain, unless 0/1 or yes/no says.")
@click.option(
    "--model",
    type=FILE,
    metavar="PATH",
    help="Explain this fitted model: our .json, an R .rds, or a .joblib or .pkl file. Loading an "
    "R or joblib model runs its code, so use only files that you trust.",
)
@click.option("--train", type=FILE, metavar="FILE", help="The rows that --model was fitted to.")
@_repeatable("--derived", "COLUMN=FORMULA", "An input of --model that moves with others.")
@click.option("--no-derived", is_flag=True, help="Move each input of --model alone.")
@click.option("--time", metavar="COLUMN", help="Follow-up time, or a count's person-time.")
@click.option(
    "--horizon", metavar="TIME", help="Give effects on the risk by then, such as '5 years'."
)
@click.option(
    "--family",
    type=click.Choice(["binary", "continuous", "count"]),
    help="The kind of outcome, where its values do not decide it.",
)
@click.option("--overwrite", is_flag=True, help="Replace earlier results in DIR, and nothing else.")
@_repeatable("--features", "COLUMN", "Use only these columns, and ask about none of them.")
@_repeatable("--kind", "COLUMN=KIND", "continuous, binary or categorical.")
@_repeatable("--reference", "COLUMN=LEVEL", "The level that the others are compared with.")
@_repeatable("--step", "COLUMN=SIZE", "Such as age=10 or 'age=10 years'.  [default: 1 SD]")
@_repeatable("--exclude", "COLUMN", "Leave a column out.")
@_repeatable("--missing", "[COLUMN=]VALUE", "A value that means missing, such as bmi=0.")
@_repeatable("--keep", "COLUMN", "Use a column that would be left out or asked about.")
@_repeatable("--label", "COLUMN=TEXT", "The name to show for a column.")
@click.option("--complete-rows", is_flag=True, help="Leave out rows with gaps; impute nothing.")
@click.option("--impute", is_flag=True, hidden=True)  # It is the default.
@click.option("--imputations", type=click.IntRange(min=2), metavar="N", help="How often to impute.")
@click.option("--by", metavar="COLUMN", help="Give the effects in each subgroup too.")
@click.option("--cluster", metavar="COLUMN", help="Rows that share a value are not independent.")
@click.option("--weights", metavar="COLUMN", help="Sampling weights.")
@_repeatable("--focus", "COLUMN", "Report this feature; the rest only adjust.")
@_repeatable("--curve", "COLUMN[=V1,V2,...]", "The adjusted mean at several of a feature's values.")
@click.option(
    "--learner",
    type=click.Choice(["smooth", "networks"]),
    default="smooth",
    show_default=True,
    help="What is fitted: a smooth regression, or the mean of several small networks.",
)
@click.option(
    "--refits",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Bootstrap refits, for intervals around the model's own effects.  [default: 0]",
)
@_repeatable("--pair", "COLUMN COLUMN", "Look at this pair.  [default: all pairs]", nargs=2)
@click.option("--no-pairs", is_flag=True, help="Main effects only.")
@click.option(
    "--scale",
    type=click.Choice(["response", "log-odds"]),
    default="response",
    help="Effects on the probability or value, or on its log-odds.  [default: response]",
)
@click.option(
    "--adjust",
    type=click.Choice(["holm", "fdr"]),
    default="holm",
    show_default=True,
    help="How the pairs' p-values are adjusted.",
)
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.05,
    metavar="LEVEL",
    help="The tests' level; intervals have 1 - LEVEL.  [default: 0.05]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="[default: 0]")
@click.option("--compare", is_flag=True, help="Set PDPE beside SHAP, LIME and two more methods.")
@click.option(
    "--verify-r",
    is_flag=True,
    help="Repeat the fit and the effects in R, and write a script that does so. Its data file "
    "holds your rows.",
)
@options.engine
@options.jobs
@options.scheduler
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option("--word", is_flag=True, help="Write the tables and methods as tables.docx.")
@click.option("--latex", is_flag=True, help="Write the tables as tables.tex.")
@click.option("--figures", is_flag=True, help="Write each figure as PNG and PDF.")
@click.option("--rows", is_flag=True, help="Plot and write each row's own effects.")
@click.option("--sheet", metavar="NAME", help="A workbook's sheet, or a table in an .RData file.")
@click.option("--separator", metavar="MARK", callback=_separator, help="Such as ';' or tab.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--encoding", metavar="NAME", help="Such as cp1252 or utf-16.")
@click.pass_context
def command(context: click.Context, **given: Any) -> None:
    """Report what the data in FILE show or, with --model, what that model does.

    FILE is CSV or other delimited text, Excel, Parquet, SPSS, Stata, SAS or RDS. Options that
    name columns can be repeated, and take several names joined by commas.
    """
    if given["pair"] and given["no_pairs"]:
        raise click.UsageError("--pair and --no-pairs contradict each other.")
    if given["impute"] and given["complete_rows"]:
        raise click.UsageError("--impute and --complete-rows contradict each other.")
    if not given["model"] and any(given[name] for name in ("train", "derived", "no_derived")):
        raise click.UsageError("--train, --derived and --no-derived describe a --model.")
    from pdpe_r.cli.explain_run import run

    run(given, _as_typed(context, INCIDENTAL), _as_typed(context))


def _as_typed(context: click.Context, omitted: Collection[str] = ()) -> str:
    words = ["pdpe-r", "explain"]
    for parameter in context.command.params:
        name = str(parameter.name)
        unset = context.get_parameter_source(name) == ParameterSource.DEFAULT
        if name in omitted or (unset and name not in ALWAYS_STATED):
            continue
        value = context.params[name]
        for each in value if parameter.multiple else [value]:
            words += parameter.opts if isinstance(parameter, click.Option) else []
            words += [] if each is True else map(str, each) if parameter.nargs > 1 else [str(each)]
    return shlex.join(words)
