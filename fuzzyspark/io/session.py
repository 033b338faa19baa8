"""The Spark session of a command: the platform's if there is one, else a quiet local one sized to the machine."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fuzzyspark.errors import ConfigError
from fuzzyspark.io import Destination, Endpoint, check_tables, packages
from fuzzyspark.io.checks import why_spark
from fuzzyspark.io.jars import jar_conf, needs_delta, own_jars
from fuzzyspark.io.local_spark import DELTA_CONF, is_short, local_conf, on_windows, require_java

if TYPE_CHECKING:
    from fuzzyspark.io.spark.session import SparkSession

__all__ = ["DELTA_CONF", "LocalOptions", "has_platform", "local_conf", "spark_for"]

# Set by spark-submit, by Spark Connect's users and by Databricks.
_PLATFORM_VARIABLES = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION")


@dataclass(frozen=True)
class LocalOptions:
    """The user's wishes for a local session. Unless `verbose`, Spark's output is hidden and its failures are short."""

    jars: str | None = None
    memory: str | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    verbose: bool = False


def has_platform() -> bool:
    """Whether this process was given a Spark to run on, or has a session already."""
    if any(name in os.environ for name in _PLATFORM_VARIABLES):
        return True
    if not sys.modules.get("pyspark"):
        return False
    from fuzzyspark.io.spark.session import active_session

    return active_session() is not None


@contextmanager
def spark_for(
    endpoints: Iterable[Endpoint] = (), *, delta: bool = False, options: LocalOptions | None = None
) -> Iterator[SparkSession]:
    """A session that can read and write `endpoints`; `delta` adds Delta for an index or a group state.

    Output tables are checked at once, before any heavy work. The session ends with the process.
    """
    endpoints, options = list(endpoints), options or LocalOptions()
    why = next((f"{each} {reason}, which needs Spark, but " for each in endpoints if (reason := why_spark(each))), "")
    if not find_spec("pyspark"):
        raise ConfigError(f"{why}pyspark is not installed; install fuzzyspark with its [spark] extra, and Java 17")
    from fuzzyspark.io.spark import session
    from fuzzyspark.io.spark.failures import one_line_failures

    delta = delta or needs_delta(endpoints)
    if has_platform():
        spark = session.active_session() or session.platform_session(delta)
    else:
        conf = _conf_for(endpoints, delta, options)
        require_java(why)
        spark = session.local_session(conf, options.verbose)
    with nullcontext() if options.verbose else one_line_failures(endpoints, delta=delta):
        check_tables(spark, [each for each in endpoints if isinstance(each, Destination)])
        yield spark


def _conf_for(endpoints: Sequence[Endpoint], delta: bool, options: LocalOptions) -> dict[str, str]:
    conf = local_conf(is_short(endpoints)) | jar_conf(packages(endpoints, delta=delta), options.jars)
    conf |= DELTA_CONF if delta else {}
    if any(endpoint.kind == "table" for endpoint in endpoints):
        conf["spark.sql.catalogImplementation"] = "hive"  # the default catalog forgets its tables with the process
    if options.memory:
        if not re.fullmatch(r"(?i)\d+[mgt]", options.memory):
            raise ConfigError(f"--memory is {options.memory!r}; give a whole number and a unit, as in 8g or 1500m")
        conf["spark.driver.memory"] = options.memory
    if os.name == "nt":
        conf = on_windows(conf, endpoints, own_jars(options.jars))
    return conf | dict(options.conf)
