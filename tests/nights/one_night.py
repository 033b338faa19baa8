"""One night of a customer master: group the snapshot, and merge golden records and their links into PostgreSQL.

As a program, given a night's folder and a point, it kills itself and its JVM there.
"""

import json
import logging
import os
import signal
import sys
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.store import manifest


def run_night(session, folder):
    """`session` gives Spark, which a night on the local engine needs only at its end."""
    night = json.loads((folder / "night.json").read_text())
    path = str(folder / "rows.parquet")
    rows = session().read.parquet(path) if night["engine"] == "spark" else pq.read_table(path)
    with mock.patch.object(manifest, "SMALL", manifest.SMALL if night["compacts"] else 0):
        grouped = fs.group(rows, key="id", snapshot=True, **night["settings"])
    model = fs.summary(grouped).model
    logging.getLogger("fuzzyspark").info("grouped")
    golden = fs.golden(grouped, {"phone": "most_frequent"}, group="_group_id")
    master = io.Destination(table="master", mode="merge", keys=["_group_id"], missing="flag", **night["login"])
    links = io.Destination(table="links", mode="merge", keys=["id"], missing="delete", **night["login"])
    outputs = [
        (golden.select(["_group_id", "last_name", "phone"]), master),
        (grouped.select(["id", "_group_id"]), links),
    ]
    io.write(outputs, session())
    fs.release(golden)
    fs.release(grouped)
    return model


class Killer(logging.Handler):
    def emit(self, record):
        if record.getMessage() == sys.argv[2]:
            os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    from pyspark.sql import SparkSession

    logging.getLogger("fuzzyspark").addHandler(Killer())
    logging.getLogger("fuzzyspark").setLevel(logging.INFO)
    run_night(SparkSession.builder.config(map=json.loads(sys.argv[3])).getOrCreate, Path(sys.argv[1]))
