"""Which files a source's name stands for."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

import xxhash

from ...compiler import StudyError, did_you_mean, refusal
from ...compiler.delimited import folded
from ...dsl.text import unreadable
from .arrow_file import ArrowFile
from .excel_file import WORKBOOKS, ExcelFile, file_holding, is_workbook
from .parquet_file import ParquetFile
from .partitions import with_partitions
from .statistical_file import PROGRAMS, StatisticalFile
from .stored import Stored
from .text_file import TextFile

FORMATS: dict[str, Callable[[Path], Stored]] = {
    **{f".{kind}{packed}": TextFile for kind in ("csv", "tsv", "tab", "txt") for packed in ("", ".gz")},
    ".parquet": ParquetFile,
    ".pq": ParquetFile,
    **dict.fromkeys((".arrow", ".feather", ".ipc"), ArrowFile),
    **dict.fromkeys(WORKBOOKS, ExcelFile),
    **dict.fromkeys(PROGRAMS, StatisticalFile),
}

# What the programs that write folders of data, and the people who pass them on, leave beside the data.
_NOT_DATA = re.compile(r"[._]|~\$|(readme|licen[cs]e|sha256sums)\b(?!=)|(thumbs\.db|desktop\.ini|.*\.(md|crc))$", re.I)
_NOT_THE_ROWS = {
    **dict.fromkeys(("_delta_log", ".hoodie"), "its files may include rows that were since changed or deleted"),
    "_temporary": "the program that wrote it has not finished",
}


def find(root: Path, name: str) -> Path:
    """The file, folder or sheet of that name, in any letter case and with or without its extension."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    path = root
    for depth, part in enumerate(parts, 1):
        if is_workbook(path) and depth == len(parts):
            return path / part
        path = _find_in(
            path, part, only_folders=depth < len(parts) or name.endswith("/"), or_workbooks=depth == len(parts) - 1
        )
    return path


def files_of(path: Path) -> list[Path]:
    """The file itself, or each one at any depth in the folder."""
    if not path.is_dir():
        return [path]
    files: dict[Path, Path] = {}
    for file in _walk(path):
        if (other := files.setdefault(file.with_name(stem(file.name)), file)) != file:
            raise refusal(
                f"{other} and {file} look like two copies of the same rows", f"move one of them out of {path}"
            )
    if not files:
        raise refusal(f"the folder {path} holds no data files", "put the table's CSV or Parquet files in it")
    return list(files.values())


def open_file(path: Path) -> Stored:
    if extension := _extension(file_holding(path).name):
        return with_partitions(FORMATS[extension](path), path)
    raise refusal(
        f"{path} is not a kind of file that prespec reads",
        f"save it as one of {', '.join(FORMATS)}, or move it away if it is no part of the table",
    )


def digest_of_file(path: Path) -> str:
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(2**21))
    try:
        with file_holding(path).open("rb", buffering=0) as file:
            while size := file.readinto(buffer):
                digest.update(buffer[:size])
    except OSError as error:
        raise unreadable(path, error) from None
    return digest.hexdigest()


def _find_in(folder: Path, name: str, only_folders: bool, or_workbooks: bool) -> Path:
    entries = [
        entry
        for entry in _entries(folder)
        if not only_folders or entry.is_dir() or (or_workbooks and is_workbook(entry))
    ]
    spellings = {folded(name), folded(name) + ".gz"}
    found = [entry for entry in entries if folded(entry.name) in spellings or folded(stem(entry.name)) == folded(name)]
    if _extension(name):
        found = [entry for entry in found if folded(entry.name) == folded(name)] or found
    if len(found) > 1:
        choices = " or ".join(f'"{entry.name}{"/" * entry.is_dir()}"' for entry in found)
        raise refusal(f"`{name}` in {folder} could be {choices}", "write the one that you mean, or move the other away")
    if not found:
        raise _absent(name, folder, entries)
    return found[0]


def _absent(name: str, folder: Path, entries: list[Path]) -> StudyError:
    names = sorted({stem(entry.name) for entry in entries if entry.is_dir() or _extension(entry.name)})
    others = [entry.name for entry in entries if folded(entry.stem) == folded(name)]
    return refusal(
        f"there is no table `{name}` in {folder}",
        f"{others[0]} is not a kind of file that prespec reads: save it as CSV or Parquet" if others else "",
        did_you_mean(stem(name), names),
        f"it holds: {', '.join(names[:30])}" if names else "it holds no data: check `root`, or give --data",
    )


def data_entries(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if not _NOT_DATA.match(entry.name)]


def is_readable(path: Path) -> bool:
    return bool(_extension(path.name))


def why_unsound(folder: Path) -> str:
    """Why its files, taken together, are not a table's rows, if there is a sign of that."""
    return next((f"holds `{name}`, so {why}" for name, why in _NOT_THE_ROWS.items() if (folder / name).is_dir()), "")


def _walk(folder: Path) -> Iterator[Path]:
    if cause := why_unsound(folder):
        raise refusal(f"{folder} {cause}", "export the table again, as plain Parquet or CSV")
    for entry in data_entries(folder):
        yield from _walk(entry) if entry.is_dir() else [entry]


def _entries(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except OSError as error:
        raise unreadable(folder, error) from None


def _extension(name: str) -> str:
    return next((extension for extension in FORMATS if name.lower().endswith(extension)), "")


def stem(name: str) -> str:
    return name[: len(name) - len(_extension(name))]
