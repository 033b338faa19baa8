"""A job's plain steps on Arrow tables. Each gives the rows that Spark would, or raises NeedsSpark."""

from collections.abc import Mapping

import pyarrow as pa

from fuzzyspark.job.local import relational
from fuzzyspark.job.local.shaping import apply_shape
from fuzzyspark.job.steps import Step
from fuzzyspark.job.terms import require_distinct


class LocalSteps:
    def for_planning(self) -> "LocalSteps":
        return self

    def relate(self, step: Step, frames: Mapping[str, pa.Table]) -> list[pa.Table]:
        if step.kind == "union":
            return [relational.union(step.settings, frames)]
        return [relational.join(step.settings, frames)]

    def shape(self, step: Step, rows: pa.Table) -> pa.Table:
        rows = apply_shape(rows, step.shape)
        require_distinct(rows.column_names)
        return rows
