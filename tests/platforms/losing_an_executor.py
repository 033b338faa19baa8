"""A driver for spark-submit, which runs a job file and then kills executors in the middle of a grouping.

It takes the path of jobs/run.py, and the workers' process ids.
"""

import json
import logging
import runpy
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil
from pyspark.sql import SparkSession

import fuzzyspark as fs

entry_point, workers = sys.argv[1], [psutil.Process(int(pid)) for pid in sys.argv[2:]]
sys.argv = [entry_point, "conf/quickstart.toml"]
runpy.run_path(entry_point, run_name="__main__")

spark = SparkSession.getActiveSession()
rows = spark.read.csv(str(Path("conf/data/customers.csv").absolute()), header=True).repartition(2)


def grouped(**options):
    result = fs.group(rows, ["name", "street", "city"], **options)
    found = sorted(result.collect())
    fs.release(result)
    return found


class Killer(logging.Handler):
    """Once the candidates are stored, and a task is scoring them, it kills the first worker's executor."""

    killed = False

    def emit(self, record):
        if record.getMessage() == "scoring":
            Thread(target=self.kill, daemon=True).start()

    def kill(self):
        tracker = spark.sparkContext.statusTracker()
        while not any(tracker.getStageInfo(stage).numActiveTasks for stage in tracker.getActiveStageIds()):
            time.sleep(0.01)
        for process in workers[0].children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
                self.killed = True


def outcome(**options):
    killer.killed = False
    try:
        said = "same" if grouped(**options) == expected else "different"
    except Exception as error:
        said = f"{type(error).__name__}: {error}"
    return {"said": said, "killed": killer.killed}


expected, killer = grouped(), Killer()
logging.getLogger("fuzzyspark").addHandler(killer)
logging.getLogger("fuzzyspark").setLevel(logging.INFO)
outcomes = {
    "rows": len(expected),
    "unshared": outcome(scratch="/proc/self/cwd/scratch"),  # which is another folder in each process
    "scratch": outcome(shards=2, scratch=Path("scratch").absolute()),
    "checkpoints": outcome(shards=2),
}
Path("outcomes.json").write_text(json.dumps(outcomes))
