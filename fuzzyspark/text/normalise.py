"""Turn a column's values into words with one space between them, or into "" where there is nothing to compare.

Only values with non-ASCII characters pass through Python, and then as one string. The rest is done on the bytes.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import flat, ranges, strings_of
from fuzzyspark.columns import Compared
from fuzzyspark.text.folding import Folding, folding
from fuzzyspark.text.words import PLACEHOLDERS

SPACE, POINT, ZERO, DROPPED = ord(" "), ord("."), ord("0"), 0
END = 0x1F  # follows each value in a buffer
SPLIT = "\x1e"  # parts folded words until the byte table has run, for which a space need not be a delimiter
CODE_DIGITS = 6  # a value of this many digits and no letters is one code, however it is punctuated
LONG_RUN = 16  # bytes
_DATE_FORMS = (
    (r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$", r"\3-\2-\1"),
    (r"^(\d{4})[-/.](\d)([-/.]\d\d?)$", r"\1-0\2\3"),
    (r"^(\d{4}[-/.]\d\d)[-/.](\d)$", r"\1-0\2"),
)


def is_digit(data: np.ndarray) -> np.ndarray:
    return data - np.uint8(ZERO) < 10


def normalise(values: pa.Array, column: Compared, delimiters: str | None = None) -> pa.Array:
    """The words of each value, or none for a placeholder. Generated keys rest on this, so it must not change."""
    words = split_words(values, column, delimiters)
    return blanked(words, is_placeholder(words))


def split_words(values: pa.Array, column: Compared, delimiters: str | None = None) -> pa.Array:
    table = folding(column, delimiters)
    values = _plain_dates(_fold_beyond_ascii(values, table))
    raw = _terminated(values)
    data = _byte_table(table).take(raw)
    _keep_decimal_points(raw, data)
    if delimiters is None:
        _drop_thousands_commas(raw, data)
        _join_domains(raw, data)
    data = _join_initials(_squeeze(data))
    data = _trim_zeros(_join_codes(data, split=delimiters is not None))
    return _values(data)


def normalise_exact(values: pa.Array, column: Compared) -> pa.Array:
    """Each value with only its outer spaces and what the comparison flags name taken out."""
    table = folding(column, " \t\r\n\u00a0\u3000")
    data = _squeeze(_byte_table(table).take(_terminated(_fold_beyond_ascii(values, table))))
    return _values(data)


def _fold_beyond_ascii(values: pa.Array, table: Folding) -> pa.Array:
    data, offsets = flat(values)
    values = strings_of(data, offsets)
    if (data == END).any():
        values = pc.replace_substring(values, chr(END), " ")
    if not len(data) or data.max() < 0x80:
        return values
    foreign = pc.invert(pc.string_is_ascii(values))
    text = _terminated(values.filter(foreign)).tobytes().decode(errors="replace")
    # ASCII is left for the byte table, which needs to see decimal points.
    beyond = {code: table[code].replace(" ", SPLIT) for code in map(ord, set(text)) if code >= 0x80}
    folded = _values(np.frombuffer(text.translate(beyond).encode(), np.uint8))
    return pc.replace_with_mask(values, foreign, folded)


def _plain_dates(values: pa.Array) -> pa.Array:
    """Write 3/7/2020 and 2020-7-3 as 2020-07-03, and drop a time of midnight."""
    midnight = pc.ends_with(values, "00:00:00")
    if pc.any(midnight).as_py():
        values = pc.replace_substring_regex(values, r"^([-/.\d]{8,10})[ T]00:00:00$", r"\1")
    data, offsets = flat(values)
    lengths = np.diff(offsets)
    rows = np.flatnonzero((lengths >= 8) & (lengths <= 10))
    marks = data[offsets[rows, None] + np.array([0, 1, 2, 4, 6, 7])] - np.uint8(ord("-")) < 3  # one of - . /
    unusual = marks[:, 1] | marks[:, 2] | (marks[:, 3] & (marks[:, 4] | (lengths[rows] < 10)))
    chosen = np.zeros(len(lengths), bool)
    chosen[rows[unusual & is_digit(data[offsets[rows]])]] = True
    if not chosen.any():
        return values
    dates = values.filter(pa.array(chosen))
    for pattern, form in _DATE_FORMS:
        dates = pc.replace_substring_regex(dates, pattern, form)
    return pc.replace_with_mask(values, pa.array(chosen), dates)


def _byte_table(table: Folding) -> np.ndarray:
    lookup = np.arange(256, dtype=np.uint8)
    lookup[:128] = [ord(table[code] or chr(DROPPED)) for code in range(128)]
    lookup[END], lookup[ord(SPLIT)] = END, SPACE
    return lookup


def _terminated(values: pa.Array) -> np.ndarray:
    return flat(pc.binary_join_element_wise(values, *(pa.scalar(each, values.type) for each in ("", chr(END)))))[0]


def _values(data: np.ndarray) -> pa.Array:
    end = data == END
    ends = np.flatnonzero(end)
    return strings_of(_without(data, end), np.concatenate([[0], ends - np.arange(len(ends))]))


def _keep_decimal_points(raw: np.ndarray, data: np.ndarray) -> None:
    """2.5 is not 25, nor 2 and 5. A number with several points, like 202.555.0134, is not a decimal."""
    points = np.flatnonzero(raw == POINT)
    points = points[is_digit(raw[points - 1]) & is_digit(raw[points + 1])]
    if len(points):
        others = np.cumsum(~is_digit(raw), dtype=np.int32)[points]
        chained = np.diff(others) == 1
        data[points[~(np.append(chained, False) | np.append(False, chained))]] = POINT


def _join_domains(raw: np.ndarray, data: np.ndarray) -> None:
    """An e-mail domain says one thing, however many parts it has."""
    signs = np.flatnonzero(raw == ord("@"))
    if len(signs):
        stops = np.flatnonzero((data <= SPACE) & (raw != POINT) & (raw != ord("-")))
        signs = signs[data[signs - 1] > SPACE] + 1
        _, domain = ranges(signs, stops[np.searchsorted(stops, signs)] - signs)
        data[domain[(data[domain] == SPACE) | (data[domain] == POINT)]] = DROPPED


def _drop_thousands_commas(raw: np.ndarray, data: np.ndarray) -> None:
    """1,005 is 1005, as it is in a typed column, and not 1 and 5."""
    commas = np.flatnonzero(raw == ord(","))
    around = is_digit(raw.take(commas[:, None] + np.array([-1, 1, 2, 3, 4]), mode="wrap"))
    data[commas[around[:, :4].all(axis=1) & ~around[:, 4]]] = DROPPED


def _without(data: np.ndarray, unwanted: np.ndarray) -> np.ndarray:
    """Indexing by a mask copies long runs quickly, and short ones slowly."""
    count = np.count_nonzero(unwanted)
    return data if not count else data[~unwanted] if count * LONG_RUN < len(data) else data.compress(~unwanted)


def _squeeze(data: np.ndarray) -> np.ndarray:
    data = _without(data, data == DROPPED)
    data = _without(data, (data == SPACE) & (np.roll(data, 1) <= SPACE))
    return _without(data, (data == SPACE) & (np.roll(data, -1) == END))


def _join_initials(data: np.ndarray) -> np.ndarray:
    """R.T.V. is RTV."""
    letter = (data > SPACE) & ~is_digit(data) & (np.roll(data, 1) <= SPACE) & (np.roll(data, -1) <= SPACE)
    between = (data == SPACE) & np.roll(letter, 1) & np.roll(letter, -1)
    return _without(data, between)


def _join_codes(data: np.ndarray, split: bool) -> np.ndarray:
    """Phone numbers and dates become one word, unless the user has said what splits words."""
    space = data == SPACE
    if split or not (space[1:] & is_digit(data[:-1])).any():
        return data
    starts = np.concatenate([[0], np.flatnonzero(data == END) + 1])
    wordy = np.logical_or.reduceat((data > SPACE) & ~is_digit(data), starts[:-1])
    lengths = np.diff(starts)
    return _without(data, space & np.repeat(~wordy & (lengths > CODE_DIGITS + 1), lengths))


def _trim_zeros(data: np.ndarray) -> np.ndarray:
    """007 is 7, and 12.50 and 12.0 are 12.5 and 12, as they are in a typed column."""
    unwanted = []
    zeros = np.flatnonzero((data == ZERO) & (np.roll(data, 1) <= SPACE))
    points = np.flatnonzero(data == POINT)
    points = points[is_digit(data[points - 1]) & is_digit(data[points + 1])]
    if len(zeros):
        nonzero = np.flatnonzero(data != ZERO)
        ends = nonzero[np.searchsorted(nonzero, zeros)]
        unwanted.append(ranges(zeros, ends - zeros - ~is_digit(data[ends]))[1])
    if len(points):
        others, nonzero = np.flatnonzero(~is_digit(data)), np.flatnonzero(data != ZERO)
        ends = others[np.searchsorted(others, points, side="right")]
        last = nonzero[np.searchsorted(nonzero, ends) - 1]
        starts = last + (last != points)
        unwanted.append(ranges(starts, ends - starts)[1])
    return np.delete(data, np.concatenate(unwanted)) if unwanted else data


def is_placeholder(words: pa.Array) -> np.ndarray:
    fillers = [*PLACEHOLDERS, "0", *(digit * count for digit in "19" for count in range(7, 13))]
    return among(words, fillers)


def among(values: pa.Array, listed: Iterable[str]) -> np.ndarray:
    if not len(values):
        return np.zeros(0, bool)
    return pc.is_in(values, value_set=pa.array(list(listed), values.type)).to_numpy(zero_copy_only=False)


def blanked(words: pa.Array, chosen: np.ndarray) -> pa.Array:
    return pc.if_else(pa.array(chosen), pa.scalar("", words.type), words) if chosen.any() else words
