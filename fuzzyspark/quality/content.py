"""Everything that the page knows, as plain data."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame

from fuzzyspark.quality.counts import Counts, count
from fuzzyspark.quality.layout import STEPS, Field, Layout
from fuzzyspark.quality.sample import MAX_CHARACTERS, group_items, lookup_items

MAX_OTHER_FIELDS = 40
MAX_PLACEHOLDERS = 12


def gather(result: DataFrame, layout: Layout) -> dict[str, Any]:
    compared = [field for field in layout.fields if field.kind != "other"]
    fields = layout.fields[: len(compared) + MAX_OTHER_FIELDS]
    counts = count(result, layout)
    totals = {"rows": counts.rows, "matched": counts.matched, "solid": counts.solid, "further": counts.further}
    if layout.task == "lookup":
        items = lookup_items(result, layout, fields, counts)
    else:
        items, sizes = group_items(result, layout, fields, counts)
        totals |= sizes
    summary = layout.summary
    return {
        "task": layout.task,
        "totals": totals,
        "histogram": counts.histogram,
        "run": summary and {"threshold": summary.threshold, "rows": summary.rows},
        "nearMisses": _near_misses(layout),
        "columns": _columns(compared, layout, counts),
        "fields": [
            {"left": field.left, "right": _reference_name(layout, field.right), "kind": field.kind} for field in fields
        ],
        "fieldsLeftOut": len(layout.fields) - len(fields),
        "keys": {"left": layout.key, "right": _reference_name(layout, layout.reference_key)},
        "maxCharacters": MAX_CHARACTERS,
        "items": items,
    }


def _reference_name(layout: Layout, name: str | None) -> str | None:
    return name and layout.reference_names.get(name, name)


def _near_misses(layout: Layout) -> dict[str, Any] | None:
    """The best candidates that the run turned down, by hundredth, in rows. The result itself scores them 0."""
    summary = layout.summary
    if summary is None or layout.task != "lookup" or not summary.near_misses:
        return None
    histogram = [0.0] * (STEPS + 1)
    for similarity, _ in summary.near_misses:
        histogram[int(similarity * STEPS + 1e-9)] += summary.near_miss_scale
    return {"histogram": histogram, "sampled": len(summary.near_misses), "scale": summary.near_miss_scale}


def _columns(compared: Sequence[Field], layout: Layout, counts: Counts) -> list[dict[str, Any]]:
    fitted = {column.name: column for column in layout.summary.columns} if layout.summary else {}
    columns = []
    for field in compared:
        name = field.left or ""
        column: dict[str, Any] = {"name": name, "kind": field.kind, "blanks": counts.blanks[name] / max(counts.rows, 1)}
        if found := fitted.get(name):
            placeholders = [str(value)[:60] for value in found.placeholders]
            column |= {
                "weight": found.weight,
                "placeholders": placeholders[:MAX_PLACEHOLDERS],
                "morePlaceholders": len(placeholders[MAX_PLACEHOLDERS:]),
            }
        columns.append(column)
    return columns
