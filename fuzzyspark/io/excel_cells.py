"""A workbook's cell as the text that was typed into it."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel

# Built-in formats for dates and times in Chinese, Japanese, Korean and Thai. A workbook gives only their numbers.
_LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}


class ErrorValue(str):
    """Such as #N/A: the cell is filled, but has no value."""


def cell_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str() if cell.data_type == "e":
            return ErrorValue(value)
        case str():  # the format stores a control character as _x000D_, and the _ of such text as _x005F_
            return re.sub("_x(00[01][0-9A-F]|005F)_", _character, value) if "_x0" in value else value
        case bool():
            return str(value).upper()
        case int() | float():
            moment = _as_moment(cell)
            return _number(value, cell.number_format) if moment is None else _moment(moment)
    return _moment(value)


def _character(code: re.Match[str]) -> str:
    return chr(int(code[1], 16))


@cache
def _counts_days(style: str | None) -> bool:
    return is_date_format(style)


def _as_moment(cell: Any) -> date | time | timedelta | None:
    """What a number stands for under a date format. One that no date can hold, such as a phone number, is a number."""
    style = cell.number_format
    if not _counts_days(style) and cell.style_array.numFmtId not in _LOCAL_DATE_FORMATS:
        return None
    is_duration = is_timedelta_format(style)
    if cell.value < 0 and not is_duration:
        return None
    try:
        return from_excel(cell.value, cell.parent.parent.epoch, timedelta=is_duration)
    except (OverflowError, ValueError):
        return None


def _moment(value: date | time | timedelta) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _number(value: float, style: str | None) -> str:
    """The 15 digits that Excel keeps, without an exponent. A mask such as 00000 or 000-0000 restores leading zeros."""
    digits = str(value) if isinstance(value, int) else format(Decimal(f"{value:.15g}"), "f")
    mask = re.sub(r'[\\"]', "", style or "")
    if digits.isdigit() and re.fullmatch("0[-0 ]*0", mask):
        digits = digits.zfill(mask.count("0"))
        extra = len(digits) - mask.count("0")
        return digits[:extra] + mask.replace("0", "{}").format(*digits[extra:])
    return digits
