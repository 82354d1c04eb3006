"""A plan as JSON: a list of records, each after those that it refers to, so that shared parts are stored once."""

import json
from pathlib import Path
from typing import Any

from ...dsl.diagnostics import refusal
from ...dsl.text import writing
from .node import Node, Record
from .study import Plan

FORMAT = 1


def save_plan(plan: Plan, path: Path) -> None:
    with writing(path):
        path.write_text(plan_to_json(plan), encoding="utf-8")


def plan_to_json(plan: Plan) -> str:
    return to_json(plan, plan.digest)


def to_json(root: Record, digest: str) -> str:
    records: list[str] = []
    positions: dict[Node | int, int] = {}

    def stored(value: Any) -> Any:
        if isinstance(value, Record):
            key = value if isinstance(value, Node) else id(value)
            if key not in positions:
                fields = {name: stored(field) for name, field in value.stated().items()}
                records.append(json.dumps({"is": type(value).__name__, **fields}, ensure_ascii=False))
                positions[key] = len(records) - 1
            return {"@": positions[key]}
        if isinstance(value, dict):
            return {name: stored(item) for name, item in value.items()}
        return [stored(item) for item in value] if isinstance(value, tuple) else value

    stored(root)
    lines = ",\n".join(records)
    return f'{{"format": {FORMAT}, "hash": "{digest}", "records": [\n{lines}\n]}}\n'


def plan_from_json(text: str, place: str) -> Plan:
    again = "compile the study again: prespec compile STUDY --out plan.json"
    try:
        plan, digest = from_json(text, place)
    except ValueError:
        raise refusal(f"{place} is not a compiled plan", again) from None
    if not (isinstance(plan, Plan) and plan.digest == digest):
        raise refusal(f"{place} was changed after it was compiled", again)
    return plan


def from_json(text: str, place: str) -> tuple[Record, str]:
    """What `to_json` was given. Raises `ValueError` for any other text."""
    classes = _record_classes()
    records: list[Record] = []

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return records[value["@"]] if "@" in value else {name: restored(item) for name, item in value.items()}
        return tuple(map(restored, value)) if isinstance(value, list) else value

    try:
        document = json.loads(text)
        if document["format"] > FORMAT:
            raise refusal(f"{place} was written by a newer prespec", "upgrade prespec")
        for record in document["records"]:
            records.append(classes[record.pop("is")](**restored(record)))
        return records[-1], document["hash"]
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(place) from error


def _record_classes() -> dict[str, type[Record]]:
    classes: dict[str, type[Record]] = {}
    waiting: list[type[Record]] = [Record]
    while waiting:
        kind = waiting.pop()
        classes[kind.__name__] = kind
        waiting += kind.__subclasses__()
    return classes
