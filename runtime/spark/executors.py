"""What can go wrong on a cluster's side, as refusals."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.errors import PythonException
from pyspark.errors.exceptions.captured import CapturedException

from ...compiler import refusal
from ..notices import PassingError
from ..steps import digest_of_sources

_LIBRARIES = ("numba", "numpy", "polars", "pyarrow", "scikit-learn", "scipy")
_SHIPPING = (
    "give them the driver's environment, and name its Python in PYSPARK_PYTHON: the manual's page on scale says how"
)


def software() -> dict[str, str]:
    return {"prespec": digest_of_sources()} | {library: version(library) for library in _LIBRARIES}


def require_same_software(spark: SparkContext) -> None:
    """Other code might give other numbers."""
    module = __name__

    def ask(_: int) -> dict[str, str]:  # it is sent whole, so that it runs where there is no prespec
        return import_module(module).software()

    try:
        answers = spark.parallelize(range(spark.defaultParallelism)).map(ask).collect()
    except Py4JJavaError as error:
        raise refusal(f"the executors cannot run prespec: {_reason(error)}", _SHIPPING) from None
    if others := [name for name, own in software().items() if any(answer[name] != own for answer in answers)]:
        raise refusal(f"the executors have another version of {', '.join(others)} than the driver", _SHIPPING)


def shares_software(spark: SparkContext) -> bool:
    return str(spark.master).startswith("local") and spark.pythonExec == sys.executable


@contextmanager
def refusing_failures() -> Iterator[None]:
    """Of Spark itself. An exception in prespec's code on an executor is still a bug."""
    try:
        yield
    except (Py4JJavaError, CapturedException) as error:
        if isinstance(error, PythonException) or "Traceback (most recent call last)" in str(error):
            raise
        told = refusal(
            f"Spark gave up: {_reason(error)}",
            "its own logs say more: look for executors that ran out of memory or disk, or a table that cannot be read",
            "then run again with the same --out",
        )
        raise PassingError(*told.diagnostics) from None


def _reason(error: Exception) -> str:
    """Python's last line if there is one, else Java's first."""
    text = str(error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error)
    lines = [line for line in text.splitlines() if line and not line[0].isspace()]
    return next((line for line in lines[1:] if "Error: " in line), lines[0] if lines else "no reason is given")[:300]
