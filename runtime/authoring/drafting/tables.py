"""The tables in a folder, a workbook or a database."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ....compiler import StudyError
from ....compiler.delimited import folded
from ...sources import open_root
from ...sources.excel_file import is_workbook
from ...sources.files import data_entries, files_of, is_readable, open_file, stem, why_unsound
from ...sources.root import Database
from ...sources.sheet import Workbook
from ...sources.stored import Stored

Parts = Callable[[], Iterator[Stored]]  # opens a table's files, one by one


def tables_in(root: Path | str) -> dict[str, Parts]:
    """By the source that a study would write."""
    opened = open_root(root)
    if isinstance(opened, Database):
        return {name: partial(map, opened.catalogue.table, [name]) for name in opened.catalogue.names()}
    path = Path(root)
    places = _in_folder(path) if path.is_dir() else ((sheet, path / sheet) for sheet in _sheets(path))
    return {source: partial(_parts, place) for source, place in places}


def headers_in(parts: Parts) -> set[frozenset[str]]:
    """The columns of each kind of file there; nothing if one cannot be read."""
    try:
        return {frozenset(map(folded, part.names(()))) for part in parts()}
    except StudyError:
        return set()


def _in_folder(folder: Path, within: str = "") -> Iterator[tuple[str, Path]]:
    """A folder is one table if all its files have the same columns."""
    entries = [entry for entry in data_entries(folder) if entry.is_dir() or is_readable(entry)]
    stems = [folded(stem(entry.name)) for entry in entries]
    for entry in entries:
        is_plain = stems.count(folded(stem(entry.name))) == 1
        source = within + (stem(entry.name) if is_plain else entry.name + "/" * entry.is_dir())
        if entry.is_dir() and not why_unsound(entry) and len(headers_in(partial(_parts, entry))) != 1:
            yield from _in_folder(entry, f"{within}{entry.name}/")
        elif is_workbook(entry) and len(sheets := _sheets_if_sound(entry)) > 1:
            yield from ((f"{within}{entry.name}/{sheet}", entry / sheet) for sheet in sheets)
        else:
            yield source, entry


def _parts(path: Path) -> Iterator[Stored]:
    return map(open_file, files_of(path))


def _sheets(path: Path) -> list[str]:
    return [sheet.name for sheet in Workbook(path).sheets() if sheet.head]


def _sheets_if_sound(path: Path) -> list[str]:
    """A damaged workbook is left to the survey, which notes it and goes on."""
    try:
        return _sheets(path)
    except StudyError:
        return []
