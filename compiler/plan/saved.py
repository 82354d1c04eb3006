"""What a saved model's folder says of itself, so that another study can use it."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...dsl.diagnostics import refusal
from .node import Node, Record, digest_of, in_hash_order
from .steps import Model
from .storage import from_json, to_json
from .study import Named, NamedModel, Plan
from .values import Call, Factor, Matches, Shorthand, Value

_FILE = "description.json"
ARITHMETIC = Call | Factor | Shorthand | Matches  # values that need nothing but their operands


class Saved(Node):
    """A saved model in the study that uses it. Its meaning is its files, wherever they are."""

    folder: str
    files: str  # their hash
    values: tuple[Value, ...]  # this study's, one for each of `predictors_of` the saved model

    def meaning(self) -> Any:
        return [self.files, self.values]


class Description(Record):
    model: NamedModel
    inputs: tuple[Named[Value], ...]  # the features and columns that its predictors are built from
    files: tuple[tuple[str, str], ...]  # those of its fit, each with its hash

    @property
    def digest(self) -> str:
        return digest_of([self.model.node, [(named.name, named.node) for named in self.inputs], self.files])


def predictors_of(model: Model) -> tuple[Value, ...]:
    """All that its predictions are made from."""
    values = [variable.value for term in model.terms for variable in term.variables]
    values += filter(None, [model.options.get("by")])
    if original := model.options.get("model"):
        values += predictors_of(original)
    if saved := model.options.get("saved"):
        values += saved.values
    return in_hash_order(values)


def write_description(plan: Plan, model: NamedModel, folder: Path) -> None:
    """Of several names for one value, the formula's own is taken, and then a feature's."""
    known = [named for named in (*plan.definitions, *plan.features) if isinstance(named.node, Value)]
    spelt = {variable.name for term in model.terms for variable in term}
    names = {named.node: named.name.rpartition("$")[2] for named in sorted(known, key=lambda n: n.name in spelt)}

    def inputs(value: Value) -> Iterator[Value]:
        if value in names:
            yield value
        elif isinstance(value, ARITHMETIC):
            for operand in value.operands:
                yield from inputs(operand)

    found = in_hash_order(part for value in predictors_of(model.node) for part in inputs(value))
    files = tuple(sorted(pair for pair in _hashes(folder).items() if pair[0] != _FILE))
    description = Description(
        model=model, inputs=tuple(Named[Value](name=names[v], node=v) for v in found), files=files
    )
    (folder / _FILE).write_text(to_json(description, description.digest), encoding="utf-8")


def read_description(folder: Path) -> Description:
    hint = "name a folder under private/models/ of a finished run"
    try:
        description, digest = from_json((folder / _FILE).read_text(encoding="utf-8"), str(folder))
    except (OSError, ValueError):
        raise refusal(f"{folder} holds no saved model that can be read", hint) from None
    if not (
        isinstance(description, Description)
        and description.digest == digest
        and set(description.files) <= _hashes(folder).items()
    ):
        raise refusal(f"the model in {folder} was changed after it was saved", "copy it again from its run")
    return description


def descriptions_in(folder: Path) -> list[Description]:
    """Of a saved model, and of those from other runs that it holds."""
    return [read_description(own) for own in sorted({folder, *(file.parent for file in folder.rglob(_FILE))})]


def files_digest(folder: Path) -> str:
    return digest_of(_hashes(folder))


def _hashes(folder: Path) -> dict[str, str]:
    try:
        files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
        own = {name: path for name, path in files.items() if not path.name.startswith(".")}
        return {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in own.items()}
    except OSError as error:
        raise refusal(f"cannot read {error.filename}: {error.strerror}", "check its permissions") from None
