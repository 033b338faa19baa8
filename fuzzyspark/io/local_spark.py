"""The settings of a local Spark session, and what one needs of this machine."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.logins import is_windows_login
from fuzzyspark.io.paths import data_files
from fuzzyspark.io.temporary import NO_SPACE

DELTA_CONF = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
SHORT_JOB_BYTES = 128 << 20
# In a short job on few cores, the optimising compiler takes more time than it gives back.
_QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
_CLASSES = "-XX:MetaspaceSize=256m"  # or loading Spark's classes sets off several full collections
_COLLECTOR = "-XX:+UseParallelGC -XX:+IgnoreUnrecognizedVMOptions -XX:+UseTransparentHugePages"
_YOUNG_MIB_FOR_A_CORE = 192  # cells die young, and a small space is used again where a large one is faulted in afresh
_LOGIN_LIBRARY = "mssql-jdbc_auth-*.dll"
_WINUTILS = "put winutils.exe and hadoop.dll in %HADOOP_HOME%\\bin, and that folder on the PATH"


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
        "spark.driver.extraJavaOptions": _java_options(cores, quick=short and cores <= 4),
        # Parcels are mostly hashes, which do not compress, and come in cells of a megabyte.
        "spark.shuffle.compress": "false",
        "spark.rdd.compress": "false",
        "spark.shuffle.checksum.enabled": "false",
        # Spark would write a file for each pair of tasks, and then copy them all into one.
        "spark.shuffle.sort.bypassMergeThreshold": "0",
        "spark.buffer.pageSize": "4m",
        "spark.sql.execution.arrow.maxBytesPerBatch": "4m",
        # pyspark would tell Java which line of Python made each expression, in several calls.
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.python.daemon.module": "fuzzyspark.io.spark.daemon",
        # glibc would hand NumPy's temporary arrays back to the system, and fault them in again, many times a second.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(128 << 20),
        # Spark 4's defaults. Spark 3 would refuse to read or write a date such as 0001-01-01.
        "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
        "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
        "spark.sql.parquet.int96RebaseModeInWrite": "CORRECTED",
        "spark.databricks.delta.snapshotPartitions": str(cores),
        # Delta's VACUUM lists a table's folders in this many tasks, which is 10,000 by default.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(cores),
    }


def require_java(why: str) -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        place = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise ConfigError(
            f"{why}Spark needs Java and there is none {place}; install Java 17 or 21, or set JAVA_HOME to it"
        )


def on_windows(conf: Mapping[str, str], endpoints: Sequence[Endpoint], jars: Sequence[Path]) -> dict[str, str]:
    """The settings as Windows needs them. `jars` are the user's own.

    Hadoop calls winutils to list or write a folder, and on each jar that Spark copies. Jars on the class path are not
    copied, so databases and single files need no winutils.
    """
    conf = dict(conf)
    if any(is_windows_login(endpoint.url) for endpoint in endpoints):
        folders = [*(jar.parent for jar in jars), *map(Path, os.get_exec_path())]
        library = next((file for folder in folders for file in folder.glob(_LOGIN_LIBRARY)), None)
        if library is None:
            raise ConfigError(
                f"a Windows login needs {_LOGIN_LIBRARY} from the download of Microsoft's JDBC driver; "
                "put it beside the jars of --jars, or on the PATH"
            )
        conf["spark.driver.extraLibraryPath"] = str(library.parent)
    if "HADOOP_HOME" in os.environ and Path(os.environ["HADOOP_HOME"], "bin", "winutils.exe").is_file():
        return conf
    if "spark.sql.extensions" in conf or any(map(_goes_through_hadoop, endpoints)):
        raise ConfigError(f"on Windows, Spark needs winutils for Delta, folders and catalog tables; {_WINUTILS}")
    if packages := conf.get("spark.jars.packages"):
        raise ConfigError(
            f"on Windows, Spark needs winutils to fetch jars; download {packages} and name the folder with --jars, "
            f"or {_WINUTILS}"
        )
    if conf.pop("spark.jars", None):
        conf["spark.driver.extraClassPath"] = ";".join(map(str, jars))
    return conf


def _goes_through_hadoop(endpoint: Endpoint) -> bool:
    if isinstance(endpoint, Destination):
        return not (endpoint.url or endpoint.is_file or (endpoint.local and endpoint.mode == "append"))
    is_folder = endpoint.local is not None and endpoint.local.is_dir()
    return endpoint.kind == "table" or (is_folder and endpoint.kind in ("parquet", "jsonl"))


def why_not_started(log: str) -> str:
    """A JVM that failed to start has left nothing but its output."""
    if "UnsupportedClassVersionError" in log or "getSubject is" in log:
        return "Spark cannot run on this version of Java; install Java 17 or 21, or set JAVA_HOME to it"
    if "No space left on device" in log:
        return f"Spark did not start: {NO_SPACE}"
    for words in ("unresolved dependency: ", "download failed: "):
        if words in log:
            missing = log.partition(words)[2].partition(":")[0].split()[0]
            return f"Spark could not fetch {missing} from Maven; download the jars and name their folder with --jars"
    causes = (line for line in log.splitlines() if any(word in line for word in ("Error", "Exception", "Invalid")))
    return f"Spark did not start ({next(causes, log).strip()[:300]}); --verbose shows its output"


def is_short(endpoints: Sequence[Endpoint]) -> bool:
    paths = [each.local for each in endpoints if not isinstance(each, Destination)]
    if not paths or not all(path and path.exists() for path in paths):
        return False
    files = [file for path in filter(None, paths) for file in (data_files(path) if path.is_dir() else [path])]
    return all(map(Path.is_file, files)) and sum(file.stat().st_size for file in files) <= SHORT_JOB_BYTES


def _java_options(cores: int, quick: bool) -> str:
    options = _CLASSES + (f" {_QUICK_JAVA} -XX:MaxNewSize={_YOUNG_MIB_FOR_A_CORE * cores}m" if quick else "")
    # Java refuses to start with two garbage collectors.
    variables = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS")
    chosen = any(re.search(r"\+Use\w+GC\b", os.environ.get(name, "")) for name in variables)
    return options if chosen else f"{options} {_COLLECTOR}"


def _memory_bytes() -> int:
    """The machine's memory, or the container's limit if that is lower; 8 GiB where neither can be asked."""
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 << 30]
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", limit).read_text()))
    return min(sizes)
