"""Making good use of this machine."""

import ctypes
import gc
import math
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # malloc.h
_SELDOM = 50_000  # new objects between collections
_WORTH_COLLECTING = 1 << 20  # kB at the peak; a collection reads every object of every library


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def usable_memory() -> float:
    """In bytes: the machine's, or its container's or job's limit, and any swap. Infinite where that is not known."""
    return memory_under(Path("/")) if platform.system() == "Linux" else math.inf


def memory_under(top: Path) -> float:
    try:
        kilobytes = dict(line.split()[:2] for line in (top / "proc/meminfo").read_text().splitlines())
    except OSError:
        return math.inf
    return min([1024 * int(kilobytes["MemTotal:"]), *_group_limits(top)]) + 1024 * int(kilobytes["SwapTotal:"])


def _group_limits(top: Path) -> Iterator[int]:
    """Those of this process's control group and of each above it, in version 2 and in version 1."""
    listing = top / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, group = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers):
            for place in (own := Path(group.lstrip("/")), *own.parents):
                with suppress(OSError, ValueError):  # a container sees only its own group; "max" is no limit
                    yield int((top / "sys/fs/cgroup" / controllers / place / name).read_text())


def reuse_memory() -> None:
    """Otherwise each shard's or fit's arrays go back to the kernel, and the next pays for every page again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)  # the size of a thread's heap, which otherwise goes as soon as it is empty
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)


def return_memory() -> None:
    """Between large steps: fits refer to each other in circles, and malloc keeps what `reuse_memory` lets it."""
    if platform.libc_ver()[0] != "glibc":
        gc.collect()
        return
    from resource import RUSAGE_SELF, getrusage

    if getrusage(RUSAGE_SELF).ru_maxrss > _WORTH_COLLECTING:
        gc.collect()
    ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """At Python's own rate, the objects that imports make are searched for garbage again and again."""
    usual = gc.get_threshold()[0]
    if not 0 < usual < _SELDOM:
        yield
        return
    gc.set_threshold(_SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(usual)
