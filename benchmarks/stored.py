"""Stored indexes and incremental grouping against the runs that they save, in one warm process.

    python -m benchmarks.stored --lookup-set FOLDER --group-set FOLDER [--parts PART ...] [--engine spark]

The folders are labelled sets, such as the generated customers and people. Every timed run includes reading its input,
opening the store, and writing its whole result as Parquet.
"""

import shutil
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from rapidfuzz import process

import fuzzyspark as fs
from benchmarks.labelled import about, score, tables
from benchmarks.process import seconds
from fuzzyspark.io.session import spark_for

LOOKED_UP, MATCHED, SCANNED, ROUNDS, WARMING_ROWS = 10_000, 200, 5, 20, 25_000
TARGET = 0.2  # of the time of the run that is saved
Say = Callable[[str], None]


@dataclass
class Bench:
    spark: Any  # None for the local engine
    work: Path
    say: Say

    def file(self, rows: pd.DataFrame, name: str) -> Path:
        self.work.mkdir(parents=True, exist_ok=True)
        rows.to_parquet(self.work / name, index=False, row_group_size=100_000)
        return self.work / name

    def read(self, path: Path) -> Any:
        return self.spark.read.parquet(str(path)) if self.spark else pq.read_table(path)

    def written(self, run: Callable[[], Any], name: str) -> float:
        def whole() -> None:
            result, out = run(), self.work / name
            result.write.parquet(str(out), mode="overwrite") if self.spark else pq.write_table(result, out)
            fs.release(result)

        return seconds(whole)

    def rows(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.work / name).sort_values("id", ignore_index=True)

    def ratio(self, what: str, ours: float, against: str, theirs: float) -> None:
        verdict = "met" if ours <= TARGET * theirs else "MISSED"
        self.say(f"{what}: {ours:.2f} s; {against}: {theirs:.2f} s; ratio {ours / theirs:.3f} ({TARGET}: {verdict})")


def changed(rows: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table after 1% of changes, and those: deletes, updates to one column, and inserts made of others' values."""
    rng, count = np.random.default_rng(seed), max(len(rows) // 300, 1)
    picked = rows.sample(2 * count, random_state=rng)
    others = {name: rows[name].sample(count, random_state=rng).to_numpy() for name in rows.columns.drop("id")}
    column = str(rng.choice(list(others)))
    new = pd.DataFrame({"id": [f"new {seed} {at}" for at in range(count)], **others})
    given = pd.concat([picked[count:].assign(**{column: others[column]}), new])
    after = pd.concat([rows.drop(picked.index), given], ignore_index=True)
    return after, pd.concat([picked[:count].assign(gone=True), given.assign(gone=False)], ignore_index=True)


def index(bench: Bench, source: pd.DataFrame, rows: pd.DataFrame, on: list[str]) -> None:
    path, reference = bench.work / "index", bench.file(rows, "reference")
    inputs = bench.file(source[:LOOKED_UP], "input")

    def direct(**options: Any) -> Any:
        return fs.lookup(bench.read(inputs), bench.read(reference), on, reference_key="id", **options)

    model = fs.summary(fitted := direct()).model
    fs.release(fitted)
    build = seconds(lambda: fs.Index.build(bench.read(reference), on, path, key="id", model=model))
    without = bench.written(partial(direct, model=model), "direct")
    times = [
        bench.written(lambda: fs.lookup(bench.read(inputs), fs.Index.open(bench.spark, path)), "stored")
        for _ in range(3)
    ]
    bench.ratio(f"lookup of {LOOKED_UP:,} rows in the index (median of 3)", median(times), "without it", without)
    bench.say(f"  every output value is equal: {bench.rows('stored').equals(bench.rows('direct'))}")

    done, (after, changes) = [], changed(rows, seed=0)
    later = bench.file(after, "later")
    compared = seconds(lambda: done.append(fs.Index.open(bench.spark, path).refresh(bench.read(later))))
    bench.ratio(f"refresh ({done[-1]})", compared, "build", build)
    if bench.spark:
        table = bench.work / "table"
        write_deltalake(table, rows, configuration={"delta.enableChangeDataFeed": "true"})
        following = fs.Index.build(bench.spark.read.format("delta").load(str(table)), on, path, key="id", model=model)
        merge = DeltaTable(table).merge(changes, "t.id = s.id", source_alias="s", target_alias="t")
        merge = merge.when_matched_delete("s.gone").when_matched_update_all(except_cols=["gone"])
        merge.when_not_matched_insert_all(except_cols=["gone"]).execute()
        fed = seconds(lambda: done.append(following.refresh()))
        bench.ratio(f"refresh ({done[-1]})", fed, "build", build)


def match(bench: Bench, source: pd.DataFrame, rows: pd.DataFrame, on: list[str]) -> None:
    """Against RapidFuzz's default scorer, on the columns joined by spaces."""
    stored = fs.Index.build(rows, on, bench.work / "index", key="id", train=source[:LOOKED_UP])
    records = source[on][:MATCHED].to_dict("records")
    first = seconds(lambda: stored.match(records[0]))
    ours = median(seconds(partial(stored.match, record)) for record in records)
    queries, names = (
        [" ".join(each) for each in table[on].fillna("").to_numpy()] for table in (source[:SCANNED], rows)
    )
    theirs = median(seconds(partial(process.extractOne, query, names)) for query in queries)
    bench.say(
        f"one record: {1000 * ours:.1f} ms; extractOne: {1000 * theirs:.0f} ms; {theirs / ours:.0f} times as fast"
    )
    bench.say(f"  the first call, which reads the index into memory: {first:.2f} s")


def rounds(bench: Bench, source: pd.DataFrame, rows: pd.DataFrame, on: list[str]) -> None:
    inputs, done = bench.read(bench.file(source[: 5 * LOOKED_UP], "input")), []
    reference = bench.read(bench.file(rows, "reference"))
    refreshed = fs.Index.build(reference, on, bench.work / "refreshed", key="id", train=inputs)
    for seed in range(ROUNDS):
        rows, _ = changed(rows, seed)
        done.append(refreshed.refresh(reference := bench.read(bench.file(rows, f"reference {seed}"))))
    rebuilt = fs.Index.build(reference, on, bench.work / "rebuilt", key="id", model=refreshed.model)
    bench.say(f"{ROUNDS} rounds of changes, of which {sum(each.rebuilt for each in done)} rebuilt the index")
    for threshold in ("auto", 0.8):
        for name, each in (("ours", refreshed), ("theirs", rebuilt)):
            bench.written(partial(fs.lookup, inputs, each, threshold=threshold), name)
        ours, theirs = (bench.rows(name)["Ref_id"] for name in ("ours", "theirs"))
        same, deleted = (ours.fillna("") == theirs.fillna("")).mean(), (~ours.dropna().isin(rows["id"])).sum()
        bench.say(
            f"  threshold {threshold}: the same best match as a rebuilt index for {same:.3%} of {len(ours):,} rows "
            f"(target 99.9%); deleted rows matched: {deleted}"
        )


def groups(bench: Bench, rows: pd.DataFrame, on: list[str], folder: Path | None = None) -> None:
    """With the set's `folder`, the groups are scored too."""
    is_new, state = np.random.default_rng(0).random(len(rows)) < 0.01, bench.work / "state"

    def group(part: pd.DataFrame, name: str, **options: Any) -> float:
        path = bench.file(part, f"{name} input")
        return bench.written(lambda: fs.group(bench.read(path), on, key="id", **options), name)

    plain, first = group(rows, "full"), group(rows[~is_new], "before", state=state)
    copy = shutil.copytree(state, bench.work / "copy")
    added = group(rows[is_new], "after", state=state)
    only_changes = group(rows[is_new], "changes", state=copy, changed_since=1)
    bench.ratio("adding 1% to stored groups", added, "a full run that stores its state", first)
    bench.ratio("adding 1% to stored groups", added, "a full run that stores nothing", plain)
    bench.ratio("the same, returning only the changed rows", only_changes, "a full run that stores nothing", plain)
    if folder is None:
        return
    full, before, after = map(bench.rows, ("full", "before", "after"))
    ours, theirs = score(folder, after)["f1"], score(folder, full)["f1"]
    bench.say(f"  F1 {ours:.4f}; a full run's {theirs:.4f}; difference {ours - theirs:+.4f} (target: within 0.005)")
    both = after.merge(before, on="id", suffixes=("", "_before"))
    moved = both["_group_id_before"][both["_group_id"] != both["_group_id_before"]]
    unlogged = (~moved.isin(fs.group_changes(state)["from_group_id"])).sum()
    bench.say(f"  {len(moved):,} stored rows have another id, {unlogged} without a recorded merge or split")


def main(spark: Any, parts: list[str], lookup_set: Path, group_set: Path, work: Path) -> None:
    for part in parts:
        folder = group_set if part == "groups" else lookup_set
        on = about(folder)["columns"]
        frames = [pd.read_parquet(path, columns=["id", *on]) for path in tables(folder)]
        run, bench = PARTS[part], Bench(spark, work / part, partial(print, flush=True))
        if part in ("index", "groups"):
            run(Bench(spark, work / f"warm {part}", lambda _: None), *(rows[:WARMING_ROWS] for rows in frames), on)
        run(bench, *frames, on, *([folder] if part == "groups" else []))


PARTS: dict[str, Callable[..., None]] = {"index": index, "match": match, "groups": groups, "rounds": rounds}

if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.stored", description=__doc__.splitlines()[0])
    parser.add_argument("--lookup-set", type=Path, metavar="FOLDER", help="for the parts index, match and rounds")
    parser.add_argument("--group-set", type=Path, metavar="FOLDER", help="for the part groups")
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=["index", "groups"])
    parser.add_argument("--engine", choices=["local", "spark"], default="local")
    args = parser.parse_args()
    for name in args.parts:
        if not getattr(args, "group_set" if name == "groups" else "lookup_set"):
            parser.error(f"the part {name} needs its set; see --help")
    with (
        tempfile.TemporaryDirectory() as scratch,
        spark_for(delta=True) if args.engine == "spark" else nullcontext() as session,
    ):
        main(session, args.parts, args.lookup_set, args.group_set, Path(scratch))
