"""Keep tables in memory up to a budget, and past it in a temporary file that is mapped into memory.

The file has no name on POSIX and is deleted on close on Windows, so not even a killed process leaves it behind.
"""

import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import IO, TypeVar
from weakref import WeakSet

import pyarrow as pa

from fuzzyspark.engine.wire import decode_table, encode_table
from fuzzyspark.errors import ConfigError
from fuzzyspark.settings import Place, size_in_bytes

T = TypeVar("T")
DEFAULT_MEMORY = "4g"
SMALL_BYTES = 16_000
LIVE_STAGES = 8  # about how many stages' tables a run holds at one time
MAPPED_AROUND = 2 << 20  # reading a table's header maps up to so many bytes around it too
_MAPPINGS: WeakSet[mmap.mmap] = WeakSet()
_MAPPINGS_LOCK = Lock()


@dataclass(frozen=True)
class Workspace:
    """Where tables spill, and past how much memory."""

    scratch: Place | None = None
    memory: str | None = None

    @cached_property
    def allowance(self) -> int:
        """The bytes that one stage's tables may take in memory."""
        return size_in_bytes(self.memory or DEFAULT_MEMORY) // LIVE_STAGES


class Spill:
    """Any thread may `put` tables. Once all have finished, `get` gives them back."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder, self._room = workspace.scratch, workspace.allowance
        self._lock = Lock()
        self._file: IO[bytes] | None = None
        self._mapping: mmap.mmap | None = None

    def put(self, table: pa.Table) -> pa.Table | slice:
        # A slice is smaller than its buffers, but takes far longer to measure.
        if (size := table.get_total_buffer_size()) > SMALL_BYTES:
            size = table.nbytes
        with self._lock:
            self._room -= size
            if self._room >= 0:
                return table
        encoded = encode_table(table)
        with self._lock, self._writing() as file:
            start = file.tell()
            file.write(encoded)
            file.flush()
            return slice(start, start + encoded.size)

    def get(self, held: pa.Table | slice) -> pa.Table:
        if isinstance(held, pa.Table):
            return held
        if self._mapping is None:
            with self._writing() as file, file:
                self._mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            with _MAPPINGS_LOCK:
                _MAPPINGS.add(self._mapping)
        table = decode_table(pa.py_buffer(self._mapping)[held])
        start = held.start - held.start % MAPPED_AROUND
        _release(self._mapping, start, held.stop + MAPPED_AROUND - start)
        return table

    @contextmanager
    def _writing(self) -> Iterator[IO[bytes]]:
        try:
            if self._file is None:
                if self._folder is not None:
                    os.makedirs(self._folder, exist_ok=True)
                self._file = tempfile.TemporaryFile(prefix="fuzzyspark_scratch_", dir=self._folder)  # noqa: SIM115
            yield self._file
        except OSError as error:
            raise ConfigError(
                f"cannot spill to {self._folder or tempfile.gettempdir()} ({error.strerror}); "
                "free some space there, or name another folder as scratch"
            ) from error


def release_pages() -> None:
    """Spilled pages that have been read count as this process's memory until it says that it is done with them."""
    with _MAPPINGS_LOCK:
        for mapping in _MAPPINGS:
            _release(mapping, 0, len(mapping))


def _release(mapping: mmap.mmap, start: int, length: int) -> None:
    """This takes time in proportion to the `length`, even where no page has been read."""
    if hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED, start, length)


def releasing(pieces: Iterable[T]) -> Iterator[T]:
    """For one pass over a table that may have spilled."""
    for piece in pieces:
        yield piece
        release_pages()


def held(
    batches: Iterable[pa.RecordBatch | pa.Table], schema: pa.Schema, workspace: Workspace | None = None
) -> pa.Table:
    """The batches as one table, which need not fit in memory."""
    spill = Spill(workspace or Workspace())
    tables = (each if isinstance(each, pa.Table) else pa.Table.from_batches([each]) for each in batches)
    pieces = list(map(spill.put, releasing(tables)))
    return pa.concat_tables(map(spill.get, pieces)) if pieces else schema.empty_table()
