"""Survivorship: the kernel that merges the rows of each group into a golden record, by a rule for each column."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import firsts
from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.inference import DOUBTFUL
from fuzzyspark.engine.rows import ROW
from fuzzyspark.engine.values import NUMBER_TEXT, TEXT, is_text
from fuzzyspark.errors import DataError
from fuzzyspark.rules import Rule
from fuzzyspark.text.normalise import among, normalise

# Numbers in text are read exactly, so that 0.1 + 0.2 is 0.3 and long ids keep their order.
NUMBER = pa.decimal128(38, 12)
_TRUE = pa.array(["true", "t", "yes", "y", "1"])  # a result that was read back from a file has its flag as text
_SHORT_NUMBER = r"^[-+]?\d{1,5}([.,]\d+)?$"  # 0 is an amount, where 000-000-0000 is no phone number
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Ranks = list[tuple[pa.ChunkedArray | np.ndarray, str]]


@dataclass(frozen=True)
class Merged:
    """A column of the golden record. Apart from the first three, the fields name packed columns."""

    name: str
    rule: Rule
    type: pa.DataType  # of its sum
    carried: str
    value: str = ""  # sortable
    text: str = ""
    by: str = ""


def golden_records(rows: pa.Table, group: str, flag: str, columns: Sequence[Merged]) -> pa.Table:
    """The merged columns, the group's size and the canonical row's number, for rows that hold whole groups."""
    groups = pc.dictionary_encode(rows[group].combine_chunks(), null_encoding="encode").indices.to_numpy()
    is_canonical = pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(rows[flag])), _TRUE).to_numpy()
    sizes = np.bincount(groups)
    if (np.bincount(groups[is_canonical], minlength=len(sizes)) != 1).any():
        raise DataError("a group does not have exactly one canonical row; build golden records before filtering")
    canonical = np.flatnonzero(is_canonical)[np.argsort(groups[is_canonical])]

    def merged(column: Merged) -> pa.ChunkedArray:
        if column.rule.rule == "canonical":
            return rows[column.carried].take(canonical)
        if column.rule.rule == "sum":
            return _sums(rows[column.value], groups, column)
        ranks: Ranks = [(_is_placeholder(rows[column.value], groups), "ascending"), *_ranks(rows, groups, column)]
        if column.rule.rule not in ("min", "max"):
            ranks += [(is_canonical, "descending"), (rows[column.value], "ascending")]
        return rows[column.carried].take(_best(groups, _is_present(rows[column.value]), ranks))

    values = {f"c{index}": merged(column) for index, column in enumerate(columns)}
    return pa.table(values | {f"c{len(columns)}": sizes, ROW: rows[ROW].take(canonical)})


def _ranks(rows: pa.Table, groups: np.ndarray, column: Merged) -> Iterator[tuple[pa.ChunkedArray | np.ndarray, str]]:
    """The sort keys that put a rule's choice first. Nulls sort last."""
    values, rule = rows[column.value], column.rule
    match rule.rule:
        case "min" | "max":
            order = "ascending" if rule.rule == "min" else "descending"
            if is_text(values.type):  # files give numbers as text, where "10" would come before "9"
                numbers = _numbers(values)
                yield pc.is_valid(numbers), order
                yield numbers, order
            yield values, order
        case "most_frequent":
            codes = pc.dictionary_encode(values.combine_chunks(), null_encoding="encode").indices.to_numpy()
            _, cell, counts = np.unique(groups * np.int64(len(codes)) + codes, return_inverse=True, return_counts=True)
            yield counts[cell], "descending"
        case "longest":
            yield pc.utf8_length(pc.utf8_trim(rows[column.text], " ")), "descending"
        case "latest":
            moments = rows[column.by]
            if is_text(moments.type):
                read = pc.coalesce(_numbers(moments), _each_distinct(moments, _microseconds))
                moments = _checked(moments, read, rule.by or "", "a number or a date such as 2024-03-31")
            yield moments, "descending"
        case "priority":
            order_as_text = pa.array([str(source) for source in rule.order or []], rows[column.by].type)
            yield pc.index_in(rows[column.by], order_as_text), "ascending"


def _best(groups: np.ndarray, present: np.ndarray, ranks: Ranks) -> pa.Array:
    """For each group, the position of its first row that has a value, or null if none has."""
    keys: Ranks = [(groups.astype(np.int64), "ascending"), (present, "descending"), *ranks]
    table = pa.table({str(index): key for index, (key, _) in enumerate(keys)}).combine_chunks()
    order = pc.sort_indices(table, [(str(index), way) for index, (_, way) in enumerate(keys)]).to_numpy()
    best = order[firsts(groups[order])]
    return pa.array(best, mask=~present[best])


def _sums(values: pa.ChunkedArray, groups: np.ndarray, column: Merged) -> pa.ChunkedArray:
    if is_text(values.type):
        values = _checked(values, _numbers(values), column.name, "a number")
    elif pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values.cast(pa.float64()))
    else:  # Arrow's own sums wrap round
        values = values.cast(pa.decimal256(60, getattr(values.type, "scale", 0)))
    # In a fixed order, since a sum of floats depends on it.
    table = pa.table({"group": groups, "value": values}).sort_by([("group", "ascending"), ("value", "ascending")])
    sums = table.group_by("group", use_threads=False).aggregate([("value", "sum")]).sort_by("group")["value_sum"]
    try:
        # Through text, where Arrow's direct cast from a decimal to a float is inexact.
        return (sums.cast(pa.string()) if sums.type == NUMBER else sums).cast(column.type)
    except pa.ArrowInvalid:
        raise DataError(f"a sum of column {column.name!r} is too large; convert the column to floats") from None


def _is_present(values: pa.ChunkedArray) -> np.ndarray:
    if is_text(values.type):
        return pc.binary_length(pc.utf8_trim_whitespace(values)).fill_null(0).to_numpy() > 0
    return ~pc.is_null(values, nan_is_null=True).to_numpy()


def _is_placeholder(values: pa.ChunkedArray, groups: np.ndarray) -> np.ndarray:
    """Text such as "unknown". NA is a real value in a group that also has NZ, as Nat is beside Nathan."""
    found = np.zeros(len(values), bool)
    if not is_text(values.type):
        return found
    contested = np.flatnonzero((np.bincount(groups)[groups] > 1) & _is_present(values))
    groups, encoded = groups[contested], pc.dictionary_encode(values.take(contested).combine_chunks())
    texts, codes = pc.utf8_trim_whitespace(encoded.dictionary.cast(TEXT)), encoded.indices.to_numpy()

    def have(pattern: str) -> np.ndarray:
        return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)[codes]

    filler = (pc.binary_length(normalise(texts, Fuzzy("value"))).to_numpy() == 0)[codes] & ~have(_SHORT_NUMBER)
    for shape, doubtful in DOUBTFUL.items():
        if (unsure := filler & among(texts, doubtful)[codes]).any():
            filler &= ~(unsure & np.isin(groups, groups[have(shape) & ~filler]))
    found[contested] = filler
    return found


def _checked(texts: pa.ChunkedArray, read: pa.ChunkedArray, name: str, what: str) -> pa.ChunkedArray:
    if (_is_present(texts) & pc.is_null(read).to_numpy()).any():
        raise DataError(f"column {name!r} holds a value that is not {what}; convert the column first")
    return read


def _numbers(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null where the text is no number."""
    texts = pc.utf8_trim_whitespace(texts)
    return _each_distinct(pc.if_else(pc.match_substring_regex(texts, NUMBER_TEXT), texts, None), _decimal)


def _each_distinct(texts: pa.ChunkedArray, read: Callable[[str], Decimal | None]) -> pa.ChunkedArray:
    encoded = pc.dictionary_encode(texts.combine_chunks())
    return pa.chunked_array([pa.array(map(read, encoded.dictionary.to_pylist()), NUMBER).take(encoded.indices)])


def _decimal(text: str) -> Decimal | None:
    number = Decimal(text).quantize(Decimal(10) ** -NUMBER.scale, context=Context(NUMBER.precision, traps=[]))
    return number if number.is_finite() else None


def _microseconds(text: str) -> Decimal | None:
    """An ISO date or time, whose fields may lack their leading zero or its day. With no zone, it counts as UTC."""
    padded = re.sub(r"(?<=[-:T ])\d(?!\d)", r"0\g<0>", text.strip())
    with suppress(ValueError):
        moment = datetime.fromisoformat(f"{padded}-01" if re.fullmatch(r"\d{4}-\d\d", padded) else padded)
        return Decimal((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1))
    return None
