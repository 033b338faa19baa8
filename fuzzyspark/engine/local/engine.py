"""The local engine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import chunks, runs
from fuzzyspark.engine import is_spark_frame
from fuzzyspark.engine.base import Engine, output_of, shards_for
from fuzzyspark.engine.flow import Channel, Flow, LastStage, Parcel, Parts
from fuzzyspark.engine.intake import Column, Intake, require_columns
from fuzzyspark.engine.local.flow import LocalFlow
from fuzzyspark.engine.local.libraries import ARROW, Library, Series, library_of
from fuzzyspark.engine.local.spill import Workspace, held, releasing
from fuzzyspark.engine.local.threads import as_ready, cores
from fuzzyspark.engine.output import Output
from fuzzyspark.engine.packing import Size
from fuzzyspark.engine.rows import BLOCK_BITS, PARTITION_BITS, ROW
from fuzzyspark.engine.values import as_text, as_type, plain_type
from fuzzyspark.errors import ConfigError
from fuzzyspark.settings import Frame, Place

ROWS_FOR_A_CORE = 4_000  # with fewer, threads cost more than they save
PARTITION_ROWS, PARTITION_BYTES = 1 << 16, 16_000_000
_RESULT = Channel("result")


@dataclass(frozen=True)
class Origin:
    """Where a column came from."""

    library: Library
    frame: Frame
    series: Series
    values: pa.ChunkedArray
    by_reference: bool


class LocalEngine(Engine):
    """Gives back frames of one `library`, and takes those of any."""

    name = "local"

    def __init__(self, library: Library = ARROW, scratch: Place | None = None, memory: str | None = None) -> None:
        self.library, self.workspace = library, Workspace(scratch, memory)

    def intake(
        self, frame: Frame, role: str, needed: Sequence[str] | None = None, *, pass_through: bool = False
    ) -> Intake:
        if is_spark_frame(frame):
            raise ConfigError(f"the {role} is a Spark DataFrame, but the input is not; give both to Spark, or neither")
        library = library_of(frame, role)
        columns = library.columns(frame)
        require_columns([name for name, _ in columns], needed or (), role)
        # An Arrow table travels as it is, for nothing, and may be larger than memory.
        by_reference = pass_through and library is self.library and library is not ARROW
        fields = []
        for name, series in columns:
            if needed is None or name in needed:
                origin = Origin(library, frame, series, library.to_arrow(series), by_reference)
                fields.append(Column(name, plain_type(origin.values.type, dictionaries=pass_through), origin))
        intake = Intake(frame, role, fields)
        intake.packer.by_reference = by_reference
        return intake

    def _packed(self, intakes: Mapping[Channel, Intake]) -> Flow:
        tasks = [
            partial(_pack, channel, intake, partition, rows)
            for channel, intake in intakes.items()
            for partition, rows in enumerate(_partitions(intake))
        ]
        return self.flow().made_by(tasks).keep()

    def _placed(self, packed: Flow, shards: int | None, pairs: int) -> Flow:
        size = Size.of(packed)
        packed.shards = shards or shards_for(size, min(cores(), size.rows // ROWS_FOR_A_CORE or 1))
        return packed

    def flow(self, parcels: Iterable[Parcel] = (), shards: int = 1) -> LocalFlow:
        return LocalFlow(parcels, shards, self.workspace)

    def collect(self, frame: Frame, role: str, needed: Sequence[str] | None = None, *, limit: int) -> pa.Table:
        intake = self.intake(frame, role, needed)
        return _values(intake, slice(0, limit)).rename_columns(intake.names)

    def frame(self, flow: Flow, stage: LastStage, output: Output) -> Frame:
        tables = [parcel.table for parcel in flow.then(partial(_finish, stage)).only(_RESULT).parcels()]
        if not tables:
            return self.empty(output)
        if ROW not in tables[0].column_names or flow.shards == 1:
            return self._frame(pa.concat_tables(tables), output)
        pieces = _in_row_order(tables)
        if self.library is ARROW:  # making a table checks each of its chunks, which would bring them all into memory
            return held((self._frame(piece, output) for piece in pieces), self.empty(output).schema, self.workspace)
        return self._frame(held(pieces, tables[0].schema, self.workspace), output)

    def small_frame(self, table: pa.Table, output: Output | None = None) -> Frame:
        return self._frame(table, output or output_of(table))

    def empty(self, output: Output) -> Frame:
        types = [pa.int64() if _is_by_reference(each) else each.type for each in output.columns]
        return self._frame(pa.table([pa.array([], kind) for kind in types], names=[""] * len(types)), output)

    def in_order_of(self, result: Frame, intake: Intake, key: str) -> Frame:
        library, values = self.library, intake.field(key).native.values
        if len(values) != len(result):
            return result
        given, columns = as_text(values), dict(library.columns(result))
        found = pa.chunked_array([pc.index_in(given, value_set=as_text(library.to_arrow(columns[key])))])
        if found.null_count:
            return result
        rows = pa.chunked_array([np.arange(len(found))])
        in_order = np.array_equal(found.to_numpy(), rows.to_numpy())
        if library is ARROW:
            return result if in_order else result.take(found)
        own = {each.name: library.take(each.native.series, rows) for each in intake.fields}
        added = {name: library.take(series, found) for name, series in columns.items() if name not in own}
        return library.with_labels(library.frame([*own, *added], [*own.values(), *added.values()]), intake.frame, rows)

    def _frame(self, table: pa.Table, output: Output) -> Frame:
        columns = [self._series(table.column(index), each) for index, each in enumerate(output.columns)]
        frame = self.library.frame([each.name for each in output.columns], columns)
        if output.own and _is_by_reference(output.own[0]):
            return self.library.with_labels(frame, output.own[0].native.frame, table.column(0))
        return frame

    def _series(self, values: pa.ChunkedArray, column: Column) -> Series:
        origin = column.native
        if _is_by_reference(column):
            return self.library.take(origin.series, values)
        like = origin.series if isinstance(origin, Origin) and origin.library is self.library else None
        return self.library.from_arrow(as_type(values, column.type), like)


def _is_by_reference(column: Column) -> bool:
    return isinstance(column.native, Origin) and column.native.by_reference


def _partitions(intake: Intake) -> list[slice]:
    columns = [each.native.values for each in intake.fields]
    rows, size = len(columns[0]) if columns else 0, sum(values.nbytes for values in columns)
    step = max(min(PARTITION_ROWS, rows * PARTITION_BYTES // max(size, 1)), 1)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def _values(intake: Intake, rows: slice) -> pa.Table:
    columns = [as_type(each.native.values[rows], each.type) for each in intake.fields]
    return pa.table(columns, names=intake.columns).combine_chunks()


def _pack(channel: Channel, intake: Intake, partition: int, rows: slice) -> Iterator[Parcel]:
    positions = np.arange(rows.start, rows.stop, dtype=np.int64)
    numbers = (partition << PARTITION_BITS) + intake.first_row + positions - rows.start
    table = _values(intake, rows).append_column(ROW, [numbers]).append_column("position", [positions])
    return intake.packer.parcels(channel, [table])


def _finish(stage: LastStage, shard: int, parts: Parts) -> Iterator[Parcel]:
    return (_RESULT.at(shard, table) for table in stage(parts))


def _in_row_order(tables: Sequence[pa.Table]) -> Iterator[pa.Table]:
    """Each table holds blocks of rows in order, and the shards were dealt the blocks in turn."""
    pieces, total_bytes = [], 0
    for table in releasing(tables):
        total_bytes += table.nbytes
        blocks = table[ROW].to_numpy() >> BLOCK_BITS
        pieces += [(blocks[start], table.slice(start, size)) for start, size in zip(*runs(blocks), strict=True)]
    ordered = [piece for _, piece in sorted(pieces, key=lambda piece: piece[0])]
    row_size = total_bytes // max(sum(map(len, tables)), 1) + 1
    parts = chunks(np.array(list(map(len, ordered)), np.int64) * row_size, PARTITION_BYTES)
    return as_ready(pa.concat_tables(ordered[part]).combine_chunks for part in parts)
