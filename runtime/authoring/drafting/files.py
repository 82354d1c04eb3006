"""Writing a first study, over nothing that is already there."""

import os
from collections.abc import Iterator
from pathlib import Path

from ....compiler import did_you_mean, refusal
from ....compiler.addresses import has_password, path_in
from ....compiler.program import shipped_studies
from ....dsl import syntax
from ....dsl.diagnostics import Document
from ....dsl.parser import parse
from ....dsl.text import read_text, writing
from .draft import draft


def write_draft(place: Path | str, out: Path) -> list[Path]:
    _require_free(out)
    if has_password(place := str(place)):
        raise refusal("the URL holds a password, and would be written in the study", "set PGPASSWORD, and leave it out")
    if (path := path_in(place)) is None:
        return _write({out: draft(place, place)})
    root, beside = Path(path).expanduser().resolve(), out.resolve().parent
    is_near = root.is_relative_to(beside.parent)  # so the two are likely to move together
    return _write({out: draft(root, Path(os.path.relpath(root, beside) if is_near else root).as_posix())})


def copy_example(name: str, out: Path) -> list[Path]:
    """Files that it uses by path go beside it. Those used by name, such as "synthetic", stay in the package."""
    shipped = shipped_studies()
    if not (study := shipped.get(name.removesuffix(".study"))):
        raise refusal(f"there is no example `{name}`", did_you_mean(name, shipped), f"they are: {', '.join(shipped)}")
    _require_free(out)
    used = {out.parent / file.relative_to(study.parent): read_text(file) for file in _used_by(study)}
    # Two examples may share their definitions.
    return _write({out: read_text(study)} | {p: t for p, t in used.items() if not p.is_file() or read_text(p) != t})


def _used_by(file: Path) -> Iterator[Path]:
    for statement in parse(Document(str(file), read_text(file))).statements:
        if isinstance(statement, syntax.Use) and (used := file.parent / statement.target.value).is_file():
            yield Path(os.path.normpath(used))
            yield from _used_by(used)


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise refusal(f"{path} already exists", "move it away, or choose another --out")


def _write(texts: dict[Path, str]) -> list[Path]:
    for path in texts:
        _require_free(path)
    for path, text in texts.items():
        with writing(path, "choose another --out"):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    return list(texts)
