"""A short cut for comparing row hashes: read the hashes alone first, and then only the rows whose hashes are news.

Spark hashes a file's rows several times faster than it hands them to Python. A database would have to send them twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fuzzyspark.engine.flow import Parcel, Parts
from fuzzyspark.engine.intake import Intake, fits_driver, load
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.engine.rows import ROW
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.store.entries import live
from fuzzyspark.store.index.differences import surplus
from fuzzyspark.store.sieve import Sieve
from fuzzyspark.store.snapshot import SCANNED_HERE, Snapshot

MAX_HASHES = 120_000


@dataclass(frozen=True)
class Screened:
    hashes: Sieve  # those that the reference holds more or less often than the index
    rows: DataFrame  # the reference's rows with these,
    count: int  # and how many there are, unless it changes before they are read


def screened(snapshot: Snapshot, frame: DataFrame, scratch: Scratch) -> Screened | None:
    """None where the short cut would not be one, or would not fit the driver."""
    if not snapshot.is_scanned_here or fits_driver(snapshot.manifest.sizes) or not frame.inputFiles():
        return None
    intake = Intake(frame, "reference")
    packed = load({"right": Intake(intake.prepared().select("content"), "reference")}, scratch, None, exhaustive=False)
    if packed.counts["right"] > 2 * SCANNED_HERE[0]:
        return None
    now = packed.collect("right")["right"]["c0"].to_numpy()
    stored = snapshot.shelf(scratch).meet(LocalFlow(), ("entries", "gone"), _contents).collect("stored")["stored"]
    before = stored["content"].to_numpy()
    differing = np.union1d(now[surplus(now, before)], before[surplus(before, now)])
    if len(differing) > MAX_HASHES:
        return None
    sieve = Sieve.exactly(differing)
    held = now[sieve.passes(now)]
    listed = F.explode(F.from_json(F.lit(str(held.tolist())), "array<long>")).alias("content")
    rows = intake.prepared().join(
        F.broadcast(scratch.spark.range(1, numPartitions=1).select(listed)), "content", "semi"
    )
    return Screened(sieve, rows.select(intake.columns).toDF(*frame.columns), len(held))


def _contents(shard: int, parts: Parts) -> Iterator[Parcel]:
    yield Parcel(0, "stored", live(parts | {"entries": parts["entries"].select([ROW, "content"])}, "entries"))
