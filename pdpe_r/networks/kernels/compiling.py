"""How every kernel is compiled: once, for one signature, cached on disk, without the GIL."""

from collections.abc import Callable
from typing import Any

from numba import njit, types

# A kernel takes the loosest array types that it can, since each new type costs a compilation.
ANY_MATRIX = types.Array(types.float64, 2, "A", readonly=True)
ANY_VECTOR = types.Array(types.float64, 1, "A", readonly=True)

# Kernels allocate nothing, so they can do without reference counts, which are atomic and slow.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(*argument_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function that Python calls."""

    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            compiled = njit(cache=True, nogil=True, **_OPTIONS)(function)
        except RuntimeError:  # No folder is writable, as in a read-only container.
            compiled = njit(nogil=True, **_OPTIONS)(function)
        compiled.compile(argument_types)
        compiled.disable_compile()
        return compiled

    return compile_function


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, into each of them."""
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
