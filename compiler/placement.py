"""Whether each definition may stand where it does, under its name."""

from typing import Any

from .functions.traits import traits_of
from .meanings import Meaning, Modelled, Varied, described
from .plan import (
    Analysis,
    InventedPatient,
    Named,
    NamedModel,
    Outcome,
    TimeOutcome,
    Validation,
)
from .program import Definition, Program

# What is run only if it stands in its own block.
_HOMES: dict[type, str] = {
    Outcome: "outcomes",
    Modelled: "models",
    Validation: "validation",
    Analysis: "analyses",
    Varied: "analyses",
    InventedPatient: "tests",
}
_TABLES = ("attrition", "quality", "table_one", "coefficients", "equations", "metrics", "curves", "required_size")
_TABLES += ("metrics_by_group", "penalty_path", "proportional_hazards", "risk_groups", "deviations")


def check_homes(program: Program, meanings: dict[Definition, Meaning]) -> None:
    for definition, meaning in meanings.items():
        home = next((block for kind, block in _HOMES.items() if isinstance(meaning, kind)), definition.block)
        if home != definition.block:
            message = f"`{definition.name}` is {described(meaning)}, and belongs in `{home}`"
            program.faults.error(message, f"move it: {home} {{ {definition.name} = ... }}", span=definition.span)


def refuse_sequences(program: Program, models: tuple[NamedModel, ...]) -> None:
    for model in models:
        if traits_of(model.node).sequential:
            program.faults.error(
                f"`{model.node.kind}` reads a patient's earlier rows, and this cohort has one row per patient",
                "give each patient several, with an `index` of every(...) or each(...); or fit mlp(...)",
                span=program.definitions[model.name].span,
            )


def check_column_names(program: Program, features: tuple[Named[Any], ...], outcomes: tuple[Named[Any], ...]) -> None:
    timed = [outcome.name for outcome in outcomes if isinstance(outcome.node, TimeOutcome)]
    taken = {"id", "index", *(f"{name}_{part}" for name in timed for part in ("time", "event"))}
    for named in (*features, *outcomes):
        if named.name in taken:
            message = f"the data set already has a column `{named.name}`"
            program.faults.error(message, "choose another name", span=program.definitions[named.name].span)


def check_table_name(program: Program, analysis: Definition) -> None:
    if analysis.name.casefold() in _TABLES:
        message = f"the report already has a table `{analysis.name}`"
        program.faults.error(message, "choose another name", span=analysis.span)
