"""Files as git holds them, read without touching the work tree."""

import os
import subprocess
from pathlib import Path

from ...dsl.diagnostics import refusal
from ...dsl.text import Files
from ..program import shipped_studies


class Revision(Files):
    """The repository around the current folder, at one revision. What lies outside it is read from the disk."""

    def __init__(self, name: str) -> None:
        if not (top := _git("rev-parse", "--show-toplevel")):
            raise refusal("there is no such file, and this folder is in no git repository", "check the name")
        self._top = Path(os.fsdecode(top.rstrip(b"\r\n")))
        # As in git, no name at all is the staging area.
        self._tree = name and _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{tree}}").decode()
        if name and not self._tree:
            raise refusal(f"git knows no revision `{name}`", "check its name; in a shallow clone, fetch it first")
        self._contents: dict[Path, bytes | None] = {}

    def locate(self, written: str) -> Path:
        """From the repository's top, as in git; from the current folder after `./`, or if the top has no such file."""
        from_top = Path(os.path.relpath(self._top / written))
        return from_top if not written.startswith(("./", "../")) and self.holds(from_top) else Path(written)

    def holds(self, path: Path) -> bool:
        return self._stored(path) is not None or (self._is_foreign(path) and path.is_file())

    def read(self, path: Path) -> bytes:
        if (content := self._stored(path)) is not None:
            return content
        if self._is_foreign(path):
            return path.read_bytes()
        raise FileNotFoundError(path)

    def _inside(self, path: Path) -> Path | None:
        places = (Path(os.path.abspath(path)), path.resolve())
        return next((place.relative_to(self._top) for place in places if place.is_relative_to(self._top)), None)

    def _is_foreign(self, path: Path) -> bool:
        """The shipped studies may be installed inside the repository."""
        return self._inside(path) is None or path in shipped_studies().values()

    def _stored(self, path: Path) -> bytes | None:
        if (inside := self._inside(path)) is None:
            return None
        if inside not in self._contents:
            request = os.fsencode(f"{self._tree.strip()}:{inside.as_posix()}\n")
            header, _, content = _git("cat-file", "--batch", "--follow-symlinks", given=request).partition(b"\n")
            self._contents[inside] = content[:-1] if header.split()[1:2] == [b"blob"] and content else None
        return self._contents[inside]


class Copy(Files):
    """A temporary copy of a study, read as if it stood in the study's place."""

    def __init__(self, copy: Path, place: Path) -> None:
        self._copy, self._place = copy, place
        self.others: list[Path] = []  # the author's files that were read beside it

    def holds(self, path: Path) -> bool:
        return path == self._place or path.is_file()

    def read(self, path: Path) -> bytes:
        if path != self._place and path not in shipped_studies().values():
            self.others.append(path)
        return (self._copy if path == self._place else path).read_bytes()


def _git(*arguments: str, given: bytes = b"") -> bytes:
    """Nothing, if git has no answer."""
    try:
        done = subprocess.run(["git", *arguments], input=given, capture_output=True, check=False)
    except OSError:
        raise refusal("reading REV:path needs git", "install git, or compare two files") from None
    return b"" if done.returncode else done.stdout
