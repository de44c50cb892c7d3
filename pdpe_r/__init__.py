"""Explain any model by perturbation (PDPE), with R's exact numbers and valid tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pdpe_r.version import __version__ as __version__

if TYPE_CHECKING:
    from pdpe_r.analysis.estimating import estimate
    from pdpe_r.analysis.explaining import explain
    from pdpe_r.analysis.stages import two_stage
    from pdpe_r.attribution.comparison import compare
    from pdpe_r.attribution.shapley_values import shapley
    from pdpe_r.errors import ConvergenceError, InputError, PdpeError, RError, RWarning
    from pdpe_r.inference.smooth_regression import SmoothRegression
    from pdpe_r.networks.ensemble import NetworkEnsemble
    from pdpe_r.networks.network import Network, fit_network
    from pdpe_r.r.models import load_r_model
    from pdpe_r.report.writing import write_report
    from pdpe_r.results.estimation import Estimation
    from pdpe_r.results.explanation import Explanation
    from pdpe_r.study.replication import replicate
    from pdpe_r.study.scenarios import Scenario, simulate
    from pdpe_r.study.validation import validate

# Each name loads its module on first use, so that importing the package is instant.
_HOMES = {
    "ConvergenceError": "errors",
    "Estimation": "results.estimation",
    "Explanation": "results.explanation",
    "InputError": "errors",
    "Network": "networks.network",
    "NetworkEnsemble": "networks.ensemble",
    "PdpeError": "errors",
    "RError": "errors",
    "RWarning": "errors",
    "Scenario": "study.scenarios",
    "SmoothRegression": "inference.smooth_regression",
    "compare": "attribution.comparison",
    "estimate": "analysis.estimating",
    "explain": "analysis.explaining",
    "fit_network": "networks.network",
    "load_r_model": "r.models",
    "replicate": "study.replication",
    "shapley": "attribution.shapley_values",
    "simulate": "study.scenarios",
    "two_stage": "analysis.stages",
    "validate": "study.validation",
    "write_report": "report.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pdpe_r' has no attribute {name!r}")
    return getattr(import_module(f"pdpe_r.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
