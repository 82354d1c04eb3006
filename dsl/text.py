"""Bytes as text, however they were saved."""

import unicodedata
from pathlib import Path

from .diagnostics import StudyError, refusal

# A few accented letters cannot tell one single-byte code page from another, so only the usual one is offered.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_text(path: str | Path) -> str:
    """A file's text, without a byte order mark, with accents composed and every line ending as `\\n`."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    return decode(content, path)


def decode(content: bytes, place: str | Path) -> str:
    text = content.decode(encoding_of(content, place))
    if "\0" in text:
        raise not_text(place)
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def encoding_of(content: bytes, place: str | Path) -> str:
    from charset_normalizer import from_bytes  # 30 ms, which a command that reads no text need not spend

    match = from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    if match is None:
        raise not_text(place)
    return match.encoding


def not_text(place: str | Path) -> StudyError:
    return refusal(f"{place} is not text in UTF-8, UTF-16 or Windows-1252", "save it as plain text in UTF-8")


def unreadable(place: str | Path, error: Exception) -> StudyError:
    if isinstance(error, FileNotFoundError):
        return refusal(f"there is no file {place}", "check its name and folder")
    reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return refusal(f"cannot read {place}: {reason}", "check that it is a complete file that you may open")
