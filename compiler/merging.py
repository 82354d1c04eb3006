"""`a | b` on streams."""

from ..dsl.diagnostics import Span, refusal
from .meanings import Streamed
from .nodes import as_date, nothing
from .plan import Merge, Merged, Role, Stream, Type, Value, common_type

_Branch = tuple[Stream, dict[str, Value]]


def merged(left: Streamed, right: Streamed, span: Span) -> Streamed:
    branches = sorted([*_branches(left), *_branches(right)], key=lambda branch: branch[0].digest)
    node = Merge(streams=tuple(stream for stream, _ in branches))
    if "time" not in node.roles:
        hint = "use calendar times throughout, or durations from each patient's origin throughout"
        raise refusal("these streams are on different scales", hint, span=span)
    if "system" not in node.roles and any("system" in stream.roles for stream in node.streams):
        raise refusal("these streams give `system` different types", "declare it alike in both", span=span)
    columns: dict[str, Value] = {name: Role(type=kind, name=name) for name, kind in node.roles.items()}
    for name in (left.columns | right.columns).keys() - columns.keys():
        values = [own.get(name) for _, own in branches]
        if kind := common_type({value.type for value in values if value}):
            parts = (nothing(kind) if v is None else as_date(v) if kind is Type.DATE else v for v in values)
            columns[name] = Merged(type=kind, branches=tuple(parts))
    return Streamed(node, {name: columns[name] for name in left.columns | right.columns if name in columns})


def _branches(stream: Streamed) -> list[_Branch]:
    """A merge of merges is one merge, so that brackets and order do not count."""
    node, columns = stream.node, stream.columns
    if not (isinstance(node, Merge) and all(isinstance(value, Role | Merged) for value in columns.values())):
        return [(node, columns)]
    return [
        (part, {name: value.branches[n] for name, value in columns.items() if isinstance(value, Merged)})
        for n, part in enumerate(node.streams)
    ]
