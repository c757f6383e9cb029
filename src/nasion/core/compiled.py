"""The one way in which nasion compiles a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Division by zero follows NumPy rather than raising."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
