"""Random studies, as text, with timelines to run them on."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from generated_data import Clock, data_block, timelines
from generated_expressions import MOVING, expression, templates_for
from prespec.compiler import StudyError, compile_text

CLOCKS = {
    "dates": [Clock("date", "date", "date")],
    "datetimes": [Clock("datetime", "datetime", "datetime")],
    "mixed": [
        Clock("datetime", "datetime", "date"),
        Clock("datetime", "date", "date"),
        Clock("date", "date", "datetime"),
        Clock("date", "datetime", "date"),
    ],
    "origin": [Clock("duration", "duration", "duration")],
}
WAIVERS = {"allow lookahead": "(features)", "allow future_selection": "()"}


@dataclass(frozen=True)
class Example:
    text: str
    clock: Clock
    seed: int

    def tables(self, **options):
        return timelines(Random(self.seed), self.clock, **options)


def clock_for(seed):
    """Each group of clocks in turn, and within it each clock."""
    turn, group = divmod(seed, len(CLOCKS))
    clocks = list(CLOCKS.values())[group]
    return clocks[turn % len(clocks)]


def example(seed):
    return Example(study_text(Random(seed), clock_for(seed)), clock_for(seed), seed)


def moving_example(seed):
    return Example(study_text(Random(seed), clock_for(seed), MOVING), clock_for(seed), seed)


def study_text(random, clock, other_templates=()):
    templates = templates_for(clock) | dict(other_templates)

    def any_(kind):
        return expression(random, templates, kind)

    def sometimes(share):
        return random.random() > 1 - share

    cohort = [f"index = {any_('index')}", f"follow_up = {any_('follow_up')}"]
    if sometimes(0.8):
        cohort.append("death = died")
    if clock in CLOCKS["mixed"] or clock.patients == "datetime":
        cohort.append(f'same_day = "{random.choice(["after", "before"])}"')
    cohort += [f'{rule} "Rule to {rule}": {any_("flag")}' for rule in ("include", "exclude") if sometimes(0.3)]
    blocks = {
        "cohort": cohort,
        "features": [f"feature_{n} = {any_('feature')}" for n in range(8)],
        "outcomes": [f"outcome_{n} = {any_('outcome')}" for n in range(3)],
    }
    data = data_block(clock, undated=sometimes(0.3), listed=not sometimes(0.2), versioned=sometimes(0.3))
    return written_out(blocks, data)


def written_out(blocks, data):
    written = [f"{name} {{\n  " + "\n  ".join(lines) + "\n}" for name, lines in blocks.items()]
    return "\n".join([data, *written])


def compile_with_waivers(text, folder=Path()):
    """A waiver that permits nothing is an error, so only those that the compiler asks for are added."""
    try:
        return compile_text(text, folder=folder)
    except StudyError as error:
        asked = [f'{waiver}{names} because "Generated."' for waiver, names in WAIVERS.items() if waiver in str(error)]
    return compile_text("\n".join([text, *asked]), folder=folder)
