"""Runs a plan. `run`, `check` and `predict` are the Python interface."""

from typing import TYPE_CHECKING, Any

from ..compiler import StudyError
from .kernel_cache import ensure_kernel_cache

if TYPE_CHECKING:
    from .api import Check, Run, StudyWarning, check, predict, run

__all__ = ["Check", "Run", "StudyError", "StudyWarning", "check", "predict", "run"]

ensure_kernel_cache()


def __getattr__(name: str) -> Any:
    """The interface loads the whole engine, which a command that needs one part should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .machine import seldom_collecting

    with seldom_collecting():
        from . import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
