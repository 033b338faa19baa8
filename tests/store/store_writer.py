"""A writer in a process of its own, for the tests to kill:  python store_writer.py FOLDER

Starting Spark is slow, so one process runs every job at every point, each in a thread and on a store of its own. The
threads come to a stand at their points. Then the jobs start once more, unhindered, and the file `ready` appears.
"""

import os
import sys
import threading
import time
import traceback
from pathlib import Path

from stored_data import ON, copies, frame, people

import fuzzyspark as fs
from fuzzyspark.engine.spark.flow import ClusterFlow
from fuzzyspark.io.session import LocalOptions, local_options, spark_for
from fuzzyspark.store import manifest, publishing

POINTS = ("computed", "writing", "committed", "unhindered")
OLD = people(1, 60)
ADDED, DELETED = copies(2, OLD[10:], 10, 100), [row[0] for row in OLD[:5]]
NEW = OLD[5:] + ADDED
GROUPING = {"on": ON, "key": "id", "threshold": 0.7}


def build(spark, path):
    return fs.Index.build(frame(spark, NEW), ON, path, key="id")


def refresh(spark, path):
    return fs.Index.open(spark, path).refresh(frame(spark, NEW))


def group(spark, path):
    deleted = frame(spark, [(key,) for key in DELETED], "id long")
    return fs.group(frame(spark, ADDED), state=path, deleted=deleted, **GROUPING)


JOBS = {"build": build, "refresh": refresh, "group": group}
local = threading.local()
reached = threading.Semaphore(0)


def standing_at(point, function):
    def call(*arguments):
        if local.point == point:
            reached.release()
            time.sleep(600)
        return function(*arguments)

    return call


def with_a_stuck_task(on_cluster):
    """The write's other tasks finish their files, but it never gets to its commit."""

    def call(flow, scratch):
        flow = on_cluster(flow, scratch)
        if local.point != "writing":
            return flow
        sleeping = "java_method('java.lang.Thread', 'sleep', id + 600000)"
        # Spark runs a union of single partitions as one task.
        stuck = scratch.spark.range(1, numPartitions=2).selectExpr("id", sleeping, "cast(null as binary)")
        reached.release()
        return ClusterFlow(flow.rows.union(stuck), flow.shards, scratch)

    return call


def start(spark, folder, point):
    def run(job):
        local.point = point
        try:
            JOBS[job](spark, folder / f"{job}-{point}")
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    for job in JOBS:
        threading.Thread(target=run, args=(job,)).start()


def main(folder):
    manifest.SMALL = 0
    publishing.progress = standing_at("computed", publishing.progress)
    publishing.on_cluster = with_a_stuck_task(publishing.on_cluster)
    publishing._ours = standing_at("committed", publishing._ours)
    conf = {"spark.master": "local[5]", "spark.local.dir": str(folder / "local")}
    with local_options(LocalOptions(memory="1g", conf=conf)), spark_for(delta=True) as spark:
        for point in POINTS[:-1]:
            start(spark, folder, point)
        for _ in range(len(JOBS) * len(POINTS[:-1])):
            reached.acquire()
        start(spark, folder, POINTS[-1])
        (folder / "ready").touch()
        time.sleep(600)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
