"""The compiler's entry points."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..dsl.diagnostics import Diagnostic, Document, refusal
from ..dsl.text import FILES, read_text
from .assembly import assemble
from .faults import Faults
from .lock import lock_path, read_lock
from .plan import Plan
from .plan.storage import plan_from_json
from .program import Program, shipped_studies
from .scope import Scope


@dataclass(frozen=True)
class Compiled:
    plan: Plan
    warnings: list[Diagnostic]


def compile_document(document: Document, params: Mapping[str, str] | None = None) -> Compiled:
    program = Program(Faults())
    program.take_in(document)
    program.override(params or {})
    return Compiled(assemble(Scope.of(program)), program.faults.of("warning"))


def open_study(path: str | Path, params: Mapping[str, str] | None = None) -> Compiled:
    """A study file, a plan that was compiled from one, or the name of a study that ships with the package."""
    if not FILES.get().holds(Path(path)):
        path = shipped_studies().get(str(path), path)
    document = Document(str(path), read_text(Path(path)))
    if Path(path).suffix.lower() == ".json":
        if params:
            raise refusal("a compiled plan's `params` are fixed", "give --set with the study file")
        plan = plan_from_json(document.text, document.path)
        study = Path(path).with_name(Path(next(iter(plan.texts), path)).name)
        return Compiled(_with_lock(plan, study), [])
    compiled = compile_document(document, params)
    plan = _with_lock(compiled.plan, Path(path))
    if not plan.reasons:
        return Compiled(plan, compiled.warnings)
    from .deviations import idle_reasons  # comparing plans needs the English, which is slow to import

    idle = idle_reasons(plan)
    plan = plan.replace(warnings=(*plan.warnings, *(warning.message for warning in idle)))
    return Compiled(plan, compiled.warnings + idle)


def _with_lock(plan: Plan, study: Path) -> Plan:
    return plan.replace(lock=read_lock(path)) if (path := lock_path(study)).exists() else plan


def compile_study(path: str | Path, params: Mapping[str, str] | None = None) -> Plan:
    return open_study(path, params).plan


def compile_text(text: str, folder: Path = Path(), params: Mapping[str, str] | None = None) -> Plan:
    """A study that is not in a file. Its paths are relative to the folder."""
    return compile_document(Document(str(folder / "study.study"), text), params).plan
