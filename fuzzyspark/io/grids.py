"""CSV files and workbooks, alone or in a folder, as columns of text."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from fuzzyspark.errors import DataError
from fuzzyspark.io.csv_reader import read_csv
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.header import Grid, Header
from fuzzyspark.io.rows import Rows
from fuzzyspark.io.text_files import local_files, open_bytes, open_text

_TOTALS = re.compile(r"(?i)\s*(grand )?totals?:?\s*")

log = logging.getLogger("fuzzyspark")


def read_grids(source: Source, wanted: Sequence[str]) -> Rows:
    files = local_files(source)
    header = header_of(files[0], wanted)

    def batches() -> Iterator[pa.RecordBatch]:
        if header.rows_above:
            log.warning("Rows above the header of %s, left out: %d", source, header.rows_above)
        for file in files:
            yield from rows_under(header.names, file, wanted)

    return Rows(header.schema, batches())


def header_of(file: Source, wanted: Sequence[str], content: bytes | None = None) -> Header:
    with _opened(file, wanted, content) as (header, _):
        return header


def rows_under(
    names: Sequence[str], file: Source, wanted: Sequence[str], content: bytes | None = None
) -> Iterator[pa.RecordBatch]:
    """The rows of a file that must have the columns `names`, in any order."""
    last: list[str | None] = []
    with _opened(file, wanted, content) as (header, batches):
        if odd := sorted(set(names) ^ set(header.names)):
            raise DataError(f"{file} differs from the folder's first file in the column {odd[0]!r}; read it apart")
        for batch in filter(len, batches):
            last = [column[-1].as_py() for column in batch.columns]
            yield batch.select(list(names))
    if _TOTALS.fullmatch(next(filter(None, last), "")):
        log.warning("The last row of %s looks like totals, but is read as data", file)


@contextmanager
def _opened(file: Source, wanted: Sequence[str], content: bytes | None) -> Iterator[Grid]:
    if file.kind == "excel":
        from fuzzyspark.io.excel_reader import read_excel

        with open_bytes(file, content) as stream:
            yield read_excel(stream, file, wanted)
    else:
        with open_text(file, content) as text:
            yield read_csv(text, file, wanted)
