"""Class-contrastive changes: their means, heat maps of patients, and a sentence for each patient."""

from collections.abc import Iterator

import polars as pl

from .....compiler.plan import NamedAnalysis, NamedModel
from ....results import Results
from ... import wording
from ...blocks import Block, Bullets, Figure, Folded, Forest, Grid, HeatMap, Paragraph, Row
from ...disclosure import Table
from ...released import Released
from .explaining import cut_short, explained_on, largest, models_in, of_model, point, without_rare
from .kind import Kind

MOST_MAPPED = 60  # flags or pairs
MOST_SENTENCES = 20
_POINTS = "Change in risk, percentage points"
_CLUSTERED = "Rows and columns are clustered by Euclidean distance and complete linkage."


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    found = results.analysed[named.name].tables
    labels = ("plan", "part", "model", "feature", "first", "second", "horizon")
    each = found["sentences"]
    sentences = each.with_columns(
        pl.col("switched_on", "switched_off").list.join("; "),
        sentence=pl.Series([_sentence(row) for row in each.iter_rows(named=True)], dtype=pl.String),
    )
    sizes = (
        each.with_columns(
            side=pl.when(pl.col("risk") >= pl.col("threshold")).then(pl.lit("above")).otherwise(pl.lit("below"))
        )
        .group_by("model", "threshold", "side", flags=pl.col("size").clip(upper_bound=3))
        .agg(rows=pl.len().cast(pl.Int64), patients=pl.col("id").n_unique())
        .sort("model", "side", pl.col("flags") == 0, "flags")
        .with_columns(pl.col("flags").replace_strict({0: "none found", 1: "1", 2: "2", 3: "3 or more"}))
    )
    return {
        "": Table(found[""], labels, (), ("estimate", "sd"), ("support",), before=without_rare),
        "crossings": Table(
            sizes,
            ("model", "threshold", "side", "flags"),
            ("rows",),
            (),
            ("patients",),
            sums=(("model",),),
        ),
        "rows": Table(found["rows"], ("model", "feature", "row", "id", "index"), (), ("change",), (), private=True),
        "sentences": Table(sentences, ("model", *sentences.drop("model").columns), (), (), (), private=True),
    }


def _sentence(row: wording.Record) -> str:
    side = "at or above" if row["risk"] >= row["threshold"] else "below"
    when = "" if row["index"] is None else f" at {row['index']}"
    now = (
        f"Patient {row['id']}{when} has a risk of {_percent(row['risk'])}, {side} {wording.percent(row['threshold'])}."
    )
    if not row["size"]:
        return f"{now} No change of flags {'moves' if row['smallest'] else 'that was tried moves'} it across."
    changes = (("without", row["switched_off"]), ("with", row["switched_on"]))
    change = ", and ".join(f"{word} {' and '.join(flags)}" for word, flags in changes if flags)
    doubt = "" if row["smallest"] else " Not every smaller set was tried."
    return f"{now} The model would give {_percent(row['risk_after'])} {change}.{doubt}"


def _percent(risk: float) -> str:
    return f"{wording.significant(100 * risk)}%"


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    yield Paragraph(
        "Each row's risk with a flag true, less its risk with that flag false; for a pair, with both true less with "
        "both false. This describes the model, and is not the effect of changing a patient."
    )
    for number, model in enumerate(models_in(released, named), 1):
        if (means := of_model(released, named.name, model)) is None:
            yield Paragraph(f"Every flag of `{model.title}` is too rare to show.")
            continue
        yield explained_on(released, named, model, means.row(0, named=True))
        cells, name = of_model(released, f"{named.name}_rows", model), f"analysis-{named.name}-{number}"
        titles = (wording.title_of_pair(released.plan, *pair) for pair in means.select("first", "second").iter_rows())
        means = means.with_columns(title=pl.Series(titles))
        singles, pairs = means.filter(pl.col("second").is_null()), means.drop_nulls("second")
        yield from _figures(f"{name}-flags", model, "flag", singles, cells)
        if len(pairs):
            yield from _figures(f"{name}-pairs", model, "pair of flags", pairs, cells)
            yield _by_pair(f"{name}-matrix", model, singles, means)
        yield from _crossings(released, named, model)
    if released.policy.hides:
        yield Paragraph("The heat maps of patients and their sentences are in the private report only.")


def _figures(
    name: str, model: NamedModel, what: str, means: pl.DataFrame, cells: pl.DataFrame | None
) -> Iterator[Figure]:
    risk = f"risk{wording.horizon(model, means['horizon'][0])}"
    rows = tuple(point(row["title"], row, 2, 100) for row in largest(means).to_dicts())
    caption = f"The mean change in {risk} for each {what}.{cut_short(means)}"
    yield Figure(name, caption, [Forest(model.title, _POINTS, rows, reference=0)])
    if cells is not None:
        own = cells.filter(pl.col("feature").is_in(means["feature"].implode()))
        own = own.group_by("feature", maintain_order=True).agg(
            pl.col("change") * 100, size=pl.col("change").abs().mean()
        )
        shown = largest(own, "size", MOST_MAPPED)
        values = tuple(map(tuple, shown["change"].to_list()))
        titles = tuple(shown["feature"].replace_strict(means["feature"], means["title"]))
        heat = HeatMap(model.title, titles, (), values, "Patients", _POINTS)
        caption = (
            f"The change in {risk} for each {what}, in {len(values[0]):,} rows: all, or a seeded sample if there are "
            f"more. {_CLUSTERED}{cut_short(own, MOST_MAPPED)}"
        )
        yield Figure(f"{name}-patients", caption, [heat])


def _by_pair(name: str, model: NamedModel, singles: pl.DataFrame, means: pl.DataFrame) -> Figure:
    flags, titles = tuple(singles["feature"]), tuple(singles["title"])
    changes = means.select("first", "second", pl.col("estimate") * 100).iter_rows()
    of = {frozenset((first, second or first)): change for first, second, change in changes}
    values = tuple(tuple(of[frozenset((row, column))] for column in flags) for row in flags)
    caption = f"The mean change for each pair; a flag with itself is that flag alone, and grey is hidden. {_CLUSTERED}"
    return Figure(name, caption, [HeatMap(model.title, titles, titles, values, "", _POINTS)])


def _crossings(released: Released, named: NamedAnalysis, model: NamedModel) -> Iterator[Block]:
    sizes = released.tables[f"{named.name}_crossings"].filter(model=model.name)
    threshold, sides = wording.percent(sizes["threshold"][0]), {"above": "At or above", "below": "Below"}
    yield Grid(
        f"The fewest flags whose change takes a row's risk across {threshold}.",
        ["Risk", "Flags to change", "Rows"],
        [
            Row([f"{sides[row['side']]} {threshold}", row["flags"], wording.count(row["rows"])])
            for row in sizes.to_dicts()
        ],
        "Of all the rows, or of a seeded sample of 5,000 if there are more.",
        words=2,
    )
    if (sentences := of_model(released, f"{named.name}_sentences", model)) is None:
        return
    if "sentence" not in sentences.columns:
        yield Paragraph("The sentences name patients, so they are in the private report only.")
    else:
        shown = sentences.sort(pl.col("size") == 0, -pl.col("risk"), maintain_order=True).head(MOST_SENTENCES)
        where = Paragraph(f"The highest risks that a change of flags moves. All are in `{named.name}_sentences.csv`.")
        yield Folded("A sentence for each patient", [where, Bullets(shown["sentence"].to_list())])


KIND = Kind("Class-contrastive analysis", tables, blocks)
