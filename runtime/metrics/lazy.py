"""A cached property for objects that threads build side by side."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


def lazy(compute: Callable[[Any], T]) -> "cached_property[T]":
    """Python 3.11's `cached_property` holds one lock for all instances, so resamples would wait for each other."""
    cached = cached_property(compute)
    vars(cached)["lock"] = nullcontext()
    return cached
