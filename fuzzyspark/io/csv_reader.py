"""CSV and TSV files.

Spark's reader turns undecodable bytes into U+FFFD, and both it and Arrow's let an unclosed quote swallow rows. So Arrow
parses only blocks whose quotes are in order and whose rows fit the header. Any other block goes through the standard
library's strict reader, which pads short rows or names the row at fault.
"""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import StringIO
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fuzzyspark.engine.local.threads import as_ready
from fuzzyspark.errors import DataError
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.header import Grid, Header, Row, find_header, head_size, is_blank, locate

MAX_VALUE_CHARACTERS = 1 << 24
BLOCK_CHARACTERS = 1 << 20  # Arrow parses a block faster if it stays in the processor's cache
_LINES_TO_CLOSE_A_QUOTE = 1_000
_DELIMITERS = ",;\t|"


class _Parsed(NamedTuple):
    block: str
    cells: pa.Table | None  # None if the block is left to the strict reader
    rest: Iterable[str]  # the lines that its last record may run on into


def read_csv(text: TextIO, source: Source, wanted: Sequence[str]) -> Grid:
    """`text` must leave line endings as they are."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_VALUE_CHARACTERS))
    first = list(islice(text, head_size(source)))
    dialect, head = _dialect(first, source, wanted)
    header = find_header(head, source, wanted)
    unread = iter(first)
    for _ in islice(csv.reader(chain(unread, text), **dialect), header.number):  # a title need not be well-formed
        pass
    return header, _body("".join(unread), text, header, dialect)


def _body(start: str, text: TextIO, header: Header, dialect: dict[str, Any]) -> Iterator[pa.RecordBatch]:
    number = header.number
    for block, cells, rest in _parsed_blocks(start, text, header, dialect):
        if cells is not None:
            yield from _without_blank_rows(cells.select(header.kept).rename_columns(header.names)).to_batches()
            number += len(cells)
        else:
            rows = _strict_rows(block, rest, dialect, number, header.source)
            yield from header.batches(header.fitted(rows, number, pad=header.source.pad_rows))
            number += len(rows)


def _parsed_blocks(start: str, text: TextIO, header: Header, dialect: dict[str, Any]) -> Iterator[_Parsed]:
    """Arrow parses several blocks at once, but nothing is read past one whose last record may run on."""
    block = _block(start, text)

    def parse(block: str, data: bytes) -> _Parsed:
        return _Parsed(block, _regular_cells(data, header, dialect["delimiter"]), ())

    def tasks() -> Iterator[Callable[[], _Parsed]]:
        nonlocal block
        while block and _suits_arrow(data := block.encode(), header, dialect):
            yield partial(parse, block, data)
            block = _block("", text)

    while block:
        yield from as_ready(tasks())
        if block:
            yield _Parsed(block, None, text)
            block = _block("", text)


def _block(start: str, text: TextIO) -> str:
    """Whole lines, which most likely end outside quotes."""
    parts = [start, text.read(BLOCK_CHARACTERS), text.readline()]
    quotes = sum(part.count('"') for part in parts)
    while quotes % 2 and parts[-1] and len(parts) < _LINES_TO_CLOSE_A_QUOTE:
        parts.append(text.readline())
        quotes += parts[-1].count('"')
    return "".join(parts)


def _suits_arrow(data: bytes, header: Header, dialect: dict[str, Any]) -> bool:
    delimiter = dialect["delimiter"]
    if dialect.get("skipinitialspace") or not delimiter.isascii() or b"\0" in data:  # Arrow can misread past a NUL
        return False
    return not header.source.quoted or b'"' not in data or _quotes_are_in_order(data, delimiter)


def _regular_cells(data: bytes, header: Header, delimiter: str) -> pa.Table | None:
    """One row for each of a block's records, or None if they do not all fit the header."""
    quoted = header.source.quoted
    names = [str(at) for at in range(header.width)]
    pa.enable_signal_handlers(False)  # Arrow's own can swallow a Ctrl-C or SIGTERM that comes as a block ends
    try:
        cells = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=delimiter, quote_char=quoted and '"', newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:  # a row of another width
        return None
    finally:
        pa.enable_signal_handlers(True)
    margins = set(range(header.width)) - set(header.kept)
    return cells if all(cells.column(at).null_count == len(cells) for at in margins) else None


def _quotes_are_in_order(data: bytes, delimiter: str) -> bool:
    """Whether each value that opens with a quote ends with the quote that closes it."""
    ends = rf"\x{ord(delimiter):02x}\r\n"
    value = rf'(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*|)'
    return pc.match_substring_regex(pa.scalar(data, pa.large_binary()), rf"\A(?:{value}[{ends}])*{value}\z").as_py()


def _without_blank_rows(rows: pa.Table) -> pa.Table:
    blank = pa.scalar(True)
    for column in rows.columns:
        blank = pc.and_(blank, pc.fill_null(pc.utf8_is_space(column), True))
        if not pc.any(blank).as_py():
            return rows
    return rows.filter(pc.invert(blank))


def _strict_rows(block: str, rest: Iterable[str], dialect: dict[str, Any], after: int, source: Source) -> list[Row]:
    """The block's records. If the last one runs on past the block, it is read to its end."""
    lines = list(StringIO(block, newline=""))
    reader = csv.reader(chain(lines, rest), strict=True, **dialect)
    rows: list[Row] = []
    try:
        while reader.line_num < len(lines):
            rows.append(next(reader))
    except csv.Error as error:
        raise DataError(
            f"row {after + len(rows) + 1} of {source} is not valid CSV ({error}); close or double its quotes, "
            "or set quoted = false (--no-quoted) if the file never quotes its values"
        ) from None
    return rows


def _dialect(lines: Sequence[str], source: Source, wanted: Sequence[str]) -> tuple[dict[str, Any], list[Row]]:
    """The reader's options under which the header holds the wanted columns and the rows fit it, and those rows."""
    delimiters = source.delimiter or ("\t" if source.kind == "tsv" else "") + _DELIMITERS
    quoting = csv.QUOTE_MINIMAL if source.quoted else csv.QUOTE_NONE
    trials = []
    for delimiter in delimiters:
        dialect: dict[str, Any] = {"delimiter": delimiter, "quoting": quoting}
        head = _lenient(lines, dialect, source)
        _, _, cells = locate(head, source, wanted)
        if not source.header and len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:]):
            dialect["skipinitialspace"] = True
            head = _lenient(lines, dialect, source)
        lacking, start, cells = locate(head, source, wanted)
        widths = [len(row) == len(cells) for row in head[start:] if not is_blank(row)]
        fits = all(widths) if len(cells) == 1 and wanted else 2 * sum(widths) >= len(widths)
        # A lone first cell, unless it is a wanted column, may be a title: rows that split are then refused, not fused.
        misfit = fits if len(cells) == 1 and not wanted and not source.header else not fits
        trials.append(((lacking, len(cells) == 1, 0 if lacking else start, misfit, -len(cells)), dialect, head))
    return min(trials, key=lambda trial: trial[0])[1:]


def _lenient(lines: Sequence[str], dialect: dict[str, Any], source: Source) -> list[Row]:
    try:
        return list(csv.reader(lines, **dialect))
    except csv.Error:
        raise DataError(f"{source} has a value of over {MAX_VALUE_CHARACTERS:,} characters; shorten it") from None
