"""Times whole prespec commands beside their peers, compares the answers, and prints a Markdown table."""

import argparse
import compileall
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from . import peers, table
from .bench import Bench
from .cases import CASES
from .table import Outcome
from .timing import Failure
from .trials import Trial


def main() -> int:
    options = _options()
    kept = options.data.resolve()
    kept.mkdir(parents=True, exist_ok=True)
    chosen = peers.Peers(options.rscript, (options.aces or kept / "aces").resolve())
    named = ((case, trial) for case in options.cases or CASES for trial in CASES[case])
    trials = [(case, trial) for case, trial in named if trial.peer in (None, *options.peers)]
    with TemporaryDirectory(dir=kept) as scratch:
        bench = Bench(kept, Path(scratch), options.seed, options.scale, options.repeats, chosen)
        for work in (work for _, trial in trials for work in trial.works):
            bench.data(work)
        return 0 if options.data_only else _reported(bench, trials, options.cases)


def _reported(bench: Bench, trials: list[tuple[str, Trial]], cases: list[str]) -> int:
    for package in "dsl", "compiler", "runtime", "cli":  # as an installed copy is
        compileall.compile_dir(package, quiet=2)
    rows, failed = [], False
    for case, trial in trials:
        outcome = _outcome(bench, trial)
        rows.append(table.row(case, trial.text, trial.goal, outcome))
        failed |= outcome.failed
        print(rows[-1], file=sys.stderr)
    print(table.setting(bench, cases), "", table.HEAD, *rows, sep="\n")
    return int(failed)


def _outcome(bench: Bench, trial: Trial) -> Outcome:
    try:
        return trial.outcome(bench)
    except peers.NotRun as repair:
        return Outcome(beside=str(trial.peer), result=f"not run: {repair}")
    except Failure as failure:
        return Outcome(beside=trial.peer or "", result=f"**failed**: {failure}", met=False, failed=True)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all unless given")
    add("--seed", type=int, default=1, help="of the data")
    add("--scale", type=float, default=1, help="multiplies the number of patients and events")
    add("--repeats", type=int, default=1, help="runs of each command, of which the median is shown")
    add("--peers", nargs="*", choices=peers.NAMES, default=peers.NAMES, help="leave out the rows of all others")
    add("--data", type=Path, default=Path("out/benchmarks"), help="the folder that keeps the data between runs")
    add("--data-only", action="store_true", help="make the data, and time nothing")
    add("--rscript", default="Rscript", help="the Rscript that has rms, glmnet and data.table")
    add("--aces", type=Path, help="an environment with es-aces; unless given, one is made in the data's folder")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}; choose from {', '.join(CASES)}")
    if not options.scale > 0 or options.repeats < 1:
        parser.error("--scale and --repeats must be above 0")
    return options


if __name__ == "__main__":
    sys.exit(main())
