"""The two ways in which a loop is compiled."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from numba import njit

P = ParamSpec("P")
R = TypeVar("R")


def kernel(loop: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the machine code on disk for later processes."""
    return njit(loop, cache=True, nogil=True, error_model="numpy")


def simd_kernel(loop: Callable[P, R]) -> Callable[P, R]:
    """Like `kernel`, but sums may be regrouped into vector lanes. NaN keeps its meaning."""
    regroup = {"reassoc", "contract", "nsz", "arcp"}
    return njit(loop, cache=True, nogil=True, error_model="numpy", fastmath=regroup)
