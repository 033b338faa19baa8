"""Seeded rows for the tests of stores. The fixtures are made from them too."""

import random
from collections import defaultdict

import pandas as pd
import pyarrow as pa

import fuzzyspark as fs
from fuzzyspark import io

ON = ["name", "street", "city"]
SCHEMA = pa.schema({"id": pa.int64(), **dict.fromkeys(ON, pa.string())})
_SYLLABLES = [a + b + c for a in "bdfghklmnprstvz" for b in "aeiou" for c in ("", "n", "r", "l")]


def _word(rng):
    return "".join(rng.choices(_SYLLABLES, k=3)).title()


def people(seed, count, first_id=0):
    rng = random.Random(seed)
    cities = [_word(rng) for _ in range(count // 20 + 2)]
    return [
        (first_id + at, f"{_word(rng)} {_word(rng)}", f"{rng.randrange(1, 300)} {_word(rng)} Road", rng.choice(cities))
        for at in range(count)
    ]


def retyped(rng, row, new_id=None):
    """The same person with one slip, or in capitals."""
    values, column = list(row[1:]), rng.randrange(3)
    text = values[column]
    at = rng.randrange(1, len(text))
    values[column] = text.upper() if rng.random() < 0.2 else text[:at] + "x" + text[at + 1 :]
    return (row[0] if new_id is None else new_id, *values)


def copies(seed, rows, count, first_id):
    rng = random.Random(seed)
    return [retyped(rng, rng.choice(rows), first_id + at) for at in range(count)]


def table(rows, schema=SCHEMA):
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def keys(values):
    return pa.table({"id": pa.array(values, pa.int64())})


def on_spark(spark, rows):
    """An Arrow table as a Spark frame."""
    from pyspark.sql.pandas.types import from_arrow_schema

    values = [tuple(row.values()) for row in rows.to_pylist()]
    return spark.createDataFrame(values, from_arrow_schema(rows.schema)).coalesce(2)


def listed(frame):
    """The rows of any kind of frame, as tuples."""
    if isinstance(frame, pd.DataFrame):
        frame = pa.Table.from_pandas(frame, preserve_index=False)
    if isinstance(frame, pa.Table):
        return [tuple(row.values()) for row in frame.to_pylist()]
    return list(map(tuple, frame.collect()))


def collected(result, order=("id",)):
    """The result's rows, after which it is released."""
    names = getattr(result, "column_names", None) or list(result.columns)
    rows = pd.DataFrame(listed(result), columns=names, dtype=object)
    fs.release(result)
    # Text stays as it is, since pandas 3 would turn its None into NaN.
    rows = rows.astype({name: rows[name].infer_objects().dtype for name in names if not _is_text(rows[name])})
    return rows.sort_values(list(order), ignore_index=True)


def _is_text(values):
    return any(isinstance(value, str) for value in values)


def stored_rows(index):
    return sorted(row[1:] for row in listed(index.rows))


def group_ids(result):
    return collected(result).set_index("id")["_group_id"].to_dict()


def members(ids):
    groups = defaultdict(set)
    for key, group in ids.items():
        groups[group].add(key)
    return {group: frozenset(held) for group, held in groups.items()}


def events(*state):
    return sorted(listed(fs.group_changes(*state)))


def commits(path):
    return len(list(path.glob("_delta_log/*.json")))


def all_bytes(path):
    return b"".join(file.read_bytes() for file in path.rglob("*") if file.is_file()).lower()


def delta_rows(path):
    """A store's table, as any reader of Delta sees it."""
    return io.read(None, io.Source(path=str(path), format="delta"))
