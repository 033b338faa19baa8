"""Dates and years. A date is stored as 19820314, and where day and month could be either way round, as both."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa

from fuzzyspark.columns import Reading
from fuzzyspark.comparators.base import MOST, Values, WholeComparator
from fuzzyspark.text.lexicon import rows
from fuzzyspark.text.rewriting import matching
from fuzzyspark.text.tokens import Tokens

CENTURY_TURNS = 30  # years of two digits up to this are in the 2000s; either way, a century apart is near
SLIPS = 0.1  # of a column's telling dates may be the other way round, and its order still be settled
EITHER_WAY, SWAPPED, SLIP, DECADE_SLIP, VAGUER, OTHER_TIME = 0.98, 0.85, 0.8, 0.55, 0.75, 0.85
YEARS_APART = (0, 1, 2, 5, 10, 20)
YEAR_SCORES, YEAR_CONFLICTS = (1, 0.8, 0.7, 0.4, 0.1, 0), (0, 0.1, 0.2, 0.4, 0.7, 1)
DATE_SCORES, DATE_CONFLICTS = (0.45, 0.3, 0.2, 0.1, 0, 0), (0.5, 0.5, 0.55, 0.6, 0.65, 1)
_YEAR = r"^(?:1[5-9]\d\d|20[0-4]\d)$"
_TIME = re.compile(r"[\sT,]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*([ap]m)?\s*(?:z|utc|gmt|[-+]\d\d:?\d\d)?", re.I)
_NUMERIC = re.compile(r"\s*(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(?:\d\d|\d{4})\b")
_COMPACT = re.compile(r"\s*([12]\d{3})(\d\d)(\d\d)\s*")
MAX_OTHER_WORDS = 3


@cache
def _months() -> dict[str, int]:
    return {name: month for month, names in enumerate(rows("months"), 1) for name in names}


class Date(WholeComparator):
    precedence = 8

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.lasting = 1.0

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        if sample.share(_YEAR, of_words=True) >= MOST:
            return True
        if sample.share(r"\d\d") < MOST:
            return False
        dates = (_read(value, ()) or "" for value in sample.typed.to_pylist())
        return sum(len(date) > 4 for date in dates) >= MOST * len(sample)

    @classmethod
    def settle(cls, samples: Sequence[Values]) -> tuple[str, ...]:
        """Sources that write dates in different orders often write them with different marks too."""
        votes: Counter[tuple[str, str]] = Counter()
        for value in (value for sample in samples for value in sample.typed.to_pylist()):
            if (found := _NUMERIC.match(value)) and (int(found[1]) > 12) != (int(found[3]) > 12):
                votes["day" if int(found[1]) > 12 else "month", found[2]] += 1
        settled = (
            (order, mark)
            for (order, mark), count in votes.items()
            if count >= (1 - SLIPS) * (votes["day", mark] + votes["month", mark])
        )
        return tuple(sorted(_trait(order, mark) for order, mark in settled))

    def prepare(self, values: Values) -> pa.Array:
        unusual = ~matching(values.typed, r"^(?:\d{4}-\d\d-\d\d|\d{8}|\d{4}|)$")
        return values.parsed(unusual, lambda value: _read(value, self.traits))

    def compare_cells(self, tokens: Tokens, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (ours, our_doubt), (theirs, their_doubt) = _digits(tokens, left), _digits(tokens, right)
        (year, month, day), (their_year, their_month, their_day) = _fields(ours), _fields(theirs)
        years, differing = np.abs(year - their_year), ours != theirs
        swapped = (month == their_day) & (day == their_month)
        same_day = ((month == their_month) & (day == their_day)) | (swapped & (our_doubt | their_doubt))
        changes = differing.sum(axis=1)
        crossed = (differing[:, 1:] & (ours[:, 1:] == theirs[:, :-1]) & (ours[:, :-1] == theirs[:, 1:])).any(axis=1)
        slip = (changes == 1) | ((changes == 2) & crossed) | (same_day & (years <= 2))
        days = np.abs((year - their_year) * 365.25 + (month - their_month) * 30.44 + day - their_day)
        # The first of January often stands for a year alone.
        vague = (np.minimum(month, their_month) == 0) | (
            np.minimum(month * 32 + day, their_month * 32 + their_day) == 33
        )
        in_month = (np.minimum(day, their_day) == 0) & (days < 32) & (month == their_month)
        cases = [
            (same_day & (years == 0) & (our_doubt | their_doubt), EITHER_WAY, 0),
            (same_day & (years == 0), OTHER_TIME, 0.2),
            (same_day & (years == 100) & (day > 0), SWAPPED, 0),
            (swapped & (years == 0), SWAPPED, 0),
            (
                slip & (day > 0) & (their_day > 0) & (years >= 10) & (years < 100) & ~crossed,
                DECADE_SLIP,
                np.interp(years, (10, 20), (0.5, 0.8)),
            ),
            ((slip | (days <= 2)) & (day > 0) & (their_day > 0), SLIP, 0.15),
            ((month == 0) & slip & (crossed | (years >= 100)), DECADE_SLIP, 0.4),
            (in_month | (vague & (years == 0)), VAGUER, 0),
            (vague, np.interp(years, YEARS_APART, YEAR_SCORES), np.interp(years, YEARS_APART, YEAR_CONFLICTS)),
        ]
        when, scores, conflicts = zip(*cases, strict=True)
        score = np.select(when, scores, np.interp(years, YEARS_APART, DATE_SCORES))
        conflict = np.select(when, conflicts, np.interp(years, YEARS_APART, DATE_CONFLICTS))
        return np.where((year > 0) & (their_year > 0), score, np.nan), conflict

    def remarks(self, left: str, right: str) -> Iterator[str]:
        if not all(re.match(r"\d{4}(\d{4})?\b", value) for value in (left, right)):
            return
        if years := abs(int(left[:4]) - int(right[:4])):
            yield f"{years} year{'s' * (years > 1)} apart"
        elif {word for word in left.split() if word.isdigit()} & set(right.split()):
            yield "the same day" if "t" in left + right else "the same date, on one reading of day and month"
        elif left[4:8] == right[6:8] + right[4:6]:
            yield "day and month swapped"


def _trait(order: str, mark: str) -> str:
    return f"{order} first with {mark.replace(' ', 'spaces')}"


@lru_cache(1 << 17)
def _read(value: str, traits: tuple[str, ...]) -> str | None:
    """The words for a value, or None if it is no date."""
    time = ""
    if clock := _TIME.search(value):
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
        time, value = f" t{hour:02}{clock[2]}{clock[3] or '00'}", value.replace(clock[0], " ")
    readings = dict.fromkeys(
        f"{_full_year(year)}{month:02}{day:02}"
        for year, month, day in _orders(value, traits)
        if len(year) in (2, 4) and 1 <= month <= 12 and 0 <= day <= 31 and 1000 <= _full_year(year) <= 2199
    )
    return " ".join(sorted(readings)) + time.removesuffix(" t000000") if readings else None


def _orders(value: str, traits: tuple[str, ...]) -> list[tuple[str, int, int]]:
    """The ways to read a value as (year, month, day), where a day of 0 is none."""
    compact = _COMPACT.fullmatch(value)
    numbers = list(compact.groups()) if compact else re.findall("[0-9]+", value)
    words = re.findall(r"[^\W\d]+", value.casefold())
    named = [_months()[word] for word in words if word in _months()]
    if len(words) - len(named) > MAX_OTHER_WORDS:
        return []
    if named and len(numbers) in (1, 2):
        # Of Tuesday and March, which some languages shorten alike, the month comes last.
        *day, year = sorted(numbers, key=lambda number: len(number) == 4)
        return [(year, named[-1], int(day[0]) if day else 0)] if day or len(year) == 4 else []
    if len(numbers) == 2 and not words and sorted(map(len, numbers)) == [2, 4] and re.search("[-/]", value):
        month, year = sorted(numbers, key=len)
        return [(year, int(month), 0)]
    if len(numbers) != 3 or any(map(str.isascii, words)):
        return []
    first, second, third = map(int, numbers)
    if len(numbers[0]) == 4 or first > 31:
        return [(numbers[0], second, third) if second <= 12 else (numbers[0], third, second)] * (third > 0)
    mark = found[2] if (found := _NUMERIC.match(value)) else ""
    orders = {"day": (numbers[2], second, first), "month": (numbers[2], first, second)}
    settled = [date for order, date in orders.items() if _trait(order, mark) in traits and date[1] <= 12]
    return (settled or list(orders.values())) * (min(first, second) > 0)


def _full_year(year: str) -> int:
    return int(year) if len(year) > 2 else int(year) + (2000 if int(year) <= CENTURY_TURNS else 1900)


def _digits(tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eight digits of each cell's date, or zeros, and whether it has a second reading."""
    first = tokens.cell_offsets[cells]
    length, second = tokens.length[first], np.minimum(first + 1, len(tokens.cell) - 1)
    usable = (tokens.digits[first] == length) & ((length == 8) | (length == 4))
    digits = tokens.bytes.head(tokens.start[first], length * usable).view(np.uint8).reshape(-1, 8) & np.uint8(15)
    return digits, (tokens.cell_size[cells] > 1) & (tokens.digits[second] == 8)


def _fields(digits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    century, year, month, day = (digits[:, ::2] * np.int32(10) + digits[:, 1::2]).T.astype(np.int32)
    return century * 100 + year, month, day


COMPARATOR = Date
