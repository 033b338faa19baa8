"""What the calls that take the path of a store share."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from fuzzyspark.engine import engine_for
from fuzzyspark.engine.base import Engine
from fuzzyspark.engine.local.engine import LocalEngine
from fuzzyspark.engine.local.libraries import Pandas
from fuzzyspark.errors import ConfigError
from fuzzyspark.settings import Place

NewEngine = Callable[..., Engine]  # takes `scratch` and `memory`


def engine_and_path(spark: Any, path: Place | None) -> tuple[NewEngine, Any]:
    """From the arguments `(spark, path)` or just `(path)`. Without Spark, tables come back as pandas frames."""
    if path is None and not hasattr(spark, "createDataFrame"):
        spark, path = None, spark
    if spark is None:
        return partial(LocalEngine, Pandas()), path
    if isinstance(spark, str | os.PathLike) or not hasattr(spark, "createDataFrame"):
        raise ConfigError(f"spark is a {type(spark).__name__}; pass a SparkSession and a path, or only the path")
    return partial(engine_for, spark.range(0)), path
