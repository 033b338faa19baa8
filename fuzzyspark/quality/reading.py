"""Read packed rows by their users' column names, and a result's rows by what its columns mean."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.api.results import run_behind
from fuzzyspark.engine import engine_for
from fuzzyspark.engine.base import Engine
from fuzzyspark.engine.flow import Channel, Flow
from fuzzyspark.engine.intake import Intake
from fuzzyspark.engine.values import TEXT, Values, as_text, is_filled, row_hashes
from fuzzyspark.errors import DataError
from fuzzyspark.pipeline.records import hash_ids
from fuzzyspark.quality.layout import Layout
from fuzzyspark.settings import Frame

RESULT = Channel("result_rows", row=pa.int64(), content=pa.int64())
STEPS = 100  # scores are counted in hundredths
NO_STEP = -1
UNREADABLE = "unreadable"  # counts the matches whose score is no number from 0 to 1
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_ROUNDING = 1e-9  # 0.29 * 100 is under 29


@dataclass(frozen=True)
class Reader:
    """Some of a table's columns. A column of None is all null."""

    packed: Mapping[str, str]
    left_in_frame: Mapping[str, pa.ChunkedArray]  # the values of columns that were packed as positions

    @staticmethod
    def of(intake: Intake, names: Iterable[str | None]) -> "Reader":
        packed = {name: intake.column(name) for name in names if name is not None}
        by_reference = packed if intake.packer.by_reference else ()
        return Reader(packed, {name: intake.field(name).native.values for name in by_reference})

    def values(self, table: pa.Table, name: str | None) -> pa.ChunkedArray:
        if name is None:
            return pa.chunked_array([pa.nulls(len(table), TEXT)])
        values = table[self.packed[name]]
        return self.left_in_frame[name].take(values) if name in self.left_in_frame else values

    def text(self, table: pa.Table, name: str | None) -> pa.Array:
        """As a run compares it, which is also how decisions name a key."""
        return as_text(self.values(table, name))

    def joined(self, table: pa.Table, names: Sequence[str]) -> pa.Array:
        """The text of a value that is made of any number of columns."""
        texts = [self.text(table, name) for name in names] or [self.text(table, None)]
        if len(texts) == 1:
            return texts[0]
        return pc.utf8_trim(pc.binary_join_element_wise(*texts, pa.scalar(" ", TEXT), null_handling="replace"), " ")

    def filled(self, table: pa.Table, names: Sequence[str]) -> np.ndarray:
        return np.any([is_filled(self.values(table, name)) for name in names], axis=0)

    def number(self, table: pa.Table, name: str | None) -> np.ndarray:
        """NaN for what is no number. A result that was read from CSV or Excel is all text."""
        if name is None:
            return np.full(len(table), np.nan)
        values = self.values(table, name)
        if not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
            text = pc.utf8_trim_whitespace(as_text(values))
            values = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, pa.scalar(None, TEXT))
        return np.asarray(values.cast(pa.float64(), safe=False).fill_null(np.nan))


@dataclass(frozen=True)
class ResultRows:
    """Some packed rows of a result."""

    layout: Layout
    reader: Reader
    table: pa.Table

    def text(self, default_name: str) -> pa.Array:
        return self.reader.text(self.table, self.layout.added.get(default_name))

    def number(self, default_name: str) -> np.ndarray:
        return self.reader.number(self.table, self.layout.added.get(default_name))

    def ids(self, name: str | None) -> np.ndarray:
        return ids_of(self.reader.text(self.table, name))

    @cached_property
    def keys(self) -> Sequence[Values]:
        """A grouping's `_key_in` and `_key_out` as text, unless they are whole numbers of one type."""
        columns = [self.reader.values(self.table, self.layout.added.get(name)) for name in ("_key_in", "_key_out")]
        plain = all(pa.types.is_integer(each.type) and each.type == columns[0].type for each in columns)
        return columns if plain else list(map(as_text, columns))

    @cached_property
    def score(self) -> np.ndarray:
        return self.reader.number(self.table, self.layout.score)

    @cached_property
    def matched(self) -> np.ndarray:
        """Whether each row has a match: a reference row, or a canonical row other than itself."""
        if self.layout.task == "group":
            return as_mask(pc.not_equal(*self.keys))
        return as_mask(pc.coalesce(pc.not_equal(self.text("_Match"), "none"), pa.array(self.score > 0)))

    @cached_property
    def first(self) -> np.ndarray:
        """True once for each input row."""
        return ~(self.number("_Rank") > 1)

    @property
    def unreadable(self) -> int:
        return int((self.matched & (steps_of(self.score) == NO_STEP)).sum())


@contextmanager
def engine_of(result: Frame) -> Iterator[Engine]:
    """The engine of the result's run, which knows where to keep things, or a new one. It keeps nothing afterwards."""
    run = run_behind(result)
    engine = run.engine if run else engine_for(result, role="result")
    with engine.temporarily():
        yield engine


def result_reader(intake: Intake, names: Iterable[str | None]) -> Reader:
    """For rows that are yet to be loaded, so the engine can spell out the nested values that Arrow cannot."""
    packed = Reader.of(intake, names).packed
    nested = {name: intake.text(name) for name in packed if pa.types.is_nested(intake.field(name).type)}
    return Reader({**packed, **nested}, {})


def refuse_unreadable(counted: Flow, layout: Layout) -> None:
    if counted.counts[UNREADABLE]:
        raise DataError(
            f"column {layout.score!r} holds values that are not numbers from 0 to 1; pass the result as it was written"
        )


def steps_of(scores: np.ndarray) -> np.ndarray:
    """The highest threshold, in hundredths, that each score meets."""
    valid = (scores >= 0) & (scores <= 1 + _ROUNDING)
    return np.where(valid, np.floor(np.where(valid, scores, 0) * STEPS + _ROUNDING), NO_STEP).astype(np.int64)


def by_step(name: str, steps: np.ndarray, weights: np.ndarray | None = None) -> dict[str, int]:
    """Counters for a histogram, which `histogram` reads."""
    counts = np.zeros(STEPS + 2, np.int64)  # the last is for NO_STEP
    np.add.at(counts, steps, 1 if weights is None else weights)
    return {f"{name}_{step}": count for step, count in enumerate(counts[:-1].tolist()) if count}


def histogram(counts: Mapping[str, int], name: str) -> list[int]:
    return [counts.get(f"{name}_{step}", 0) for step in range(STEPS + 1)]


def ids_of(*texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """An id for each text, or each row of several, by which it can be sent to a shard and joined."""
    return hash_ids(row_hashes(texts, len(texts[0])))


def as_mask(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.asarray(values.fill_null(False), bool)
