"""An explanation in words: its summary, its notes and its methods paragraph."""

from collections.abc import Iterator

from pdpe_r.data.frames import quoted
from pdpe_r.results import wording
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.wording import MOST_ROWS, cancels, paragraph, quantity, text_table
from pdpe_r.runtime.dialect import option

MUCH_EXTRAPOLATION = 0.1


def summary(result: EffectTables) -> str:
    settings = result.record
    group = ["group"] if "group" in result.effects else []
    limits = ["conf_low", "conf_high"]
    effects = result.effects
    if len(effects) > MOST_ROWS:
        effects = effects.sort_values("mean_absolute", ascending=False, kind="stable")
    parts = [
        paragraph(
            f"PDPE of {settings['model']} on {settings['rows']:,} rows: "
            f"mean change in {quantity(result)}."
        ),
        text_table(
            effects[
                [*group, "feature", "contrast", "estimate", *limits, "relative", "mean_absolute"]
            ]
        ),
    ]
    if len(result.joint):
        parts += ["Features moved together:", text_table(result.joint.drop(columns="features"))]
    parts += wording.curve_lines(result)
    if len(result.interactions):
        remark = "An estimate describes the model; a p-value describes the data."
        parts += wording.interaction_lines(result, ["estimate"], remark)
    return wording.with_notes(parts, notes(result))


def notes(result: EffectTables) -> Iterator[str]:
    settings = result.record
    if len(result.interactions) and settings["outcome"] is None:
        yield "For p-values of the pairs, pass y. The paper_* columns are not valid tests."
    if not settings["refits"]:
        outcome = "" if settings["outcome"] else "y and "
        yield (
            "These numbers describe the model. For what the data show, with intervals, use "
            f"`estimate`; for how much such a model varies, pass {outcome}{option('refits', 200)}."
        )
    yield from wording.exclusions(result, "Not moved")
    yield from caveats(result)
    if result.output == "probability" and result.overall.effects["estimate_logit"].isna().any():
        yield "The model predicts probabilities of exactly 0 or 1, so estimate_logit is undefined."


def caveats(result: EffectTables) -> Iterator[str]:
    settings, effects = result.record, result.overall.effects
    yield from settings["remarks"]
    yield from wording.failed_refits(result)
    yield from wording.untested_pairs(result)
    yield from wording.one_hot_groups(result)
    remarks = [
        (
            effects["rows"] < effects["rows"].max()
            if settings["weighted"]
            else effects["rows"] < settings["rows"],
            "Rows in which the feature is missing are left out of the mean for {}.",
        ),
        (
            effects["extrapolated"] > MUCH_EXTRAPOLATION,
            f"The step takes over {MUCH_EXTRAPOLATION:.0%} of rows outside the observed range of "
            "{}; see `extrapolated`.",
        ),
        (
            cancels(effects),
            "Row effects of opposite sign cancel in the mean for {}, so the model uses it more "
            "than its estimate shows; see `mean_absolute`.",
        ),
    ]
    for applies, remark in remarks:
        if applies.any():
            yield remark.format(quoted(effects.loc[applies, "feature"].unique()))


def methods(result: EffectTables) -> str:
    settings = result.record
    rows = f"{settings['rows']:,} {'weighted ' if settings['weighted'] else ''}rows"
    sentences = [
        f"We explained {settings['model']} with the Pseudo Datasets Perturbation Effect (PDPE; "
        f"{wording.PAPER}), using pdpe_r {settings['versions']['pdpe_r']}.",
        f"A feature's effect is the mean change in {quantity(result)} over {rows} when that "
        "feature is moved and all others stay as observed.",
        *wording.moves(result),
    ]
    for column, reason in settings["derived"].items():
        sentences.append(f"The column {column!r} is {reason}.")
    if "group" in result.effects:
        sentences.append(f"Effects were also averaged within each level of {settings['by']}.")
    sentences += wording.pair_methods(result)
    if result.effects["conf_low"].notna().any():
        units = f"{settings['clusters']:,} clusters" if settings["clusters"] else "rows"
        if settings["training_rows"]:
            units = f"{settings['training_rows']:,} training rows and of the explained {units}"
        sentences.append(
            f"{wording.level(result)} intervals are t intervals with standard errors "
            f"from refitting the model on {settings['refits']:,} bootstrap samples of the {units} "
            f"(seed {settings['seed']}; {settings['failed_refits']} refits failed)."
        )
    sentences.append("The effects describe the model's predictions and are not causal.")
    return " ".join(sentences)
