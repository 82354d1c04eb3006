"""A plan as a tree, for a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from ..compiler.english import English
from ..compiler.plan import Node, Plan
from ..dsl.diagnostics import printable


def show_plan(plan: Plan) -> None:
    english, cohort = English(plan), plan.cohort
    times = {"index": cohort.index, "follow_up": cohort.follow_up, "death": cohort.death}
    branches: dict[str, Sequence[tuple[str, Node]]] = {
        "cohort": [(name, time) for name, time in times.items() if time] + [(r.label, r.rule) for r in cohort.rules],
        "features": [(named.name, named.node) for named in plan.features],
        "outcomes": [(named.name, named.node) for named in plan.outcomes],
        "models": [(named.name, named.node) for named in plan.models],
        "validation": [(named.name, named.node) for named in plan.validations],
    }
    tree = Tree(_line(plan.title, plan.digest, f"seed {plan.seed}"))
    for waiver in plan.waivers:
        tree.add(Text(printable(f"allow {waiver.kind}({', '.join(waiver.names)}): {waiver.reason}"), "yellow"))
    for title, entries in branches.items():
        if entries:
            branch = tree.add(Text(title, "bold"))
            for name, node in entries:
                branch.add(_line(name, node.digest, english.describe(node)))
    Console().print(tree)


def _line(name: str, digest: str, meaning: str) -> Text:
    return Text.assemble((printable(name), "bold"), (f"  {digest[:8]}  ", "dim"), printable(meaning))
