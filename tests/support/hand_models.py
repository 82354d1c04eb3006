"""Models and data sets built by hand from arrays, with no study and no extraction."""

import numpy as np
import polars as pl
from prespec.compiler.plan import (
    Column,
    Constant,
    Factor,
    Given,
    Model,
    Named,
    NamedModel,
    PatientColumn,
    Reduce,
    Source,
    Stream,
    Table,
    Term,
    Type,
    Variable,
    in_hash_order,
)
from prespec.runtime.dataset import Dataset, Entries, Family, Flags, Texts
from prespec.runtime.models import Training, learner
from seeded_fits import CONTEXT

OUTCOME = Given(flag=Constant(type=Type.FLAG, value=True))


def family(members, absent, sparse):
    """From each member's whole column."""
    names = sorted(members)
    values = np.array([members[name] for name in names], np.float32)
    if not sparse:
        return Family(tuple(names), absent, values)
    rows, codes = np.nonzero((~np.isnan(values) if np.isnan(absent) else values != absent).T)
    starts = np.searchsorted(rows, np.arange(values.shape[1] + 1))
    return Family(tuple(names), absent, Entries(starts, codes.astype(np.int32), values[codes, rows]))


class Cohort:
    """Columns are arrays of booleans, numbers or text (None is missing)."""

    def __init__(self, outcome, patient=None, **columns):
        self.outcome, self.columns, self.values = outcome, columns, {}
        rows = len(outcome.happened if isinstance(outcome, Flags) else outcome.time)
        self.patient = np.arange(rows, dtype=np.int32) if patient is None else np.asarray(patient, np.int32)
        self.everyone = np.ones(rows, bool)

    def variable(self, name, basis=None, knots=None, **factor):
        held = np.asarray(self.columns[name])
        kind = {"b": Type.FLAG, "f": Type.NUMBER, "i": Type.NUMBER}.get(held.dtype.kind, Type.TEXT)
        value = PatientColumn(type=kind, table=Table(source=Source(name="p")), column=Column(header=name, type=kind))
        if factor:
            value = Factor(type=Type.TEXT, value=value, **factor)
        if kind is Type.TEXT:
            levels = sorted({str(level) for level in held if level is not None})
            codes = {level: code for code, level in enumerate(levels)}
            self.values[value] = Texts(np.array([codes.get(level, -1) for level in held], np.int32), tuple(levels))
        else:
            self.values[value] = held.astype(float)
        node = Variable(value=value, basis=basis, knots=knots)
        return Named[Variable](name=f"{basis}({name})" if basis else name, node=node)

    def family(self, name, held, basis=None, min_patients=None, kind=Type.NUMBER):
        key = (Constant(type=Type.TEXT, value=name),)
        stream = Stream()
        value = Reduce(type=kind, function="last", stream=stream, by=key, min_patients=min_patients)
        self.values[value] = held
        return Named[Variable](name=f"{basis}({name})" if basis else name, node=Variable(value=value, basis=basis))

    def model(self, *terms, **options):
        """A term is a variable, a column's name, or a tuple of them."""
        terms = [term if isinstance(term, tuple) else (term,) for term in terms]
        written = tuple(tuple(self.variable(v) if isinstance(v, str) else v for v in term) for term in terms)
        nodes = in_hash_order(Term(variables=in_hash_order(v.node for v in term)) for term in written)
        kind = "logistic" if isinstance(self.outcome, Flags) else "cox"
        defaults = {"missing": "stop", "unseen": "stop"} | ({"ties": "efron"} if kind == "cox" else {})
        node = Model(kind=kind, options=defaults | options, outcome=OUTCOME, terms=nodes)
        return NamedModel(name="main", node=node, terms=written, formula="")

    @property
    def dataset(self):
        ids = pl.Series(np.arange(self.patient.max() + 1)).cast(pl.String)
        return Dataset(ids, self.patient, None, self.values, {OUTCOME: self.outcome})

    def learner(self, model):
        return learner(CONTEXT, model, self.dataset)

    def fit(self, model, copies=None, final=True):
        copies = self.everyone if copies is None else copies
        return self.learner(model).fit(Training(copies.astype(float), final=final))
