"""The project's way of compiling a numba kernel, with its signature kept for type checkers."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.config import reload_config
from numpy.typing import DTypeLike, NDArray

from bench.core.paths import use_temporary_cache
from bench.core.source import code_checksum, import_closure

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit`, cached on disk, without the GIL and without zero-division checks.

    numba's cache watches only a kernel's own file, and would keep a callee from before an upgrade. So the
    kernel's name there carries a checksum of all that its module imports, whose constants it holds too.
    """
    settings: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"} | options

    def compiled(function: _Function) -> _Function:
        function.__qualname__ += f"_{_checksum(function.__module__)}"
        try:
            return cast("_Function", numba.njit(**settings)(function))
        except RuntimeError:  # numba can write neither beside the source nor in the home folder.
            use_temporary_cache("NUMBA_CACHE_DIR", "compiled kernels")
            reload_config()
            return cast("_Function", numba.njit(**settings)(function))

    return compiled


def aligned(shape: Sequence[int], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector of a kernel straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@cache
def _checksum(module: str) -> str:
    return code_checksum(import_closure([module])[0])[:8]
