"""Measurements beside the replicates. Each adds fields to the record of a first-stage fit."""

from dataclasses import asdict
from functools import partial

from pdpe_r.attribution.shapley_values import shapley
from pdpe_r.errors import ConvergenceError
from pdpe_r.networks.logistic import fit_logistic
from pdpe_r.networks.network import fit_network
from pdpe_r.r.session import call
from pdpe_r.study import protocol
from pdpe_r.study.measuring import PAIR_COLUMNS, Fit, replicate_data, split_data, split_rates, timed
from pdpe_r.study.protocol import STRICT_STOP, Settings
from pdpe_r.study.scenarios import Scenario


def regression_rates(settings: Settings, split: int) -> list[Fit]:
    fit, x, y = split_data(settings, split)
    rates = split_rates(settings, fit_logistic(x, y, settings.engine), x.index)
    return [fit | {f"regression_{name}": rate for name, rate in rates.items()}]


def strict_convergence(settings: Settings, scenario: Scenario, replicate: int) -> list[Fit]:
    """Train again, to the threshold at which the paper reports failures."""
    fit, x, y = replicate_data(settings, scenario, replicate)
    options = settings.network(STRICT_STOP) | {"threshold": STRICT_STOP["threshold"]}
    try:
        steps, failed = fit_network(x, y, **options, engine=settings.engine).steps, False
    except ConvergenceError as failure:
        steps, failed = failure.steps, True
    return [fit | {"strict_steps": int(steps), "strict_failed": failed}]


def both_methods_in_r(settings: Settings, scenario: Scenario | None) -> list[Fit]:
    """PDPE and iml, timed on a scenario's first replicate or, with none, on the first split."""
    fit, x, y = replicate_data(settings, scenario, 1) if scenario else split_data(settings, 1)
    stop = protocol.SIMULATION_STOP if scenario else protocol.DIABETES_STOP
    try:
        network = fit_network(x, y, **settings.network(stop), engine=settings.engine)
    except ConvergenceError:
        return []
    members = [asdict(member) for member in network.networks_]
    pdpe = partial(call, "network_pdpe", members=members, data=x)
    iml = partial(shapley, network, x.head(1), x, "iml", engine="r", progress=False)
    # Loading packages is not the methods' time.
    iml(samples=2)
    in_r, seconds = timed(partial(pdpe, rows=len(x)))
    fit["r_pdpe_seconds"] = seconds / len(x)
    fit["r_pdpe_alone_seconds"] = timed(partial(pdpe, rows=1))[1]
    fit["r_iml_seconds"] = timed(partial(iml, samples=protocol.SHAPLEY_SAMPLES))[1]
    pairs = in_r["interactions"]
    fit["pdpe_in_r"] = {
        "terms": {"pdpe": in_r["effects"]["estimate"].tolist()},
        "pairs": {ours: pairs[theirs].tolist() for ours, theirs in PAIR_COLUMNS.items()},
    }
    return [fit]
