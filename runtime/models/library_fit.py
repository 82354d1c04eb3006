"""A fitted `Machine`, with its design and its baseline hazards."""

from pathlib import Path

import numpy as np
import polars as pl

from ...compiler.plan import NamedModel, Record
from ..dataset import Dataset, Floats, Mask
from ..design import Design, Learned, Positions, Support, describe_columns, design_equation, design_notices
from ..design.inputs import dense_inputs, unseen_levels
from ..notices import Notice
from .interface import COEFFICIENTS, EQUATION, Attributions, Prediction
from .links import Hazards
from .machines import Machine
from .rows import Rows
from .saving import MODEL, read_state, reading_from, require_same, write_state

_COMPETING = "competing"  # the folder of the model of the competing events


class Taught(Record):
    """A fit as data, but for the machine's own files."""

    model: str  # its hash
    design: Learned
    link: Hazards | None  # of a time to an event
    competing: Hazards | None = None
    support: Support | None = None  # of a final fit only


class LibraryFit:
    def __init__(self, taught: Taught, machines: tuple[Machine, ...], rows: Rows) -> None:
        """A second machine is of the competing events."""
        self._taught, self._machines, self._rows = taught, machines, rows
        self._design = Design(taught.design, rows.predictors)

    @classmethod
    def load(cls, machine: type[Machine], folder: Path, written: NamedModel, dataset: Dataset) -> "LibraryFit":
        taught = read_state(folder, Taught, MODEL)
        with reading_from(folder):
            machines = tuple(map(machine.load, _folders(folder, taught)))
        require_same(folder, taught.model, written)
        return cls(taught, machines, Rows(written, dataset))

    def save(self, folder: Path) -> None:
        for machine, own in zip(self._machines, _folders(folder, self._taught), strict=True):
            own.mkdir(parents=True, exist_ok=True)
            machine.save(own)
        write_state(folder, self._taught, MODEL)

    def on(self, dataset: Dataset) -> "LibraryFit":
        return LibraryFit(self._taught, self._machines, Rows(self._rows.written, dataset))

    def predict(self, rows: Mask) -> Prediction:
        places, averaged, dropped = self.predictable(rows)
        score, *rival = (self._scores(machine, places, len(rows)) for machine in self._machines)
        link, competing = self._taught.link, self._taught.competing
        if link is None:
            risks = self._machines[0].risks(score)
            return Prediction(score, None if risks is None else risks[None], averaged, dropped)
        if competing is None:
            return Prediction(score, link.risks(score), averaged, dropped)
        risks = link.incidence(score, competing, rival[0], np.zeros(len(rows), np.int64))
        return Prediction(score, risks, averaged, dropped)

    def predictable(self, rows: Mask) -> tuple[Positions, int, int]:
        """As `_predicted`. Only a final fit stops at an unseen level."""
        return self._predicted(rows, stops=self._taught.support is not None)

    def machine_scores(self, rows: Positions) -> Floats:
        """Whatever `missing` and `unseen` say of these rows."""
        return self._machines[0].scores(self._design, rows)

    def _predicted(self, rows: Mask, stops: bool = False) -> tuple[Positions, int, int]:
        """Those that get a prediction, and how many with an unseen level are averaged and dropped."""
        places = self._rows.with_members(self._design.chosen, np.flatnonzero(rows & self._rows.usable))
        unseen, rule = unseen_levels(self._design, places), self._rows.written.node.options["unseen"]
        if not unseen:
            return places, 0, 0
        if rule == "stop" and stops:
            raise self._rows.unseen(unseen)
        novel = np.logical_or.reduce(list(unseen.values()))
        return (places[~novel], 0, int(novel.sum())) if rule == "drop" else (places, int(novel.sum()), 0)

    def _scores(self, machine: Machine, places: Positions, length: int) -> Floats:
        score = np.full(length, np.nan)
        if len(places):
            score[places] = machine.scores(self._design, places)
        return score

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        columns, support = list(describe_columns(self._named(written)._design)), self._taught.support
        order, asked, (places, _, _) = [column.place for column in columns], np.flatnonzero(rows), self._predicted(rows)
        base, (contributions, values) = np.full(len(asked), np.nan), np.full((2, len(asked), len(order)), np.nan)
        if len(places):
            known = np.searchsorted(asked, places)
            base[known], own = self._machines[0].contributions(self._design, places)
            contributions[known], values[known] = own[:, order], dense_inputs(self._design, places)[:, order]
        patients = np.array(support.patients)[order] if support else np.zeros(len(order), np.int64)
        return Attributions(tuple(column.name for column in columns), patients, base, contributions, values)

    def _named(self, written: NamedModel) -> "LibraryFit":
        """Two names may stand for one model, with its terms in different orders."""
        if written is self._rows.written:
            return self
        return LibraryFit(self._taught, self._machines, Rows(written, self._rows.dataset))

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        return pl.DataFrame(schema=COEFFICIENTS)

    def equation(self, written: NamedModel) -> pl.DataFrame:
        design, taught = self._named(written)._design, self._taught
        items = list(design_equation(design, taught.support))
        for link, cause in ((taught.link, ""), (taught.competing, " of competing events")):
            items += link.equation(design, cause) if link else ()
        return pl.DataFrame([*map(tuple, items)], EQUATION, orient="row")

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        if not (tables := self._machines[0].tables()):
            return {}
        columns, support = list(describe_columns(self._named(written)._design)), self._taught.support
        places, terms = [column.place for column in columns], [column.name for column in columns]
        patients = pl.Series([support.patients[place] if support else None for place in places], dtype=pl.Int64)
        return {
            name: pl.DataFrame({"term": terms, figure: values[places], "patients": patients})
            for name, (figure, values) in tables.items()
        }

    def notices(self, written: NamedModel) -> list[Notice]:
        fit, link = self._named(written), self._taught.link
        notices = [*fit._rows.notices(fit._design.chosen), *design_notices(fit._design)]
        notices += self._machines[0].notices(fit._design)
        notices += link.notices(fit._design) if link else ()
        if written.node.options["unseen"] == "drop" and (dropped := self._predicted(self._rows.usable)[2]):
            notices.append(fit._rows.unpredicted(dropped))
        return notices


def _folders(folder: Path, taught: Taught) -> list[Path]:
    return [folder, folder / _COMPETING] if taught.competing else [folder]
