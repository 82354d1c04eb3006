"""Things that a reader of the results must be told."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..compiler import StudyError
from ..compiler.plan import Plan

MOST_THAT_ARE_FEW = 10
# A laboratory's limit, or a spreadsheet's error: neither is a patient's own value.
_NOBODYS = re.compile(r"[<>≤≥]=? ?[0-9]{1,3}([.,][0-9]{1,4})?|#(N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)")


@dataclass(frozen=True)
class Notice:
    """`text` is fixed wording with `{placeholders}`, kept apart from what fills them so that release can control it."""

    text: str
    names: dict[str, str] = field(default_factory=dict)  # from the study: safe
    counts: dict[str, int] = field(default_factory=dict)  # of patients, rows or events: rounded or hidden
    levels: dict[str, tuple[str, int]] = field(default_factory=dict)  # from the data, each with its patients
    warning: bool = True  # False: a plain fact


def quotable(level: str, patients: int) -> str:
    """A value from the data, for a refusal. A log may be released, and no policy lets it name a rare one."""
    return f'"{level}"' if patients > MOST_THAT_ARE_FEW else f"of {MOST_THAT_ARE_FEW} patients or fewer"


def shape_of(value: str) -> str:
    """A cell from the data, for a refusal: how it is written, with 9 for each digit and a for each letter."""
    if _NOBODYS.fullmatch(value):
        return f"`{value}`"
    shape = "".join("9" if c.isnumeric() else "A" if c.isupper() else "a" if c.isalpha() else c for c in value)
    return f"a value of the form `{shape}`"


class PassingError(StudyError):
    """A refusal that neither the study nor its data caused, so the run's finished steps are worth keeping."""


class GuardedError(StudyError):
    """A refusal that keeps a value of the data to itself. `plain` is the same one for public data."""

    def __init__(self, guarded: StudyError, plain: StudyError) -> None:
        super().__init__(*guarded.diagnostics)
        self.plain = plain


def as_told(error: StudyError, plan: Plan) -> StudyError:
    return error.plain if isinstance(error, GuardedError) and plan.report.disclosure == "none" else error


@contextmanager
def plainly_if_public(plan: Plan) -> Iterator[None]:
    try:
        yield
    except GuardedError as error:
        raise as_told(error, plan) from None
