"""The mark on a folder of dummy data. It lists each file with its hash, so that it cannot vouch for real data."""

import json
from pathlib import Path

from ...compiler import refusal
from ...dsl.text import read_text
from .files import digest_of_file

MARK = "_dummy_data.json"


def mark(folder: Path) -> None:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    digests = {file.relative_to(folder).as_posix(): digest_of_file(file) for file in files}
    (folder / MARK).write_text(json.dumps(digests, indent=2), "utf-8")


def foreign(folder: Path, files: list[Path]) -> Path | None:
    """The first of the files that `simulate` did not write as it now is."""
    try:
        digests = dict(json.loads(read_text(folder / MARK))) if (folder / MARK).is_file() else {}
    except (ValueError, TypeError):
        raise refusal(f"{folder / MARK} is damaged", "remove the folder, and run `prespec simulate` again") from None
    listed = ((file, digests.get(file.relative_to(folder).as_posix())) for file in files if file != folder / MARK)
    return next((file for file, digest in listed if not digest or digest != digest_of_file(file)), None)
