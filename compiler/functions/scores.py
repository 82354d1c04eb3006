"""Functions that are written in terms of others."""

from itertools import pairwise
from typing import Annotated

from ...dsl.diagnostics import Document
from ...dsl.text import read_text
from ..faults import Faults
from ..nodes import compared, constant, joined
from ..operators import alike, arithmetic
from ..plan import Codes, Combined, Events, Index, Reduce, Shorthand, Stream, Type, Value, rewritten, walk
from ..program import Program, shipped_studies
from ..windows import filtered
from .kinds import AnyStream, Length, Syntax, Time, choice, number
from .streams import IN_ITS_WINDOW
from .table import Site, function


@function(
    "there is a {stream.one} in each of {periods} consecutive periods of {every}, of which the first starts at {from}",
    known="when its last period has ended",
)
def covered(
    site: Site, stream: AnyStream, *, from_: Time, every: Length, periods: Annotated[int, number(1, 1000, whole=True)]
) -> Value:
    """Whether there is an event in each of some consecutive periods, each closed on the left."""
    time, span, clock = stream.columns["time"], site.span, site.scope.names.clock()
    alike([time, from_], span)
    edges = [arithmetic("+", from_, arithmetic("*", every, constant(k), span), span) for k in range(periods + 1)]
    windows = ([compared(">=", time, start), compared("<", time, end)] for start, end in pairwise(edges))
    streams = (filtered(stream.node, window, clock, span) for window in windows)
    value = joined("and", [Reduce(type=Type.FLAG, function="any", stream=within) for within in streams])
    arguments = {"stream": stream.node, "from": from_, "every": every, "periods": periods}
    return Shorthand(type=Type.FLAG, function="covered", arguments=arguments, value=value)


@function("the Charlson comorbidity index of the {stream}", known=IN_ITS_WINDOW)
def charlson(
    site: Site, stream: AnyStream, *, system: Annotated[str, choice("both", "icd9", "icd10")] = "both"
) -> Value:
    """The Charlson index, with its original weights and hierarchy, from Quan's lists in `specs/charlson.study`. For a
    table of one ICD version and no `system` column, say which: V43.4 is a graft in ICD-9 and a car crash in ICD-10."""
    if "code" not in stream.columns:
        raise site.refusal("these events have no `code`", 'declare it: events(..., code = "the column")')
    tables = (node for node in walk([stream.node], lambda node: isinstance(node, Stream)) if isinstance(node, Events))
    if system == "both" and not all(table.system for table in tables):
        site.scope.names.program.faults.warn(
            "`charlson` reads codes with no `system` as both ICD-9 and ICD-10, so some of ICD-10's transport "
            "accidents, such as V43.4, score as diseases",
            'say which they are: charlson(..., system = "icd10") or "icd9"',
            'or declare the column that tells: events(..., system = "the column")',
            span=site.span,
        )
    path, program = shipped_studies()["charlson"].parent / "scores" / "charlson.study", Program(Faults())
    program.take_in(Document(str(path), read_text(path)))
    names = type(site.scope).of(program).names
    names.assume("records", stream)
    if system != "both":
        for definition in program.in_block("codes"):
            both: Combined = names.defined(definition)
            names.assume(definition.name, next(p for p in both.parts if isinstance(p, Codes) and p.system == system))
    value = names.meaning("score", site.span)
    arguments = {"stream": stream.node, "system": system}
    return Shorthand(type=Type.NUMBER, function="charlson", arguments=arguments, value=value)


@function(known="if that time has come by the index, and `x` was known then")
def as_of(site: Site, x: Syntax, time: Time) -> Value:
    """A value with the index moved to another time: `as_of(diagnosis, 2017-12-31)`."""
    if time.per_event or time.families:
        raise site.refusal("`as_of` needs one time for each row", "use a time such as index - 1y")
    value = site.scope.with_index(time.type).operand(x).value()
    if not value.uses_index:
        raise site.refusal("this does not depend on the index", "remove `as_of`, or give the value a window")
    return rewritten(value, lambda node: time if isinstance(node, Index) else node)
