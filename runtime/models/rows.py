"""Which rows a model can use. None is left out unless the study says so, and those that are get counted."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...compiler import StudyError, did_you_mean, refusal
from ...compiler.plan import Factor, NamedModel, Value, Variable
from ..dataset import Dataset, Flags, Mask
from ..design import Chosen, Positions, Predictors
from ..design.columns import Numbers
from ..notices import GuardedError, Notice
from .outcomes import known_outcomes

_COMPLETE = 'missing = "complete"'
_SEE_RARE = "a log names no rare value: run the study without this model, and see Table 1 of the private report"
_MUCH_FILLED = 0.2  # of a predictor's values


class Rows:
    """A model's rows in one data set. One that lacks the outcome can still be predicted."""

    def __init__(self, written: NamedModel, dataset: Dataset) -> None:
        self.written, self.dataset = written, dataset
        self.predictors = Predictors(written, dataset)
        self.outcome = dataset.outcomes.get(written.node.outcome)
        self._missing = written.node.options["missing"]
        self._known = self._known_outcomes()
        self.usable = self._known & self._complete()
        for value in self.predictors.values:
            self._check_values(value)

    @property
    def _incomplete(self) -> str | None:
        return self.outcome.incomplete if isinstance(self.outcome, Flags) else None

    def _known_outcomes(self) -> Mask:
        if self.outcome is None or self._incomplete == "weight":
            return np.ones(len(self.dataset), bool)
        known = known_outcomes(self.outcome) if isinstance(self.outcome, Flags) else ~np.isnan(self.outcome.time)
        if not (known.all() or self._incomplete or self._missing == "complete"):
            raise refusal(
                f"the outcome of the model `{self.written.name}` is missing in some rows, and is never filled in",
                f"leave those rows out of the model: {_COMPLETE}",
                "or exclude them by a rule in `cohort`",
            )
        return known

    def _complete(self) -> Mask:
        complete = np.ones(len(self.dataset), bool)
        lacking = [value for value in self.predictors.values if (self.predictors[value].missing & self._known).any()]
        if lacking and self._missing == "stop":
            raise self._no_rule(lacking)
        if self._missing == "complete":
            for value in lacking:
                complete &= ~self.predictors[value].missing
        return complete

    def with_members(self, chosen: Chosen, rows: Positions) -> Positions:
        """The rows that are left once `missing` has been applied to the members that one fit uses."""
        for value, names in chosen.items():
            if self._missing not in ("stop", "complete") and not self.predictors.families[value].any_infinite:
                continue
            missing = self._missing_members(value, names, rows)
            if self._missing == "stop" and missing.any():
                raise self._no_rule([value])
            if self._missing == "complete":
                rows = rows[missing == 0]
        return rows

    def _missing_members(self, value: Value, names: tuple[str, ...], rows: Positions) -> Positions:
        """How many each row lacks. An infinite one is refused."""
        column = self.predictors.families[value]
        usually, infinite = int(np.isnan(column.family.absent)), int(np.isinf(column.family.absent))
        missing, infinities = np.full(len(rows), usually * len(names)), infinite * len(names) * len(rows)
        for batch in () if column.all_finite else column.entries(names, rows):
            np.add.at(missing, batch.places, np.isnan(batch.values).astype(np.int64) - usually)
            infinities += np.count_nonzero(np.isinf(batch.values)) - infinite * len(batch.values)
        if infinities:
            raise self._infinite(value)
        return missing

    def some(self, rows: Positions) -> Positions:
        """Training rows, of which there must be one."""
        if not len(rows):
            raise refusal(
                f"the model `{self.written.name}` has no rows to learn from",
                "check which rows the validation plans hold out, and which `missing` and `incomplete` leave out",
            )
        return rows

    def unseen(self, factors: Iterable[Variable]) -> StudyError:
        names = ", ".join(sorted(f"`{self.predictors.names[factor]}`" for factor in factors))
        return refusal(
            f"the model `{self.written.name}` must predict rows with a level of {names} that its training "
            "rows never had (an unseen level)",
            'give them the training rows\' mean coding: unseen = "average"',
            'or leave them out: unseen = "drop"',
            "or pool rare and new levels: factor(x, min_count = 20)",
        )

    def unpredicted(self, rows: int) -> Notice:
        text = "The model `{model}` makes no prediction for {rows} rows with a level that training never saw."
        return Notice(text, {"model": self.written.name}, {"rows": rows})

    def _no_rule(self, lacking: list[Value]) -> StudyError:
        names = ", ".join(sorted(f"`{self.predictors.name_of(value)}`" for value in lacking))
        return refusal(
            f"the model `{self.written.name}` does not say what to do with the missing values of {names}",
            'fill them with the median or the most frequent level: missing = "impute"',
            'or fill them and add a flag: missing = "indicator"',
            f"or leave those rows out: {_COMPLETE}",
        )

    def _infinite(self, value: Value) -> StudyError:
        return refusal(
            f"`{self.predictors.name_of(value)}` is infinite in some rows of the model `{self.written.name}`",
            "a logarithm of 0 or a division by 0 does this: add a constant, as in log(x + 1)",
            "or make those values missing with `if_else`",
        )

    def _check_values(self, value: Value) -> None:
        column, name = self.predictors[value], self.predictors.name_of(value)
        if isinstance(column, Numbers):
            if (np.isinf(column.values) & self.usable).any():
                raise self._infinite(value)
        elif isinstance(value, Factor) and value.levels:
            for code in np.flatnonzero(np.bincount(column.codes[self.usable])[: len(column.names)]):
                if (level := column.names[code]) not in value.levels:
                    repair = "add it to `levels`, recode it with `case`, or exclude those rows by a rule in `cohort`"
                    fault = "which is not among its `levels`"
                    plain = refusal(
                        f'`{name}` has the value "{level}", {fault}', did_you_mean(level, value.levels), repair
                    )
                    if level in self.dataset.common_levels(value):
                        raise plain
                    raise GuardedError(refusal(f"`{name}` has a rare value, {fault}", repair, _SEE_RARE), plain)

    def notices(self, chosen: Chosen) -> Iterator[Notice]:
        names = {"model": self.written.name}
        if self._incomplete and isinstance(self.outcome, Flags) and self._incomplete != "weight":
            fate = "are left out" if self._incomplete == "drop" else "count as having no event"
            text = "In the model `{model}`, {rows} rows whose outcome is unknown " + fate + ". This biases its risks."
            yield from counted(text, names, np.isnan(self.outcome.happened) & (self.usable | ~self._known))
        if self._incomplete == "weight" and isinstance(self.outcome, Flags):
            text = (
                "In the model `{model}`, the outcome of {rows} rows is unknown. They weigh nothing, and the others are "
                "weighted to make up for them, which assumes that loss to follow-up is unrelated to risk."
            )
            yield from counted(text, names, np.isnan(self.outcome.happened) & self.usable, warning=False)
        dropped = self._known | (self._incomplete is None)
        dropped[rows := self.with_members(chosen, np.flatnonzero(self.usable))] = False
        yield from counted("The model `{model}` leaves out {rows} rows that have a missing value.", names, dropped)
        fate = "taken as they are." if self._missing == "keep" else "coded as its equation says."
        for value in self.predictors.values:
            missing = self.predictors[value].missing[rows]
            text = "In the model `{model}`, `{variable}` is missing in {rows} rows, which are " + fate
            yield from self._filled(text, value, missing, 1)
        for value, members in chosen.items():
            text = "In the model `{model}`, members of `{variable}` are missing in {rows} rows, and are " + fate
            yield from self._filled(text, value, self._missing_members(value, members, rows), len(members))

    def _filled(self, text: str, value: Value, missing: Mask | Positions, each: int) -> Iterator[Notice]:
        """`missing` says how many of its `each` values a row lacks."""
        much = self._missing != "keep" and bool(missing.sum() > _MUCH_FILLED * each * len(missing))
        names = {"model": self.written.name, "variable": self.predictors.name_of(value)}
        return counted(text + " That is more than a fifth of its values." * much, names, missing > 0, warning=much)


def counted(text: str, names: dict[str, str], rows: Mask, warning: bool = True) -> Iterator[Notice]:
    """A notice about some rows, if there are any."""
    if rows.any():
        yield Notice(text, names, {"rows": int(rows.sum())}, warning=warning)
