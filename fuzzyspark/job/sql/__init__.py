"""A job's plain steps on Spark, where they may hold SQL. This is the only part of `job` that imports pyspark."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.errors import ConfigError
from fuzzyspark.job.rereading import steps_to_keep
from fuzzyspark.job.sql import relational
from fuzzyspark.job.sql.shaping import apply_shape
from fuzzyspark.job.steps import Job, Step
from fuzzyspark.job.terms import require_distinct

_ANSI = "spark.sql.ansi.enabled"


class SqlSteps:
    """Keeps the rows of the steps in `kept`, so that all their readers get the same ones."""

    def __init__(self, scratch: Scratch, kept: Sequence[Step] = ()) -> None:
        self.scratch, self.kept = scratch, kept

    def for_planning(self) -> "SqlSteps":
        return SqlSteps(self.scratch)

    def relate(self, step: Step, frames: Mapping[str, DataFrame]) -> list[DataFrame]:
        with _mistakes_in_sql():
            match step.kind:
                case "union":
                    return [relational.union(step.settings, frames)]
                case "join":
                    return [relational.join(step.settings, frames)]
                case "split":
                    return relational.split(step.settings, frames, partial(self._keep, step in self.kept))
            return [relational.aggregate(step.settings, frames)]

    def shape(self, step: Step, rows: DataFrame) -> DataFrame:
        with _mistakes_in_sql():
            rows = apply_shape(rows, step.shape, partial(self._keep, step in self.kept and step.kind != "split"))
            # Spark Connect resolves names only when asked for columns that it does not know yet, as after a select.
            require_distinct(rows.select("*").columns)
        return rows

    def _keep(self, wanted: bool, rows: DataFrame) -> DataFrame:
        if wanted:
            rows = self.scratch.keep(rows)
            rows.count()  # a checkpoint is filled by its first reading, which must come before any writing
        return rows


@contextmanager
def sql_steps(spark: SparkSession, job: Job, scratch: str | None) -> Iterator[SqlSteps]:
    """What they keep is freed at the end, and the session is left as it was."""
    steps = SqlSteps(Scratch(spark, scratch), steps_to_keep(job))
    switch = job.ansi and str(spark.conf.get(_ANSI)).lower() != "true"
    if switch:
        spark.conf.set(_ANSI, "true")
    try:
        yield steps
    finally:
        if switch:
            spark.conf.set(_ANSI, "false")
        steps.scratch.release()


@contextmanager
def _mistakes_in_sql() -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        raise ConfigError(str(error).strip().splitlines()[0]) from error
