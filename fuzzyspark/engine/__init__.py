"""Move Arrow tables between shards, in this process or on Spark.

The stages of the pipeline are plain functions on Arrow tables. An engine only takes users' frames in, carries the
stages' parcels to their shards, and gives frames back.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuzzyspark.settings import Frame, Place

if TYPE_CHECKING:
    from fuzzyspark.engine.base import Engine


def is_spark_frame(value: object) -> bool:
    # Classic and Connect frames share no base class before Spark 4.
    return hasattr(type(value), "mapInArrow")


def type_name(value: object) -> str:
    """For messages, with its library: pandas.Series."""
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"


def engine_for(frame: Frame, scratch: Place | None = None, memory: str | None = None, role: str = "input") -> Engine:
    """A new engine that takes frames like this one, and gives them back."""
    if is_spark_frame(frame):
        from fuzzyspark.engine.spark.engine import SparkEngine

        return SparkEngine(frame.sparkSession, scratch)
    from fuzzyspark.engine.local.engine import LocalEngine
    from fuzzyspark.engine.local.libraries import library_of

    return LocalEngine(library_of(frame, role), scratch, memory)
