"""The two ways in which a loop is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

from numba import njit

P = ParamSpec("P")
R = TypeVar("R")


def kernel(loop: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the machine code on disk for later processes."""
    return _compile(loop, fastmath=set())


def simd_kernel(loop: Callable[P, R]) -> Callable[P, R]:
    """Like `kernel`, but sums may be regrouped into vector lanes. NaN keeps its meaning."""
    return _compile(loop, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compile(loop: Callable[P, R], fastmath: set[str]) -> Callable[P, R]:
    compiled = njit(loop, nogil=True, error_model="numpy", fastmath=fastmath or False)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        compiled.enable_caching()
    return compiled
