"""One CSV or TSV file that is safe to open in a spreadsheet."""

from collections.abc import Sequence
from functools import partial
from io import TextIOWrapper
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fuzzyspark.arrays import flat
from fuzzyspark.engine.local.threads import as_ready
from fuzzyspark.errors import DataError
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.rows import Rows
from fuzzyspark.io.text_values import for_csv
from fuzzyspark.text.rewriting import matching, replaced

FORMULA = r"^[\s\x00]*[-=+@＝＋－＠]"
# By a value's first byte. Each full-width sign starts with 0xEF.
_MAY_START_A_FORMULA = np.array([byte <= ord(" ") or byte in b"-=+@\xef" for byte in range(256)])
# Signed numbers and telephone numbers, which can call nothing.
_HARMLESS = r"^\s*[-+][-\d\s().,/]*([eE][-+]?\d+|%|(?i:x|ext\.?) ?\d+)?\s*$"
_LINE_ENDINGS = {"lf": "\n", "crlf": "\r\n", "cr": "\r"}
_WIDEST_CHARACTER = 4  # bytes, in any encoding


def write_csv(rows: Rows, destination: Destination, path: Path) -> int:
    """Adds to the file if it holds rows already. Returns how many values were escaped."""
    names = rows.schema.names
    is_new = not path.exists() or not path.stat().st_size
    header = [[pa.array([name]) for name in names]] * (is_new and destination.header)
    escaped = 0
    with path.open("ab") as file, TextIOWrapper(file, destination.encoding, newline="") as text:
        if not is_new and not _ends_a_line(path, destination.encoding):
            text.write(_LINE_ENDINGS[destination.line_ending])
            text.flush()
        batches = chain(header, (batch.columns for batch in rows.batches if len(batch)))
        for lines, count in as_ready(partial(_guarded_lines, columns, names, destination) for columns in batches):
            escaped += count
            try:
                file.write(lines) if destination.is_utf8 else text.write(str(lines, "utf-8"))
            except UnicodeEncodeError as error:
                character = f"U+{ord(error.object[error.start]):04X}"
                raise DataError(
                    f"{destination.encoding} cannot hold {character}; write {destination} as utf-8"
                ) from None
    return escaped


def without_guard(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The column without the apostrophe that writing put before a formula."""
    if not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    return pc.replace_substring_regex(column, f"^'({FORMULA[1:]})", r"\1", max_replacements=1)


def _ends_a_line(path: Path, encoding: str) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _WIDEST_CHARACTER))
        tail = file.read()
    mark = "".encode(encoding)  # the byte-order mark, if the encoding writes one
    return tail.endswith(tuple(end.encode(encoding).removeprefix(mark) for end in "\r\n"))


def _guarded_lines(
    columns: Sequence[pa.Array], names: Sequence[str], destination: Destination
) -> tuple[pa.Buffer, int]:
    """With the number of values that were escaped."""
    guard = destination.escape_formulas and destination.is_file
    cells, counts = zip(*(_escape(column) if guard else (column, 0) for column in map(for_csv, columns)), strict=True)
    return _lines(cells, names, destination), sum(counts)


def _lines(columns: Sequence[pa.Array], names: Sequence[str], destination: Destination) -> pa.Buffer:
    if (destination.quote, destination.line_ending) == ("text", "lf"):
        options = csv.WriteOptions(include_header=False, delimiter=destination.separator, batch_size=8192)
        csv.write_csv(pa.record_batch(list(columns), names=names), sink := pa.BufferOutputStream(), options)
        return sink.getvalue()
    # Arrow's writer has one line ending, and cannot leave a value that holds a quote unquoted.
    cells = [_cells(column, name, destination) for column, name in zip(columns, names, strict=True)]
    rows = pc.binary_join_element_wise(*cells, destination.separator, null_handling="replace")
    lines = pa.concat_arrays([rows, pa.array([""])])
    ending = _LINE_ENDINGS[destination.line_ending]
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), ending)[0].as_buffer()


def _cells(column: pa.Array, name: str, destination: Destination) -> pa.Array:
    text = column.cast(pa.string())
    if destination.quote == "none":
        if pc.any(pc.match_substring_regex(text, rf"[\x{ord(destination.separator):02x}\r\n]")).as_py():
            raise DataError(
                f"a value in {name!r} holds the delimiter or a line break, which would shift the values after it in "
                f'{destination}; set quote = "text", or choose another delimiter'
            )
        return text
    if destination.quote == "all":
        text = text.fill_null("")
    elif not pa.types.is_string(column.type):
        return text
    return pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")


def _escape(column: pa.Array) -> tuple[pa.Array, int]:
    if not pa.types.is_string(column.type):
        return column, 0
    data, offsets = flat(column)
    filled = np.flatnonzero(np.diff(offsets))
    some = filled[_MAY_START_A_FORMULA[data[offsets[filled]]]]
    suspects = column.take(some)
    is_formula = np.zeros(len(column), bool)
    is_formula[some] = matching(suspects, FORMULA) & ~matching(suspects, _HARMLESS)
    return replaced(column, is_formula, lambda values: pc.utf8_replace_slice(values, 0, 0, "'")), int(is_formula.sum())
