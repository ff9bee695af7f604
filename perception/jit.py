"""How perception's loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Cached on disk. The cache watches the function's own file, so its helpers live there too."""
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
