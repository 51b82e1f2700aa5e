"""The project's way of compiling a numba kernel, with its signature kept for type checkers."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit`, cached on disk, without the GIL and without zero-division checks."""
    settings = {"cache": True, "nogil": True, "error_model": "numpy"} | options
    return cast("Callable[[_Function], _Function]", numba.njit(**settings))
