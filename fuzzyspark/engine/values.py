"""Values of any Arrow type as text and as hashes, which depend on neither the engine nor the time zone."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from fuzzyspark.arrays import U64, Bytes, flat, mix, offsets_of, ranges, salted, strings_of

Values: TypeAlias = pa.Array | pa.ChunkedArray
TEXT = pa.large_string()
_NULL_HASH = U64(0x6A09E667F3BCC909)
_HEX_DIGITS = np.frombuffer(b"0123456789ABCDEF", np.uint8)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
NUMBER_TEXT = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$"
_LONGEST_PLAIN = 20  # a number with more digits than this on one side of its point keeps its exponent


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def plain_type(kind: pa.DataType, *, dictionaries: bool = False) -> pa.DataType:
    """The type without views, which few kernels take, and without dictionaries unless they are wanted."""

    def plain(field: pa.Field) -> pa.Field:
        return field.with_type(plain_type(field.type, dictionaries=dictionaries))

    if types.is_dictionary(kind):
        values = plain_type(kind.value_type)
        return pa.dictionary(kind.index_type, values, kind.ordered) if dictionaries else values
    if types.is_struct(kind):
        return pa.struct(map(plain, kind))
    if types.is_list(kind) or types.is_large_list(kind):
        return (pa.list_ if types.is_list(kind) else pa.large_list)(plain(kind.value_field))
    return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(kind), kind)


def as_type(values: Values, kind: pa.DataType) -> Values:
    if values.type == kind:
        return values
    if types.is_dictionary(kind) and not types.is_dictionary(values.type):
        values = pc.dictionary_encode(values)
    return values.cast(kind)


def as_text(values: Values) -> pa.Array:
    """Each value as a person would have typed it. Instants are in UTC, and NaN is null."""
    values = _unwrapped(values)
    kind = values.type
    if _is_bytes(kind):
        data, offsets = flat(values.cast(pa.large_binary()).view(TEXT))
        digits = _HEX_DIGITS[np.stack([data >> 4, data & 15], axis=1).ravel()]
        return _null_like(values, strings_of(digits, 2 * offsets))
    if types.is_floating(kind):
        return _float_text(values)
    if types.is_decimal(kind):
        return _without_exponents(values.cast(TEXT))
    if types.is_timestamp(kind) or types.is_time(kind):
        text = (values.view(pa.timestamp(kind.unit)) if types.is_timestamp(kind) else values).cast(TEXT)
        return text if kind.unit == "s" else pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")
    if types.is_duration(kind):
        return _float_text(pc.divide(values.view(pa.int64()).cast(pa.float64(), safe=False), _per_second(kind)))
    if types.is_struct(kind):
        fields = [as_text(field).fill_null("null") for field in values.flatten()]
        inner = _joined(*fields, between=", ") if fields else pa.repeat(_scalar(""), len(values))
        return _null_like(values, _joined("{", inner, "}"))
    if types.is_nested(kind):
        items, counts = _items(values)
        lists = pa.LargeListArray.from_arrays(offsets_of(counts), as_text(items).fill_null("null"))
        return _null_like(values, _joined("[", pc.binary_join(lists, _scalar(", ")), "]"))
    return (values.cast(pa.date32(), safe=False) if types.is_date64(kind) else values).cast(TEXT)


def on_the_clock(instants: Values) -> pa.Array:
    """The local times in the column's own zone. Python works them out, since Arrow may lack the zones on Windows."""
    encoded = pc.dictionary_encode(_unwrapped(instants))
    times = [moment.replace(tzinfo=None) for moment in encoded.dictionary.to_pylist()]
    return pa.array(times, pa.timestamp(instants.type.unit)).take(encoded.indices)


def as_numbers(texts: Values) -> pa.Array:
    """Null where the text is no number."""
    texts = pc.ascii_trim_whitespace(as_text(texts))
    return pc.ascii_ltrim(pc.if_else(pc.match_substring_regex(texts, NUMBER_TEXT), texts, None), "+").cast(pa.float64())


def is_filled(values: Values) -> np.ndarray:
    """Whether each value is other than null, NaN or nothing but spaces."""
    values = _unwrapped(values)
    if is_text(values.type):
        return pc.binary_length(pc.ascii_trim(values, " ")).fill_null(0).to_numpy() > 0
    return ~pc.is_null(values, nan_is_null=True).to_numpy(zero_copy_only=False)


def row_hashes(columns: Sequence[Values], rows: int) -> np.ndarray:
    """A hash of each row's values, whatever the widths and units of their types. Stores keep these."""
    return combined(map(value_hashes, columns), rows)


def combined(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """The same from each column's `value_hashes`."""
    hashes = np.zeros(rows, U64)
    for column in columns:
        hashes = mix(hashes + column)
    return hashes


def value_hashes(values: Values) -> np.ndarray:
    values = _unwrapped(values)
    kind = values.type
    if types.is_integer(kind):
        hashes = mix(values.fill_null(0).to_numpy())
    elif types.is_floating(kind):
        numbers = values.to_numpy(zero_copy_only=False).astype(np.float64)
        hashes = mix(np.where(np.isnan(numbers), np.nan, numbers).view(U64))
    elif types.is_timestamp(kind) or types.is_duration(kind):
        hashes = mix(values.view(pa.int64()).fill_null(0).to_numpy().view(U64) * U64(_NANOSECONDS[kind.unit]))
    elif types.is_struct(kind):
        hashes = row_hashes(values.flatten(), len(values))
    elif types.is_nested(kind):
        items, counts = _items(values)
        owner, position = ranges(np.zeros(len(counts), np.int64), counts)
        hashes = mix(counts)
        np.add.at(hashes, owner, mix(salted(value_hashes(items), position)))
    else:
        text = values.cast(pa.large_binary()).view(TEXT) if _is_bytes(kind) else as_text(values)
        data, offsets = flat(text)
        lengths = np.diff(offsets)
        hashes = salted(Bytes(data).hash(offsets[:-1], lengths), lengths)
    if values.null_count:
        hashes[pc.is_null(values).to_numpy(zero_copy_only=False)] = _NULL_HASH
    return hashes


def _unwrapped(values: Values) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if isinstance(values.type, pa.BaseExtensionType):
        values = values.storage
    return as_type(values, plain_type(values.type))


def _is_bytes(kind: pa.DataType) -> bool:
    return types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind)


def _items(lists: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The items of some lists or maps, end to end, and how many each has."""
    if types.is_map(lists.type):
        lists = lists.view(pa.list_(pa.struct([lists.type.key_field, lists.type.item_field])))
    return lists.flatten(), pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)


def _float_text(values: pa.Array) -> pa.Array:
    numbers = values.to_numpy(zero_copy_only=False)
    numbers = numbers.astype(np.promote_types(numbers.dtype, np.float32))
    whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2 ** (np.finfo(numbers.dtype).nmant + 1))
    integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(TEXT)
    others = _without_exponents(pa.array(numbers, mask=whole | np.isnan(numbers)).cast(TEXT))
    return pc.if_else(pa.array(whole), integers, pc.replace_substring(others, "inf", "Infinity"))


def _without_exponents(numbers: pa.Array) -> pa.Array:
    def plain(text: str) -> str:
        return format(number, "f") if abs((number := Decimal(text)).adjusted()) < _LONGEST_PLAIN else text

    return _rewritten(numbers, pc.match_substring(numbers, "e", ignore_case=True).fill_null(False), plain)


def _rewritten(texts: pa.Array, chosen: pa.Array, rewrite: Callable[[str], str]) -> pa.Array:
    if not pc.any(chosen).as_py():
        return texts
    return pc.replace_with_mask(texts, chosen, pa.array(map(rewrite, texts.filter(chosen).to_pylist()), TEXT))


def _per_second(kind: pa.DataType) -> float:
    return _NANOSECONDS["s"] / _NANOSECONDS[kind.unit]


def _scalar(text: str | None) -> pa.Scalar:
    return pa.scalar(text, TEXT)


def _joined(*parts: Any, between: str = "") -> pa.Array:
    return pc.binary_join_element_wise(
        *(_scalar(part) if isinstance(part, str) else part for part in (*parts, between))
    )


def _null_like(values: pa.Array, texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_valid(values), texts, _scalar(None)) if values.null_count else texts
