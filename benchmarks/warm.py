"""The product in a session that is already running.

As a program, given a set's folder and an output path: matches the set twice, and prints the second run's seconds.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from pyspark.sql import DataFrame, SparkSession

import fuzzyspark as fs
from benchmarks.bare import start, trivial
from benchmarks.labelled import about, tables
from benchmarks.process import seconds
from fuzzyspark.engine.spark.frames import quoted


def read(spark: SparkSession, folder: Path) -> list[DataFrame]:
    """The set's tables, with their ids and match columns and nothing else."""
    columns = ["id", *about(folder)["columns"]]
    return [spark.read.parquet(str(path)).select(*map(quoted, columns)) for path in tables(folder)]


@contextmanager
def matched(folder: Path, frames: list[DataFrame]) -> Iterator[DataFrame]:
    """The product's result on default settings."""
    details = about(folder)
    result = getattr(fs, details["task"])(*frames, on=details["columns"])
    try:
        yield result
    finally:
        fs.release(result)


def small_job(spark: SparkSession, folder: Path, rounds: int = 7) -> dict[str, float]:
    """Median seconds to collect the trivial job and the product's result, run in turn after two rounds to warm up."""
    frames = read(spark, folder)

    def product() -> None:
        with matched(folder, frames) as result:
            result.collect()

    times = [(seconds(lambda: trivial(spark)), seconds(product)) for _ in range(2 + rounds)][2:]
    return {tool: round(median(pair[i] for pair in times), 3) for i, tool in enumerate(["trivial job", "fuzzyspark"])}


def main(folder: Path, out: str) -> None:
    def job() -> None:
        with matched(folder, read(spark, folder)) as result:
            result.write.parquet(out, mode="overwrite")

    with start() as spark:
        job()
        print(f"\nwarm seconds: {seconds(job):.2f}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
