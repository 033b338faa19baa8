"""An .xlsx workbook in which text stays text and no digit is lost."""

import shutil
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from math import isfinite
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from fuzzyspark.errors import LimitError
from fuzzyspark.io.rows import Rows
from fuzzyspark.io.temporary import temporary_folder
from fuzzyspark.io.text_values import as_written, flat

MAX_ROWS = 1_048_575  # under the header
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_FIRST_DAY = (1900, 3)  # Excel's calendar is wrong before March 1900
_STYLES = {"day": "yyyy-mm-dd", "second": "yyyy-mm-dd hh:mm:ss", "millisecond": "yyyy-mm-dd hh:mm:ss.000"}
_DATE_WIDTH = 23  # a date that does not fit shows as ####


def check_size(count: int, what: str) -> None:
    most = {"rows": MAX_ROWS, "columns": MAX_COLUMNS}[what]
    if count > most:
        raise LimitError(f"{count:,} {what} do not fit a sheet, which holds {most:,}; write .csv or .parquet")


def write_excel(sheets: Sequence[tuple[str | None, Rows]], path: Path) -> None:
    """Each sheet is a title and its rows."""
    # A zip file is written with seeks, which mounted cloud storage refuses.
    with temporary_folder() as folder:
        draft = folder / "draft.xlsx"
        try:
            with Workbook(draft, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
                styles = {kind: book.add_format({"num_format": style}) for kind, style in _STYLES.items()}
                for title, rows in sheets:
                    _fill(book.add_worksheet(title), rows, styles)
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError
        shutil.copyfile(draft, path)


def _fill(page: Any, rows: Rows, styles: dict[str, Any]) -> None:
    names = rows.schema.names
    check_size(len(names), "columns")
    for at, name in enumerate(names):
        page.set_column(at, at, max(_DATE_WIDTH, len(name) + 2))
    page.freeze_panes(1, 0)
    body = chain.from_iterable(zip(*map(_values, batch.columns), strict=True) for batch in rows.batches)
    for number, row in enumerate(chain([names], body)):
        check_size(number, "rows")
        for at, value in enumerate(row):
            if value is None:
                continue
            if isinstance(value, bool):
                page.write_boolean(number, at, value)
            elif isinstance(value, date) and (value.year, value.month) >= _FIRST_DAY:
                page.write_datetime(number, at, value, styles[_style(value)])
            elif _is_exact_number(value):
                page.write_number(number, at, value)
            elif len(text := str(value)) > MAX_CHARACTERS:
                raise LimitError(
                    f"a value in {names[at]!r} has {len(text):,} characters and a cell holds {MAX_CHARACTERS:,}; "
                    "write .csv or .parquet"
                )
            elif text.startswith("<r>") and text.endswith("</r>"):  # write_string would take it for ready-made XML
                page.write_rich_string(number, at, "<", "r", text[2:])
            else:
                page.write_string(number, at, text)


def _values(column: pa.Array) -> list[Any]:
    column = flat(column)
    if pa.types.is_timestamp(column.type):
        return pc.floor_temporal(column, unit="millisecond").cast(pa.timestamp("ms")).to_pylist()
    return as_written(column).to_pylist()


def _style(value: date) -> str:
    """Excel rounds a time to what its style shows, which would carry 23:59:59.999 into the next day."""
    if not isinstance(value, datetime):
        return "day"
    return "millisecond" if value.microsecond else "second"


def _is_exact_number(value: object) -> bool:
    """Excel keeps 15 digits, so a longer key or amount is written as text."""
    if isinstance(value, float):
        return isfinite(value)
    if isinstance(value, int):
        return abs(value) < 10**15
    return isinstance(value, Decimal) and Decimal(f"{value:.15g}") == value
