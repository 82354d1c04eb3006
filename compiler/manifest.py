"""Reads a run folder's manifest, which `runtime/manifest.py` writes."""

import json
from pathlib import Path
from typing import Any

from ..dsl.diagnostics import refusal

FORMAT = 1


def read_manifest(run: Path, *repairs: str) -> dict[str, Any]:
    path = run / "manifest.json"
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise refusal(f"{path} was written by a newer prespec", "upgrade prespec")
        return manifest | {"inputs": dict(manifest["inputs"])}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise refusal(f"{path} cannot be read", "restore it, or run the study again", *repairs) from None
