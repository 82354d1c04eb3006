"""A form that gives a regression's risks, beside its equation."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from ....compiler.plan import NamedModel, Plan, TimeOutcome
from ...results import Results
from .. import wording
from ..blocks import Block, Calculator, Paragraph
from ..disclosure import Table
from ..form import Form
from ..released import Released

if TYPE_CHECKING:
    from ...models import Fit

MOST_FIELDS = 100
MOST_BYTES = 2_000_000
_COLUMNS = {"model": pl.String, "lacking": pl.String, "data": pl.String, "patients": pl.Int64}


def calculators(results: Results) -> Table:
    assert results.validated
    rows = [_row(results.plan, model, results.validated.fits[model.name]) for model in results.plan.models]
    frame = pl.DataFrame(rows, schema=_COLUMNS)
    return Table(frame, labels=("model", "lacking"), counts=(), figures=("data",), support=("patients",), filed=False)


def _row(plan: Plan, model: NamedModel, fit: "Fit") -> dict[str, object]:
    from ...models.arithmetic import NoArithmetic, arithmetic  # a study with no model does not import the solver

    form, outcome = Form(plan, model), model.node.outcome
    times = outcome.at if isinstance(outcome, TimeOutcome) else (None,)
    try:
        steps = arithmetic(fit, model.node, form)
    except NoArithmetic as reason:
        return {"model": model.name, "lacking": str(reason)}
    risks = [f"Risk{wording.horizon(model, time)}" for time in times]
    data = json.dumps({**form.data(), "risks": risks, "model": steps}, separators=(",", ":"), allow_nan=False)
    faults = {
        "its outcome has no horizon at which to give a risk": not times,
        "it uses no predictor": not form.fields,
        f"it would ask for more than {MOST_FIELDS} values": len(form.fields) > MOST_FIELDS,
        "its equation is too large for a page": len(data) > MOST_BYTES,
    }
    if lacking := next((reason for reason, holds in faults.items() if holds), None):
        return {"model": model.name, "lacking": lacking}
    return {"model": model.name, "data": data, "patients": form.fewest}


def calculator(released: Released, model: NamedModel, withheld: bool) -> Iterator[Block]:
    """`withheld`: some weight or item of the equation is hidden."""
    row = released.tables["calculators"].row(by_predicate=pl.col("model") == model.name, named=True)
    if row["lacking"]:
        yield Paragraph(f"This model has no calculator, because {row['lacking']}.")
    elif withheld or row["hidden"]:
        yield Paragraph("Its calculator is in the private report only, since it would give away what is hidden.")
    else:
        yield Calculator(f"Calculator for `{model.title}`: `{wording.outcome_of(released.plan, model)}`", row["data"])
