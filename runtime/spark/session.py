"""The Spark session of a run: the caller's own, or one that lasts as long as the run."""

import os
import shutil
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ...compiler import refusal
from ...compiler.plan import Events
from ..context import Context, Done, Task

if TYPE_CHECKING:
    from weakref import ref

    from pyspark import Broadcast
    from pyspark.sql import SparkSession

    from ..extraction.reading import Arrays
    from ..extraction.store import Store
    from ..sources.interface import Root

_LOOPBACK = "127.0.0.1"
_NO_LOGS = """# Spark puts its own in the place of settings that have no appender.
rootLogger.level = off
rootLogger.appenderRef.none.ref = none
appender.none.type = Null
appender.none.name = none
"""


@dataclass(frozen=True)
class Cluster:
    session: "SparkSession"
    # What stays on the executors between tasks, by the `id` of the driver's own.
    residents: "dict[int, tuple[ref[object], Broadcast]]" = field(default_factory=dict)

    # Earlier stages reach Spark only through these, so they import nothing of it.

    def spread(
        self, context: Context, step: str, work: Callable[[Task], Done], tasks: Sequence[Task]
    ) -> Generator[Done, None, None]:
        from .tasks import spread

        return spread(context, step, work, tasks)

    def store(self, context: Context) -> "Store":
        from .store import SparkStore

        return SparkStore(context)

    def folded(
        self,
        context: Context,
        root: "Root",
        events: Events,
        work: "Callable[[Arrays], Done]",
        join: Callable[[Sequence[Done]], Done],
    ) -> Done:
        from .pieces import folded

        return folded(context, root, events.source, events.id, work, join)


@contextmanager
def open_cluster(master: "str | SparkSession | None", scratch: Path, jobs: int) -> Iterator[Cluster]:
    """A session that was running before is left running, and as it was set up."""
    if not find_spec("pyspark"):
        raise refusal("the Spark engine needs pyspark", 'install the extra: pip install "prespec[spark]"')
    from .executors import refusing_failures, require_same_software, shares_software

    running, url = _running(master), master if isinstance(master, str) else None
    with nullcontext(running) if running else _started(url, scratch, jobs) as session, refusing_failures():
        if not shares_software(session.sparkContext):
            require_same_software(session.sparkContext)
        cluster = Cluster(session)
        try:
            yield cluster
        finally:
            if session.sparkContext._jsc:
                for _, broadcast in cluster.residents.values():
                    broadcast.destroy()


def _running(master: "str | SparkSession | None") -> "SparkSession | None":
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    if master is None or isinstance(master, str):
        if not (active := SparkContext._active_spark_context):
            return None
        if master not in (None, active.master):
            raise refusal(
                f"this process already has a Spark session, on {active.master}", "give it as `master`, or stop it first"
            )
        return SparkSession.builder.getOrCreate()
    if not isinstance(master, SparkSession) or not hasattr(master, "sparkContext"):
        raise refusal(
            "`master` is neither a URL nor a classic SparkSession",
            "Spark Connect cannot run prespec's tasks: give the master's URL, or use spark-submit",
        )
    if master.sparkContext._jsc is None:
        raise refusal("the Spark session has been stopped", "start another, or give the master's URL")
    return master


@contextmanager
def _started(master: str | None, scratch: Path, jobs: int) -> Iterator["SparkSession"]:
    from py4j.protocol import Py4JJavaError
    from pyspark import SparkContext
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    is_ours = SparkContext._gateway is None and "PYSPARK_GATEWAY_PORT" not in os.environ  # which spark-submit sets
    if master is not None and not master.startswith(("local", "spark://", "k8s://", "yarn")):
        raise refusal(f"`{master}` is no Spark master", "write spark://HOST:7077, k8s://URL, yarn or local[4]")
    if "," in str(scratch):  # Spark would take it for two folders, and write patient data in both
        raise refusal(f"Spark cannot work in {scratch}, whose path has a comma", "choose another --out")
    if is_ours:
        _require_java()
    if master is None and "PYSPARK_GATEWAY_PORT" not in os.environ:
        master = f"local[{jobs}]"
    try:
        try:
            with _environment(master):
                session = SparkSession.builder.config(map=_settings(master, scratch)).getOrCreate()
        except (PySparkException, Py4JJavaError) as error:
            reason = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error
            raise refusal(
                f"Spark did not start on {master or 'the submitted master'}: {reason}",
                "check the master's URL, and that `java -version` says 17 or later",
            ) from None
        try:
            yield session
        finally:
            session.stop()
    finally:
        if is_ours:
            _end_java()


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
        raise refusal(
            f"the Spark engine needs Java, and there is none {f'in JAVA_HOME, {home}' if home else 'on the PATH'}",
            "install Java 17 or later, such as Debian's openjdk-17-jre-headless, or set JAVA_HOME",
        )


def _is_local(master: str | None) -> bool:
    return master is not None and master.startswith("local")


def _settings(master: str | None, scratch: Path) -> dict[str, str | int | float | bool | None]:
    (logging := scratch / "log4j2.properties").write_text(_NO_LOGS, "utf-8")
    own = {"log4j2.configurationFile": logging.as_uri(), "java.io.tmpdir": scratch, "derby.system.home": scratch}
    settings = {
        "spark.app.name": "prespec",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.driver.defaultJavaOptions": " ".join(f'"-D{name}={value}"' for name, value in own.items()),
        "spark.driver.maxResultSize": "0",  # the model's rows, which the driver must hold anyway
    }
    if _is_local(master):
        settings |= {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK}
    return {**settings, "spark.master": master} if master else {**settings}


@contextmanager
def _environment(master: str | None) -> Iterator[None]:
    """Spark reads these as it starts. The user's own values stand."""
    wanted = {"PYSPARK_PYTHON": sys.executable, "SPARK_DRIVER_MEMORY": "4g"}
    wanted |= {"SPARK_LOCAL_IP": _LOOPBACK} if _is_local(master) else {}
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _end_java() -> None:
    """A JVM keeps its first session's scratch folder for life, and the next run has another."""
    from pyspark import SparkContext

    if gateway := SparkContext._gateway:
        SparkContext._gateway = SparkContext._jvm = None
        gateway.shutdown()
        if gateway.proc:
            gateway.proc.communicate()  # it ends when its input does
