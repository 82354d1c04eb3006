"""A study with all the files that it uses, as one set of names."""

from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from glob import glob
from pathlib import Path

from ..dsl import syntax
from ..dsl.diagnostics import Document, Span, did_you_mean, refusal
from ..dsl.parser import parse, parse_expression
from ..dsl.recovery import salvage
from ..dsl.text import FILES, read_text
from .faults import Faults, each
from .limits import MOST_USE_DEPTH, Effort
from .plan.lazy import forget

SETTINGS_BLOCKS = ("study", "report")
BLOCKS = (
    *SETTINGS_BLOCKS,
    "params",
    "data",
    "codes",
    "cohort",
    "features",
    "outcomes",
    "models",
    "validation",
    "analyses",
    "tests",
)
REBINDABLE = ("root", "birth", "death")
RESERVED = ("true", "false")
SIZE = "patients"  # in `params`, it may stand beside the table of that name, since only `root` reads it


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    label: str | None
    block: str
    expression: syntax.Expression
    span: Span  # of its name
    replaces: "Definition | None" = None

    @property
    def is_extension(self) -> bool:
        return _extended(self.expression) == self.name


@dataclass
class Program:
    """Whatever a file uses comes before the file's own statements."""

    faults: Faults
    documents: list[Document] = field(default_factory=list)
    title: str | None = None
    definitions: dict[str, Definition] = field(default_factory=dict)
    size: Definition | None = None  # the param named SIZE
    settings: dict[str, dict[str, syntax.Binding]] = field(default_factory=lambda: {b: {} for b in SETTINGS_BLOCKS})
    rules: list[syntax.Rule] = field(default_factory=list)
    waivers: list[syntax.Waiver] = field(default_factory=list)
    tests: dict[str, syntax.Binding] = field(default_factory=dict)  # of the study's own file
    only: Collection[str] | None = None  # of a variant: the models to keep, with no analysis
    unsaved: Mapping[Path, str] = field(default_factory=dict)  # an editor's texts, by resolved path
    is_draft: bool = False  # for an editor: what is at fault is left out, and the plan is not fit to run
    effort: Effort = field(default_factory=Effort)

    def wanted(self) -> list[Definition]:
        everything = self.definitions.values()
        if self.only is None:
            return list(everything)
        return [d for d in everything if d.block not in ("models", "analyses") or d.name in self.only]

    def texts(self) -> dict[str, str]:
        """Each file's text by its name, with as many of its folders as tell it from the files before."""
        texts: dict[str, str] = {}
        for document in self.documents:
            parts = Path(document.path).parts
            names = ("/".join(parts[-n:]) for n in range(1, len(parts) + 1))
            texts[next((name for name in names if name not in texts), f"./{document.path}")] = document.text
        return texts

    def in_block(self, block: str) -> list[Definition]:
        return [definition for definition in self.definitions.values() if definition.block == block]

    def patient_columns(self, definition: Definition) -> set[str]:
        """The columns that a definition declares, if it is a table of patients. Read from the text alone."""
        columns: set[str] = set()
        own, seen, step = True, set(), definition
        while step and step not in seen and isinstance(call := step.expression, syntax.Call):
            seen.add(step)
            columns |= {argument.keyword.name for argument in call.arguments if argument.keyword and own}
            if call.function.name == "table":
                return columns - {"id", "with"}
            own = own and step.is_extension
            step = step.replaces if step.is_extension else self.definitions.get(_extended(call) or "")
        return set()

    def take_in(self, document: Document, using: tuple[Path, ...] = ()) -> None:
        if not using:
            forget()
        self.documents.append(document)
        statements = (salvage if self.is_draft else parse)(document).statements
        # A file that cannot be used stops everything: each of its names would be another fault.
        targets = [statement.target for statement in statements if isinstance(statement, syntax.Use)]
        with self.faults.noting() if self.is_draft else nullcontext():
            each(targets, lambda target: self._use(target, (*using, Path(document.path).resolve())))
        for statement in statements:
            if isinstance(statement, syntax.Block):
                self._block(statement)
            elif isinstance(statement, syntax.Waiver):
                self.waivers.append(statement)

    def override(self, values: Mapping[str, str]) -> None:
        """Gives `params` other values, each written as it would be in the study."""
        params = {d.name: d for d in (self.size, *self.in_block("params")) if d}
        for name, text in values.items():
            with self.faults.noting():
                if name not in params:
                    hint = f"its params are {', '.join(params)}" if params else f"declare it: params {{ {name} = ... }}"
                    raise refusal(f"`{name}` is not among the study's `params`", did_you_mean(name, params), hint)
                old, expression = params[name], parse_expression(Document(f"--set {name}", text))
                self._keep(Definition(name, old.label, old.block, expression, old.span))

    def _use(self, target: syntax.Text, using: tuple[Path, ...]) -> None:
        path = beside(target.span, target.value)
        shipped = shipped_studies()
        if not FILES.get().holds(path):
            if target.value not in shipped:
                near = did_you_mean(target.value, [*shipped, *glob("*.study", root_dir=path.parent)])
                hint = "a path is relative to the file that names it"
                raise refusal(f"there is no file `{target.value}` to use", near, hint, span=target.span)
            path = shipped[target.value]
        if path.resolve() in using:
            hint = "move what the files share into another that both use"
            raise refusal(f"`{target.value}` uses the file that uses it", hint, span=target.span)
        if len(using) > MOST_USE_DEPTH:
            message = f"files use one another more than {MOST_USE_DEPTH} deep"
            raise refusal(message, "let the study itself use each of them", span=target.span)
        if all(Path(document.path).resolve() != path.resolve() for document in self.documents):
            text = self.unsaved.get(path.resolve())
            self.take_in(Document(str(path), read_text(path) if text is None else text), using)

    def _block(self, block: syntax.Block) -> None:
        kind = block.kind.name
        if kind not in BLOCKS:
            hints = did_you_mean(kind, BLOCKS), f"the blocks are {', '.join(BLOCKS)}"
            return self.faults.error(f"there is no block `{kind}`", *hints, span=block.kind.span)
        if block.title is not None:
            if kind != "study":
                self.faults.error("only the `study` block has a title", "remove it", span=block.kind.span)
            self.title = block.title
        for entry in block.entries:
            if isinstance(entry, syntax.Rule):
                if kind != "cohort":
                    self.faults.error("a rule belongs in the `cohort` block", "move it there", span=entry.span)
                self.rules.append(entry)
            elif kind in SETTINGS_BLOCKS:
                self._set(self.settings[kind], entry)
            elif kind != "tests":
                self._define(kind, entry)
            elif entry.span.document is self.documents[0]:
                self._set(self.tests, entry)

    def _set(self, settings: dict[str, syntax.Binding], binding: syntax.Binding) -> None:
        name = binding.name
        if (earlier := settings.get(name.name)) and earlier.span.document is binding.span.document:
            self.faults.error(f"`{name.name}` is set twice", f"it is also set at {earlier.span}", span=name.span)
        settings[name.name] = binding

    def _define(self, block: str, binding: syntax.Binding) -> None:
        name, span = binding.name.name, binding.name.span
        earlier = self.size if (block, name) == ("params", SIZE) else self.definitions.get(name)
        if name in RESERVED:
            return self.faults.error(f"`{name}` cannot be given another meaning", "choose another name", span=span)
        rebinds = earlier and name in REBINDABLE and earlier.span.document is not span.document
        if earlier and not (rebinds or _extended(binding.value) == name):
            hints = f"it is also defined at {earlier.span}", "all blocks share one set of names: rename one of the two"
            return self.faults.error(f"`{name}` is defined twice", *hints, span=span)
        self._keep(Definition(name, binding.label, block, binding.value, span, earlier))

    def _keep(self, definition: Definition) -> None:
        if (definition.block, definition.name) == ("params", SIZE):
            self.size = definition
        else:
            self.definitions[definition.name] = definition


def _extended(expression: syntax.Expression) -> str | None:
    """The name of the table in `extend(table, ...)`."""
    match expression:
        case syntax.Call(
            function=syntax.Name(name="extend"), arguments=(syntax.Argument(value=syntax.Name() as table), *_)
        ):
            return table.name
    return None


def beside(span: Span, path: str) -> Path:
    """A path that is relative to the file that names it."""
    return Path(span.document.path).parent / path


def shipped_studies() -> dict[str, Path]:
    return {file.stem: file for file in sorted((Path(__file__).parent.parent / "specs").glob("*.study"))}
