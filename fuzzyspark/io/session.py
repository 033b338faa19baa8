"""The Spark session of a command: the platform's if there is one, else a quiet local one sized to the machine."""

from __future__ import annotations

import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from typing import IO, TYPE_CHECKING

from fuzzyspark.errors import ConfigError
from fuzzyspark.io import Destination, Endpoint, check_tables, packages
from fuzzyspark.io.endpoints import data_files
from fuzzyspark.io.failures import one_line_failures
from fuzzyspark.io.jars import jar_conf, needs_delta

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

DELTA_CONF = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
# Set by spark-submit, by Spark Connect's users and by Databricks.
_PLATFORM_VARIABLES = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION")
SHORT_JOB_BYTES = 128 << 20
_PRELOADED = ("numpy", "pandas", "pyarrow.compute", "pyarrow.parquet", "rapidfuzz.process", "scipy.sparse.csgraph")


def local_conf(short: bool = False) -> dict[str, str]:
    """Every setting of the local session. `short` is for a job of about a minute or less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return {
        "spark.master": f"local[{cores}]",
        "spark.app.name": "fuzzyspark",
        # The other half is for the Python workers.
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", f"{max(1024, _memory_bytes() >> 21)}m"),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(4 * cores),
        "spark.driver.extraJavaOptions": _java_options(quick_compiler=short and cores <= 4),
        # Parcels are mostly hashes, which do not compress, and come in cells of a megabyte.
        "spark.shuffle.compress": "false",
        "spark.shuffle.checksum.enabled": "false",
        "spark.sql.execution.arrow.maxBytesPerBatch": "4m",
        # glibc would hand NumPy's temporary arrays back to the system, and fault them in again, many times a second.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(128 << 20),
        # Spark 4's defaults. Spark 3 would refuse to write a date such as 0001-01-01.
        "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
        "spark.sql.parquet.int96RebaseModeInWrite": "CORRECTED",
        "spark.databricks.delta.snapshotPartitions": str(cores),
    }


@dataclass(frozen=True)
class LocalOptions:
    """The user's wishes for a local session. Unless `verbose`, Spark's output is hidden and its failures are short."""

    jars: str | None = None
    memory: str | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    verbose: bool = False


_OPTIONS: ContextVar[LocalOptions] = ContextVar("local_options")


@contextmanager
def local_options(options: LocalOptions) -> Iterator[None]:
    """Every `spark_for` inside the block follows the options, so that no command has to pass them on."""
    token = _OPTIONS.set(options)
    try:
        yield
    finally:
        _OPTIONS.reset(token)


@contextmanager
def spark_for(endpoints: Iterable[Endpoint] = (), *, delta: bool = False) -> Iterator[SparkSession]:
    """A session that can read and write `endpoints`; `delta` adds Delta for an index or a group state.

    Output tables are checked at once, before any heavy work. The session ends with the process.
    """
    if not find_spec("pyspark"):
        raise ConfigError("pyspark is not installed; install fuzzyspark with its [spark] extra")
    from pyspark.sql import SparkSession

    endpoints, options = list(endpoints), _OPTIONS.get(LocalOptions())
    delta = delta or needs_delta(endpoints)
    if active := SparkSession.getActiveSession():
        spark = active
    elif any(name in os.environ for name in _PLATFORM_VARIABLES):
        spark = _platform_session(delta)
    else:
        spark = _local_session(_conf_for(endpoints, delta, options), options.verbose)
    with nullcontext() if options.verbose else one_line_failures(endpoints, delta=delta):
        if tables := [each for each in endpoints if isinstance(each, Destination) and each.table]:
            check_tables(spark, tables)
        yield spark


def _conf_for(endpoints: Sequence[Endpoint], delta: bool, options: LocalOptions) -> dict[str, str]:
    conf = local_conf(_is_short(endpoints)) | jar_conf(packages(endpoints, delta=delta), options.jars)
    conf |= DELTA_CONF if delta else {}
    if any(endpoint.kind == "table" for endpoint in endpoints):
        conf["spark.sql.catalogImplementation"] = "hive"  # the default catalog forgets its tables with the process
    if options.memory:
        if not re.fullmatch(r"(?i)\d+[mgt]", options.memory):
            raise ConfigError(f"--memory is {options.memory!r}; give a whole number and a unit, as in 8g or 1500m")
        conf["spark.driver.memory"] = options.memory
    return conf | dict(options.conf)


def _platform_session(delta: bool) -> SparkSession:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder
    if delta and not {"SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION"} & set(os.environ):
        from pyspark import SparkContext

        submitted = SparkContext.getOrCreate().getConf()
        for name, value in DELTA_CONF.items():
            builder = builder.config(name, submitted.get(name, value))
    return builder.getOrCreate()


def _local_session(conf: Mapping[str, str], verbose: bool) -> SparkSession:
    from pyspark.sql import SparkSession

    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        place = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise ConfigError(f"Spark needs Java and there is none {place}; install Java 17 or 21, or set JAVA_HOME to it")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")  # saves a slow look-up of the host's name
    logging.getLogger("fuzzyspark").info("Starting Spark")
    builder = SparkSession.builder.config(map=dict(conf))
    imports = Thread(target=lambda: [import_module(name) for name in _PRELOADED])
    with tempfile.TemporaryFile() as log:
        try:
            with nullcontext() if verbose else _output_to(log):
                imports.start()
                spark = builder.getOrCreate()
        except Exception as error:
            log.seek(0)
            raise ConfigError(why_not_started(f"{log.read().decode(errors='replace')}\n{error}")) from None
        finally:
            imports.join()
    if not verbose:
        spark.sparkContext.setLogLevel("OFF")
        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):  # each prints failures as JSON
            logging.getLogger(name).disabled = True
    return spark


def why_not_started(log: str) -> str:
    if re.search("UnsupportedClassVersionError|getSubject is", log):
        return "Spark cannot run on this version of Java; install Java 17 or 21, or set JAVA_HOME to it"
    if missing := re.search(r"(?:unresolved dependency|download failed): ([^\s:]+)", log):
        return f"Spark could not fetch {missing[1]} from Maven; download the jars and name their folder with --jars"
    cause = re.search(r"^.*(?:Error|Exception|Invalid).*$", log, re.MULTILINE)
    return f"Spark did not start ({(cause[0] if cause else log).strip()[:300]}); --verbose shows its output"


@contextmanager
def _output_to(log: IO[bytes]) -> Iterator[None]:
    """The JVM keeps the descriptors that it starts with, so its banner, warnings and stack traces never show."""
    sys.stdout.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    for descriptor in saved:
        os.dup2(log.fileno(), descriptor)
    try:
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def _is_short(endpoints: Sequence[Endpoint]) -> bool:
    paths = [each.local for each in endpoints if not isinstance(each, Destination)]
    if not paths or not all(path and path.exists() for path in paths):
        return False
    files = [file for path in filter(None, paths) for file in (data_files(path) if path.is_dir() else [path])]
    return all(map(Path.is_file, files)) and sum(file.stat().st_size for file in files) <= SHORT_JOB_BYTES


def _java_options(quick_compiler: bool) -> str:
    # In a short job on few cores, the optimising compiler takes more time than it gives back.
    options = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m" if quick_compiler else ""
    # Java refuses to start with two garbage collectors.
    variables = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS")
    chosen = any(re.search(r"\+Use\w+GC\b", os.environ.get(name, "")) for name in variables)
    return options if chosen else f"{options} -XX:+UseParallelGC"


def _memory_bytes() -> int:
    """The machine's memory, or the container's limit if that is lower; 8 GiB where neither can be asked."""
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 << 30]
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", limit).read_text()))
    return min(sizes)
