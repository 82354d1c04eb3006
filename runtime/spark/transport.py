"""Work on its way to the executors, and results on their way back. These pickles never outlive the Spark session."""

import io
import operator
import os
import pickle
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any

from pyspark import Broadcast, SparkFiles, TaskContext, cloudpickle

from ...compiler import StudyError
from ...compiler.plan import Plan, Record
from ...compiler.plan.saved import Saved
from ..context import Context
from ..dataset import Dataset
from ..travel import Carried, Resident

if TYPE_CHECKING:
    from .session import Cluster

_SHIPPING = RLock()
_WITHIN_REACH: dict[int, Broadcast] = {}  # in a worker process: the residents of the task at hand


@dataclass(frozen=True)
class Shipment:
    """Spark sends a broadcast to an executor once, and a worker process keeps its value while tasks name it."""

    own: Broadcast
    residents: dict[int, Broadcast]

    def open(self) -> Any:
        _WITHIN_REACH.clear()
        _WITHIN_REACH.update(self.residents)
        return self.own.value


def ship(cluster: "Cluster", thing: object) -> tuple[Shipment, list[object]]:
    """With the residents that it names, which stay on the executors only while they are held."""
    with _SHIPPING:
        held = {key: resident() for key, (resident, _) in cluster.residents.items()}
        for key in [key for key, resident in held.items() if resident is None]:
            cluster.residents.pop(key)[1].destroy()
        own = _broadcast(cluster, thing)
        residents = list(cluster.residents.items())
        return Shipment(own, {key: sent for key, (_, sent) in residents}), [one() for _, (one, _) in residents]


def packed(result: object) -> bytes:
    _Pickler(file := io.BytesIO()).dump(result)
    return file.getvalue()


def _broadcast(cluster: "Cluster", thing: object) -> Broadcast:
    _Outward(file := io.BytesIO(), cluster, thing).dump(thing)
    return cluster.session.sparkContext.broadcast(_Arrives(pickle.loads, (file.getvalue(),)))


@dataclass(frozen=True)
class _Arrives:
    """As the result of this call."""

    make: Callable[..., object]
    arguments: tuple[object, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.make, self.arguments


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if (
            isinstance(obj, type)
            and issubclass(obj, Record)
            and (generic := obj.__pydantic_generic_metadata__)["origin"]
        ):
            return operator.getitem, (generic["origin"], generic["args"])
        if isinstance(obj, StudyError):
            return _refusal, (type(obj), obj.args), vars(obj)
        if isinstance(obj, Carried) and not isinstance(obj.held, Path):
            with tempfile.TemporaryDirectory(dir=scratch()) as folder:
                obj.held.save(Path(folder))
                return Carried, (_folder(Path(folder)),)
        return self._reduced(obj) or super().reducer_override(obj)

    def _reduced(self, thing: object) -> Any:
        assert not isinstance(thing, Dataset), "a result must not bring the data set back"


class _Outward(_Pickler):
    def __init__(self, file: io.BytesIO, cluster: "Cluster", whole: object) -> None:
        super().__init__(file)
        self._cluster, self._whole = cluster, whole

    def _reduced(self, thing: object) -> Any:
        if isinstance(thing, Dataset | Resident) and thing is not self._whole:
            return self._settled(thing).__reduce__()
        if isinstance(thing, Context):  # with no cluster, so that what a task spreads stays on its executor
            return _alone, (self._settled(thing.plan), thing.sample)
        if isinstance(thing, Saved):
            return _moved, (thing.stated(), _folder(Path(thing.folder)))
        return None

    def _settled(self, thing: object) -> _Arrives:
        if id(thing) not in self._cluster.residents:
            self._cluster.residents[id(thing)] = weakref.ref(thing), _broadcast(self._cluster, thing)
        return _Arrives(_resident, (id(thing),))


def _resident(key: int) -> object:
    return _WITHIN_REACH[key].value


def _alone(plan: Plan, sample: int | None) -> Context:
    return Context(plan, sample=sample)


def _moved(fields: dict[str, Any], folder: Path) -> Saved:
    return Saved(**fields).replace(folder=str(folder))


def _refusal(kind: type[StudyError], arguments: tuple[object, ...]) -> StudyError:
    return kind.__new__(kind, *arguments)


def _folder(folder: Path) -> _Arrives:
    files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    return _Arrives(_written, (files,))


def _written(files: dict[str, bytes]) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch()))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def scratch() -> str:
    """A folder that Spark removes with the session."""
    return os.environ["SPARK_LOCAL_DIRS"].split(",")[0] if TaskContext.get() else SparkFiles.getRootDirectory()
