"""Rules and outcomes in words."""

from ..plan import Given, Index, Occurs, Outcome, Rule, Stream, Surv, TimeOutcome, TimeTo, Type, Value, spell
from .speaker import English, phrase
from .streams import records
from .times import distance_of, moment
from .wording import length, listing, paragraph

_INCOMPLETE = {
    "weight": "Models leave out the {unit}s whose outcome is unknown, and weight the rest by the inverse of their "
    "probability of remaining under follow-up.",
    "drop": "Models leave out the {unit}s whose outcome is unknown, which can bias the results.",
    "negative": "Models count an unknown outcome as “no”, which understates risk.",
}


@phrase.register
def _rule(rule: Rule, english: English) -> str:
    return f"{'included only' if rule.include else 'excluded'} if {english.state(rule.condition)}"


def _event(events: Stream | Value, english: English, article: str = "a") -> str:
    if isinstance(events, Stream):
        return f"{article} {records(events, english, 'record')}"
    return "death" if events == english.plan.cohort.death else moment(events, english)


def _the_index(english: English) -> str:
    index = english.plan.cohort.index
    return english.describe(Index(type=index.type)) if index else "the index"


@phrase.register
def _given(outcome: Given, english: English) -> str:
    return english.describe(outcome.flag)


@phrase.register
def _occurs(outcome: Occurs, english: English) -> str:
    distance = distance_of(outcome.closes)
    if distance and distance.later and distance.base == outcome.opens:
        closes = f"no more than {distance.length} after that"
    else:
        closes = f"no later than {moment(outcome.closes, english)}"
    period = f"after {moment(outcome.opens, english)} and {closes}"
    return f"whether {_event(outcome.events, english)} falls {period}"


@phrase.register
def _time_to(outcome: TimeTo, english: English) -> str:
    event = _event(outcome.events, english, "the first later")
    return f"the time from {_the_index(english)} to {event}{_limit(outcome)}"


@phrase.register
def _surv(outcome: Surv, english: English) -> str:
    ending = f"an event if {english.state(outcome.event)}"
    if outcome.competing:
        ending += f", else in a competing event if {english.state(outcome.competing)},"
    time = english.refer(outcome.time)
    return f"the time given by {time}, which ends in {ending} and is otherwise censored{_limit(outcome)}"


def _limit(outcome: TimeOutcome) -> str:
    return "" if outcome.until is None else f", with follow-up limited to {horizon(outcome, outcome.until)}"


def horizon(outcome: TimeOutcome, time: float) -> str:
    return f"time {spell(time)}" if isinstance(outcome, Surv) and outcome.time.type is Type.NUMBER else length(time)


def particulars(outcome: Outcome, english: English) -> str:
    """Sentences on what the outcome's description leaves out: censoring, ties and unknown outcomes."""
    sentences = []
    is_modelled = any(model.node.outcome == outcome for model in english.plan.models)
    if isinstance(outcome, Occurs):
        died = ", or who dies under follow-up by then" if outcome.death and outcome.death != outcome.events else ""
        sentences += [
            "Only events during follow-up count.",
            f"Without one, the outcome is “no” for a patient who is followed to the end of that period{died},",
            "and otherwise unknown.",
            _INCOMPLETE[outcome.incomplete].format(unit=english.unit) if is_modelled else "",
        ]
    if isinstance(outcome, TimeTo):
        sentences += _endings(outcome, english)
    if isinstance(outcome, Occurs | TimeTo) and outcome.same_day:
        taken = "half a day after" if outcome.same_day == "after" else "before"
        sentences.append(
            f"An event or a death that has only a date, on the day of the index, is taken to come {taken} the index."
        )
    if isinstance(outcome, TimeOutcome) and outcome.until is not None:
        sentences.append(f"An event at exactly {horizon(outcome, outcome.until)} still counts.")
    if isinstance(outcome, TimeOutcome) and outcome.at and is_modelled:
        sentences.append(f"Risk is predicted at {listing(horizon(outcome, time) for time in outcome.at)}.")
    return paragraph(*sentences)


def _endings(outcome: TimeTo, english: English) -> list[str]:
    censoring = f" or at {_event(outcome.censoring, english)}, whichever is first" if outcome.censoring else ""
    sentences = [f"{english.unit.capitalize()}s without the event are censored at the end of follow-up{censoring}."]
    if not outcome.competing:
        return [*sentences, "An event at the time of censoring counts as an event."]
    competing = listing((_event(events, english) for events in outcome.competing), "or")
    ties = "At the same time, the event takes precedence over a competing event, and both over censoring."
    return [*sentences, f"The competing event is {competing}.", ties]
