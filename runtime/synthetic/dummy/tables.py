"""The tables of invented patients, and the tables of reference beside them."""

from typing import get_args

import numpy as np
import polars as pl
from numpy.random import Generator

from ....compiler.plan import DAY, YEAR, Analysis, Ancestors, Concepts, Constant, Events, Rates, Table, Value, walk
from ...dataset import Floats, Integers
from .cells import draw_cells, texts_for
from .clues import Clue, Clues, Purpose, origins
from .lives import Lives, draw_lives

PATIENT = "PATIENT"  # numbered from 1; no header has capitals
Tables = dict[str, pl.DataFrame]
# Of patients who have a kind of event.
_SHARES = {"index": 0.93, "measured": 0.97, "outcome": 0.4, "needed": 0.93, "barred": 0.15, "plain": 0.35}
_MOST_KINDS = 40  # of plain event, for one patient
_BACKGROUND = ("U71", "U72", "U73", "U74", "U75")


def draw_patients(random: Generator, clues: Clues, size: int) -> Tables:
    """Each source's rows, with PATIENT in place of its id."""
    lives, tables = draw_lives(random, clues, size), {}
    for source, columns in sorted(clues.columns.items()):
        declared = [table for table in clues.tables if table.source.name == source]
        if any(isinstance(table, Table) for table in declared):
            who, times, cells = np.arange(size), {}, {}
        else:
            fullest = max((table for table in declared if isinstance(table, Events)), key=lambda t: len(t.roles))
            who, times, cells = _events(random, clues, lives, fullest)
        for header, column in sorted(columns.items()):
            clue = clues.of[source, header]
            if column.type.is_time:
                drawn = times[header] if header in times else _other_times(random, clue, lives, who)
                cells[header] = lives.written(drawn, who, column)
            elif "birth_year" in clue.uses:  # a year early, since its month and day are drawn apart
                cells[header] = pl.Series(1969 + lives.birth[who] // YEAR).cast(pl.Int64)
            elif header not in cells:
                cells[header] = draw_cells(random, column, clue, len(who))
            if "missing" in clue.uses and header not in times:
                cells[header] = cells[header].scatter(np.flatnonzero(random.random(len(who)) < 0.1), None)
        tables[source] = pl.DataFrame({PATIENT: who + 1, **cells})
    return tables


def laid_out(clues: Clues, drawn: Tables) -> Tables:
    """As a study reads them: with ids, the keys and parents of joins, rates and the hierarchy of concepts."""
    tables = dict(drawn)
    for table in clues.tables:
        if table.id:
            tables[table.source.name] = tables[table.source.name].with_columns(pl.col(PATIENT).alias(table.id.header))
    # A table's own columns come before its parents', so a parent needs only its keys.
    for table in clues.tables:
        for join in table.source.joins:
            child = tables[table.source.name] = _keyed(tables[table.source.name], join.by)
            parent = tables.get(join.name, child.select(join.by).unique(maintain_order=True))
            tables[join.name] = _keyed(parent, join.by)
    for node in clues.nodes:
        if isinstance(node, Rates):
            tables[node.source.name] = _rates(clues, node)
    if any(isinstance(node, Concepts | Ancestors) for node in clues.nodes):
        tops = {int(top) for node in clues.nodes if isinstance(node, Concepts) for top in node.ancestors}
        tables["concept_ancestor"] = pl.DataFrame(
            dict.fromkeys(("ancestor_concept_id", "descendant_concept_id"), sorted(tops or {0}))
        )
    return {name: _without_patient(frame) for name, frame in tables.items()}


def _without_patient(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.drop(PATIENT, strict=False) if frame.width > 1 else frame


def _keyed(frame: pl.DataFrame, keys: tuple[str, ...]) -> pl.DataFrame:
    return frame.with_columns(pl.int_range(1, pl.len() + 1).alias(key) for key in keys if key not in frame.columns)


def _events(
    random: Generator, clues: Clues, lives: Lives, table: Events
) -> tuple[Integers, dict[str, Floats], dict[str, pl.Series]]:
    """Whose each event is, and its times and codes by header."""
    source, size = table.source.name, len(lives.moment)
    uses, cells = clues.of[source, table.time.header].uses, {}
    if table.end and "follow_up" in clues.of[source, table.end.header].uses:  # periods of observation
        who, time = np.arange(size), lives.moment - random.uniform(1, 15, size) * YEAR
        end = np.fmin(lives.leaving, lives.death)
    elif uses & {"birth", "death"} and "mixed" not in uses:
        times = lives.birth if "birth" in uses else lives.death
        who = np.flatnonzero(~np.isnan(times))
        time = end = times[who]
    else:
        kinds = _kinds(clues.of[source, table.code.header] if table.code else Clue(), "index" in uses)
        who, kind, time = _histories(random, lives, [purpose for _, _, purpose in kinds])
        end = time + random.exponential(random.choice([4 * DAY, 90 * DAY], len(who), p=[0.8, 0.2]))
        if table.code:
            counts = np.array([len(codes) for codes, _, _ in kinds])
            places = (np.cumsum(counts) - counts)[kind] + random.integers(counts[kind])
            cells[table.code.header] = pl.Series([code for codes, _, _ in kinds for code in codes]).gather(places)
        if table.system:
            cells[table.system.header] = pl.Series([version for _, version, _ in kinds]).gather(kind)
    roles = ((table.known, time), (table.end, end), (table.time, time))
    return who, {column.header: times for column, times in roles if column}, cells


def _kinds(clue: Clue, gives_index: bool) -> list[tuple[tuple[str, ...], int, Purpose]]:
    """Of event: its codes, their ICD version, and what chiefly it is for."""
    if clue.levels:
        return [((level,), 10, "plain") for level in clue.levels]
    named = sorted(clue.groups.items(), key=lambda item: item[0])
    kinds: list[tuple[tuple[str, ...], int, Purpose]] = [
        (codes, version, min(purposes, key=get_args(Purpose).index)) for (codes, version), purposes in named
    ]
    any_gives_index = gives_index and all(purpose != "index" for _, _, purpose in kinds)
    return [*kinds, (tuple(clue.prefix + code for code in _BACKGROUND), 10, "index" if any_gives_index else "needed")]


def _histories(random: Generator, lives: Lives, purposes: list[Purpose]) -> tuple[Integers, Integers, Floats]:
    """Each event's patient, kind and time, in order."""
    size, parts = len(lives.moment), []
    crowding = min(1, _MOST_KINDS / (1 + purposes.count("plain") * _SHARES["plain"]))
    busy = random.choice([2.0, 6.0, 20.0], size)
    for kind, purpose in enumerate(purposes):
        if purpose in ("birth", "death"):
            who, time = np.arange(size), lives.birth if purpose == "birth" else lives.death
        else:
            have = np.flatnonzero(random.random(size) < _SHARES[purpose] * (crowding if purpose == "plain" else 1))
            more = busy[have] if purpose in ("measured", "needed") else 2.0 if purpose == "index" else 0.7
            who = np.repeat(have, 1 + random.poisson(more, len(have)))
            offsets = lives.offsets(random, len(who))
            if purpose == "index":  # most begin at the moment, or the first would seldom have anything before it
                is_new = (random.random(size) < 0.75)[who]
                offsets = np.where(is_new, np.abs(offsets), offsets)
                offsets[is_new & (np.diff(who, prepend=-1) > 0)] = 0
            time = lives.moment[who] + offsets
        alive = (time >= lives.birth[who]) & ~(time > lives.death[who])
        parts.append((who[alive], np.full(alive.sum(), kind), time[alive]))
    who, kind, time = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((time, who))
    return who[order], kind[order], time[order]


def _other_times(random: Generator, clue: Clue, lives: Lives, who: Integers) -> Floats:
    for use, times in (
        ("birth", lives.birth),
        ("index", lives.moment),
        ("follow_up", lives.leaving),
        ("death", lives.death),
    ):
        if use in clue.uses:
            return times[who]
    offsets = lives.offsets(random, len(who))
    if "outcome" in clue.uses:
        later = DAY + random.exponential(lives.horizon, len(who))
        offsets = np.where(random.random(len(who)) < 0.5, later, np.nan)
    return lives.moment[who] + (np.abs(offsets) if "log" in clue.uses else offsets)


def _rates(clues: Clues, rates: Rates) -> pl.DataFrame:
    ages = np.arange(0, 101, 5)
    frame = pl.DataFrame({rates.age.header: ages, rates.rate.header: (0.0002 * np.exp(0.075 * ages)).round(5)})
    if rates.sex:
        frame = frame.join(pl.DataFrame({rates.sex.header: _sexes(clues)}), how="cross", maintain_order="left_right")
    if rates.year:
        frame = frame.join(
            pl.DataFrame({rates.year.header: range(1900, 2101, 10)}), how="cross", maintain_order="left_right"
        )
    return frame


def _sexes(clues: Clues) -> list[str]:
    given = (node.options.get("sex") for node in clues.nodes if isinstance(node, Analysis))
    values = [value for value in given if isinstance(value, Value)]
    written = {node.value for node in walk(values) if isinstance(node, Constant) and isinstance(node.value, str)}
    drawn = {text for value in values for slot in origins(value, None) for text in texts_for(slot[1], clues.of[slot])}
    return sorted(written | drawn) or ["F", "M"]
