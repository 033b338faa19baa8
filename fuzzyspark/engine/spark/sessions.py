"""Where a session runs, and how it takes a path."""

import os
import re

from pyspark.sql import SparkSession


def runs_here(spark: SparkSession) -> bool:
    if ".connect." in type(spark).__module__ or "DATABRICKS_RUNTIME_VERSION" in os.environ:
        return False
    return bool(re.fullmatch(r"local(\[.*\])?", spark.conf.get("spark.master") or ""))


def unglobbed(path: str) -> str:
    """A path for Spark's file readers, which would take the brackets in "orders [1]" for a pattern."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", path)
