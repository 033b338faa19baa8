"""Stored indexes and incremental grouping against the runs that they save, in one warm session.

    python -m benchmarks.stored --lookup-set FOLDER --group-set FOLDER [--parts index groups rounds]

The folders are labelled sets, such as the generated customers and people. Every timed run includes opening the store,
and writing its whole result as Parquet.
"""

import random
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import fuzzyspark as fs
from benchmarks.labelled import about, score
from benchmarks.warm import read, seconds
from fuzzyspark.io.session import spark_for

LOOKED_UP, ROUNDS, WARMING_ROWS = 10_000, 20, 25_000
Say = Callable[[str], None]


def ratio(what: str, ours: float, against: str, theirs: float, target: float | None = None) -> str:
    verdict = "" if target is None else f" (target {target:.2f}: {'met' if ours <= target * theirs else 'MISSED'})"
    return f"{what}: {ours:.2f} s; {against}: {theirs:.2f} s; ratio {ours / theirs:.3f}{verdict}"


def written(run: Callable[[], DataFrame], out: Path) -> tuple[float, float]:
    """The seconds of the call, and of the call and the writing of its result."""
    results: list[DataFrame] = []
    call = seconds(lambda: results.append(run()))
    total = call + seconds(lambda: results[0].write.parquet(str(out), mode="overwrite"))
    fs.release(results[0])
    return call, total


def rows_of(out: Path) -> pd.DataFrame:
    return pd.read_parquet(out).sort_values("id", ignore_index=True)


class Reference:
    """A set's reference as a Delta table with a change data feed, and 1% of mixed changes to it at a time."""

    def __init__(self, rows: DataFrame, path: Path) -> None:
        self.spark, self.path, self.deleted = rows.sparkSession, str(path), set[str]()
        options = {"delta.enableChangeDataFeed": "true", "delta.enableDeletionVectors": "true"}
        rows.write.format("delta").options(**options).save(self.path)
        self.rows = rows.toPandas().set_index("id")

    def frame(self) -> DataFrame:
        return self.spark.read.format("delta").load(self.path)

    def change(self, seed: int) -> None:
        """A third each of deletes, of updates to one column, and of inserts put together from other rows' values."""
        rng, count = np.random.default_rng(seed), max(len(self.rows) // 300, 1)
        picked = self.rows.sample(3 * count, random_state=rng).drop(list(self.deleted), errors="ignore")
        gone, updated = picked[:count], picked[count : 2 * count].copy()
        others = {name: self.rows[name].sample(count, random_state=rng).to_numpy() for name in self.rows.columns}
        column = random.Random(seed).choice(list(others))
        updated[column] = others[column][: len(updated)]
        new = pd.DataFrame(others, pd.Index([f"new {seed} {at}" for at in range(count)], name="id"))
        changes = pd.concat([gone.assign(gone=True), updated.assign(gone=False), new.assign(gone=False)]).reset_index()
        self.spark.sql(
            f"MERGE INTO delta.`{self.path}` old USING {{changes}} new ON old.id = new.id "
            "WHEN MATCHED AND new.gone THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
            changes=self.spark.createDataFrame(changes),
        )
        self.deleted |= set(gone.index)


def sample_of(source: DataFrame, count: int, path: Path) -> DataFrame:
    source.orderBy(F.xxhash64("id")).limit(count).write.parquet(str(path))
    return source.sparkSession.read.parquet(str(path))


def index(source: DataFrame, rows: DataFrame, on: list[str], work: Path, say: Say, repeats: int = 3) -> None:
    spark, path = source.sparkSession, work / "index"
    source, reference = sample_of(source, LOOKED_UP, work / "input"), Reference(rows, work / "reference")
    direct = partial(fs.lookup, source, reference.frame(), on, reference_key="id")
    fitted = direct()
    model = fs.summary(fitted).model
    fs.release(fitted)
    build = seconds(lambda: fs.Index.build(reference.frame(), on, path, key="id", model=model))
    without = written(partial(direct, model=model), work / "direct")[1]
    times = [written(lambda: fs.lookup(source, fs.Index.open(spark, path)), work / "stored")[1] for _ in range(repeats)]
    say(ratio(f"lookup of {LOOKED_UP:,} rows in the index", median(times), "without it", without, 0.2))
    say(f"  each of the lookups in the index: {', '.join(f'{each:.2f} s' for each in times)}")
    say(f"  every output value is equal: {rows_of(work / 'stored').equals(rows_of(work / 'direct'))}")

    done: list[Any] = []
    reference.change(seed=0)
    fed = seconds(lambda: done.append(fs.Index.open(spark, path).refresh()))
    say(ratio(f"refresh ({done[-1]})", fed, "build", build, 0.2))
    reference.change(seed=1)
    reference.frame().write.parquet(str(work / "plain"))
    compared = seconds(lambda: done.append(fs.Index.open(spark, path).refresh(spark.read.parquet(str(work / "plain")))))
    say(ratio(f"refresh ({done[-1]})", compared, "build", build, 0.2))


def rounds(source: DataFrame, rows: DataFrame, on: list[str], work: Path, say: Say) -> None:
    source, reference = sample_of(source, 5 * LOOKED_UP, work / "input"), Reference(rows, work / "reference")
    refreshed, done = fs.Index.build(reference.frame(), on, work / "refreshed", key="id", train=source), []
    for seed in range(ROUNDS):
        reference.change(seed)
        done.append(refreshed.refresh())
    rebuilt = fs.Index.build(reference.frame(), on, work / "rebuilt", key="id", model=refreshed.model)
    say(f"{ROUNDS} rounds of changes, of which {sum(each.rebuilt for each in done)} rebuilt the index")
    for threshold in ("auto", 0.8):
        for name, each in (("ours", refreshed), ("theirs", rebuilt)):
            written(partial(fs.lookup, source, each, threshold=threshold), work / name)
        ours, theirs = (rows_of(work / name)["Ref_id"].fillna("") for name in ("ours", "theirs"))
        say(
            f"  threshold {threshold}: the same best match as a rebuilt index for {(ours == theirs).mean():.3%} of "
            f"{len(ours):,} rows (target 99.9%); deleted rows matched: {ours.isin(reference.deleted).sum()}"
        )


def groups(rows: DataFrame, on: list[str], work: Path, say: Say, folder: Path | None = None) -> None:
    """With the set's `folder`, the groups are scored too."""
    spark, is_new = rows.sparkSession, F.pmod(F.xxhash64("id"), F.lit(100)) == 0
    rows.where(is_new).write.parquet(str(work / "new"))
    group = partial(fs.group, on=on, key="id")
    plain = written(lambda: group(rows), work / "full")
    first = written(lambda: group(rows.where(~is_new), state=work / "state"), work / "before")
    added = written(lambda: group(spark.read.parquet(str(work / "new")), state=work / "state"), work / "after")
    say(ratio("adding 1% to stored groups", added[1], "a full run that stores its state", first[1], 0.25))
    say(ratio("adding 1% to stored groups", added[1], "a full run that stores nothing", plain[1], 0.25))
    say(ratio("  before the whole table is written out", added[0], "the full run that stores its state", first[0]))
    copied = seconds(lambda: spark.read.parquet(str(work / "after")).write.parquet(str(work / "copy")))
    say(ratio("  Spark alone copying that table", copied, "the full run that stores nothing", plain[1]))
    if folder is None:
        return
    full, before, after = (
        pd.read_parquet(work / name, columns=["id", "_key_out", *["_group_id"] * (name != "full")])
        for name in ("full", "before", "after")
    )
    ours, theirs = score(folder, after)["f1"], score(folder, full)["f1"]
    say(f"  F1 {ours:.4f}; a full run's {theirs:.4f}; difference {ours - theirs:+.4f} (target: within 0.005)")
    both = after.merge(before, "left", on="id", suffixes=("", "_before"))
    # Groups that gained no row, and had no row in a group that did.
    grown = both["_group_id"].isin(both["_group_id"][both["_group_id_before"].isna()])
    untouched = ~grown & ~both["_group_id_before"].isin(both["_group_id_before"][grown])
    moved = both[untouched & (both["_group_id"] != both["_group_id_before"])]
    events = fs.group_changes(spark, work / "state").toPandas()
    say(
        f"  {untouched.sum():,} rows are in groups that no new row joined; {len(moved)} of them have another id, "
        f"{(~moved['_group_id_before'].isin(events['from_group_id'])).sum()} without a recorded merge or split"
    )


def main(spark: SparkSession, parts: list[str], lookup_set: Path, group_set: Path, work: Path) -> None:
    say = partial(print, flush=True)
    if {"index", "rounds"} & set(parts):
        (source, reference), on = read(spark, lookup_set), about(lookup_set)["columns"]
    if "index" in parts:
        index(source, sample_of(reference, WARMING_ROWS, work / "few"), on, work / "warm", lambda _: None, repeats=1)
        index(source, reference, on, work / "index", say)
    if "rounds" in parts:
        rounds(source, reference, on, work / "rounds", say)
    if "groups" in parts:
        (rows,), on = read(spark, group_set), about(group_set)["columns"]
        some = sample_of(rows, WARMING_ROWS, work / "some")
        written(partial(fs.group, some, on, key="id", shards=2), work / "sharded")
        groups(some, on, work / "warm groups", lambda _: None)
        groups(rows, on, work / "groups", say, group_set)


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.stored", description=__doc__.splitlines()[0])
    parser.add_argument("--lookup-set", type=Path, metavar="FOLDER", help="for the parts index and rounds")
    parser.add_argument("--group-set", type=Path, metavar="FOLDER", help="for the part groups")
    parser.add_argument("--parts", nargs="+", choices=["index", "groups", "rounds"], default=["index", "groups"])
    args = parser.parse_args()
    for part in args.parts:
        if not getattr(args, "group_set" if part == "groups" else "lookup_set"):
            parser.error(f"the part {part} needs its set; see --help")
    with tempfile.TemporaryDirectory() as folder, spark_for(delta=True) as session:
        main(session, args.parts, args.lookup_set, args.group_set, Path(folder))
