"""What an engine does for the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from typing import ClassVar, Literal

import pyarrow as pa

from fuzzyspark.engine.flow import Channel, Flow, LastStage, Parcel
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.output import Output
from fuzzyspark.engine.packing import MAX_VALUE_BYTES, Size, too_long
from fuzzyspark.engine.rows import ROW
from fuzzyspark.errors import LimitError
from fuzzyspark.settings import MAX_SHARDS, Frame

SHARD = Size(rows=130_000, text_bytes=12_000_000, bytes=80_000_000)  # the most that goes into one


class Engine(ABC):
    """One run's way in and out. It owns what the run's flows keep, until `release`."""

    name: ClassVar[Literal["local", "spark"]]

    @abstractmethod
    def intake(
        self, frame: Frame, role: str, needed: Sequence[str] | None = None, *, pass_through: bool = False
    ) -> Intake:
        """A frame, or just its `needed` columns. This reads no rows. `role` names the frame in messages.

        With `pass_through`, stages may only move the user's columns about, and must read them through `Intake.text`
        and `Intake.sortable`. The local engine then leaves the values in their frame until the end.
        """

    def load(self, intakes: Mapping[Channel, Intake], shards: int | None = None, *, all_pairs: bool = False) -> Flow:
        """Read each frame, exactly once, into a kept flow of packed rows on its channel, which `Flow.count` counts.

        The flow has as many shards as suit its `Size`, and the work of comparing `all_pairs` if that is to be done.
        """
        packed = self._packed(intakes)
        counts = packed.counts
        for channel, intake in intakes.items():
            for column, name in intake.packer.matched.items():
                if counts[too_long(channel, column)]:
                    raise LimitError(
                        f"column {name!r} of the {intake.role} holds a value of over {MAX_VALUE_BYTES:,} bytes, which "
                        "is the limit; match on a shortened copy of the column"
                    )
        sizes = [packed.count(channel) for channel in intakes]
        flow = self._placed(packed, shards, sizes[0] * sizes[-1] if all_pairs else 0)
        if empty := [channel for channel in intakes if not packed.count(channel)]:
            flow += flow.of(channel.at(0, self.packed_schema(intakes[channel]).empty_table()) for channel in empty)
        flow.counts = counts
        return flow

    def packed_schema(self, intake: Intake) -> pa.Schema:
        own = [(column, each.type) for column, each in zip(intake.columns, intake.fields, strict=True)]
        given = [(name, pa.string()) for name in intake.packer.given]
        schema = pa.schema([*own, *given, (ROW, pa.int64()), ("position", pa.int64())])
        return intake.packer.packed(schema.empty_table()).schema

    @abstractmethod
    def _packed(self, intakes: Mapping[Channel, Intake]) -> Flow:
        """A kept flow of what the intakes' packers make."""

    @abstractmethod
    def _placed(self, packed: Flow, shards: int | None, pairs: int) -> Flow:
        """The same parcels, where the work is to be done and with its number of shards."""

    @abstractmethod
    def flow(self, parcels: Iterable[Parcel] = (), shards: int = 1) -> Flow:
        """A flow of a few parcels from the driver, whose stages run on all of this engine's cores or machines."""

    @abstractmethod
    def collect(self, frame: Frame, role: str, needed: Sequence[str] | None = None, *, limit: int) -> pa.Table:
        """The first rows of a frame, or of its `needed` columns, in the driver and under their own names."""

    @abstractmethod
    def frame(self, flow: Flow, stage: LastStage, output: Output) -> Frame:
        """Deliver the parcels and turn them into a frame. The stage's tables have the output's columns, in order."""

    @abstractmethod
    def small_frame(self, table: pa.Table, output: Output | None = None) -> Frame:
        """A table from the driver as a frame, with its own columns or in place of those of an `output`."""

    def empty(self, output: Output) -> Frame:
        types = [(f"c{index}", each.type) for index, each in enumerate(output.columns)]
        return self.small_frame(pa.schema(types).empty_table(), output)

    def in_order_of(self, result: Frame, intake: Intake, key: str) -> Frame:
        """A result that has the rows of an input and no others, with that input's order, labels and own values."""
        return result

    def trim(self, *spared: Flow | None) -> None:  # noqa: B027
        """Free what has been kept, except the `spared` flows and what this engine's frames are read from."""

    def release(self) -> None:  # noqa: B027
        """Free all that has been kept."""

    @contextmanager
    def temporarily(self) -> Iterator[None]:
        """What is kept inside the block is freed at its end."""
        yield


def output_of(table: pa.Table) -> Output:
    return Output([Column(each.name, each.type) for each in table.schema])


def shards_for(size: Size, step: int) -> int:
    """Enough shards that none holds too much, in a multiple of `step`."""
    needed = max(held / limit for held, limit in zip(size, SHARD, strict=True))
    return min(step * max(ceil(needed / step), 1), MAX_SHARDS)
