"""Find or start a Spark session."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib import import_module
from threading import Thread
from typing import IO

import pyspark
from pyspark.sql import SparkSession

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.local_spark import DELTA_CONF, why_not_started

VERSION = pyspark.__version__
_PRELOADED = ("numpy", "pandas", "pyarrow.compute", "pyarrow.parquet", "rapidfuzz.process")


def active_session() -> SparkSession | None:
    return SparkSession.getActiveSession()


def platform_session(delta: bool) -> SparkSession:
    builder = SparkSession.builder
    if delta and not {"SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION"} & set(os.environ):
        submitted = pyspark.SparkContext.getOrCreate().getConf()
        for name, value in DELTA_CONF.items():
            builder = builder.config(name, submitted.get(name, value))
    return builder.getOrCreate()


def local_session(conf: Mapping[str, str], verbose: bool) -> SparkSession:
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
        logging.getLogger().addFilter(lambda record: record.module != "java_gateway")  # Py4J's trace of a Ctrl-C
    return spark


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
