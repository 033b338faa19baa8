"""The sheets of an .xlsx workbook, as the text that was typed into them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from itertools import chain, islice
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import load_workbook

from fuzzyspark.errors import ConfigError, DataError, FuzzySparkError, LimitError, suggestion
from fuzzyspark.io.endpoints import Source, setting
from fuzzyspark.io.excel_cells import ErrorValue, cell_text
from fuzzyspark.io.header import Grid, Row, find_header, head_size, locate

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 50_000_000
MAX_ROWS = 1_048_576
# A Strict workbook holds the same cells under other namespaces.
_STRICT = b'="http://purl.oclc.org/ooxml/'
_TRANSITIONAL = {
    _STRICT + b"spreadsheetml/main": b'="http://schemas.openxmlformats.org/spreadsheetml/2006/main',
    _STRICT + b"officeDocument/": b'="http://schemas.openxmlformats.org/officeDocument/2006/',
}


def read_excel(stream: IO[bytes], source: Source, wanted: Sequence[str]) -> Grid:
    """The named sheet or, without a name, the only visible one that holds the wanted columns."""
    with _unreadable(source):
        unpacked = sum(member.file_size for member in ZipFile(stream).infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise LimitError(
                f"{source} unpacks to {unpacked >> 20:,} MB and the limit is {MAX_UNPACKED_BYTES >> 20:,} MB; "
                "save the sheet as CSV"
            )
        book = _Workbook(_transitional(stream), source)
    rows = {title: book.rows(title) for title in book.titles()}
    heads = {title: list(islice(sheet, head_size(source))) for title, sheet in rows.items()}
    lacking = {title: locate(head, source, wanted)[0] for title, head in heads.items()}
    if len(fitting := [title for title in heads if not lacking[title] and any(map(any, heads[title]))]) > 1:
        raise DataError(f"{source} has the sheets {', '.join(map(repr, fitting))}; name one with {setting('sheet')}")
    title = fitting[0] if fitting else min(lacking, key=lacking.__getitem__)
    header = find_header(heads[title], source, wanted)
    fitted = header.fitted(chain(heads[title][header.number :], rows[title]), header.number, pad=True)
    return header, header.batches(["" if isinstance(cell, ErrorValue) else cell for cell in row] for row in fitted)


def _transitional(stream: IO[bytes]) -> IO[bytes]:
    """The workbook in the usual form of .xlsx, the only one that openpyxl reads."""
    strict = ZipFile(stream)
    if _STRICT not in strict.read("_rels/.rels"):
        return stream
    with ZipFile(result := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as usual:
        for name in strict.namelist():
            part = strict.read(name)
            for old, new in _TRANSITIONAL.items():
                part = part.replace(old, new)
            usual.writestr(name, part)
    return result


def _opened(stream: IO[bytes], results: bool) -> Any:
    book = load_workbook(stream, read_only=True, data_only=results, keep_links=False)
    # Left to itself, openpyxl replaces a number that is too large for its cell's date format with #VALUE!.
    book._date_formats = set()
    return book


class _Workbook:
    def __init__(self, stream: IO[bytes], source: Source) -> None:
        self.source = source
        warnings.filterwarnings("ignore", module=r"openpyxl\.")  # about features that only a writer would lose
        self.open = cache(lambda results: _opened(stream, results))
        self.sheets = self.open(False).worksheets

    def titles(self) -> list[str]:
        titles = [sheet.title for sheet in self.sheets]
        if not titles:
            raise DataError(f"{self.source} has no sheet of cells; check the file")
        if (name := self.source.sheet) is None:
            return [sheet.title for sheet in self.sheets if sheet.sheet_state == "visible"] or titles
        if named := [title for title in titles if title.casefold() == name.casefold()]:
            return named
        raise ConfigError(f"{self.source.path} has no sheet {name!r}; {suggestion(name, titles)}")

    def _cells(self, title: str, results: bool) -> Iterator[tuple[int, Sequence[Any]]]:
        sheet = self.open(results)[title]
        sheet.reset_dimensions()  # some programs store a range that is too small, which would cut rows off
        yield from enumerate(sheet.rows, 1)

    def rows(self, title: str) -> Iterator[Row]:
        # openpyxl gives either formulas or their results, and the results alone show a missing one as an empty cell.
        results = self._cells(title, True)
        seen = 0
        with _unreadable(self.source):
            for number, cells in self._cells(title, False):
                seen += len(cells)
                if number > MAX_ROWS or seen > MAX_CELLS:
                    limits = f"{MAX_ROWS:,} rows or {MAX_CELLS:,} cells"
                    raise LimitError(f"{self.source} has a sheet of over {limits}; save it as CSV")
                if formulas := [at for at, cell in enumerate(cells) if cell.data_type == "f"]:
                    cells = next(row for at, row in results if at == number)
                    if unknown := [
                        cells[at] for at in formulas if (cells[at].value, cells[at].data_type) == (None, "n")
                    ]:
                        raise DataError(
                            f"the formula in cell {unknown[0].coordinate} of {self.source} has no stored result; "
                            "open the workbook in a spreadsheet and save it"
                        )
                yield [cell_text(cell) for cell in cells]


@contextmanager
def _unreadable(source: Source) -> Iterator[None]:
    try:
        yield
    except FuzzySparkError:
        raise
    except Exception as error:  # a damaged workbook raises anything from KeyError to zlib.error
        raise DataError(
            f"{source} is not a readable .xlsx workbook ({type(error).__name__}); save it as .xlsx, without a password"
        ) from None
