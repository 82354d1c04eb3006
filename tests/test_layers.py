import ast
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parent.parent
STAGES = ["synthetic", "sources", "extraction", "design", "models", "metrics", "validation", "analyses", "report"]
STAGES += ["prediction", "authoring"]
LAYERS = ["dsl", "compiler", *(f"runtime.{stage}" for stage in STAGES), "cli"]


def layer_of(module):
    return next((n for n, layer in enumerate(LAYERS) if f"{module}.".startswith(f"prespec.{layer}.")), None)


def test_imports_run_one_way():
    backwards = []
    for own, layer in enumerate(LAYERS):
        for file in (ROOT / layer.replace(".", "/")).rglob("*.py"):
            package = ".".join(("prespec", *file.parent.relative_to(ROOT).parts))
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.level:
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    if any((layer_of(f"{base}.{alias.name}") or 0) > own for alias in node.names):
                        backwards.append(f"{file.relative_to(ROOT)} imports {base}")
    assert backwards == []
