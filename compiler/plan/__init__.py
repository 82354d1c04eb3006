"""The executable plan."""

from .codes import CodeList, Codes, Combined, Concepts
from .coding import band_names, ordered_levels, spell, written_levels
from .cohort import Cohort, FlagOutcome, Given, LabelledRule, Occurs, Outcome, Rule, Surv, TimeOutcome, TimeTo
from .data import DAY, YEAR, Column, Join, Rates, Source, Synthetic, Table, Type
from .invented import Expectation, InventedPatient, InventedRow
from .node import Node, Record, digest_of, in_hash_order, rewritten, walk
from .saved import Saved, predictors_of
from .steps import Analysis, Model, Step, Term, Validation, Variable
from .streams import Distinct, Each, Episodes, Every, Merge, Merged, Preceding, Summary, common_type
from .study import Named, NamedAnalysis, NamedModel, NamedPart, Plan, ReportSettings, Variant, Waiver
from .values import (
    Ancestors,
    Bound,
    Call,
    Constant,
    EventColumn,
    Events,
    EventValue,
    Factor,
    Filter,
    Index,
    Matches,
    PatientColumn,
    Reduce,
    Role,
    RoleName,
    Shorthand,
    Stream,
    Value,
)
