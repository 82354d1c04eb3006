"""A model's tuned options: the values that each may take, and the model that one choice of them gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...compiler.plan import NamedModel, Step, Term, in_hash_order, spell

Point = dict[str, int | float]  # by axis: a number in its range, or the place of one of its choices


@dataclass(frozen=True)
class Axis:
    name: str
    low: int | float
    high: int | float
    log: bool = False
    choices: tuple[Any, ...] = ()
    needs: tuple[tuple[str, int], ...] = ()  # the choices on other axes without which it means nothing
    listed: bool = False  # the option takes a list of one

    @property
    def grid(self) -> Sequence[int] | None:
        return range(self.low, self.high + 1) if isinstance(self.low, int) and isinstance(self.high, int) else None

    def applies(self, point: Point) -> bool:
        return all(point.get(name) == place for name, place in self.needs)

    def value(self, point: Point) -> Any:
        at = point[self.name]
        return self.choices[int(at)] if self.choices else (at,) if self.listed else at


def axes_of(options: dict[str, Any]) -> list[Axis]:
    """Each after those that it needs."""
    groups = (Axis(_switch(n), 0, 1, choices=(True, False)) for n in range(len(options.get("select") or ())))
    return [*_axes_in(options, "", ()), *groups]


def _switch(group: int) -> str:
    return f"select.{group}"


def _axes_in(options: dict[str, Any], prefix: str, needs: tuple[tuple[str, int], ...]) -> Iterator[Axis]:
    for name, option in sorted(options.items()):
        if type(option) is not Step:
            continue
        if option.kind != "tune":
            yield from _axes_in(option.options, f"{prefix}{name}.", needs)
            continue
        yield (axis := _axis(prefix + name, option, needs))
        for place, choice in enumerate(axis.choices):
            if type(choice) is Step:
                yield from _axes_in(choice.options, _within(axis, place), (*needs, (axis.name, place)))


def _axis(name: str, tune: Step, needs: tuple[tuple[str, int], ...] = ()) -> Axis:
    if choices := tune.options.get("choices"):
        return Axis(name, 0, len(choices) - 1, choices=choices, needs=needs)
    low, high = tune.options["low"], tune.options["high"]
    listed = isinstance(low, tuple)
    low, high = (low[0], high[0]) if listed else (low, high)
    return Axis(name, low, high, tune.options["log"], needs=needs, listed=listed)


def _within(axis: Axis, place: int) -> str:
    kind = axis.choices[place].kind
    earlier = sum(isinstance(choice, Step) and choice.kind == kind for choice in axis.choices[:place])
    return f"{axis.name}.{kind}{earlier + 1 if earlier else ''}."


def _options_at(step: Step, point: Point, prefix: str = "") -> dict[str, Any]:
    options = dict(step.options)
    for name, option in step.options.items():
        inside = f"{prefix}{name}."
        if type(option) is Step and option.kind == "tune":
            axis = _axis(prefix + name, option)
            options[name] = option = axis.value(point)
            inside = _within(axis, int(point[axis.name])) if type(option) is Step else ""
        if type(option) is Step:
            options[name] = option.replace(options=_options_at(option, point, inside))
    return options


def _term_of(written: tuple[Any, ...]) -> Term:
    return Term(variables=in_hash_order(variable.node for variable in written))


def chosen(written: NamedModel, point: Point) -> NamedModel:
    """The model with these values in place of `tune(...)`, and without the groups that are switched off."""
    model = written.node
    groups: tuple[tuple[Term, ...], ...] = model.options.get("select") or ()
    off = {term for n, group in enumerate(groups) if point[_switch(n)] for term in group}
    options = _options_at(model, point) | {"select": None, "trials": None, "metric": None}
    node = model.replace(options=options, terms=tuple(term for term in model.terms if term not in off))
    return written.replace(node=node, terms=tuple(term for term in written.terms if _term_of(term) not in off))


def in_words(written: NamedModel, point: Point) -> dict[str, str]:
    """Each option with its value, as a study would write them. A group is named by its terms."""
    words = {axis.name: _spelt(axis.value(point)) for axis in axes_of(written.node.options) if axis.applies(point)}
    for terms, switch in _groups(written).items():
        del words[switch]
        words[f"select: {terms}"] = "left out" if point[switch] else "kept"
    return words


def _groups(written: NamedModel) -> dict[str, str]:
    """The axis of each, by the names of its terms."""
    names = {_term_of(term): ":".join(variable.name for variable in term) for term in written.terms}
    groups = enumerate(written.node.options.get("select") or ())
    return {" + ".join(name for term, name in names.items() if term in group): _switch(n) for n, group in groups}


def carried(point: Point, written: NamedModel, variant: NamedModel) -> Point | None:
    """The same choices for a variant of the model, whose groups may be in another order; None if it has others."""
    ours, theirs = _groups(written), _groups(variant)
    if axes_of(written.node.options) != axes_of(variant.node.options) or ours.keys() != theirs.keys():
        return None
    return point | {theirs[terms]: point[switch] for terms, switch in ours.items()}


def _spelt(value: Any) -> str:
    if isinstance(value, Step):
        fixed = {name: own for name, own in value.options.items() if own is not None and not isinstance(own, Step)}
        return f"{value.kind}({', '.join(f'{name} = {_spelt(own)}' for name, own in fixed.items())})"
    if isinstance(value, tuple):
        return _spelt(value[0]) if len(value) == 1 else f"[{', '.join(map(_spelt, value))}]"
    return value if isinstance(value, str) else spell(value)
