"""The clock time and peak memory of one whole command."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

Command = Sequence[str | Path]


class Failure(Exception):
    """A program stopped with an error, or two programs disagree."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float  # of the largest process
    compiled: bool = False  # prespec compiled kernels in this time

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 2 else 1}f} s, {self.gigabytes:.2f} GB"


def timed(command: Command, environment: Mapping[str, str] | None = None) -> Timing:
    stopwatch = [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py")]
    done = subprocess.run(
        [*stopwatch, *command], capture_output=True, text=True, env={**os.environ, **(environment or {})}
    )
    status, seconds, peak = done.stdout.split()
    if status != "0":
        print(done.stderr[-2000:], file=sys.stderr)
        raise Failure(f"{Path(command[0]).name} {Path(command[1]).name} ended with status {status}")
    return Timing(float(seconds), int(peak) / 2**30, "Compiling for this machine" in done.stderr)


def median_of(timings: Sequence[Timing]) -> Timing:
    return Timing(median(one.seconds for one in timings), median(one.gigabytes for one in timings))
