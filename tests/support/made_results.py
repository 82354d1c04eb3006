"""Results put together by hand, so that the report is tested apart from the stages before it."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from prespec.compiler.plan import (
    Cohort,
    Column,
    Constant,
    Given,
    LabelledRule,
    Model,
    Named,
    NamedModel,
    PatientColumn,
    Plan,
    ReportSettings,
    Rule,
    Source,
    Table,
    Type,
    Validation,
)
from prespec.runtime.context import Context
from prespec.runtime.dataset import Dataset, Flags, Texts
from prespec.runtime.report import write_results
from prespec.runtime.results import Extracted, Results, Validated

PATIENTS = Table(source=Source(name="patients"))
KEYS = {"plan": pl.String, "model": pl.String, "part": pl.String, "horizon": pl.Float64}
METRICS = KEYS | {"metric": pl.String, "note": pl.String, "support": pl.Int64}
METRICS |= dict.fromkeys(["threshold", "specificity", "estimate", "se", "lower", "upper"], pl.Float64)
METRICS |= dict.fromkeys(["spread_low", "spread_high", "prediction_lower", "prediction_upper", "tau"], pl.Float64)
METRICS |= {"spread_over": pl.String, "spread_support": pl.Int64, "groups": pl.Int64}
BY_GROUP = METRICS | {"by": pl.String, "group": pl.String, "patients": pl.Int64}
CURVES = KEYS | {"curve": pl.String, "patients": pl.Int64, "events": pl.Int64}
CURVES |= dict.fromkeys(["x", "y", "lower", "upper"], pl.Float64)
WEIGHTS = {"term": pl.String, "note": pl.String, "patients": pl.Int64}
WEIGHTS |= dict.fromkeys(["estimate", "se", "lower", "upper", "p"], pl.Float64)
EQUATION = {"term": pl.String, "item": pl.String, "value": pl.Float64, "patients": pl.Int64}


@dataclass
class MadeFit:
    weights: list = field(default_factory=lambda: [{"term": "age", "estimate": 0.5, "patients": 400}])
    items: list = field(default_factory=list)
    tables: dict = field(default_factory=dict)

    def coefficients(self, _written):
        return pl.DataFrame(self.weights, schema=WEIGHTS)

    def equation(self, _written):
        return pl.DataFrame(self.items, schema=EQUATION)

    def details(self, _written):
        return self.tables

    def save(self, folder):
        (folder / "model.json").write_text("{}")


def column(name, kind):
    return Named(name=name, node=PatientColumn(type=kind, table=PATIENTS, column=Column(header=name, type=kind)))


def _stored(values):
    if isinstance(values[0], str):
        levels = tuple(sorted(set(values) - {None}))
        return Type.TEXT, Texts(np.array([levels.index(v) if v else -1 for v in values], np.int32), levels)
    return Type.FLAG if isinstance(values[0], bool) else Type.NUMBER, np.array(values, float)


def made_results(
    columns=None,
    *,
    patient=None,
    steps=None,
    disclosure=None,
    by=None,
    fit=None,
    metrics=None,
    curves=(),
    by_group=(),
    parts=None,
    notices=(),
    synthetic=False,
    **plan_fields,
):
    """A study has a model if `metrics` are given. `steps` are the patients left after each rule."""
    stored = {name: _stored(values) for name, values in (columns or {"age": list(range(400))}).items()}
    features = {name: column(name, kind) for name, (kind, _) in stored.items()}
    size = len(next(iter(columns.values()))) if columns else 400
    patient = np.array(patient or range(size), np.int32)
    ids = pl.Series([f"ID{n}" for n in range(patient.max() + 1)])
    outcome = Given(flag=column("y", Type.FLAG).node)
    values = {features[name].node: values for name, (_, values) in stored.items()}
    dataset = Dataset(ids, patient, None, values, {outcome: Flags(np.arange(size) % 2.0)})
    steps = steps or [len(ids)]
    rule = Rule(condition=Constant(type=Type.FLAG, value=True), include=True)
    rules = tuple(LabelledRule(label=f"Rule {n}", rule=rule) for n in range(1, len(steps)))
    attrition = pl.DataFrame(
        {"rule": ["All patients", *(r.label for r in rules)], "patients": steps, "rows": [*steps[:-1], size]}
    ).with_columns(undecided=0)
    model = Model(kind="logistic", options={}, outcome=outcome, terms=())
    report = ReportSettings(table_one=tuple(features.values()), table_one_by=features.get(by), disclosure=disclosure)
    fields = {
        "title": "A study",
        "prose": {},
        "seed": 1,
        "root": None,
        "outcomes": (),
        "waivers": (),
        "definitions": (),
        "warnings": (),
        "texts": {},
        "report": report,
        "features": tuple(features.values()),
        "cohort": Cohort(population=(PATIENTS,), rules=rules),
        "models": (NamedModel(name="main", node=model, terms=(), formula="y ~ age"),) if metrics else (),
        "validations": (Named(name="check", node=Validation(kind="apparent", options={})),) if metrics else (),
    }
    quality = pl.DataFrame({"table": ["patients"] * 2, "finding": ["Rows read", "Undated"], "rows": [steps[0], 3]})
    extracted = Extracted(dataset, attrition, quality, {}, synthetic, list(notices))
    place = {"plan": "check", "model": "main", "part": "train"}
    validated = Validated(
        fits={"main": fit or MadeFit()},
        parts=parts or {},
        metrics=pl.DataFrame([place | row for row in metrics or ()], schema=METRICS),
        curves=pl.DataFrame([place | row for row in curves], schema=CURVES),
        predictions=pl.DataFrame({"id": ids}),
        notices=[],
        by_group=pl.DataFrame([place | {"part": "test"} | row for row in by_group], schema=BY_GROUP),
    )
    return Results(Plan(**fields | plan_fields), extracted, validated if metrics else None)


def sizes(n, events, **place):
    return [{"metric": "n", "estimate": n} | place, {"metric": "events", "estimate": events} | place]


def write(results, folder):
    return write_results(Context(results.plan), results, folder)


def released_text(folder):
    return "".join(p.read_text() for p in folder.rglob("*.*") if "private" not in p.relative_to(folder).parts)
