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
    Source,
    Table,
    Term,
    Type,
    Variable,
    in_hash_order,
)
from prespec.runtime.dataset import Dataset, Flags, Texts
from prespec.runtime.models import Training, learner

OUTCOME = Given(flag=Constant(type=Type.FLAG, value=True))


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
        return learner(None, model, self.dataset)

    def fit(self, model, copies=None, final=True):
        copies = self.everyone if copies is None else copies
        return self.learner(model).fit(Training(copies.astype(float), final=final))
