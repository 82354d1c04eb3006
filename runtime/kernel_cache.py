"""numba keeps compiled kernels beside their source or else in the user's cache, and fails if it can write neither."""

import atexit
import os
import shutil
import sys
import tempfile
import warnings


def ensure_kernel_cache() -> None:
    places = os.path.dirname(__file__), os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if os.environ.get("NUMBA_CACHE_DIR") or any(map(_can_be_written, places)):
        return
    # A lasting folder in a shared place would let another user choose the code that is loaded.
    folder = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="prespec-kernels-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if config := sys.modules.get("numba.core.config"):
        config.reload_config()
    warnings.warn(
        "prespec's folder and your cache folder are read-only, so every run compiles again. "
        "Set NUMBA_CACHE_DIR to a folder of your own.",
        stacklevel=1,
    )


def _can_be_written(folder: str) -> bool:
    """Or made, if it is not there yet."""
    while not os.path.exists(folder) and (parent := os.path.dirname(folder)) != folder:
        folder = parent
    return os.path.isdir(folder) and os.access(folder, os.W_OK)
