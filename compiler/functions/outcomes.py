"""Outcomes."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from ...dsl import syntax
from ...dsl.diagnostics import Span, refusal
from ..meanings import Streamed, mismatch
from ..nodes import amount
from ..operators import alike, arithmetic
from ..plan import DAY, Constant, Index, Occurs, Stream, Surv, TimeTo, Type, Value, in_hash_order
from ..plan.cohort import SameDay
from .kinds import Delay, Flag, Length, Time, choice, fixed, length, several, value_of
from .table import Kind, Site, function

if TYPE_CHECKING:
    from ..scope import Scope

AFTER_THE_INDEX = "after the index: it is never a predictor"


def _happenings(scope: "Scope", expression: syntax.Expression) -> Stream | Value:
    meaning = scope.meaning(expression)
    if isinstance(meaning, Streamed):
        return meaning.node
    if not (isinstance(meaning, Value) and meaning.type.is_time):
        hint = "for a time and a flag that the data already hold, write Surv(time, flag)"
        raise mismatch("a stream of events, or a time such as `death`", meaning, expression.span, hint)
    return meaning


def _competitor(scope: "Scope", expression: syntax.Expression) -> Stream | Value | bool:
    meaning = scope.meaning(expression)
    is_switch = isinstance(meaning, Constant) and meaning.type is Type.FLAG
    return bool(meaning.value) if is_switch else _happenings(scope, expression)


Happenings = Annotated[Stream | Value, Kind("a stream of events, or a time", _happenings)]
Competitors = Annotated[tuple[Stream | Value | bool, ...], several(Kind("events, a time, or false", _competitor))]
_LIMIT = fixed("a duration or a number", Type.DURATION, Type.NUMBER)


@function(known=AFTER_THE_INDEX)
def time_to(
    site: Site,
    events: Happenings,
    *,
    until: Length | None = None,
    at: Annotated[tuple[Constant, ...], several(length())] = (),
    competing: Competitors = (),
) -> TimeTo:
    """Time from the index to the first later event, else to a competing event, else to the end of follow-up. Death
    competes unless it is the outcome; with `competing = false` it censors. `until` censors follow-up for fitting and
    concordance. `at` gives the horizons of the risks, and defaults to `until`."""
    others = [competitor for competitor in competing if not isinstance(competitor, bool)]
    _, follow_up, death, same_day = _follow_up(site, [events, *others])
    if death == events:
        death = None
    censors = any(competitor is False for competitor in competing)
    return TimeTo(
        events=events,
        follow_up=follow_up,
        competing=in_hash_order([*others, *([death] if death and not censors else [])]),
        censoring=death if censors else None,
        same_day=same_day,
        **_horizons(site, until, at, DAY),
    )


@function(name="Surv", known=AFTER_THE_INDEX)
def surv(
    site: Site,
    time: Annotated[Value, value_of("a duration or a number", Type.DURATION, Type.NUMBER)],
    event: Annotated[Value, Kind("a flag", lambda scope, expression: scope.operand(expression).flag())],
    *,
    until: Annotated[Constant, _LIMIT] | None = None,
    at: Annotated[tuple[Constant, ...], several(_LIMIT)] = (),
    competing: Flag | None = None,
) -> Surv:
    """A time-to-event outcome from columns. `time` is a duration or a plain number, and so are `until` and `at`."""
    alike([time, *at, *([until] if until else [])], site.span)
    if isinstance(competing, Constant) and not competing.value:
        competing = None
    unit = DAY if time.type is Type.DURATION else 1
    return Surv(time=time, event=event, competing=competing, **_horizons(site, until, at, unit))


@function(known=AFTER_THE_INDEX)
def occurs(
    site: Site,
    events: Happenings,
    within: Length | None = None,
    *,
    after: Delay | None = None,
    before: Time | None = None,
    incomplete: Annotated[Literal["weight", "drop", "negative"], choice("weight", "drop", "negative")] = "weight",
) -> Occurs:
    """Whether there is an event in (index + `after`, index + `after` + `within`], or up to and including the time
    `before`. False if the patient was followed to the window's end or died by then, and otherwise unknown. Models
    weight for unknown rows; `"drop"` and `"negative"` are biased."""
    if (within is None) == (before is None):
        raise site.refusal("`occurs` needs one end to its window", "give either within = 1y or before = a time")
    index, follow_up, death, same_day = _follow_up(site, [events])
    opens = arithmetic("+", index, after, site.span) if after else index
    closes = arithmetic("+", opens, within, site.span) if within else before
    assert closes is not None
    alike([index, closes], site.span)
    return Occurs(
        events=events,
        opens=opens,
        closes=closes,
        follow_up=follow_up,
        death=death,
        same_day=same_day,
        incomplete=incomplete,
    )


def same_day_rule(scope: "Scope", index: Index, times: list[Type], span: Span) -> SameDay | None:
    """Which side of a datetime index an event dated that day falls on, if any of the times leaves that open."""
    if not (index.type is Type.DATETIME and Type.DATE in times):
        return None
    definition = scope.names.program.definitions.get("same_day")
    if definition is None:
        hints = [f'cohort {{ same_day = "{side}" }} takes it to come {side} the index' for side in ("after", "before")]
        cause = "the index has a time of day, and this has only a date"
        raise refusal("an event on the day of the index could be on either side of it", *hints, span=span, cause=cause)
    scope.names.used.add(definition)
    return choice("after", "before").read(scope, definition.expression)


def _follow_up(site: Site, happenings: list[Stream | Value]) -> tuple[Index, Value, Value | None, SameDay | None]:
    names = site.scope.names
    index: Index = names.meaning("index", site.span)
    follow_up, death = names.time("follow_up", site.span), names.time("death", site.span)
    if follow_up is None:
        raise names.unbound("follow_up", site.span)
    times = [h.type if isinstance(h, Value) else h.roles["time"] for h in (*happenings, death) if h is not None]
    if any(time.is_calendar != index.type.is_calendar for time in times):
        hint = "use calendar times throughout, or durations from each patient's origin throughout"
        raise site.refusal("these events and the index are on different scales", hint)
    return index, follow_up, death, same_day_rule(site.scope, index, times, site.span)


def _horizons(site: Site, until: Constant | None, at: tuple[Constant, ...], unit: float) -> dict[str, Any]:
    limit = (amount(until) or 0) / unit if until else None
    horizons = sorted({(amount(horizon) or 0) / unit for horizon in at}) or ([] if limit is None else [limit])
    if horizons and horizons[0] <= 0:
        raise site.refusal("`until` and `at` must be positive")
    if limit is not None and horizons[-1] > limit:
        raise site.refusal("a horizon lies beyond `until`", "lower `at`, or raise `until`")
    return {"until": limit, "at": tuple(horizons)}
