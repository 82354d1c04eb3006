"""Bytes as text, however they were saved."""

import math
import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from .diagnostics import StudyError, refusal

# In order of preference. The look of a few accented letters cannot tell code pages apart, nor one from UTF-8, so it is
# given no say. UTF-16 needs its byte order mark.
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


def read_text(path: str | Path) -> str:
    """A file's text, with line ends, accents and no-break spaces made plain, and no byte order mark."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    return decode(content, path)


def decode(content: bytes, place: str | Path) -> str:
    text = content.decode(encoding_of(content, place))
    if "\0" in text:
        raise not_text(place)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " ")
    return unicodedata.normalize("NFC", text)


def encoding_of(content: bytes, place: str | Path) -> str:
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise not_text(place)
    return min((match.encoding for match in matches), key=ENCODINGS.index)


def not_text(place: str | Path) -> StudyError:
    return refusal(f"{place} is not text in UTF-8, UTF-16 or Windows-1252", "save it as plain UTF-8, with no NUL bytes")


def unreadable(place: str | Path, error: Exception) -> StudyError:
    if isinstance(error, FileNotFoundError):
        return refusal(f"there is no file {place}", "check its name and folder")
    reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return refusal(f"cannot read {place}: {reason}", "check that it is a complete file that you may open")
