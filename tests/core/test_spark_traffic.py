"""What the Spark engine sends through its shuffles, and in how many tasks."""

import runpy
import sys
import zipfile
from collections import Counter
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from importlib import import_module
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from local_runs import dirty, people

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.engine import base, wire
from fuzzyspark.engine.flow import Channel
from fuzzyspark.engine.packing import Size
from fuzzyspark.engine.spark import worker

COLUMNS = ["name", "street", "city"]
NOTE_BYTES = 30_000  # so that the notes outweigh the blocking keys
NUMBERS = Channel("numbers", n=pa.int64())


def test_carried_columns_come_back_in_their_places_or_as_nulls():
    table = pa.table({"a": [[1], None], "b": ["x", "y"], "c": [b"\0" * wire.BLOB_BYTES, b""]})
    batches = list(wire.encode([NUMBERS.at(3, table.append_column("n", [[1, 2]]))], carried=["c", "a"]))
    assert pa.concat_tables(parcel.table for parcel in wire.decode(batches)).drop_columns(["n"]) == table
    (first, *_) = (wire.parcel_of(*row.values(), None) for row in batches[0].select([0, 1, 2]).to_pylist())
    assert (first.shard, first.table.to_pylist()) == (3, [{"a": None, "b": "x", "c": None, "n": 1}])


def test_a_task_leaves_no_zip_file_to_be_read_again_and_its_modules_still_import(tmp_path, monkeypatch):
    with zipfile.ZipFile(path := tmp_path / "zipped.zip", "w") as zipped:
        for name in ("zipped_first", "zipped_second"):
            zipped.writestr(f"{name}.py", f"NAME = {name!r}")
    monkeypatch.syspath_prepend(path)
    monkeypatch.setattr(worker, "_freeze_imports", lambda: None)
    for name in ("zipped_first", "zipped_second"):
        assert list(worker.as_task(lambda names: (import_module(each).NAME for each in names))([name])) == [name]
        assert str(path) not in sys.path_importer_cache


@pytest.fixture
def tasks(spark, monkeypatch):
    """For each shuffle of parcels that has been planned, the tasks that it delivers to."""
    from fuzzyspark.engine.spark.flow import SparkFlow

    seen, deliver = [], SparkFlow._delivered

    def counted(flow, shards):
        seen.append(flow._tasks_for(shards))
        return deliver(flow, shards)

    monkeypatch.setattr(SparkFlow, "_delivered", counted)
    return seen


@contextmanager
def shuffles(spark):
    """A list that gets the bytes of each shuffle in the block, as Spark counted them."""
    context, sizes = spark.sparkContext, []
    context.setLocalProperty("spark.jobGroup.id", group := uuid4().hex)
    try:
        yield sizes
    finally:
        context.setLocalProperty("spark.jobGroup.id", None)
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker, store = context.statusTracker(), context._jsc.sc().statusStore()
    stages = {stage for job in tracker.getJobIdsForGroup(group) for stage in tracker.getJobInfo(job).stageIds}
    sizes += filter(None, (store.lastStageAttempt(stage).shuffleWriteBytes() for stage in sorted(stages)))


@pytest.mark.parametrize("task", ["group", "lookup"])
def test_columns_that_pass_through_cross_one_shuffle_and_set_no_shards(spark, tasks, monkeypatch, tmp_path, task):
    """The notes are too much for the driver and for a task, so the last stage takes them in pieces."""
    from fuzzyspark.engine.spark import engine, flow

    rng, known = np.random.default_rng(1), people(1, 100)
    rows = [(key, *row, rng.bytes(NOTE_BYTES)) for key, row in enumerate(dirty(2, known, 300))]
    notes = len(rows) * NOTE_BYTES
    for module in (base, engine):
        monkeypatch.setattr(module, "SHARD", base.SHARD._replace(bytes=notes // 10))
    monkeypatch.setattr(engine, "IN_DRIVER", engine.IN_DRIVER._replace(bytes=notes // 2))
    monkeypatch.setattr(flow, "PIECE_BYTES", 1)
    names = ["id", *COLUMNS, "note"]
    tables = [(rows, names), (known, COLUMNS)][: 1 if task == "group" else 2]
    run = partial(getattr(fs, task), on=COLUMNS, key="id", threshold=0.8)
    frames = [spark.createDataFrame(*each).repartition(5).localCheckpoint() for each in tables]
    with shuffles(spark) as sizes:
        result = run(*frames)
        io.write([(result, io.Destination(path=str(tmp_path / "out.parquet")))], spark)
    assert max(tasks) == engine.FEWEST_SHARDS
    assert [size > notes for size in sizes] == [False] * (len(sizes) - 1) + [True]

    local = run(*(pa.table(list(map(pa.array, zip(*rows, strict=True))), names) for rows, names in tables))
    written = io.read(None, io.Source(path=str(tmp_path / "out.parquet")))
    assert written.sort_by("id").to_pylist() == local.to_pylist()
    assert [row.asDict() for row in sorted(result.collect())] == local.to_pylist()
    assert str(fs.explain(result, 0, 1 if task == "group" else dict(zip(COLUMNS, known[0], strict=True))))
    fs.release(result)


@pytest.mark.parametrize(("most_requests", "crossings"), [(1000, 1), (0, 2)])
def test_columns_that_are_only_copied_set_no_shards_for_the_matching(
    spark, tasks, monkeypatch, most_requests, crossings
):
    """They cross a second shuffle only if the driver cannot hold the numbers of the rows that have matched."""
    from fuzzyspark.engine.spark import engine, flow

    rng, known = np.random.default_rng(1), people(1, 200)
    reference = [(key, *row, rng.bytes(NOTE_BYTES)) for key, row in enumerate(known)]
    notes = len(reference) * NOTE_BYTES
    for module in (base, engine):
        monkeypatch.setattr(module, "SHARD", base.SHARD._replace(bytes=notes // 6))
    monkeypatch.setattr(engine, "IN_DRIVER", engine.IN_DRIVER._replace(bytes=notes // 2))
    monkeypatch.setattr(flow, "PIECE_BYTES", 1)
    monkeypatch.setattr(flow, "MOST_REQUESTS", most_requests)
    tables = [([row[:-1] for row in reference], ["id", *COLUMNS]), (reference, ["id", *COLUMNS, "note"])]
    run = partial(fs.lookup, on=COLUMNS, key="id", threshold=0.8)
    with shuffles(spark) as sizes:
        result = run(*(spark.createDataFrame(*each) for each in tables))
        found = sorted(result.collect())
    assert [size > notes for size in sizes] == [False] * (len(sizes) - crossings) + [True] * crossings
    assert max(tasks[:-crossings]) == engine.FEWEST_SHARDS < tasks[-1]

    local = run(*(pa.table(list(map(pa.array, zip(*rows, strict=True))), names) for rows, names in tables))
    assert [row.asDict() for row in found] == local.to_pylist()
    assert str(fs.explain(result, 0, dict(zip(COLUMNS, known[1], strict=True))))
    fs.release(result)


def test_small_shards_share_tasks_and_cells(spark):
    from fuzzyspark.engine.spark.engine import SparkEngine

    shards, engine, channel = 40, SparkEngine(spark), NUMBERS

    def to_all(shard, parts):
        return channel.scatter(pa.table({"n": [shard] * 3}), np.array([0, 1, 39]), shards)

    flow = engine.flow((NUMBERS.at(shard, pa.table({"n": [shard]})) for shard in range(shards)), shards)
    assert engine.spread(flow, Size(1_000, 0, 0), shards) == shards
    parcels = flow.then(to_all).parcels()
    assert Counter(parcel.shard for parcel in parcels) == dict.fromkeys(range(shards), flow.tasks) and flow.tasks < 10
    assert sorted(n for parcel in parcels if parcel.shard == 39 for n in parcel.table["n"].to_pylist()) == [*range(40)]


@pytest.mark.parametrize(
    ("rows", "cores", "shards"), [(10**6, 2, 8), (10**6, 96, 96), (10**7, 48, 96), (10**5, 96, 12)]
)
def test_the_shards_make_whole_waves_on_all_the_cores(spark, monkeypatch, rows, cores, shards):
    from fuzzyspark.engine.spark import engine, sessions

    assert sessions.cores_of(spark) == 2
    monkeypatch.setattr(engine, "cores_of", lambda _: cores)
    on_spark = engine.SparkEngine(spark)
    assert on_spark.spread(on_spark.flow(), Size(rows, 0, 0), None) == shards


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_a_result_is_written_alike_whether_or_not_it_becomes_sparks_rows(spark, tmp_path, suffix):
    rows = spark.sql(
        """select name, array(1, null) list, map('k', array(1.5)) map, named_struct('a', 1, 'b', array('x')) struct,
           x'00ff' bytes, cast(-1.10 as decimal(38, 2)) money, timestamp'2020-03-08 02:30:00.000001' moment,
           timestamp_ntz'1500-01-01 00:00:00' local, date'0001-01-01' day from values ('Ida Voss') as rows(name)"""
    )
    result = fs.lookup(rows, rows, "name", threshold=0.8)
    paths = [str(tmp_path / f"{name}.{suffix}") for name in ("straight", "through_rows")]
    frames = result, result.select("*")
    io.write([(frame, io.Destination(path=path)) for frame, path in zip(frames, paths, strict=True)], spark)
    straight, through_rows = (io.read(None, io.Source(path=path)) for path in paths)
    assert straight == through_rows and len(straight) == 1
    fs.release(result)


def test_workers_read_a_local_file_as_java_does(spark, tmp_path):
    from fuzzyspark.engine.spark.frames import has_batches

    def read(table):
        pq.write_table(table, path := tmp_path / f"{table.num_columns}.parquet", row_group_size=7)
        return io.read(spark, io.Source(path=str(path)))

    names = [row[0] for row in dirty(2, people(1, 20), 30)]
    columns = {"id": pa.array(range(30), pa.int16()), "name": pa.array(names, pa.large_string())}
    columns |= {"paid": [Decimal("-1.10"), None] * 15, "day": [date(1, 1, 1)] * 30, "share": [0.5, None] * 15}
    rows = read(pa.table(columns))
    assert has_batches(rows) and not has_batches(read(pa.table({"at": [datetime(2020, 3, 8)]})))
    results = [fs.group(frame, "name", threshold=0.8) for frame in (rows, rows.select("*"))]
    by_workers, by_java = (result.orderBy("id").collect() for result in results)
    assert by_workers == by_java and [row.name for row in by_workers] == names
    for result in results:
        fs.release(result)


def test_workers_pass_over_zipped_pyspark_only_if_they_have_the_same_one_unzipped(tmp_path):
    daemon = runpy.run_path(str(Path(fs.__file__).parent / "io/spark/daemon.py"))
    for package in ("pyspark", "py4j"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").touch()
    own, another = (str(tmp_path / home / "python/lib/pyspark.zip") for home in ("pyspark", "spark-4"))
    assert daemon["without_zipped_pyspark"]([own, another, str(tmp_path)]) == [another, str(tmp_path)]
    assert daemon["without_zipped_pyspark"]([own]) == [own]
