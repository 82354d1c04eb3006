"""Imports run one way, wherever in a file they stand. Only one under `if TYPE_CHECKING`, which never runs, may not."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STAGES = ["synthetic", "sources", "extraction", "design", "models", "metrics", "validation", "analyses", "report"]
STAGES += ["prediction", "authoring", "spark"]
# Each may import those before it.
LAYERS = ["dsl", "compiler.plan", "compiler", *(f"runtime.{stage}" for stage in STAGES), "cli"]


def imported(node, package):
    """The dotted names, of modules or of things in them."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{base}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.expr):
        for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        for child in node.orelse if for_types else ast.iter_child_nodes(node):
            yield from imported(child, package)


def graph_of(sources):
    """From each module to those that it imports."""
    modules = {path: ".".join(("prespec", *Path(path).with_suffix("").parts)) for path in sources}
    graph = {name.removesuffix(".__init__"): set() for name in modules.values()}
    for path, module in modules.items():
        for name in imported(ast.parse(sources[path]), module.rpartition(".")[0]):
            graph[module.removesuffix(".__init__")] |= {name if name in graph else name.rpartition(".")[0]} & set(graph)
    return {module: others - {module} for module, others in graph.items()}


def layer_of(module):
    inside = (n for n, layer in enumerate(LAYERS) if f"{module}.".startswith(f"prespec.{layer}."))
    return next(inside, None)


def backwards(graph):
    """The runtime's loose modules, such as `context`, stand as high as the highest that they import."""
    heights, found = {}, []
    for module in TopologicalSorter(graph).static_order():  # which refuses a cycle
        own, lowest = layer_of(module), LAYERS.index("runtime.synthetic")
        heights[module] = max([lowest, *map(heights.get, graph[module])]) if own is None else own
        limit = LAYERS.index("cli") - 1 if own is None else own
        found += [f"{module} imports {other}" for other in graph[module] if heights[other] > limit]
    return found


def test_imports_run_one_way():
    files = (file for top in ("dsl", "compiler", "runtime", "cli") for file in (ROOT / top).rglob("*.py"))
    assert backwards(graph_of({file.relative_to(ROOT): file.read_text("utf-8") for file in files})) == []


def test_every_package_of_the_runtime_has_a_layer():
    assert {file.parent.name for file in ROOT.glob("runtime/*/__init__.py")} == set(STAGES)


@pytest.mark.parametrize(
    "sources",
    [
        {"runtime/extraction/a.py": "def f():\n from ..spark.b import c", "runtime/spark/b.py": ""},
        {"compiler/a.py": "import prespec.runtime.context", "runtime/context.py": ""},
        {"compiler/plan/a.py": "from prespec.compiler import scope", "compiler/scope.py": ""},
        {"runtime/api.py": "from ..cli import a", "cli/__init__.py": ""},
        {
            "runtime/models/a.py": "from .. import loose",
            "runtime/loose.py": "from .report import b",
            "runtime/report/b.py": "",
        },
    ],
)
def test_a_backward_import_is_found(sources):
    assert len(backwards(graph_of(sources))) == 1
