"""Bytes as text, however they were saved."""

import math
import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from charset_normalizer import from_bytes

from .diagnostics import StudyError, refusal

# In order of preference. The look of a few accented letters cannot tell code pages apart, nor one from UTF-8, so it is
# given no say. UTF-16 needs its byte order mark.
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
# In Windows-1252, an accented letter and punctuation can be UTF-8 by chance, as at the end of „groß“ or « opéré ».
# Â, Ã and â are left out, since UTF-8's own Western letters and punctuation start with them.
_UTF_8_BY_CHANCE = re.compile("[Ä-áã-ô][\u00a0…‘’“”«»–—®™]+".encode("cp1252"))


def read_bytes(path: str | Path) -> bytes:
    try:
        return FILES.get().read(Path(path))
    except OSError as error:
        raise unreadable(path, error) from None


class Files:
    """Where a study and the files that it names are read: the disk, or a stand-in such as a git revision."""

    def holds(self, path: Path) -> bool:
        return os.path.isfile(path)  # `Path.is_file` raises for a name that is too long

    def read(self, path: Path) -> bytes:
        return path.read_bytes()


DISK = Files()
FILES = ContextVar("files", default=DISK)


def read_text(path: str | Path) -> str:
    """A file's text, with line ends, accents and no-break spaces made plain, and no byte order mark."""
    return decode(read_bytes(path), path)


def decode(content: bytes, place: str | Path) -> str:
    text = content.decode(encoding_of(content, place))
    if "\0" in text:
        raise not_text(place)
    return plain(text)


def plain(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " ")
    return unicodedata.normalize("NFC", text)


def saved_like(original: str, text: str) -> str:
    """Plain text, with the byte order mark and the first kind of line end that `original` has."""
    line_end = re.search(r"\r\n?|\n", original)
    return "\ufeff" * original.startswith("\ufeff") + text.replace("\n", line_end[0] if line_end else "\n")


@contextmanager
def writing(path: Path, repair: str = "check its folder, permissions and free space") -> Iterator[None]:
    """Refuses in plain words if the system does."""
    try:
        yield
    except OSError as error:
        raise refusal(f"cannot write {path}: {error.strerror or error}", repair) from None


def rewrite_text(path: Path, text: str) -> None:
    """Replaces a file's text, whole or not at all. It keeps its encoding, its permissions and symbolic links to it."""
    content, target = read_bytes(path), path.resolve()
    encoding = encoding_of(content, path)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with writing(path, "check that you may change it and its folder"):
            target.open("r+b").close()  # renaming would get round a file's being read-only
            partial.write_bytes(saved_like(content.decode(encoding), text).encode(encoding))
            shutil.copymode(target, partial)
            partial.replace(target)
    finally:
        if partial.exists():
            partial.unlink()


def encoding_of(content: bytes, place: str | Path) -> str:
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise not_text(place)
    encoding = min((match.encoding for match in matches), key=ENCODINGS.index)
    if encoding == "cp1252" and not _UTF_8_BY_CHANCE.sub(b" ", content).decode(errors="ignore").isascii():
        raise refusal(
            f"{place} seems to mix UTF-8 and Windows-1252, and either reading would garble some letters",
            "save it as UTF-8; if it was joined from several files, convert each first, or keep them apart in a folder",
        )
    return encoding


def not_text(place: str | Path) -> StudyError:
    return refusal(f"{place} is not text in UTF-8, UTF-16 or Windows-1252", "save it as plain UTF-8, with no NUL bytes")


def unreadable(place: str | Path, error: Exception) -> StudyError:
    if isinstance(error, FileNotFoundError):
        return refusal(f"there is no file {place}", "check its name and folder")
    reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return refusal(f"cannot read {place}: {reason}", "check that it is a complete file that you may open")
