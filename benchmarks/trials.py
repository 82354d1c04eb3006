"""The kinds of row in the table. Each has a description, a goal in words, and a way to find its outcome."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from pathlib import Path

from .bench import PRESPEC, Bench, Work
from .peers import Peer
from .table import Outcome
from .timing import Command, Failure, timed

_SHORT_REPEATS = 3  # a short command is the most disturbed by chance, and the cheapest to repeat


@dataclass(frozen=True)
class Trial:
    text: str
    goal: str
    outcome: Callable[[Bench], Outcome]
    works: tuple[Work, ...] = ()
    peer: str | None = None


def race(text: str, work: Work, peer: Peer, times: float = 0, gigabytes: float = inf, share: float = inf) -> Trial:
    """The goal: `times` as fast as the peer, under `gigabytes`, and in a `share` of the peer's memory."""
    goal = f"{times:g}x" if times else ""
    goal += f", under {gigabytes:g} GB" if gigabytes < inf else ""
    goal += f", in {share:.0%} of the memory" if share < inf else ""

    def outcome(bench: Bench) -> Outcome:
        theirs, ours = bench.peer(work, peer), bench.prespec(work)
        work.same_answer(ours.out, theirs.out)
        speed, memory = theirs.timing.seconds / ours.timing.seconds, ours.timing.gigabytes / theirs.timing.gigabytes
        met = speed >= times and ours.timing.gigabytes < gigabytes and memory <= share
        result = f"{speed:.2f}x, in {memory:.0%} of the memory"
        return Outcome(ours.timing, f"{peer.label}: {theirs.timing}", result, met if goal else None)

    return Trial(text, goal, outcome, (work,), peer.name)


def second_core(text: str, work: Work, same_answer: Callable[[Path, Path], None], times: float, *options: str) -> Trial:
    def outcome(bench: Bench) -> Outcome:
        one, two = (bench.prespec(work, *options, "--jobs", jobs) for jobs in "12")
        same_answer(two.out, one.out)
        speed = one.timing.seconds / two.timing.seconds
        return Outcome(two.timing, f"`--jobs 1`: {one.timing}", f"{speed:.2f}x", speed >= times)

    return Trial(text, f"{times:g}x", outcome, (work,))


def tenfold(work: Work) -> Work:
    return replace(work, size=10 * work.size)


def growth(text: str, work: Work, times: float, gigabytes: float) -> Trial:
    def outcome(bench: Bench) -> Outcome:
        small, large = bench.prespec(work).timing, bench.prespec(tenfold(work)).timing
        grown = large.seconds / small.seconds
        met = grown <= times and large.gigabytes < gigabytes
        return Outcome(large, f"a tenth of it: {small}", f"{grown:.1f} times as long", met)

    return Trial(text, f"at most {times:g} times, under {gigabytes:g} GB", outcome, (work, tenfold(work)))


def rerun(text: str, work: Work, change: str, other_models: int) -> Trial:
    """`change` sets a param that one model alone reads."""
    wanted = {"extraction": 1, "model": other_models, "validation": other_models}

    def outcome(bench: Bench) -> Outcome:
        first = bench.prespec(work)
        again = bench.measured(lambda out: bench.study(work, out, "--set", change), start=first.out)
        reused = json.loads((again.out / "manifest.json").read_text())["reused"]
        if reused.get("model", 0) > other_models:
            raise Failure("the changed model was not refitted")
        result = "reused: " + (", ".join(f"{kind} {count}" for kind, count in reused.items()) or "nothing")
        return Outcome(again.timing, f"the first run: {first.timing}", result, reused == wanted)

    return Trial(text, "no extraction, and no other model refitted", outcome, (work,))


def small_study(study: str, seconds: float) -> Trial:
    return _within(f"`prespec run {study}`", partial(_run, study), seconds)


def quick_command(*arguments: str, seconds: float) -> Trial:
    return _within(f"`prespec {' '.join(arguments)}`", lambda _out: [PRESPEC, *arguments], seconds)


def compilation(study: str, seconds: float) -> Trial:
    def outcome(bench: Bench) -> Outcome:
        cache = {"NUMBA_CACHE_DIR": str(bench.new_folder())}
        first, second = (timed(_run(study, bench.new_folder()), cache) for _ in range(2))
        if not first.compiled or second.compiled:
            raise Failure("the first run, and only the first, should have compiled kernels")
        spent = first.seconds - second.seconds
        return Outcome(first, f"the second: {second}", f"{spent:.1f} s of compilation", spent < seconds)

    return Trial(f"The first `prespec run {study}` on a machine", f"under {seconds:g} s", outcome)


def _run(study: str, out: Path) -> Command:
    return [PRESPEC, "run", study, "--out", out]


def _within(text: str, command: Callable[[Path], Command], seconds: float) -> Trial:
    def outcome(bench: Bench) -> Outcome:
        timing = bench.measured(command, at_least=_SHORT_REPEATS).timing
        return Outcome(timing, met=timing.seconds < seconds)

    return Trial(text, f"under {seconds:g} s", outcome)
