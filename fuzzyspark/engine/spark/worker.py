"""What a Python worker would otherwise do again for every task, and which costs more than a small task does."""

import gc
import sys
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING
from zipimport import zipimporter

if TYPE_CHECKING:
    import pyarrow as pa

    from fuzzyspark.engine.spark.frames import BatchFunction


def as_task(function: "BatchFunction") -> "BatchFunction":
    """A function for `mapInArrow` that leaves its worker ready for the next task."""
    return partial(_run, function)


def _run(function: "BatchFunction", batches: Iterable["pa.RecordBatch"]) -> Iterator["pa.RecordBatch"]:
    _freeze_imports()
    yield from function(batches)
    _forget_zip_importers()


@cache
def _freeze_imports() -> None:
    """A worker collects garbage after every task, which would walk all the libraries' objects."""
    gc.freeze()


def _forget_zip_importers() -> None:
    """A worker invalidates the import caches before every task. Up to Python 3.12, each importer in them then reads
    the directory of pyspark.zip or of Spark's jar again. Python makes an importer anew when it needs one."""
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            sys.path_importer_cache.pop(path, None)
