"""Read users' frames, exactly once, into packed rows, and choose where and in how many shards the work runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from math import ceil

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from fuzzyspark.engine.flow import MAX_SHARDS, Flow, Parcel, counter
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.engine.rows import ROW, blocks, spaced
from fuzzyspark.engine.spark.flow import ClusterFlow
from fuzzyspark.engine.spark.frames import require_columns
from fuzzyspark.engine.spark.kinds import arrow_schema, require_carried
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.engine.wire import SCHEMA, encode
from fuzzyspark.errors import ConfigError, LimitError

MAX_VALUE_BYTES = 4_000_000
# The most that is matched in the driver, and the most that goes into a shard: rows, bytes to match, bytes in all.
LOCAL = (60_000, 8_000_000, 48_000_000)
LOCAL_PAIRS = 4_000_000
SHARD = (130_000, 12_000_000, 80_000_000)


def as_text(column: str, kind: T.DataType) -> str:
    """SQL for a column as a person would have typed it."""
    if isinstance(kind, T.BinaryType):
        return f"hex({column})"
    text = f"cast({column} as string)"
    if isinstance(kind, T.FloatType | T.DoubleType):
        plain = (
            f"if(contains({text}, 'E'), coalesce(cast(try_cast({text} as decimal(38,18)) as string), {text}), {text})"
        )
        return f"regexp_replace({plain}, '[.]0*$|(?<=[.][0-9]{{0,17}}[1-9])0+$', '')"
    return text


def _hashed(column: str, kind: T.DataType) -> str:
    """Arguments for xxhash64. It skips nulls, nested ones too, so where they stand is hashed as well."""
    text = f"cast({column} as string)"
    # Spark refuses to hash maps and variants, and hashes strings alike that a collation calls equal.
    if any(word in kind.simpleString() for word in ("map<", "variant", "collate")):
        return f"{text}, {column} is null"
    return f"{column}, {text}, {column} is null" if "<" in kind.simpleString() else f"{column}, {column} is null"


class Intake:
    """One frame on its way in. Its columns are renamed c0, c1 and so on, so users' names never reach SQL."""

    def __init__(self, frame: DataFrame, role: str, needed: Sequence[str] | None = None) -> None:
        if needed is not None:
            require_columns(frame, needed, role)
            if unneeded := [name for name in frame.columns if name not in needed]:
                plain = [f"c{index}" for index in range(len(frame.columns))]
                names = {
                    column: name for column, name in zip(plain, frame.columns, strict=True) if name not in unneeded
                }
                frame = frame.toDF(*plain).selectExpr(*names).toDF(*names.values())
        self.frame, self.role, self.fields = frame, role, list(frame.schema.fields)
        for field in self.fields:
            require_carried(field, role)
        self.columns = [f"c{index}" for index in range(len(self.fields))]
        self.derived: dict[str, str] = {}
        self.matched: dict[str, str] = {}
        self.first_row = 0  # in each partition; a store numbers new rows past those that it has

    def position(self, name: str) -> int:
        require_columns(self.frame, [name], self.role)
        found = [index for index, field in enumerate(self.fields) if field.name == name]
        if len(found) > 1:
            raise ConfigError(f"the {self.role} has {len(found)} columns called {name!r}; rename all but one")
        return found[0]

    def column(self, name: str) -> str:
        return self.columns[self.position(name)]

    def kind(self, name: str) -> T.DataType:
        return self.fields[self.position(name)].dataType

    def text(self, name: str) -> str:
        """The packed column that holds a user's column as text."""
        index = self.position(name)
        if isinstance(self.fields[index].dataType, T.StringType):
            return self.columns[index]
        return self.derive(f"t{index}", as_text(self.columns[index], self.fields[index].dataType))

    def texts_to_match(self, names: Sequence[str]) -> tuple[str, ...]:
        self.matched |= {self.text(name): name for name in names}
        return tuple(map(self.text, names))

    def sortable(self, name: str) -> str:
        kind = self.kind(name)
        return self.column(name) if isinstance(kind, T.AtomicType) and kind.typeName() != "variant" else self.text(name)

    def derive(self, name: str, sql: str) -> str:
        self.derived[name] = sql
        return name

    def prepared(self) -> DataFrame:
        content = ", ".join(map(_hashed, self.columns, (field.dataType for field in self.fields)))
        derived = [f"{sql} as {name}" for name, sql in self.derived.items()]
        numbered = [f"xxhash64({content}) as content", f"monotonically_increasing_id() + {self.first_row} as {ROW}"]
        return self.frame.toDF(*self.columns).selectExpr(*self.columns, *derived, *numbered)


def load(intakes: Mapping[str, Intake], scratch: Scratch, shards: int | None, exhaustive: bool) -> Flow:
    """A kept flow with the rows of each frame under its name, counted in `counts[name]`.

    Small tables are matched in the driver, unless `shards` is given.
    """
    frames = {name: intake.prepared() for name, intake in intakes.items()}
    packed = [
        frame.mapInArrow(partial(_pack, name, list(intakes[name].matched)), SCHEMA) for name, frame in frames.items()
    ]
    stored = ClusterFlow(packed[0] if len(packed) == 1 else packed[0].union(packed[1]), 1, scratch).keep()
    counts = stored.counts
    for name, intake in intakes.items():
        for column, shown in intake.matched.items():
            if counts[f"{name}_long_{column}"]:
                raise LimitError(
                    f"column {shown!r} of the {intake.role} holds a value of over {MAX_VALUE_BYTES:,} bytes, which is "
                    "the limit; match on a shortened copy of the column"
                )
    sizes = sum(counts[name] for name in intakes), counts["text_bytes"], counts["bytes"]
    busy = exhaustive and counts["left"] * counts["right" if "right" in intakes else "left"] > LOCAL_PAIRS
    local = shards is None and not busy and fits_driver(sizes)
    flow: Flow = LocalFlow(stored.only(*intakes).parcels()) if local else stored
    if local:
        stored.drop()
    else:
        stored.shards = shards or shards_for(sizes)
    if empty := [name for name in intakes if not counts[name]]:
        flow += flow.of(Parcel(0, name, arrow_schema(frames[name].schema).empty_table()) for name in empty)
    flow.counts = counts
    return flow


def fits_driver(sizes: Sequence[int]) -> bool:
    return all(size <= limit for size, limit in zip(sizes, LOCAL, strict=True))


def shards_for(sizes: Sequence[int]) -> int:
    needed = max(size / limit for size, limit in zip(sizes, SHARD, strict=True))
    return min(max(2 * ceil(needed / 2), 4), MAX_SHARDS)


def _pack(name: str, matched: list[str], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    def parcels() -> Iterator[Parcel]:
        counts = dict.fromkeys([name, "bytes", "text_bytes", *(f"{name}_long_{column}" for column in matched)], 0)
        for batch in spaced(batches):
            yield from blocks(name, batch)
            counts[name] += batch.num_rows
            counts["bytes"] += batch.nbytes
            for column in matched:
                lengths = pc.binary_length(batch[column])
                counts["text_bytes"] += pc.sum(lengths).as_py() or 0
                counts[f"{name}_long_{column}"] += (pc.max(lengths).as_py() or 0) > MAX_VALUE_BYTES
        yield counter(0, **counts)

    return encode(parcels())
