"""The Arrow type that holds a JSON field's values without changing any of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, chain
from math import isfinite
from typing import Any

import pyarrow as pa

from fuzzyspark.io.text_values import JSON

MAX_DECIMAL_DIGITS = 38
_INT64 = range(-(2**63), 2**63)
_KEPT_BY_A_DOUBLE = 15  # significant digits


@dataclass
class Shape:
    """What the values of one field have been so far. Shapes of different batches can be combined.

    Numbers with a point or an exponent arrive as Decimals.
    """

    kinds: set[type] = field(default_factory=set)
    fields: dict[str, Shape] = field(default_factory=dict)
    items: Shape | None = None
    whole_digits: int = 1
    places: int = 0
    fits_int64: bool = True
    fits_double: bool = True
    is_finite: bool = True

    @classmethod
    def of(cls, values: Sequence[Any]) -> Shape:
        shape = cls(set(map(type, values)) - {type(None)})
        if shape.kinds == {dict}:
            objects = [value for value in values if value]
            names = set(chain.from_iterable(objects))
            shape.fields = {name: cls.of([each.get(name) for each in objects]) for name in names}
        elif shape.kinds == {list}:
            shape.items = cls.of(list(chain.from_iterable(filter(None, values))))
        elif shape.kinds == {int}:
            whole = [value for value in values if value is not None]
            shape._measure([min(whole), max(whole)])
        elif shape.kinds <= {int, Decimal}:
            shape._measure({value for value in values if value is not None})
        return shape

    def _measure(self, numbers: Iterable[int | Decimal]) -> None:
        for number in numbers:
            exact = Decimal(number)
            if not exact.is_finite():
                self.is_finite = self.fits_int64 = False
                continue
            _, digits, exponent = exact.as_tuple()
            zeros = len(digits) - len(bytes(digits).rstrip(b"\0"))
            places = max(0, -int(exponent) - zeros) if exact else 0
            self.places = max(self.places, places)
            self.whole_digits = max(self.whole_digits, exact.adjusted() + 1 if exact else 1)
            self.fits_int64 &= not places and _INT64.start <= exact < _INT64.stop
            if isinstance(number, int):
                self.fits_double &= len(digits) <= _KEPT_BY_A_DOUBLE
            else:
                self.fits_double &= isfinite(double := float(exact)) and Decimal(repr(double)) == exact

    def add(self, other: Shape) -> Shape:
        self.kinds |= other.kinds
        for name, shape in other.fields.items():
            self.fields.setdefault(name, Shape()).add(shape)
        if other.items:
            self.items = (self.items or Shape()).add(other.items)
        self.whole_digits, self.places = max(self.whole_digits, other.whole_digits), max(self.places, other.places)
        self.fits_int64 &= other.fits_int64
        self.fits_double &= other.fits_double
        self.is_finite &= other.is_finite
        return self

    @property
    def type(self) -> pa.DataType:
        """Text, where values of several kinds are mixed or no number type has room."""
        if self.kinds == {dict} and self.fields:
            return pa.struct([(name, self.fields[name].type) for name in sorted(self.fields)])
        if self.kinds == {list} and self.items:
            return pa.list_(self.items.type)
        if self.kinds == {bool}:
            return pa.bool_()
        if self.kinds and self.kinds <= {int, Decimal}:
            if Decimal in self.kinds and self.fits_double:
                return pa.float64()
            if self.fits_int64:
                return pa.int64()
            if self.is_finite and self.whole_digits + self.places <= MAX_DECIMAL_DIGITS:
                return pa.decimal128(self.whole_digits + self.places, self.places)
        return pa.string()


def column_of(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """The values as the type that their shape gave."""
    absent = pa.array([value is None for value in values], pa.bool_()) if pa.types.is_nested(kind) else None
    if pa.types.is_struct(kind):
        fields = [column_of([value.get(each.name) if value else None for value in values], each.type) for each in kind]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=absent)
    if pa.types.is_list(kind):
        offsets = pa.array([0, *accumulate(len(value or ()) for value in values)], pa.int32())
        items = column_of(list(chain.from_iterable(filter(None, values))), kind.value_type)
        return pa.ListArray.from_arrays(offsets, items, mask=absent)
    if pa.types.is_decimal(kind):
        return pa.array([None if each is None else Decimal(f"{Decimal(each):.{kind.scale}f}") for each in values], kind)
    convert: Any = {pa.float64(): float, pa.int64(): int, pa.bool_(): bool}.get(kind, _text)
    return pa.array([None if value is None else convert(value) for value in values], kind)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else JSON.encode(value).decode()
