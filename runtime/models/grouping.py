"""`by`: a fit for each group."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.plan import NamedModel, Record, TimeOutcome
from ..context import Context
from ..dataset import Dataset, Integers, Mask
from ..design import INTERCEPT
from ..design.columns import Levels
from ..design.describe import ONE_LEVEL
from ..notices import Notice, quotable
from .attributing import blended, no_attributions
from .interface import Attributions, Fit, Prediction, Training
from .rows import counted
from .saving import read_state, write_state
from .wrapping import Bind, Load, count_patients, linked, narrowed, with_options

Done = TypeVar("Done")


class Group(Record):
    name: str
    share: float  # of the training rows
    patients: int


class Groups(Record):
    groups: tuple[Group, ...]
    final: bool


def _plain(written: NamedModel) -> NamedModel:
    return with_options(written, by=None)


def _levels(written: NamedModel, dataset: Dataset) -> Levels:
    by = written.node.options["by"]
    levels = Levels.of(by, dataset.texts(by))
    if levels.missing.any() and written.node.options["missing"] != "complete":
        raise refusal(
            f"`by` of the model `{written.name}` is missing in some rows, and a group is never filled in",
            'give those rows a group of their own, as in coalesce(x, "unknown")',
            'or leave them out, by a rule in `cohort` or with missing = "complete"',
        )
    return levels


class GroupedLearner:
    def __init__(self, bind: Bind, _context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._written, self._dataset, self._levels = written, dataset, _levels(written, dataset)
        self._inner = bind(_plain(written), dataset)
        self.usable = self._inner.usable & ~self._levels.missing

    def size(self, training: Training) -> tuple[Integers, int]:
        sizes = [size for _, size in self._each(self._inner.size, training)]
        return np.concatenate([rows for rows, _ in sizes]), sum(weights for _, weights in sizes)

    def fit(self, training: Training) -> "GroupedFit":
        groups, fits = zip(*self._each(self._inner.fit, training), strict=True)
        state = Groups(groups=groups, final=training.final)
        return GroupedFit(state, fits, self._written, self._levels)

    def _each(self, work: Callable[[Training], Done], training: Training) -> Iterator[tuple[Group, Done]]:
        copies = np.bincount(self._levels.codes, training.copies * self.usable)
        if not copies.any():
            raise refusal(f"the model `{self._written.name}` has no rows to learn from", "check its `by`")
        for place, code in enumerate(np.flatnonzero(copies)):
            name, own = self._levels.names[code], narrowed(training, self.usable & (self._levels.codes == code), place)
            patients = count_patients(self._dataset, own.copies > 0)
            try:
                yield Group(name=name, share=copies[code] / copies.sum(), patients=patients), work(own)
            except StudyError as error:
                fault = error.diagnostics[0]
                message = f"in the `by` group {quotable(name, patients)}, {fault.message}"
                raise refusal(message, "merge small groups with `case`", *fault.hints) from None


@dataclass(frozen=True)
class GroupedFit:
    state: Groups
    fits: tuple[Fit, ...]
    written: NamedModel
    levels: Levels

    @classmethod
    def load(cls, load: Load, folder: Path, written: NamedModel, dataset: Dataset) -> "GroupedFit":
        state = read_state(folder, Groups)
        fits = tuple(load(folder / f"group_{n}", _plain(written), dataset) for n in range(len(state.groups)))
        return cls(state, fits, written, _levels(written, dataset))

    def save(self, folder: Path) -> None:
        write_state(folder, self.state)
        for n, fit in enumerate(self.fits):
            fit.save(folder / f"group_{n}")

    def on(self, dataset: Dataset) -> "GroupedFit":
        return replace(self, fits=tuple(fit.on(dataset) for fit in self.fits), levels=_levels(self.written, dataset))

    def _places(self) -> Integers:
        """Per row, the place of its group's fit: -1 for a group that training never saw, and -2 for none."""
        places = {group.name: place for place, group in enumerate(self.state.groups)}
        return np.array([*(places.get(name, -1) for name in self.levels.names), -2])[self.levels.codes]

    def predict(self, rows: Mask) -> Prediction:
        places, rule = self._places(), self.written.node.options["unseen"]
        unseen = rows & (places == -1)
        if unseen.any() and rule == "stop" and self.state.final:
            raise refusal(
                f"the model `{self.written.name}` must predict rows in a group of `by` that its training rows never "
                "had (an unseen level)",
                'give them the mean of the groups\' predictions: unseen = "average"',
                'or leave them out: unseen = "drop"',
            )
        shared = unseen & (rule != "drop")
        total = np.where((rows & (places >= 0)) | shared, 0.0, np.nan)[None]  # the score, and then each risk
        averaged, dropped = int(shared.sum()), int((unseen & ~shared).sum())
        for place, (group, fit) in enumerate(zip(self.state.groups, self.fits, strict=True)):
            for chosen, weight in ((rows & (places == place), 1.0), *[(shared, group.share)] * bool(shared.any())):
                found = self._comparable(fit.predict(chosen))
                figures = found.stacked()
                total = total if len(total) == len(figures) else total.repeat(len(figures), axis=0)
                total[:, chosen] += weight * figures[:, chosen]
                if chosen is not shared:
                    averaged, dropped = averaged + found.averaged, dropped + found.dropped
        return Prediction(total[0], total[1:] if len(total) > 1 else None, averaged, dropped)

    def _comparable(self, found: Prediction) -> Prediction:
        """Each group has a baseline hazard of its own, so only risks rank rows across groups."""
        outcome = self.written.node.outcome
        if found.risks is None or not isinstance(outcome, TimeOutcome):
            return found
        longest = np.fmax.reduce(found.risks)
        return replace(found, score=np.where(np.isnan(longest), found.score, linked(outcome, longest)))

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        places, parts = self._places(), []
        shared = rows & (places == -1) & (self.written.node.options["unseen"] != "drop")
        for place, (group, fit) in enumerate(zip(self.state.groups, self.fits, strict=True)):
            for chosen, weight in ((rows & (places == place), 1.0), (shared, group.share)):
                found = fit.attributions(chosen, _plain(written))
                parts.append((self._rebased(fit, found, chosen), np.flatnonzero(chosen[rows]), weight))
        return blended(parts, int(np.count_nonzero(rows)))

    def _rebased(self, fit: Fit, found: Attributions, rows: Mask) -> Attributions:
        """A group's baseline hazard moves all its scores alike, so it belongs to the base."""
        if not isinstance(self.written.node.outcome, TimeOutcome):
            return found
        own = fit.predict(rows)
        model = self.written.node
        if (getattr(model.outcome, "competing", None) or model.options.get("calibrate")) and own.risks is not None:
            raise no_attributions(self.written, "with `by`, and competing events or `calibrate`, its score is no sum")
        return replace(found, base=found.base + (self._comparable(own).score - own.score)[rows])

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        return self._stacked([fit.coefficients(_plain(written)) for fit in self.fits])

    def equation(self, written: NamedModel) -> pl.DataFrame:
        return self._stacked([fit.equation(_plain(written)) for fit in self.fits])

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        """Only tables with a `term` and its `patients` can say which group a row is of, and protect its name."""
        each = [fit.details(_plain(written)) for fit in self.fits]
        names = [name for name, table in each[0].items() if {"term", "patients"} <= set(table.columns)]
        return {name: self._stacked([tables.get(name, each[0][name].clear()) for tables in each]) for name in names}

    def _stacked(self, tables: list[pl.DataFrame]) -> pl.DataFrame:
        """The group goes in brackets, where release looks for a rare level. An intercept tells of every reference."""
        term, patients = pl.col("term"), pl.col("patients")
        support = pl.when(term == INTERCEPT).then(patients.filter(patients > 0).min()).otherwise(patients)
        return pl.concat(
            table.with_columns(term=term + f" [{group.name}]", patients=pl.min_horizontal(support, group.patients))
            for group, table in zip(self.state.groups, tables, strict=True)
        )

    def notices(self, written: NamedModel) -> list[Notice]:
        # Within a group, what the groups are made by has one level as a matter of course.
        own_names = {v.name for term in written.terms for v in term if v.node.value == written.node.options["by"]}
        each = [
            [n for n in fit.notices(_plain(written)) if n.text != ONE_LEVEL or n.names["variable"] not in own_names]
            for fit in self.fits
        ]
        notices = [notice for notice in each[0] if all(notice in own for own in each)]
        notices += [
            replace(n, text=n.text + " (Group: {by_group}.)", levels=n.levels | {"by_group": (g.name, g.patients)})
            for g, own in zip(self.state.groups, each, strict=True)
            for n in own
            if n not in notices
        ]
        names, places = {"model": written.name}, self._places()
        notices += counted("The model `{model}` leaves out {rows} rows whose `by` is missing.", names, places == -2)
        if written.node.options["unseen"] == "drop":
            text = "The model `{model}` makes no prediction for {rows} rows in a group that training never saw."
            notices += counted(text, names, places == -1)
        return notices
