"""JSON Lines. A source is read twice: once to find types that hold every value, and once for the rows.

Arrow's and Spark's own readers pass long numbers through doubles, and Arrow's takes text for timestamps. So Arrow
parses only blocks of flat objects whose types are known already. Any other block goes through the standard library.
"""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from fuzzyspark.errors import DataError
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.json_types import Shape, column_of
from fuzzyspark.io.rows import Rows, spelt_in
from fuzzyspark.io.text_files import local_files, open_text
from fuzzyspark.io.text_values import JSON, json_values

_FIRST_BLOCK, _BLOCK = 1 << 16, 1 << 22  # characters. The first block shows what types to expect.
_FLAT_TYPES = pa.string(), pa.int64(), pa.bool_(), pa.float64()
_MINUS_ZERO = re.compile(r"-0\s*[,}]")  # a whole number, and so 0, which Arrow reads as -0.0
Object = dict[str, Any]


def _object(pairs: list[tuple[str, Any]]) -> Object:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("an object has one key twice")
    return found


_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=_object)


def read_json_lines(source: Source) -> Rows:
    shape = Shape()
    for block in _blocks(source):
        # Only the digits as written can tell whether a double holds a number.
        known = shape.fields and not any(Decimal in field.kinds for field in shape.fields.values())
        table = block.as_table(pa.schema(list(shape.type))) if known else None
        shape.add(Shape.of(block.objects() if table is None else _extremes(table)))
    schema = schema_of(shape, source)

    def batches() -> Iterator[pa.RecordBatch]:
        for block in _blocks(source):
            table = block.as_table(schema)
            yield from [batch_of(block.objects(), schema, source)] if table is None else table.to_batches()

    return Rows(schema, batches())


class _Block(NamedTuple):
    """Whole lines of a file."""

    text: str
    file: Source
    first_number: int
    lines: int

    def objects(self) -> list[Object]:
        return parsed(StringIO(self.text, newline=""), self.file, self.first_number)

    def as_table(self, schema: pa.Schema) -> pa.Table | None:
        """None unless each line is one flat object that fits the schema."""
        closed = self.text.count("}\n") + self.text.count("}\r\n") + self.text.endswith("}")
        if closed != self.lines or "\0" in self.text or not all(kind in _FLAT_TYPES for kind in schema.types):
            return None
        if self.text.startswith("\ufeff") or _MINUS_ZERO.search(self.text):  # Arrow would skip a byte order mark
            return None
        options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
        try:
            table = arrow_json.read_json(pa.BufferReader(self.text.encode()), parse_options=options)
            table.validate(full=True)
        except pa.ArrowInvalid:
            return None
        return table if len(table) == self.lines else None


def _extremes(table: pa.Table) -> list[Object]:
    """Two objects that call for the same types as all of the table's rows."""
    found = {name: pc.min_max(column).as_py() for name, column in zip(table.column_names, table.columns, strict=True)}
    return [{name: ends[end] for name, ends in found.items()} for end in ("min", "max")]


def spelt_like(rows: Rows, folder: Source) -> Rows:
    """With each name in the case that it has in the folder, which is read only as far as it takes to find them all."""
    known: dict[str, None] = {}
    wanted = {name.casefold() for name in rows.schema.names}
    for block in _blocks(folder):
        known |= {name: None for each in block.objects() for name in each}
        if wanted <= {name.casefold() for name in known}:
            break
    names = spelt_in(rows.schema.names, list(known), folder) if known else rows.schema.names
    schema = pa.schema([field.with_name(name) for field, name in zip(rows.schema, names, strict=True)])
    return rows if schema.names == rows.schema.names else rows.fitted(schema)


def _blocks(source: Source) -> Iterator[_Block]:
    size = _FIRST_BLOCK
    for file in local_files(source):
        with open_text(file) as stream:
            number = 1
            while lines := stream.readlines(size):
                yield _Block("".join(lines), file, number, len(lines))
                number, size = number + len(lines), _BLOCK


def parsed(lines: Iterable[str | bytes], source: Source, first_number: int | None = None) -> list[Object]:
    """The objects on the lines that are not blank."""
    objects = []
    for at, line in enumerate(lines):
        try:
            if text := line.strip():
                objects.append(_DECODER.decode(text if isinstance(text, str) else text.decode()))
                if not isinstance(objects[-1], dict):
                    raise ValueError("it is not an object")
        except (ValueError, RecursionError, ArithmeticError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else str(error)
            cause = "two objects, or other text after the first" if cause == "Extra data" else cause
            cause = "it starts an array" if text[:1] in ("[", b"[") else cause
            place = "a line" if first_number is None else f"line {first_number + at}"
            raise DataError(
                f"cannot read {place} of {source} as JSON Lines ({cause}); put one whole object on each line"
            ) from None
    return objects


def schema_of(shape: Shape, source: Source) -> pa.Schema:
    if not shape.fields:
        raise DataError(f"{source} has no columns; check that it is the right input")
    return pa.schema(list(shape.type))


def batch_of(objects: list[Object], schema: pa.Schema, source: Source) -> pa.RecordBatch:
    try:
        return pa.RecordBatch.from_struct_array(column_of(objects, pa.struct(list(schema))))
    except UnicodeEncodeError:
        raise DataError(f"{source} has half of a surrogate pair in a \\u escape; mend that value") from None


def write_json_lines(rows: Rows, path: Path) -> None:
    names = rows.schema.names
    with path.open("wb") as file:
        for batch in rows.batches:
            values = zip(*map(json_values, batch.columns), strict=True)
            file.write(JSON.encode_lines([dict(zip(names, row, strict=True)) for row in values]))
