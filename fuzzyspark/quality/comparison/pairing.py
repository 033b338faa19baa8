"""The first two stages of a comparison, which put each row's old and new answers side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find, firsts
from fuzzyspark.engine.flow import Channel, Parcel, Parts, counter, shard_of
from fuzzyspark.engine.values import TEXT, is_filled
from fuzzyspark.quality.reading import Reader, ids_of

KEY_SEPARATOR = "\x1f"  # between the parts of a composite key
MAX_SHOWN_LENGTH = 300
SAMPLE_SIZE = 500

OLD, NEW, REFERENCE = Channel("old"), Channel("new"), Channel("reference")
# What the later stages give: every row whose answer differs, and a random sample of the disagreements.
CHANGES = Channel("changes", key=TEXT, old=TEXT, new=TEXT, change=TEXT)
SAMPLE = Channel("sample", lot=pa.uint64())


@dataclass(frozen=True)
class Compared:
    """One table and its columns. `answer` is a row's group or its match, and `shown` goes on the page."""

    channel: Channel
    reader: Reader
    keys: Sequence[str]
    shown: Sequence[str]
    answer: str | None = None
    score: str | None = None
    rank: str | None = None

    def key(self, rows: pa.Table) -> pa.Array:
        parts = [self.reader.text(rows, name) for name in self.keys]
        return pc.binary_join_element_wise(*parts, pa.scalar(KEY_SEPARATOR, TEXT), null_handling="replace")

    def values(self, rows: pa.Table) -> dict[str, pa.Array]:
        cut = (pc.utf8_slice_codeunits(self.reader.text(rows, name), 0, MAX_SHOWN_LENGTH) for name in self.shown)
        return {f"{self.channel.name}{index}": values for index, values in enumerate(cut)}

    def answers(self, rows: pa.Table) -> pa.Table:
        answer = self.reader.text(rows, self.answer)
        columns = {
            "key": self.key(rows),
            "answer": pc.if_else(is_filled(answer), answer, pa.scalar(None, TEXT)),
            "score": np.nan_to_num(self.reader.number(rows, self.score), nan=-1),
            "rank": np.nan_to_num(self.reader.number(rows, self.rank)),
        }
        return pa.table(columns | self.values(rows))


def send_by_key(results: Sequence[Compared], shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    for result in results:
        if result.channel in parts:
            answers = result.answers(parts[result.channel])
            blank = pc.equal(pc.utf8_trim(answers["key"], f" {KEY_SEPARATOR}"), "").to_numpy()
            yield counter(shard, **{f"{result.channel.name}_blank_keys": blank.sum()})
            yield from send_by(result.channel, answers, "key", shards)


def send_by(channel: Channel, table: pa.Table, column: str, shards: int) -> Iterator[Parcel]:
    return channel.scatter(table, shard_of(ids_of(table[column]), shards), shards)


def paired(shard: int, parts: Parts) -> tuple[pa.Table, Parcel]:
    """For each key that both sides have: `old`, `new`, the new `score` and the values to show. Also their counts."""
    old, new = _best_answers(parts[OLD]), _best_answers(parts[NEW])
    keys = codes(pa.chunked_array([*old["key"].chunks, *new["key"].chunks], TEXT))
    found = find(keys[len(old) :], keys[: len(old)])
    theirs, ours = old.take(found[found >= 0]), new.filter(found >= 0)
    counts = {"rows": len(ours), "only_old": len(old) - len(ours), "only_new": len(new) - len(ours)}
    counts |= {"old_repeats": len(parts[OLD]) - len(old), "new_repeats": len(parts[NEW]) - len(new)}
    columns = {"key": ours["key"], "old": theirs["answer"], "new": ours["answer"], "score": ours["score"]}
    for channel, table in ((OLD, theirs), (NEW, ours)):
        columns |= {name: table[name] for name in table.column_names if name.startswith(channel.name)}
    return pa.table(columns), counter(shard, **counts)


def codes(texts: pa.ChunkedArray) -> np.ndarray:
    """A number for each distinct text, null included."""
    return pc.dictionary_encode(texts.combine_chunks(), null_encoding="encode").indices.to_numpy().astype(np.int64)


def changes(shard: int, rows: pa.Table, change: np.ndarray) -> Parcel:
    """The rows whose `change` is not empty."""
    table = rows.select(["key", "old", "new"]).append_column("change", pa.array(change.tolist(), TEXT))
    return CHANGES.at(shard, table.filter(change != "").sort_by("key"))


def sampled(table: pa.Table) -> pa.Table:
    """The rows with the lowest `lot`. The lowest of several such samples are a sample of the whole."""
    return table.take(np.argsort(table["lot"].to_numpy(), kind="stable")[:SAMPLE_SIZE])


def merge_samples(shard: int, parts: Parts) -> Iterator[Parcel]:
    yield SAMPLE.at(shard, sampled(parts[SAMPLE]))


def _best_answers(answers: pa.Table) -> pa.Table:
    """One row for each key: a lookup may give several matches for an input row."""
    keys = codes(answers["key"])
    order = [("code", "ascending"), ("rank", "ascending"), ("score", "descending"), ("answer", "ascending")]
    positions = pc.sort_indices(answers.append_column("code", [keys]), order).to_numpy()
    return answers.take(positions[firsts(keys[positions])]).combine_chunks()
