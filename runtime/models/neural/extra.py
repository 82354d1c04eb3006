"""Whether this installation can fit a study's networks."""

from importlib.util import find_spec
from pathlib import Path

from ....compiler import refusal
from ....compiler.functions.traits import traits_of
from ....compiler.plan import Model, Plan, Step, walk
from ....compiler.plan.saved import read_description


def require_extra(plan: Plan) -> None:
    for model in plan.models:
        if _has_network(model.node):
            require_libraries(f"the model `{model.name}`")


def _has_network(model: Model) -> bool:
    steps = [node for node in walk([model]) if isinstance(node, Step)]
    folders = (Path(step.options["saved"].folder) for step in steps if step.kind == "fitted")
    return any(step.kind == "autoencoder" or "keras" in traits_of(step).libraries for step in steps) or any(
        _has_network(read_description(folder).model.node) for folder in folders
    )


def require_libraries(user: str) -> None:
    if not (find_spec("keras") and find_spec("jax")):
        raise refusal(
            f"{user} needs the extra `neural`, which is not installed",
            'in a clone of prespec, run: pip install ".[neural]"',
        )
