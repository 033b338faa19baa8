"""The page's exact figures, counted over the whole result."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fuzzyspark.quality.layout import STEPS, Layout, bad_scores, step


@dataclass(frozen=True)
class Counts:
    rows: int  # of the input
    matched: int
    solid: int | None
    further: int  # a lookup's matches after each row's best
    histogram: list[int]  # the matched rows' scores, by hundredth
    blanks: dict[str, int]


def count(result: DataFrame, layout: Layout) -> Counts:
    compared = [field.left for field in layout.fields if field.left and field.kind != "other"]
    blanks = [F.count_if(F.coalesce(F.trim(layout.value(name)), F.lit("")) == "") for name in compared]
    cells = (
        result.groupBy(
            layout.first.alias("first"),
            layout.matched.alias("matched"),
            (layout.text("_Match") == "solid").alias("solid"),
            step(layout.score).alias("step"),
        )
        .agg(F.count("*").alias("rows"), F.array(*blanks).cast("array<long>").alias("blanks"))
        .collect()
    )
    if any(cell.matched and cell.step is None for cell in cells):
        raise bad_scores(layout)
    firsts = [cell for cell in cells if cell.first]
    matched = [cell for cell in firsts if cell.matched]
    return Counts(
        rows=sum(cell.rows for cell in firsts),
        matched=sum(cell.rows for cell in matched),
        solid=sum(cell.rows for cell in matched if cell.solid) if "_Match" in layout.added else None,
        further=sum(cell.rows for cell in cells if not cell.first),
        histogram=[sum(cell.rows for cell in matched if cell.step == at) for at in range(STEPS + 1)],
        blanks={name: sum(cell.blanks[at] for cell in firsts) for at, name in enumerate(compared)},
    )
