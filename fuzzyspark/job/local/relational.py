"""Union and exact join on Arrow tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.engine.values import is_text, plain_type
from fuzzyspark.errors import NeedsSpark
from fuzzyspark.job.local.rows import as_spark_text, comparable, find, sort_order, take
from fuzzyspark.job.sections import Join, Union
from fuzzyspark.job.terms import Ordering

Tables = Mapping[str, pa.Table]
_JOIN_TYPES = {"left": "left outer", "required": "left outer", "inner": "inner", "full": "full outer"}


def union(step: Union, tables: Tables) -> pa.Table:
    inputs = [tables[name] for name in step.from_]
    columns = {}
    for name in step.united({name: tables[name].column_names for name in step.from_}):
        places = [(rows, find(name, rows.column_names)) for rows in inputs]
        parts = [pa.nulls(len(rows)) if at is None else rows.column(at) for rows, at in places]
        columns[name] = _stacked(name, parts)
    if step.origin:
        columns[step.origin] = pa.chunked_array([pa.repeat(name, len(tables[name])) for name in step.from_])
    return pa.table(columns)


def join(step: Join, tables: Tables) -> pa.Table:
    rows, reference = tables[step.from_], tables[step.reference]
    copied = step.copied(rows.column_names, reference.column_names)
    if step.first and copied:
        reference = take(reference, sort_order((reference[name], Ordering(name)) for name in copied))
    keys = [_codes(ours, rows[ours], reference[theirs], step.nulls_match) for ours, theirs in step.pairs.items()]
    names = [f"key{at}" for at in range(len(keys))]
    left = pa.table([*(key[: len(rows)] for key in keys), np.arange(len(rows))], names=[*names, "left"])
    right = pa.table([*(key[len(rows) :] for key in keys), np.arange(len(reference))], names=[*names, "right"])
    if step.first:
        right = right.group_by(names).aggregate([("right", "min")]).select([*names, "right_min"])
        right = right.rename_columns([*names, "right"])
    if step.how == "anti":
        return take(rows, left.join(right, names, join_type="left anti").sort_by("left")["left"])
    pairs = left.join(right, names, join_type=_JOIN_TYPES[step.how])
    pairs = pairs.sort_by([("left", "ascending"), ("right", "ascending")])
    if step.how == "required":
        step.require_matched(pairs["right"].null_count)
    columns = take(rows, pairs["left"]).columns + take(reference.select(list(copied)), pairs["right"]).columns
    return pa.table(columns, names=[*rows.column_names, *copied.values()])


def _codes(name: str, ours: pa.ChunkedArray, theirs: pa.ChunkedArray, nulls_match: bool) -> pa.ChunkedArray:
    """A number for each value of both sides, equal where the values are. A null code joins with nothing."""
    sides = [comparable(ours, name), comparable(theirs, name)]
    # Spark has rules of its own for text against numbers, and for NaN and negative zero.
    if len({is_text(side.type) for side in sides}) > 1 or any(pa.types.is_floating(side.type) for side in sides):
        raise NeedsSpark(f"joining {name!r}, of type {ours.type}, with a column of type {theirs.type} needs Spark")
    values = _stacked(name, sides)
    return pc.index_in(values, value_set=pc.unique(values), skip_nulls=not nulls_match)


def _stacked(name: str, parts: Sequence[pa.Array | pa.ChunkedArray]) -> pa.ChunkedArray:
    """One column of all the parts. If one is text all are, so that `007` survives."""
    kinds = {plain_type(part.type) for part in parts} - {pa.null()}
    if len(kinds) <= 1:
        common = next(iter(kinds), pa.null())
    elif all(map(pa.types.is_signed_integer, kinds)):
        common = max(kinds, key=lambda kind: kind.bit_width)
    elif any(map(is_text, kinds)):
        common, parts = pa.large_string(), [as_spark_text(part, name) for part in parts]
    else:
        raise NeedsSpark(f"{name!r} has the types {' and '.join(sorted(map(str, kinds)))}; uniting them needs Spark")
    return pa.concat_tables(pa.table([part.cast(common)], names=[name]) for part in parts).column(0)
