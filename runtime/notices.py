"""Things that a reader of the results must be told."""

from dataclasses import dataclass, field

MOST_THAT_ARE_FEW = 10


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
