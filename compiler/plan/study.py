"""The whole plan: nodes for the meaning, and around them the author's names, labels and order."""

from typing import Any, Generic, Literal

from .cohort import Cohort, Outcome
from .data import Synthetic
from .invented import InventedPatient
from .lazy import lazy
from .node import N, Node, Record, digest_of, in_hash_order, walk
from .steps import Analysis, Model, Validation, Variable
from .values import Filter, Value


class Named(Record, Generic[N]):
    name: str
    node: N
    label: str | None = None

    @property
    def title(self) -> str:
        return self.label or self.name


class NamedPart(Named[Node]):
    """What has a name but no binding: a column of a table, or an outcome that is written inside a formula."""


class NamedModel(Named[Model]):
    """`terms` are in R's order, each with its variables in R's order.

    A variable's name is the stem of its columns: `age`, `log(tests + 1)`, `rcs(age)`, `stage` for `factor(stage)`.
    """

    terms: tuple[tuple[Named[Variable], ...], ...]
    formula: str  # with `.` and named terms spelt out
    missing_is_default: bool = False  # the study does not write `missing =`


class Variant(Record):
    """The study with other `params`, for the models of one `vary`."""

    settings: dict[str, str]  # as written
    plan: "Plan"


class NamedAnalysis(Named[Analysis]):
    arguments: tuple[Named[Node], ...] = ()  # its models and values, as this analysis calls them
    variants: tuple[Variant, ...] = ()

    def name_of(self, node: Node) -> str:
        return next(argument.name for argument in self.arguments if argument.node == node)


class Waiver(Record):
    kind: Literal["lookahead", "future_selection", "overlap"]
    names: tuple[str, ...]
    subjects: tuple[Node, ...]  # what it permits
    reason: str


class ReportSettings(Record):
    thresholds: tuple[float, ...] = ()
    specificity: tuple[float, ...] = ()
    top: int | None = None
    calibration_bins: int = 10
    expected_r2: float | None = None  # Cox-Snell, for the sample size
    table_one: tuple[Named[Value], ...] = ()
    table_one_is_chosen: bool = False
    table_one_by: Named[Value] | Named[Outcome] | None = None
    disclosure: Literal["opensafely", "cms", "none"] | None = None  # None: decided by the data that are read


class Plan(Record):
    title: str
    prose: dict[str, str]
    seed: int
    root: str | Synthetic | None
    written_root: str = ""
    cohort: Cohort
    features: tuple[Named[Value], ...]
    outcomes: tuple[Named[Outcome], ...]
    models: tuple[NamedModel, ...]
    validations: tuple[Named[Validation], ...]
    analyses: tuple[NamedAnalysis, ...] = ()
    waivers: tuple[Waiver, ...]
    report: ReportSettings
    definitions: tuple[Named[Node], ...]  # every other name: tables, columns, code lists, streams, helpers
    conditions: tuple[Named[Filter], ...] = ()  # each named window or condition, on a stream that it is used on
    tests: tuple[InventedPatient, ...] = ()
    warnings: tuple[str, ...]
    texts: dict[str, str]  # the study's files by name, its own first
    lock: str = ""  # the text of the study's lock file, so that it travels with a compiled plan
    reasons: tuple[tuple[str, str], ...] = ()  # for deviations from the lock, by their names

    @lazy
    def digest(self) -> str:
        """The analysis hash: it changes with the meaning, and not with prose, names, order or the data's place."""
        # A result that is also a part of another may as well be written inside it.
        parts = set(walk([*(part for named in self.results for part in named.node.children), *self.cohort.nodes]))
        if self.splits_at_random:  # but an outcome of no model moves the splits only if it is named
            parts -= set(self.strata) - {named.node.outcome for named in self.models}
        steps = {named.node for named in (*self.models, *self.validations, *self.analyses)}
        report = self.report
        return digest_of(
            [
                self.seed,
                self.cohort.digest,
                self.judging_order,
                in_hash_order(steps | ({named.node for named in self.results} - parts)),
                sorted(digest_of([waiver.kind, in_hash_order(waiver.subjects)]) for waiver in self.waivers),
                [report.thresholds, report.specificity, report.top, report.calibration_bins, report.expected_r2],
            ]
        )

    @property
    def results(self) -> tuple[Named[Any], ...]:
        """All that a run works out under a name."""
        return (*self.features, *self.outcomes, *self.models, *self.validations, *self.analyses)

    @property
    def strata(self) -> tuple[Outcome, ...]:
        """The outcomes by which random splits are stratified: the named ones, and those of the models."""
        return in_hash_order([*(named.node for named in self.outcomes), *(named.node.outcome for named in self.models)])

    @property
    def splits_at_random(self) -> bool:
        return any(named.node.kind in ("kfold", "holdout") for named in self.validations)

    @property
    def judging_order(self) -> tuple[Validation, ...]:
        """The plans that hold rows out, as written, if any analysis takes the first of them."""
        if all(not named.node.models or named.node.options.get("plan") for named in self.analyses):
            return ()
        return tuple(named.node for named in self.validations if named.node.kind not in ("apparent", "bootstrap"))

    @lazy
    def everything(self) -> frozenset[Node]:
        """Every node that a run works out."""
        return frozenset(walk([*(named.node for named in self.results), *self.cohort.nodes]))

    def name_of(self, node: Node) -> str | None:
        """What the author calls a node, if anything."""
        return self._names.get(node)

    @lazy
    def _names(self) -> dict[Node, str]:
        variables = [variable for model in self.models for term in model.terms for variable in term]
        named = (*self.results, *self.definitions, *variables)
        names = {n.node: n.name for n in reversed(named)}
        return {v.node.value: v.name for v in variables if v.node.basis is None} | names
