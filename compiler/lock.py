"""A study's lock: its plan as it was frozen, in a file beside it."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..dsl.diagnostics import StudyError, refusal
from ..dsl.text import writing
from .plan import Plan, digest_of
from .plan.storage import plan_from_json, plan_to_json

FORMAT = 1


@dataclass(frozen=True)
class Lock:
    locked: str  # ISO 8601, in UTC
    hash: str
    plan: dict[str, Any]  # as `plan_to_json` has it
    amendments: tuple[str, ...] = ()  # once it is replaced: how the next lock's plan deviates from this one

    @property
    def when(self) -> str:
        return f"{self.locked[:10]} at {self.locked[11:16]} UTC"

    def opened(self) -> Plan:
        try:
            return plan_from_json(json.dumps(self.plan), "the locked plan")
        except StudyError:
            hint = "use the version of prespec that locked it"
            raise refusal("the plan in the study's lock no longer has the hash that was locked", hint) from None


def lock_path(study: Path) -> Path:
    return study.with_suffix(".lock")


def read_lock(path: Path) -> str:
    """Its text, once it is seen to be intact."""
    try:
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise refusal(f"cannot read {path}: {error.strerror}", "check that it is a file that you may open") from None
    locks_in(text, str(path))
    return text


def locks_in(text: str, place: str = "the plan's lock") -> list[Lock]:
    """Oldest first. The last is in force."""
    try:
        document = json.loads(text)
        if document["format"] > FORMAT:
            raise refusal(f"{place} was written by a newer prespec", "upgrade prespec")
        if document.pop("checksum") == digest_of(document):
            return [Lock(**lock | {"amendments": tuple(lock["amendments"])}) for lock in document["locks"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise refusal(
        f"{place} is damaged, or was edited after it was written",
        "restore it from version control or a backup",
        "or delete it: the study is then not locked, and its history is lost",
    )


def write_lock(plan: Plan, path: Path, amendments: tuple[str, ...]) -> Lock:
    """After those that the plan already has."""
    locks = locks_in(plan.lock) if plan.lock else []
    if locks:
        locks[-1] = replace(locks[-1], amendments=amendments)
    locks.append(Lock(datetime.now(UTC).isoformat(timespec="seconds"), plan.digest, _portable(plan)))
    document = {"format": FORMAT, "locks": [asdict(lock) for lock in locks]}
    text = json.dumps({"checksum": digest_of(document)} | document, ensure_ascii=False, indent=1)
    draft = path.with_suffix(".lock.partial")  # a full disk must not cost the earlier locks
    with writing(path):
        draft.write_text(text + "\n", encoding="utf-8")
        draft.replace(path)
    return locks[-1]


def _portable(plan: Plan) -> dict[str, Any]:
    """Without the paths that the compiler resolved on this machine, none of which is part of the hash."""
    stored = json.loads(plan_to_json(plan.replace(lock="", reasons=(), warnings=())))
    for record in stored["records"]:
        if record["is"] == "Plan" and isinstance(record["root"], str):
            record["root"] = record.get("written_root", "")
        elif record["is"] == "Saved":
            record["folder"] = Path(record["folder"]).name
    return stored
