"""The decorator for compiled kernels. Importing it loads numba, so import it late on fast paths."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

F = TypeVar("F", bound=Callable[..., Any])


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a serial function that releases the GIL, is cached on disk and divides as numpy does.

    Kernels are serial because local jobs share a process, where concurrent ``parallel=True`` calls can abort.
    """
    decorate = numba.njit(nogil=True, cache=True, error_model="numpy", **options)
    return decorate if function is None else decorate(function)
