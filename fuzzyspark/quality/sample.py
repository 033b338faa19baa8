"""Choosing the rows that the page shows. Every collect here is bounded, and the choice depends on content alone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fuzzyspark.quality.counts import Counts
from fuzzyspark.quality.layout import STEPS, Field, Layout, number, step

MAX_ROWS = 4_000  # for each way of choosing
MAX_CELLS = 60_000  # likewise, so that a wide result gives fewer rows
MAX_MEMBERS = 40
MAX_CHARACTERS = 300

Item = dict[str, Any]
T = TypeVar("T")


def lookup_items(result: DataFrame, layout: Layout, fields: Sequence[Field], counts: Counts) -> list[Item]:
    """Pairs and unmatched rows, most wanted first: the doubtful, some from every score, some unmatched."""
    rows = result.select(
        layout.matched.alias("matched"),
        layout.first.alias("first"),
        layout.score.alias("score"),
        layout.number("_Confidence").alias("confidence"),
        layout.number("_Rank").alias("rank"),
        layout.text("_Match").substr(1, 20).alias("verdict"),
        layout.value(layout.key).alias("key"),
        layout.value(layout.reference_key).alias("reference_key"),
        _values(layout, (field.left for field in fields)).alias("left"),
        _values(layout, (field.right for field in fields)).alias("right"),
        _scores(fields).alias("scores"),
    )
    draw = _draw(*rows.columns)
    limit = _row_limit(2 * len(fields))
    matches = rows.where("matched")
    lists = [
        matches.orderBy(F.desc("first"), "confidence", "score", draw).limit(limit),
        matches.where("first").orderBy(draw * _crowding(F.col("score"), counts), draw).limit(limit // 2),
        rows.where("NOT matched").orderBy(draw).limit(limit // 2),
    ]
    if counts.matched + counts.further <= limit:
        del lists[1]
    collected = [[_frozen(row) for row in rows.collect()] for rows in lists]
    return [_pair(dict(row)) for row in _merged(collected)]


def group_items(
    result: DataFrame, layout: Layout, fields: Sequence[Field], counts: Counts
) -> tuple[list[Item], dict[str, int]]:
    """Groups and lone rows, most wanted first, and the number and size of the groups of two or more."""
    rows = result.select(
        layout.text("_key_out").alias("group"),
        layout.matched.alias("matched"),
        layout.score.alias("score"),
        layout.value(layout.key).alias("key"),
        _values(layout, (field.left for field in fields)).alias("values"),
        _scores(fields).alias("scores"),
    )
    member_score = F.when(F.col("matched"), F.col("score"))
    groups = rows.groupBy("group").agg(
        F.count("*").alias("size"),
        F.min(member_score).alias("lowest"),
        F.avg(member_score.cast("decimal(7, 6)")).cast("double").alias("mean"),  # exact, whatever the row order
    )
    joined = F.col("lowest").isNotNull()
    totals = groups.agg(
        F.count("*").alias("groups"),
        F.count_if(joined).alias("joined"),
        F.coalesce(F.max("size"), F.lit(0)).alias("largest"),
    ).collect()[0]

    draw = _draw("group")
    limit = _row_limit(len(fields))
    several = groups.where(joined)
    lists = [several.orderBy("lowest", draw).limit(limit), groups.where(~joined).orderBy(draw).limit(limit // 2)]
    if counts.matched + totals.joined > limit:
        lists += [
            several.orderBy(F.desc("size"), draw).limit(limit // MAX_MEMBERS),
            several.orderBy("mean", draw).limit(limit // 4),
            several.orderBy(draw * _crowding(F.col("lowest"), counts), draw).limit(limit // 2),
        ]
    items: dict[str, Item] = {}
    room = 3 * limit
    for group in _merged([chosen.collect() for chosen in lists]):
        room -= min(group.size, MAX_MEMBERS + 1)
        if room < 0:
            break
        items[group.group] = {"size": group.size, "mean": _rounded(group.mean), "head": None, "members": []}

    wanted = result.sparkSession.createDataFrame([(name,) for name in items], "group string")
    place = F.row_number().over(Window.partitionBy("group").orderBy("matched", "score", "key"))
    members = rows.join(F.broadcast(wanted), "group", "left_semi").withColumn("place", place)
    for row in sorted(members.where(F.col("place") <= MAX_MEMBERS + 1).collect(), key=lambda row: row.place):
        shown = {"key": row.key, "values": row["values"]}
        if row.matched:
            items[row.group]["members"].append({**shown, **_judged(row.score, row.scores)})
        else:
            items[row.group]["head"] = shown
    for name, item in items.items():  # a filtered result may have lost its canonical rows
        item["head"] = item["head"] or {"key": name, "values": [None] * len(fields), "absent": True}
    return list(items.values()), totals.asDict()


def _pair(row: dict[str, Any]) -> Item:
    match = {"key": row["reference_key"], "values": row["right"], **_judged(row["score"], row["scores"])}
    match |= {"confidence": _rounded(row["confidence"]), "rank": _rounded(row["rank"]), "verdict": row["verdict"]}
    return {"head": {"key": row["key"], "values": row["left"]}, "members": [match] if row["matched"] else []}


def _judged(score: float | None, scores: Iterable[float | None]) -> Item:
    return {"score": _rounded(score, 11), "scores": [_rounded(part) for part in scores]}


def _rounded(score: float | None, digits: int = 4) -> float | None:
    return round(score, digits) if score is not None and abs(score) < float("inf") else None


def _values(layout: Layout, names: Iterable[str | None]) -> Column:
    # One character more than is shown tells the page that the value was cut.
    return F.array(*(layout.value(name).substr(1, MAX_CHARACTERS + 1) for name in names)).cast("array<string>")


def _scores(fields: Sequence[Field]) -> Column:
    return F.array(*(number(field.score) for field in fields if field.kind != "other")).cast("array<double>")


def _row_limit(width: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(width, 1))


def _draw(*names: str) -> Column:
    """A number from 0 to 1 that looks random and follows from the row."""
    return F.xxhash64(*names) / 2.0**64 + 0.5


def _crowding(score: Column, counts: Counts) -> Column:
    """How many rows share this score's hundredth. Sorting by a draw times this takes equally from every hundredth."""
    sizes = F.array(*(F.lit(float(size)) for size in counts.histogram))
    return sizes[F.coalesce(step(score), F.lit(STEPS))]


def _frozen(row: Any) -> tuple[tuple[str, Any], ...]:
    return tuple((name, tuple(value) if isinstance(value, list) else value) for name, value in row.asDict().items())


def _merged(lists: Sequence[Sequence[T]]) -> list[T]:
    """The lists in turns, so that cutting the end short is fair to each. What several lists hold appears once."""
    merged: list[T] = []
    taken: Counter[T] = Counter()
    seen: list[Counter[T]] = [Counter() for _ in lists]  # counted, because a result may hold identical rows
    for turn in zip_longest(*lists):
        for own, entry in zip(seen, turn, strict=True):
            if entry is not None:
                own[entry] += 1
                if own[entry] > taken[entry]:
                    taken[entry] += 1
                    merged.append(entry)
    return merged
