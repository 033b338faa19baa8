"""Arrow columns in the forms that CSV files, workbooks and JSON hold. They take plain types (see `rows.plain`)."""

import os
import time
from base64 import b64encode
from collections.abc import Callable
from itertools import pairwise
from math import isfinite
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

JSON = msgspec.json.Encoder(decimal_format="number")
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}  # JSON has no such numbers; Spark's spelling
_PLAIN_PLACES = 6  # with more, Arrow would write a decimal zero as 0E-18
_QUARTER_HOUR = 900  # seconds; clocks change only on a quarter
# The seconds since 1970 for which the system knows the zone's offset.
_KNOWN_SECONDS = (86_400, 32_000_000_000) if os.name == "nt" else (-62_135_596_800, 253_402_300_799)
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def flat(column: pa.Array) -> pa.Array:
    """Nested values as JSON, bytes as hexadecimal, rare types as text, and instants on this machine's clock."""
    kind = column.type
    if types.is_nested(kind):
        texts = [None if value is None else JSON.encode(value) for value in json_values(column)]
        return pa.array(texts, pa.binary()).cast(pa.string())
    if types.is_binary(kind):
        return _each(column, lambda value: value.hex().upper())
    if types.is_timestamp(kind) and kind.tz:
        return _on_local_clock(column)
    if types.is_time(kind):
        return _without_trailing_zeros(column)
    if types.is_duration(kind) or types.is_interval(kind):
        return _each(column, str)
    return column.cast(pa.string()) if types.is_null(kind) else column


def for_csv(column: pa.Array) -> pa.Array:
    column = flat(column)
    if types.is_timestamp(column.type):
        return _without_trailing_zeros(column)
    if types.is_decimal(column.type) and column.type.scale > _PLAIN_PLACES:
        return _each(column, "{:f}".format)
    return column


def as_written(column: pa.Array) -> pa.Array:
    """Through text, the 32-bit 0.9 stays 0.9 and does not become 0.899999976."""
    return column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column


def json_values(column: pa.Array) -> list[Any]:
    """The column as Python values that JSON holds without loss."""
    kind = column.type
    if types.is_nested(kind):
        valid = column.is_valid().to_pylist()
        return [value if is_valid else None for value, is_valid in zip(_containers(column), valid, strict=True)]
    if types.is_floating(kind):
        values = as_written(column).to_pylist()
        return [value if value is None or isfinite(value) else _NOT_FINITE[repr(value)] for value in values]
    if types.is_timestamp(kind):
        text = pc.replace_substring(column.cast(pa.timestamp(kind.unit)).cast(pa.string()), " ", "T")
        return pc.binary_join_element_wise(text, "Z" if kind.tz else "", "").to_pylist()
    if types.is_binary(kind):
        return _each(column, lambda value: b64encode(value).decode()).to_pylist()
    return (column.cast(pa.string()) if types.is_date(kind) else flat(column)).to_pylist()


def _containers(column: pa.Array) -> list[Any]:
    if types.is_struct(column.type):
        fields = {field.name: json_values(values) for field, values in zip(column.type, column.flatten(), strict=True)}
        return [{name: values[at] for name, values in fields.items()} for at in range(len(column))]
    if not len(column):
        return []
    offsets = column.offsets.to_numpy()
    inner = column.values[offsets[0] : offsets[-1]]
    spans = list(pairwise((offsets - offsets[0]).tolist()))
    if types.is_map(column.type):
        keys, values = map(json_values, inner.flatten())
        names = [key if isinstance(key, str) else JSON.encode(key).decode() for key in keys]
        return [dict(zip(names[start:end], values[start:end], strict=True)) for start, end in spans]
    items = json_values(inner)
    return [items[start:end] for start, end in spans]


def _each(column: pa.Array, text: Callable[[Any], str]) -> pa.Array:
    return pa.array([None if value is None else text(value) for value in column.to_pylist()], pa.string())


def _without_trailing_zeros(column: pa.Array) -> pa.Array:
    text = column.cast(pa.string())
    return text if column.type.unit == "s" else pc.utf8_rtrim(pc.utf8_rtrim(text, "0"), ".")


def _on_local_clock(column: pa.Array) -> pa.Array:
    """A local Spark's session has the machine's zone too. Arrow could only convert to a zone that has a name."""
    per_second = _TICKS[column.type.unit]
    ticks = column.cast(pa.int64())
    quarters, at = np.unique(ticks.fill_null(0).to_numpy() // (per_second * _QUARTER_HOUR), return_inverse=True)
    seconds = np.clip(quarters * _QUARTER_HOUR, *_KNOWN_SECONDS).tolist()
    offsets = np.array([time.localtime(second).tm_gmtoff for second in seconds], np.int64)
    return pc.add(ticks, pa.array(offsets[at] * per_second)).cast(pa.timestamp(column.type.unit))
