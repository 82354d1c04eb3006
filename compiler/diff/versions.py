"""One side of a comparison, from whatever names it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ...dsl.diagnostics import StudyError, refusal
from ...dsl.text import DISK, FILES, Files, read_bytes
from ..compilation import compile_study, compile_text
from ..lock import locks_in
from ..plan import Plan
from .revisions import Copy, Revision

_FOR_COPIES = 'git\'s copy has no other file beside it: add --path "$MERGED" to the difftool, or compare REV:path'


@dataclass(frozen=True)
class Version:
    name: str
    plan: Plan
    run: Path | None = None  # its run folder
    borrowed: tuple[Path, ...] = ()  # files that were read from the work tree, for want of their own version


def open_version(name: str, place: Path | None = None) -> Version:
    """A study, a plan, a lock, a run folder, REV:path or /dev/null. `place` is where a temporary copy belongs."""
    try:
        return _opened(name, place)
    except StudyError as error:
        hints = (_FOR_COPIES,) if "git-blob-" in name and not place else ()
        faults = (replace(d, message=f"{name}: {d.message}", hints=(*d.hints, *hints)) for d in error.diagnostics)
        raise StudyError(*faults) from None


def _opened(name: str, place: Path | None) -> Version:
    path = Path(name)
    if name in ("/dev/null", os.devnull):
        return Version("nothing", compile_text(""))
    if os.path.isdir(path):
        if not (path / "plan.json").is_file():
            raise refusal("this is not a run folder, since it has no plan.json", "name a study file or a run's --out")
        return Version(name, compile_study(path / "plan.json"), run=path)
    if ":" in name and not path.drive and not os.path.exists(path):
        revision, _, written = name.partition(":")
        files = Revision(revision)
        return Version(name, _compiled(files.locate(written), files))
    if place and path.resolve() != place.resolve():
        copy = Copy(path, place)
        plan = _compiled(place, copy)
        return Version(f"git's copy of {place}", plan, borrowed=tuple(copy.others))
    return Version(name, _compiled(path, DISK))


def _compiled(path: Path, files: Files) -> Plan:
    token = FILES.set(files)
    try:
        if path.suffix == ".lock":
            return locks_in(read_bytes(path).decode("utf-8-sig", errors="replace"), "this lock")[-1].opened()
        return compile_study(path)
    finally:
        FILES.reset(token)
