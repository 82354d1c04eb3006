"""Readies the `prespec` process for data. The Python interface leaves its caller's process alone."""

import gc
import sys
from typing import Any

_NUMBA_WITH_PLAIN_LOADING = "0.68."  # `_load_kernel` leans on its internals


def start_work() -> None:
    """Call it once a command's imports are done."""
    if gc.isenabled():  # this is not the script's own process, or it has been readied already
        return
    gc.freeze()
    gc.enable()
    if (numba := sys.modules.get("numba")) and numba.__version__.startswith(_NUMBA_WITH_PLAIN_LOADING):
        from numba.core.caching import Cache

        Cache.load_overload = _load_kernel


def _load_kernel(self: Any, sig: Any, target_context: Any) -> Any:
    """numba's own first imports its whole library and scipy.linalg, which only compiling needs, and does for itself."""
    from numba.core.runtime.nrt import rtsys

    rtsys.initialize(target_context)
    with self._guard_against_spurious_io_errors():
        return self._load_overload(sig, target_context)
