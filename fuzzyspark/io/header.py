"""From a grid of text cells, as people lay one out, to column names and data rows. CSV and Excel share it."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from fuzzyspark.errors import ConfigError, DataError, suggestion
from fuzzyspark.io.endpoints import Source, setting

HEAD_ROWS = 200  # how far down a header is looked for
Row = list[str]
_BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Header:
    """`names` are those of the cells at the positions `kept`. The header has `width` cells and is row `number`."""

    source: Source
    names: list[str]
    kept: list[int]
    width: int
    number: int
    rows_above: int

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])

    def fitted(self, rows: Iterable[Row], after: int, *, pad: bool) -> Iterator[Row]:
        """The rows that are not blank, each with one cell for each name. They follow the row numbered `after`."""
        width = self.kept[-1] + 1
        margins = sorted(set(range(width)) - set(self.kept))
        for number, row in enumerate(rows, after + 1):
            if is_blank(row):
                continue
            if len(row) != width or margins:
                if len(row) < width and not pad:
                    raise DataError(
                        f"row {number} of {self.source} has {len(row)} values and the header has {width}; "
                        f"mend the row, or set {setting('pad_rows')} if the last values are only left out"
                    )
                row = row + [""] * (width - len(row))
                if stray := [at for at in (*margins, *range(width, len(row))) if row[at].strip()]:
                    cure = "name the column" if self.source.kind == "excel" else "quote values that hold the delimiter"
                    raise DataError(
                        f"row {number} of {self.source} has a value in column {stray[0] + 1}, which has no name in "
                        f"the header (row {self.number}); {cure}, or set {setting('header_row')}"
                    )
                row = [row[at] for at in self.kept]
            yield row

    def batches(self, fitted: Iterator[Row]) -> Iterator[pa.RecordBatch]:
        """An empty cell becomes null."""
        while rows := list(islice(fitted, max(1, _BATCH_CELLS // len(self.names)))):
            columns = [pa.array([cell or None for cell in cells], pa.string()) for cells in zip(*rows, strict=True)]
            yield pa.record_batch(columns, names=self.names)


Grid = tuple[Header, Iterator[pa.RecordBatch]]


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def head_size(source: Source) -> int:
    return HEAD_ROWS + (source.header_row or 0)


def locate(head: Sequence[Row], source: Source, wanted: Sequence[str]) -> tuple[int, int, Row]:
    """The likeliest header in the first rows: how many wanted columns it lacks, where the data starts, its cells."""
    keys = {_key(name) for name in wanted}
    candidates: Iterable[tuple[int, Row]] = (
        [(source.header_row or 0, source.header)]
        if source.header
        else (
            (number, row)
            for number, row in enumerate(head, 1)
            if source.header_row in (None, number) and not is_blank(row)
        )
    )

    def doubt(candidate: tuple[int, int, Row]) -> tuple[int, int]:
        lacking, _, row = candidate
        filled = sum(map(bool, row))
        # A title may be a wanted column's name. Of rows that all lack some, the fullest gives the best suggestion.
        return lacking, -filled if lacking else bool(keys) and filled == 1

    found = []
    for number, row in candidates:
        found.append((len(keys.difference(map(_key, row))), number, row))
        if not any(doubt(found[-1])):
            break
    return min(found, key=doubt, default=(len(keys) + 1, 0, []))


def spelt_as(names: Sequence[str], wanted: Iterable[str], source: Source) -> list[str]:
    """The names, with each wanted column spelt as it was asked for: case and outer spaces do not tell them apart."""
    spelt = list(names)
    keys = [_key(name) for name in names]
    for name in wanted:
        if _key(name) not in keys:
            raise ConfigError(f"{source} has no column {name!r}; {suggestion(name, filter(None, names))}")
        if name not in names:
            spelt[keys.index(_key(name))] = name
    return spelt


def find_header(head: Sequence[Row], source: Source, wanted: Sequence[str]) -> Header:
    _, start, cells = locate(head, source, wanted)
    if is_blank(cells):
        raise DataError(f"{source} has no header{f' in row {source.header_row}' * bool(source.header_row)}; add one")
    names = spelt_as([cell.strip() for cell in cells], wanted, source)
    while not names[-1]:
        names.pop()
    # A column without a name is a margin if it is empty, and otherwise data, such as the index that pandas writes.
    filled = {at for row in head[start:] for at, cell in enumerate(row) if cell.strip()}
    kept = [at for at, name in enumerate(names) if name or at in filled]
    unique = _unique([names[at] or f"_c{at}" for at in kept], source)
    above = sum(not is_blank(row) for row in head[: max(start - 1, 0)])
    return Header(source, unique, kept, len(cells), start, above)


def _unique(names: Sequence[str], source: Source) -> list[str]:
    taken = {name.casefold() for name in names}
    unique: dict[str, str] = {}
    for name in names:
        if name.casefold() in unique:
            if not source.number_repeats:
                raise DataError(
                    f"{source} has two columns named {name!r}; rename one or set {setting('number_repeats')}"
                )
            name = next(f"{name}_{n}" for n in range(2, len(names) + 2) if f"{name}_{n}".casefold() not in taken)
            taken.add(name.casefold())
        unique[name.casefold()] = name
    return list(unique.values())
