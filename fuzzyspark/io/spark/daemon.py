"""Starts the Python workers of a local session: `spark.python.daemon.module`.

Spark puts its zipped copy of pyspark first on their path. Python keeps no bytecode of that, so each new worker would
compile it again, which takes a second.
"""

import sys
from importlib.machinery import PathFinder
from pathlib import Path


def without_zipped_pyspark(path: list[str]) -> list[str]:
    """A search path less the archives in pyspark's own folder, if it leads to that folder too."""
    others = [entry for entry in path if not entry.endswith(".zip")]
    pyspark = PathFinder.find_spec("pyspark", others)
    if not (pyspark and pyspark.origin and PathFinder.find_spec("py4j", others)):
        return path
    archives = Path(pyspark.origin).resolve().parent / "python" / "lib"
    return [entry for entry in path if Path(entry).resolve().parent != archives]


if __name__ == "__main__":
    sys.path[:] = without_zipped_pyspark(sys.path)
    from pyspark.daemon import manager

    manager()
