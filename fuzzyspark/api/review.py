"""`fs.review`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from fuzzyspark.columns import On
    from fuzzyspark.quality.report import Report
    from fuzzyspark.summaries import Summary


def review(
    result: DataFrame,
    *,
    summary: Summary | None = None,
    on: On | None = None,
    key: str | None = None,
    reference_key: str | None = None,
    prefix: str = "Ref_",
    title: str | None = None,
) -> Report:
    """A page for checking a lookup or a grouping by eye. It shows inline in a notebook; `.save(path)` writes it.

    A result straight from `fs.lookup` or `fs.group` needs no other argument. For one that was filtered or read back
    from a file, pass the run's `summary`; without it the page shows what the result's own columns tell. `on` pairs
    input columns with reference columns, and `key` and `reference_key` name the columns that identify rows in the
    downloaded decisions, all as in the run.

    Starts Spark jobs. Totals and the histogram count every row; the rows shown are a bounded sample.
    """
    from fuzzyspark.quality.layout import read_layout
    from fuzzyspark.quality.report import build_report

    return build_report(result, read_layout(result, summary, on, key, reference_key, prefix), title)
