"""The decorator for compiled kernels. Importing it loads numba, so import it late on fast paths."""

import fcntl
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target

F = TypeVar("F", bound=Callable[..., Any])


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """numba's cache with one writer at a time.

    Two jobs that save different builds at once can take the same file name, and leave one build under the
    other's index entry.
    """

    def save_overload(self, signature: Any, build: Any) -> None:
        Path(self.cache_path).mkdir(parents=True, exist_ok=True)
        with (Path(self.cache_path) / "kernels.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            super().save_overload(signature, build)


def warm_up() -> None:
    """Do the quarter of a second of set-up that numba otherwise leaves to the first kernel."""
    cpu_target.typing_context.refresh()
    cpu_target.target_context.refresh()


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a serial function that releases the GIL, is cached on disk and divides as numpy does.

    Kernels are serial because local jobs share a process, where concurrent ``parallel=True`` calls can abort.
    """

    def decorate(function: Any) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        compiled._cache = _SharedCache(function)
        return compiled

    return decorate if function is None else decorate(function)
