"""The tables of the sample, and of how it was read."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from pdpe_r.data.account import Account
from pdpe_r.data.labels import label_text
from pdpe_r.inference.observed import MIN_ROWS
from pdpe_r.report.document import Listing, ListingDraft, without_blank_columns
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.names import PLAIN_YES, Names, names_of, time_text
from pdpe_r.results.text import decimals_for, format_fixed

OUTCOMES = {
    "all": "All",
    "event": "Event",
    "competing": "Competing event",
    "event_free": "Event-free",
    "censored": "Censored earlier",
    "some": "One or more",
    "none": "None",
    "lower": "Median or below",
    "upper": "Above the median",
}
GAPS = {"missing": "Missing", "set_apart": "Set apart as doubtful"}
MOST_READINGS = 6


def sample_listing(result: EstimationTables) -> Listing:
    table, names, sample = result.characteristics, names_of(result), result.sample
    headings = _outcome_headings(result)
    lines: dict[tuple[str, Hashable, Hashable], list[Any]] = {}
    for cell in table.itertuples():
        lines.setdefault((cell.kind, cell.variable, cell.level), []).append(cell)

    shares = "n (weighted %)" if sample.weighted else "n (%)"
    draft, last = ListingDraft("Characteristic"), None
    for (kind, variable, level), cells in lines.items():
        if kind == "level" and variable != last:
            draft.add(f"{names.with_unit(variable)}, {shares}")
        last = variable
        if kind in ("values", "outcome", "time"):
            name, texts = _measurement(result, names, cells)
        else:
            name = GAPS.get(kind, f"Rows, {shares}")
            name = names.level(variable, level) if kind == "level" else name
            texts = [
                f"{cell.rows:,} ({format_fixed(100 * cell.share, 1) or '–'})" for cell in cells
            ]
        columns = (headings[cell.outcome] for cell in cells)
        draft.add(name, dict(zip(columns, texts, strict=True)), indent=kind in ("level", *GAPS))

    horizon = sample.times is not None and f" at {time_text(result, result.record['horizon'])}"
    has_gaps, measured = table["kind"].isin(GAPS).any(), table["skewed"].notna()
    return draft.finish(
        f"The sample, by {names(sample.family.name)}{horizon or ''}",
        "Counts are of rows; percentages, means and quartiles are weighted." * sample.weighted,
        "Rows of weight 0 are not counted." * (not sample.weights.all()),
        "Values are as observed, with none imputed. A level's percentage is of the known values."
        * bool(has_gaps),
        "IQR, interquartile range." * bool(table["skewed"][measured].any()),
        f"A dash stands for fewer than {MIN_ROWS} values." * bool(table["mean"][measured].hasnans),
    )


def _outcome_headings(result: EstimationTables) -> dict[str, str]:
    family = result.sample.family
    if not family.binary:
        return OUTCOMES
    rest = [label_text(label) for label in family.classes if label != family.positive]
    classes = {"positive": label_text(family.positive), "negative": " or ".join(rest)}
    name = names_of(result)(family.name)
    if name != family.name and classes["positive"].lower() in PLAIN_YES and len(rest) == 1:
        return OUTCOMES | {"positive": f"{name}: yes", "negative": f"{name}: no"}
    return OUTCOMES | {key: f"{name} = {text}" for key, text in classes.items()}


def _measurement(result: EstimationTables, names: Names, cells: list[Any]) -> tuple[str, list[str]]:
    whole = cells[0]
    name = names.with_unit(whole.variable)
    if whole.kind == "time":
        unit = result.record.get("time_unit")
        name = "Person-time" if result.sample.times is None else "Follow-up"
        name += f" ({unit})" * bool(unit)
    columns: tuple[str, ...]
    if pd.notna(whole.skewed) and whole.skewed:
        style, pattern, columns = "median (IQR)", "{} ({} to {})", ("median", "q1", "q3")
        decimals = decimals_for(whole.q3 - whole.q1 or whole.sd, 2)
    else:
        style, pattern, columns = "mean (SD)", "{} ({})", ("mean", "sd")
        decimals = max(decimals_for(whole.sd / 3, 2), int(whole.sd < 100))
    values = ([format_fixed(getattr(cell, c), decimals) for c in columns] for cell in cells)
    return f"{name}, {style}", [pattern.format(*each) if each[0] else "–" for each in values]


def columns_table(result: EffectTables, account: Account) -> pd.DataFrame:
    outcome, names = result.record["outcome"], names_of(result)
    roles: dict[Hashable, str] = {} if outcome is None else {outcome: "outcome"}
    if roles and result.positive is not None:
        roles[outcome] += f", positive class {label_text(result.positive)}"
    for feature in result.features:
        role: str = feature.kind
        if feature.levels:
            role += f", reference {names.level(feature.name, feature.levels[0])}"
        if len(feature.columns) > 1:
            role = f"a level of {feature.name}"
        roles |= dict.fromkeys(feature.columns, role)
    reasons = {**result.excluded, **account.left_out}
    unused = "not a feature" if isinstance(result, EstimationTables) else "not moved"
    roles |= {name: "left out" if name in account.left_out else unused for name in reasons}
    for name, role in result.record["roles"].items():
        roles[name], reasons[name] = role, ""
    notes = ([reasons.get(name), *account.readings_of(name)[:MOST_READINGS]] for name in roles)
    table = {
        "Column": list(map(str, roles)),
        "Label": [names.labels.get(name, "") for name in roles],
        "Read as": list(roles.values()),
        "Missing": pd.Series([account.missing.get(name) or None for name in roles], dtype=object),
        "Notes": ["; ".join(filter(None, each)) for each in notes],
    }
    return without_blank_columns(pd.DataFrame(table))


def rows_table(result: EffectTables, account: Account) -> pd.DataFrame:
    left_out = {f"Left out: {reason}": count for reason, count in account.rows_left_out.items()}
    counts = {"Given": account.rows, **left_out, "Used": result.record["rows"]}
    return pd.DataFrame({"Rows": list(counts), "Count": list(counts.values())})
