"""Counting a result's pairs and its right pairs by score, without ever listing a group's pairs."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.decision_keys import decision_key
from fuzzyspark.engine.spark.frames import require_columns, require_frame
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.quality.layout import STEPS, Layout, bad_scores, step, text

UNREADABLE = -1  # the step of a match whose score is no number


@dataclass(frozen=True)
class Tally:
    found: list[int]  # judged pairs that the result matched, by hundredth of their score
    right: list[int]  # those that are true
    true: int
    labelled_only: bool = False
    unknown: int = 0


def tally(result: DataFrame, layout: Layout, labels: DataFrame | str) -> Tally:
    by_column = isinstance(labels, str)
    if layout.task == "lookup" and (layout.reference_key is None or (layout.key is None and not by_column)):
        raise ConfigError(
            "labels name rows by their ids; say which with key and reference_key (--key, --reference-key)"
        )
    score = F.when(layout.matched, F.coalesce(step(layout.score), F.lit(UNREADABLE)))
    if layout.task == "group":
        score = F.coalesce(score, F.lit(STEPS))
    other = layout.text("_key_out") if layout.task == "group" else layout.value(layout.reference_key)
    columns = [layout.value(layout.key).alias("key"), other.alias("other"), score.alias("step")]
    if isinstance(labels, str):
        require_columns(result, [labels], "result")
        label = F.when(F.trim(layout.value(labels)) != "", layout.value(labels))
        rows = result.select(*columns, label.alias("label"), layout.first.alias("first"))
        return _by_entity(rows, layout) if layout.task == "group" else _by_right_key(rows, layout)
    return _by_pairs(result.select(*columns), layout, labels)


def _by_right_key(rows: DataFrame, layout: Layout) -> Tally:
    matches = rows.where("step IS NOT NULL")
    right = matches.where("other = label")
    return Tally(_rows(matches, layout), _rows(right, layout), rows.where("first AND label IS NOT NULL").count())


def _by_entity(rows: DataFrame, layout: Layout) -> Tally:
    rows = rows.where("label IS NOT NULL")
    true = rows.groupBy("label").count().agg(F.sum(_pairs_of(F.col("count")))).collect()[0][0]
    return Tally(_pairs(rows, ["other"], layout), _pairs(rows, ["other", "label"], layout), true or 0)


def _by_pairs(rows: DataFrame, layout: Layout, labels: DataFrame) -> Tally:
    pairs = _labelled_pairs(labels, unordered=layout.task == "group")
    if layout.task == "group":
        left, right = (rows.toDF(side, f"{side}_group", f"{side}_step") for side in ("left", "right"))
        joined = pairs.join(left, "left", "left").join(right, "right", "left")
        known = F.col("left_group").isNotNull() & F.col("right_group").isNotNull()
        score = F.when(F.col("left_group") == F.col("right_group"), F.least("left_step", "right_step"))
    else:
        matches = rows.where("step IS NOT NULL").groupBy("key", "other").agg(F.max("step").alias("step"))
        inputs = rows.select(F.col("key").alias("left"), F.lit(True).alias("known")).distinct()
        joined = pairs.join(matches.toDF("left", "right", "step"), ["left", "right"], "left").join(
            inputs, "left", "left"
        )
        known, score = F.col("known").isNotNull(), F.col("step")
    cells = joined.groupBy("same", known.alias("known"), score.alias("step")).agg(F.count("*").alias("n")).collect()
    if not cells:
        raise DataError("the labels hold no pair of two rows; give at least one")
    if not any(cell.known for cell in cells):
        raise DataError(f"no label names a row of the result; its keys must be values of column {layout.key!r}")

    hits = [cell for cell in cells if cell.step is not None]
    labelled_only = "decision" in labels.columns
    if labelled_only:
        found = _histogram([(cell.step, cell.n) for cell in hits], layout)
    else:
        found = _pairs(rows, ["other"], layout) if layout.task == "group" else _rows(matches, layout)
    return Tally(
        found,
        _histogram([(cell.step, cell.n) for cell in hits if cell.same], layout),
        sum(cell.n for cell in cells if cell.same),
        labelled_only,
        sum(cell.n for cell in cells if not cell.known),
    )


def _labelled_pairs(labels: DataFrame, unordered: bool) -> DataFrame:
    """Each pair once, as `left`, `right` and `same`."""
    require_frame(labels, "table of labels")
    names = labels.columns
    if len(names) != 2 or {"left", "right", "decision"} & set(names):
        names = ["left", "right"]
        require_columns(labels, names, "table of labels")
    left, right = (decision_key(text(labels.schema, name)) for name in names)
    decision = F.lower(F.trim(text(labels.schema, "decision"))) if "decision" in labels.columns else F.lit("same")
    pairs = labels.select(left.alias("left"), right.alias("right"), decision.alias("decision")).dropna(
        subset=["left", "right"]  # a row listed with no partner has no true pair
    )
    if unordered:
        ends = [F.least("left", "right").alias("left"), F.greatest("left", "right").alias("right")]
        pairs = pairs.where(F.col("left") != F.col("right")).select(*ends, "decision")
    said = F.array_sort(F.collect_set(F.coalesce("decision", F.lit(""))))
    pairs = pairs.groupBy("left", "right").agg(F.array_join(said, " and ").alias("said"))
    if bad := pairs.where(~F.col("said").isin("same", "different")).orderBy("left", "right").head():
        raise DataError(f"the pair {bad.left!r}, {bad.right!r} is labelled {bad.said!r}; use either same or different")
    return pairs.select("left", "right", (F.col("said") == "same").alias("same"))


def _rows(rows: DataFrame, layout: Layout) -> list[int]:
    return _histogram([tuple(cell) for cell in rows.groupBy("step").count().collect()], layout)


def _pairs(rows: DataFrame, together: list[str], layout: Layout) -> list[int]:
    """Pairs of rows that agree on `together`. As the threshold falls, each step's rows pair with those before them."""
    size = F.sum("count").over(Window.partitionBy(*together).orderBy(F.desc("step")))
    added = (_pairs_of(size) - _pairs_of(size - F.col("count"))).alias("added")
    steps = rows.groupBy(*together, "step").count().select("step", added).groupBy("step").sum("added")
    return _histogram([tuple(cell) for cell in steps.collect()], layout)


def _pairs_of(size: Column) -> Column:
    return F.shiftright(size * (size - 1), 1)


def _histogram(cells: list[tuple[int, int]], layout: Layout) -> list[int]:
    if any(at == UNREADABLE for at, _ in cells):
        raise bad_scores(layout)
    return [sum(count for at, count in cells if at == wanted) for wanted in range(STEPS + 1)]
