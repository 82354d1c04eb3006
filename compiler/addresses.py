"""What the compiler and the runtime both need to know about a database's URL."""

import re
from urllib.parse import unquote

_URL = re.compile(r"\s*[a-z][a-z0-9+_]+://", re.I)
_FILE_URL = re.compile(r"\s*(?:sqlite|duckdb):///(.+)", re.I)
_PASSWORD = re.compile(r"://[^/]*:.*@|(?:password|pwd)\s*=", re.I | re.S)


def is_url(root: str) -> bool:
    return _URL.match(root) is not None


def path_in(root: str) -> str | None:
    """The file or folder that a root names. A server has none."""
    if match := _FILE_URL.match(root):
        return unquote(match[1])
    return None if is_url(root) else root


def has_password(root: str) -> bool:
    return _PASSWORD.search(unquote(root) if "?" in root else root) is not None
