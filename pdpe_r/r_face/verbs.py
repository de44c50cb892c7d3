"""What each function of the R package runs, and the plain parts of the result that R keeps."""

import json
import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

import pdpe_r
from pdpe_r.data.declared import Declared
from pdpe_r.errors import InputError
from pdpe_r.results.explanation import Presented
from pdpe_r.results.units import units_of
from pdpe_r.version import __version__

Parts = dict[str, Any]
TABLES = ("effects", "interactions", "joint", "curves")


def explain(**arguments: Any) -> Parts:
    result = pdpe_r.explain(**arguments)
    return _effects(result) | _texts(result) | _stored(result)


def estimate(**arguments: Any) -> Parts:
    result = pdpe_r.estimate(**_with_declared(**arguments))
    return _effects(result) | {"quality": result.quality} | _texts(result) | _stored(result)


def two_stage(select: Any = None, **arguments: Any) -> Parts:
    chosen = (lambda first: select(_effects(first) | _texts(first))) if callable(select) else select
    result = pdpe_r.two_stage(select=chosen, **_with_declared(**arguments))
    second = result.second and _effects(result.second) | _texts(result.second)
    own = {
        "quality": result.quality,
        "pairs": pd.DataFrame(result.pairs, columns=["feature_1", "feature_2"]),
        "second": second,
    }
    # A model may hold R's functions, which cannot be pickled.
    stored = _stored(replace(result, first_model=None, second_model=None))
    return _effects(result.first) | own | _texts(result) | stored


def report(stored: dict[str, Any], **arguments: Any) -> str:
    if stored["version"] != __version__:
        raise InputError(
            f"This result was made by pdpe_r {stored['version']}, and {__version__} is installed. "
            "Its tables and plots still work. For a report, run the analysis again."
        )
    return str(pdpe_r.write_report(pickle.loads(stored["pickle"]), **arguments).path)


def shapley(**arguments: Any) -> Parts:
    result = pdpe_r.shapley(**arguments)
    names = ("values", "data", "prediction", "base", "variance", "std_error", "title", "record")
    return {name: getattr(result, name) for name in names} | {
        "importance": result.importance().rename_axis("feature").reset_index(),
        "notes": result.notes,
        "summary": result.summary(),
    }


def compare(**arguments: Any) -> Parts:
    result = pdpe_r.compare(**arguments)
    costs = pd.DataFrame({"label": result.labels, "seconds": result.seconds, "rows": result.rows})
    names = ("table", "scores", "agreement", "notes", "record")
    return {name: getattr(result, name) for name in names} | {
        "costs": costs.rename_axis("method").reset_index(),
        "summary": result.summary(),
    }


def fit_network(**arguments: Any) -> Parts:
    network = pdpe_r.fit_network(**arguments)
    return {
        "parts": {
            "weights": network.weights_in_own_units,
            "inputs": pd.Series(network.encoding_.input_names),
            "response": network.target_.name,
            "linear_output": not network.target_.classes,
            "steps": network.steps,
            "gradient": network.trained_.gradient,
        },
        "positive": network.target_.positive,
        "json": json.dumps(network.to_dict()),
    }


def replicate_paper(**arguments: Any) -> Parts:
    # The R engine would load R a second time, through rpy2. Both engines give the same numbers.
    result = pdpe_r.replicate(engine="native", **arguments)
    names = ("claims", "tables", "notes", "record")
    return {name: getattr(result, name) for name in names} | {"summary": repr(result)}


def _with_declared(value_labels: Any = None, **arguments: Any) -> Parts:
    """R sends each labelled column's codes and their texts as a table."""
    if not value_labels:
        return arguments
    texts = {name: dict(table.to_numpy(object).tolist()) for name, table in value_labels.items()}
    return arguments | {"declared": Declared(value_labels=texts)}


def _effects(result: Presented) -> Parts:
    names = [*TABLES, *["differences"] * hasattr(result, "differences")]
    parts: Parts = {name: getattr(result, name) for name in names}
    if result.overall is not result:
        parts["overall"] = {name: getattr(result.overall, name) for name in TABLES}
    units, features = units_of(result), result.features
    return parts | {
        "features": pd.DataFrame([(f.name, f.kind) for f in features], columns=["feature", "kind"]),
        "quantity": result.record["quantity"],
        "axis": {"heading": units.heading, "factor": units.factor},
        "record": result.record,
    }


def _texts(result: Any) -> Parts:
    return {"summary": result.summary(), "methods": result.methods(), "notes": result.notes}


def _stored(result: Any) -> Parts:
    """As bytes, because a reference to a Python object would not survive R's `saveRDS`."""
    return {"stored": {"version": __version__, "pickle": bytearray(pickle.dumps(result))}}


VERBS: dict[str, Callable[..., Any]] = {
    verb.__name__: verb
    for verb in (
        *(explain, estimate, two_stage, report),
        *(shapley, compare, fit_network, replicate_paper),
    )
}
