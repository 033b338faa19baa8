"""Read one version of a store from its Parquet files, where Spark runs on this machine and they are on its disk.

Passing a store through the JVM costs several times what a small lookup does. Delta still says which files to read.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pyarrow as pa
import pyarrow.parquet as pq

from fuzzyspark.engine.flow import Parcel
from fuzzyspark.engine.wire import decode_table
from fuzzyspark.errors import StoreError

MANIFEST, SHARD, NAME = "manifest", "_shard", "_name"
Cache = dict[tuple[str, int, str], pa.ChunkedArray]


def blob_column(name: str) -> str:
    """Each kind of parcel has a column of its own, so that a scan reads only what it needs."""
    return f"_{name}"


class Files:
    def __init__(self, uris: Iterable[str]) -> None:
        self.manifests: list[str] = []
        # For each shard and name: the file and row group, and the positions there.
        self._places: dict[tuple[int, str], dict[tuple[str, int], list[int]]] = defaultdict(dict)
        for path in sorted(url2pathname(urlsplit(uri).path) for uri in uris):
            with _opened(path) as file:
                for group in _groups_with(file, MANIFEST):
                    self.manifests += file.read_row_group(group, [MANIFEST])[MANIFEST].drop_null().to_pylist()
                for group in _groups_with(file, NAME):
                    labels = file.read_row_group(group, [SHARD, NAME])
                    labels = labels.append_column("at", pa.array(range(len(labels)))).drop_null()
                    for shard, name, position in zip(*labels.to_pydict().values(), strict=True):
                        self._places[shard, name].setdefault((path, group), []).append(position)

    def parcels(self, shard: int, names: Sequence[str], cache: Cache | None = None) -> Iterator[Parcel]:
        for name in names:
            for (path, group), positions in self._places.get((shard, name), {}).items():
                blobs = None if cache is None else cache.get((path, group, name))
                if blobs is None:
                    with _opened(path) as file:
                        blobs = file.read_row_group(group, [blob_column(name)], use_threads=False).column(0)
                    if cache is not None:
                        cache[path, group, name] = blobs
                yield from (Parcel(shard, name, decode_table(blobs[at].as_buffer())) for at in positions)


def _opened(path: str) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(path, memory_map=True)
    except FileNotFoundError:
        raise StoreError(
            f"{path} is gone, so its store was vacuumed or removed after this version was opened; open it again"
        ) from None


def _groups_with(file: pq.ParquetFile, column: str) -> Iterator[int]:
    """The row groups in which a column may have values."""
    for group in range(file.num_row_groups):
        described = file.metadata.row_group(group)
        for chunk in map(described.column, range(described.num_columns)):
            if chunk.path_in_schema == column and not (
                chunk.statistics and chunk.statistics.null_count == described.num_rows
            ):
                yield group
