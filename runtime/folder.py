"""A run folder appears whole or not at all, and a run that is stopped leaves its finished steps for the next."""

import errno
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from polars.exceptions import ComputeError

from ..compiler import StudyError, refusal
from .notices import PassingError
from .steps import UNFINISHED, Steps

MANIFEST = "manifest.json"
_LOCK, _NEW, _PREVIOUS, _SAVED = "lock", "new", "previous", "saved"
_STEPS = Path("private", "steps")
_SCRATCH = Path("private", "scratch")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def building(out: Path | None) -> Iterator[Path]:
    """A folder to write in, which takes the place of `out` if all goes well. With no `out`, it is removed."""
    try:
        if out is None:
            with tempfile.TemporaryDirectory(prefix="prespec-") as scratch:
                yield _prepared(Path(scratch))
        else:
            with _locked_sibling(out := out.resolve()) as partial:
                _check_is_ours(out)
                yield _prepared(partial / _NEW)
                _swap(partial, out)
    except OSError as error:
        raise _unusable(error.filename or out, error.strerror or str(error)) from None
    except ComputeError as error:  # as which Polars reports a Parquet file that it could not write
        if not (reason := str(error).partition("underlying IO error: ")[2]):
            raise
        raise _unusable(out, reason) from None


def _unusable(place: Path | str | None, reason: str) -> StudyError:
    return refusal(f"cannot use {place or 'the temporary folder'}: {reason}", "check its permissions and free space")


def steps_of(out: Path | None, seed: int, sample: int | None) -> Steps | None:
    """Those of the run that is building `out`."""
    if out is None:
        return None
    partial = _sibling(out := out.resolve())
    return Steps(partial / _NEW / _STEPS, (partial / _SAVED, out / _STEPS), [seed, sample])


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """For patient data that outlive no run. If the run is killed, the next one clears them away with its folder."""
    (scratch := folder / _SCRATCH).mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch)


def files_in(folder: Path) -> list[str]:
    """Without the scratch files and the steps, which are no results, and which each run replaces whole."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return sorted(name.as_posix() for name in names if not any(map(name.is_relative_to, (_STEPS, _SCRATCH))))


def _prepared(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "private").mkdir(mode=0o700)
    return folder


def _sibling(out: Path) -> Path:
    return out.with_name(f"{out.name}.partial")


@contextmanager
def _locked_sibling(out: Path) -> Iterator[Path]:
    partial = _sibling(out)
    if partial.exists() and not {entry.name for entry in partial.iterdir()} <= {_LOCK, _NEW, _PREVIOUS, _SAVED}:
        raise refusal(f"{partial} is in the way, and prespec did not write it", "move it, or choose another --out")
    if blocking := next((parent for parent in out.parents if parent.is_file()), None):
        raise refusal(f"{blocking} is a file, so no folder can be made in it", "choose another --out")
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.mkdir(exist_ok=True, mode=0o700)
    try:
        lock = FileLock(partial / _LOCK).acquire(blocking=False)
    except Timeout:
        raise refusal(f"another run is writing {out}", "wait for it, or choose another --out") from None
    try:
        with lock:
            _recover(partial, out)
            resumable = False
            try:
                yield partial
            except BaseException as error:
                resumable = not isinstance(error, StudyError) or _may_pass(error)
                raise
            finally:
                _recover(partial, out)
                if not resumable:
                    shutil.rmtree(partial / _SAVED, ignore_errors=True)
                with suppress(OSError):  # while it is held, or it might be another run's
                    (partial / _LOCK).unlink()
    finally:
        with suppress(OSError):
            partial.rmdir()


def _may_pass(error: StudyError) -> bool:
    is_for_room = isinstance(cause := error.__context__, OSError) and cause.errno in _NO_ROOM
    return is_for_room or isinstance(error, PassingError)


def _recover(partial: Path, out: Path) -> None:
    """Puts back the previous results if a swap was cut short, saves finished steps, and clears the rest away."""
    if (partial / _PREVIOUS).exists() and not out.exists():
        (partial / _PREVIOUS).rename(out)
    steps, saved = partial / _NEW / _STEPS, partial / _SAVED
    if finished := [step for step in steps.glob("*") if step.suffix != UNFINISHED]:
        if not saved.exists():
            steps.rename(saved)  # which needs no room on a full disk
        else:
            for step in finished:
                shutil.rmtree(saved / step.name, ignore_errors=True)
                step.rename(saved / step.name)
        saved.chmod(0o700)
    for rest in (partial / _NEW, partial / _PREVIOUS, *saved.glob(f"*{UNFINISHED}")):
        if rest.exists():
            shutil.rmtree(rest)


def _check_is_ours(out: Path) -> None:
    if out.exists() and (not out.is_dir() or (any(out.iterdir()) and _written_before(out) is None)):
        raise refusal(f"{out} exists, and is not a run folder", "choose a new or empty folder for --out")


def _written_before(out: Path) -> set[str] | None:
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        return {MANIFEST, *manifest["files"]} if "prespec" in manifest["versions"] else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _swap(partial: Path, out: Path) -> None:
    new = partial / _NEW
    if out.exists():
        for name in sorted(set(files_in(out)) - (_written_before(out) or set())):
            if (new / name).exists():
                raise refusal(f"{out / name} would be overwritten, and prespec did not write it", "move it away")
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(out / name, new / name, follow_symlinks=False)
        out.rename(partial / _PREVIOUS)
    new.rename(out)
