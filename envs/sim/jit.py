"""How every kernel is compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they do without reference counts, which cost more than their maths.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Numba's cache watches a kernel's own file only, and would miss a change to a helper.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile an entry point: cached on disk, and run without the GIL."""
    function.__qualname__ += f"_{_SOURCES}"
    return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a helper that only kernels call."""
    return cast(Function, njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
