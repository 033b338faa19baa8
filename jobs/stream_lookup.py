"""Look up the rows that arrive in a Delta table in a stored index, and append the results to another Delta table.

    spark-submit jobs/stream_lookup.py ARRIVALS INDEX MATCHED CHECKPOINT --on buyer=name --on city

It works through what has arrived and stops, or with --follow keeps running. Start it again at any time, also after a
crash: no row is lost or repeated. Build the index with `train` or `model`, so that a row's match does not depend on the
other rows of its micro-batch.
"""

from argparse import ArgumentParser
from collections.abc import Mapping
from functools import partial

import fuzzyspark as fs
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming import StreamingQuery


def look_up(index: str, on: Mapping[str, str], matched: str, checkpoint: str, batch: DataFrame, number: int) -> None:
    """Spark repeats a micro-batch that it did not see finish. Delta then skips the write, if that was committed."""
    # A new checkpoint counts its batches from 0 again, and has a new id.
    stream = batch.sparkSession.read.json(f"{checkpoint}/metadata").collect()[0]["id"]
    result = fs.lookup(batch, fs.Index.open(batch.sparkSession, index), on)
    try:
        result.write.format("delta").mode("append").options(txnAppId=stream, txnVersion=number).save(matched)
    finally:
        fs.release(result)


def start(
    spark: SparkSession, arrivals: str, index: str, matched: str, checkpoint: str, on: Mapping[str, str], follow: bool
) -> StreamingQuery:
    writer = spark.readStream.format("delta").load(arrivals).writeStream.option("checkpointLocation", checkpoint)
    writer = writer.foreachBatch(partial(look_up, index, on, matched, checkpoint))
    return (writer if follow else writer.trigger(availableNow=True)).start()


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    for place in ("arrivals", "index", "matched", "checkpoint"):
        parser.add_argument(place)
    parser.add_argument("--on", action="append", required=True, metavar="COLUMN[=REFERENCE_COLUMN]")
    parser.add_argument("--follow", action="store_true")
    args = vars(parser.parse_args())
    args["on"] = {pair.partition("=")[0]: pair.rpartition("=")[2] for pair in args["on"]}
    start(SparkSession.builder.getOrCreate(), **args).awaitTermination()
