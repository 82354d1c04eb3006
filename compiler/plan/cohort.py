"""Who is studied, and what happens to them."""

from typing import Literal

from .data import Table
from .node import Node, Record, digest_of, in_hash_order
from .values import Events, Stream, Value

SameDay = Literal["after", "before"]


class Rule(Node):
    """Keeps the rows where the condition is true or, if not `include`, drops those rows."""

    condition: Value
    include: bool


class LabelledRule(Record):
    label: str
    rule: Rule
    automatic: bool = False  # "Alive after the index" and "Followed after the index"


class Cohort(Record):
    """Attrition is "All patients", "Has an index" if there is an `index`, then each rule."""

    population: tuple[Table | Events, ...]  # whoever has an id in one of these exists
    index: Value | None = None  # a time of the patient, `Each` or `Every`
    rules: tuple[LabelledRule, ...] = ()
    death: Value | None = None
    follow_up: Value | None = None

    @property
    def nodes(self) -> list[Node]:
        return [*self.population, *filter(None, [self.index]), *(labelled.rule for labelled in self.rules)]

    @property
    def digest(self) -> str:
        """The same for the same rows, in whatever order the rules stand."""
        return digest_of([in_hash_order(self.population), self.index, in_hash_order(r.rule for r in self.rules)])


class Outcome(Node):
    pass


class FlagOutcome(Outcome):
    """Happened, did not, or unknown."""


class TimeOutcome(Outcome):
    """`until` and `at` are in days, or in the unit of a plain number."""

    until: float | None = None
    at: tuple[float, ...] = ()


class Given(FlagOutcome):
    """A flag that the data already hold. Where it is missing, the model's `missing` option decides."""

    flag: Value


class Occurs(FlagOutcome):
    """An event later than both the index and `opens`, up to and including `closes`, and under follow-up."""

    events: Stream | Value
    opens: Value
    closes: Value
    follow_up: Value
    death: Value | None = None
    same_day: SameDay | None = None
    incomplete: Literal["weight", "drop", "negative"] = "weight"


class TimeTo(TimeOutcome):
    """Time from the index to the first of: an event, a competing event, a censoring. They win ties in that order."""

    events: Stream | Value
    follow_up: Value
    competing: tuple[Stream | Value, ...] = ()
    censoring: Value | None = None  # death, where it does not compete
    same_day: SameDay | None = None


class Surv(TimeOutcome):
    time: Value
    event: Value
    competing: Value | None = None
