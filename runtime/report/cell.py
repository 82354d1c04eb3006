"""What a notebook shows under a cell. That is saved in the notebook's file, so all of it must be as released."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...dsl.diagnostics import printable as printable_line
from .blocks import Grid, Panel, Section
from .document import Document
from .page import for_blocks, numbers_of
from .summary import Summary
from .templates import printable, template


@dataclass(frozen=True)
class Cell:
    title: str
    summary: Summary
    errors: Sequence[str] = ()
    grids: Sequence[Grid] = ()
    sections: Sequence[Section] = ()  # each is folded
    numbers: dict[int, str] = field(default_factory=dict)
    drawn: dict[Panel, str] = field(default_factory=dict)

    def html(self) -> str:
        helpers = for_blocks(self.numbers, self.drawn)
        return printable(template("cell.html.j2").render(**vars(self), **helpers, script=""))

    def text(self) -> str:
        """For a console, or a viewer that shows no HTML."""
        lines = [self.title, *(f"{name}: {fact}" if name else fact for name, fact in self.summary.facts)]
        for headline in self.summary.headlines:
            lines += [headline.title, *(f"  {t.measure}: {t.estimate} {t.interval}" for t in headline.tiles)]
        lines += [f"caution: {caution}" for caution in self.summary.cautions]
        lines += [line for error in self.errors for line in error.splitlines()]
        return "\n".join(map(printable_line, lines))


def results_cell(document: Document, drawn: dict[Panel, str]) -> Cell:
    """The report's first screen and its Results, numbered as they are there."""
    plan, policy = document.released.plan, document.released.policy
    facts = [*document.summary.facts, ("Disclosure", f"Policy `{policy.name}`. {policy.statement}")]
    return Cell(
        plan.title,
        replace(document.summary, facts=facts),
        sections=document.chapters["Results"],
        numbers=numbers_of(document),
        drawn=drawn,
    )


def plain_summary(facts: Sequence[str], cautions: Sequence[str] = ()) -> Summary:
    return Summary([("", fact) for fact in facts], [], list(cautions), None)
