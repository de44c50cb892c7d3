"""The one place where an engine is chosen."""

from pdpe_r.errors import InputError
from pdpe_r.networks.engine import Engine


def choose_engine(name: str, *, prefer_r: bool = False) -> Engine:
    """`"auto"` is native, unless the caller prefers R and R is there with its packages."""
    if name not in ("auto", "native", "r"):
        raise InputError(f"engine must be 'auto', 'native' or 'r', not {name!r}.")
    if name == "r" or (name == "auto" and prefer_r):
        from pdpe_r.networks.r_engine import REngine, r_is_ready

        if name == "r" or r_is_ready():
            return REngine()
    from pdpe_r.networks.native_engine import NativeEngine

    return NativeEngine()
