"""How numbers, durations, times and text are spelt, and what they are worth."""

import inspect
import re
from datetime import UTC, datetime

NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
DURATION = r"[0-9]+(?:\.[0-9]+)?(?:min|h|d|w|mo|y)"
DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9]{2}:[0-9]{2}(?::[0-9]{2})?)?"
STRING = r'"""(?s:.*?)"""(?!")|"(?!"")(?:[^"\\\n]|\\.)*+"'

# Only \" and \\ are escapes, so "data\new" is the path that it looks like; so is "\\server\share".
_ESCAPE = re.compile(r'(?!^\\\\[^\\]+\\[^\\"])\\(["\\])')


def text_of(quoted: str) -> str:
    if quoted.startswith('"""'):
        return inspect.cleandoc(quoted[3:-3].replace("\r\n", "\n")).strip()
    return _ESCAPE.sub(r"\1", quoted[1:-1])


def seconds_of(time: str) -> float:
    """Seconds since 1970. A day that the calendar lacks is a ValueError."""
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()


def amount_and_unit(duration: str) -> tuple[float, str]:
    unit = duration.lstrip("0123456789.")
    return float(duration.removesuffix(unit)), unit
