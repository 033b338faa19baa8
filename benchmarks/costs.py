"""Measure the terms of a grouping's cost on Spark, and work out what larger tables would cost.

    CPU seconds = rows * cost of a row + shards ** 2 * cost of a pair of shards

The first term is a whole grouping in a warm session, with shards of the usual size. For the second, every shard sends
every other one a parcel of a few rows, each shard in a task of its own, as they are in a large job.
"""

import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import ceil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import fuzzyspark as fs
from benchmarks import warm
from benchmarks.generate import generate
from benchmarks.labelled import about, tables
from benchmarks.report import markdown
from fuzzyspark.engine.base import SHARD
from fuzzyspark.engine.flow import Channel, Parcel, Parts
from fuzzyspark.engine.spark.engine import SparkEngine
from fuzzyspark.io.session import spark_for

SIZES = (10**7, 10**8, 10**9)
FEW_ROWS, FEW_SHARDS = 1_000, 4
ROWS_IN_A_PARCEL, COLUMNS_IN_A_PARCEL = 10, 5
_SENT = Channel("sent")


def cpu_seconds(job: Callable[[], object]) -> float:
    """Of this process, the JVM and the Python workers."""

    def used() -> float:
        return sum(sum(each.cpu_times()[:4]) for each in [psutil.Process(), *psutil.Process().children(recursive=True)])

    before = used()
    job()
    return used() - before


def row_cost(spark: SparkSession, folder: Path) -> float:
    def group(rows: int | None = None) -> None:
        frames = [frame.limit(rows) if rows else frame for frame in warm.read(spark, folder)]
        result = fs.group(*frames, about(folder)["columns"], key="id", shards=FEW_SHARDS if rows else None)
        result.write.format("noop").mode("overwrite").save()
        fs.release(result)

    group(FEW_ROWS)
    return cpu_seconds(group) / pq.read_metadata(tables(folder)[0]).num_rows


def parcels_for_a_pair(folder: Path) -> float:
    """How many parcels each shard of a grouping sends to each other one. The engines send the same."""
    rows = pd.read_parquet(tables(folder)[0])[:FEW_ROWS]
    with mock.patch.object(Channel, "sliced", autospec=True, side_effect=Channel.sliced) as scatters:
        fs.group(rows, about(folder)["columns"], key="id", shards=FEW_SHARDS)
    return scatters.call_count / FEW_SHARDS


def parcel_cost(spark: SparkSession, shards: int) -> float:
    """What a shuffle to all shards costs beyond one in which each shard sends as many rows to itself."""

    def shuffle(to_all: bool) -> None:
        started = SparkEngine(spark).flow((_SENT.at(shard, _rows(1)) for shard in range(shards)), shards)
        started.then(partial(_send, shards, to_all)).then(_receive).parcels()

    shuffle(True)
    return (cpu_seconds(partial(shuffle, True)) - cpu_seconds(partial(shuffle, False))) / shards**2


def _rows(count: int) -> pa.Table:
    return pa.table({f"c{at}": np.arange(count) for at in range(COLUMNS_IN_A_PARCEL)})


def _send(shards: int, to_all: bool, shard: int, parts: Parts) -> Iterable[Parcel]:
    rows = _rows(ROWS_IN_A_PARCEL * shards)
    return _SENT.scatter(rows, np.arange(len(rows)) % shards, shards) if to_all else [_SENT.at(shard, rows)]


def _receive(shard: int, parts: Parts) -> Iterator[Parcel]:
    yield _SENT.counted(shard, len(parts[_SENT].combine_chunks()))


def forecast(row: float, pair: float) -> str:
    lines = []
    for rows in SIZES:
        shards = ceil(rows / SHARD.rows)
        lines.append([f"{rows:,}", f"{shards:,}", f"{rows * row / 3600:.2f}", f"{shards**2 * pair / 3600:.2f}"])
    table = markdown(["rows", "shards", "core-hours for rows", "core-hours for pairs of shards"], lines)
    return f"{table}\n\nThe pairs cost as much as the rows at {row * SHARD.rows**2 / pair / 1e6:,.0f}M rows."


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.costs", description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="a grouping set; default: 1M generated people")
    parser.add_argument("--shards", type=int, default=256, help="for the cost of a parcel; default: %(default)s")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, spark_for() as session:
        data = args.data or generate("people", 10**6, 0, Path(scratch))
        for_a_row = row_cost(session, data)
        print(f"a row: {for_a_row * 1e6:.1f} µs of CPU", flush=True)
        parcels, for_a_parcel = parcels_for_a_pair(data), parcel_cost(session, args.shards)
        print(f"a pair of shards: {parcels:.1f} parcels of {for_a_parcel * 1e6:.0f} µs each\n")
        print(forecast(for_a_row, parcels * for_a_parcel))
