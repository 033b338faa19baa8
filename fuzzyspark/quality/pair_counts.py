"""Count a result's pairs and its right pairs by score, without ever listing a group's pairs.

The stages join by 62-bit hashes of the keys, and leave their findings in counters: FOUND and RIGHT by step, TRUE,
and of the labelled pairs, those that are KNOWN to the result and those that are UNKNOWN.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, firsts, mix, rank_in_run, runs, salted
from fuzzyspark.channels import ID, NUMBER
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter
from fuzzyspark.quality.labels import (
    BAD_LABELS,
    LABEL_ROWS,
    LABELS,
    LabelColumns,
    distinct_labels,
    refuse_bad_labels,
    send_labels,
)
from fuzzyspark.quality.layout import Layout
from fuzzyspark.quality.reading import (
    NO_STEP,
    RESULT,
    STEPS,
    UNREADABLE,
    Reader,
    ResultRows,
    by_step,
    refuse_unreadable,
    steps_of,
)

FOUND, RIGHT, TRUE, KNOWN, UNKNOWN = "found", "right", "true", "known", "unknown"
# A row's key, its reference row's or its group's, and the step of its score.
BY_KEY = Channel("rows_by_key", key=ID, other=ID, step=NUMBER)
BY_GROUP = Channel("rows_by_group", other=ID, step=NUMBER)  # with an `entity`, if that is known
BY_ENTITY = Channel("rows_by_entity", entity=ID)
HALF_JOINED = Channel("half_joined", right=ID, same=pa.bool_(), other=ID, step=NUMBER)


def pairs_by_step(steps: np.ndarray, *together: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the pairs of rows that agree on `together`: steps, and how many pairs have each as their lower one."""
    order = np.lexsort([-steps, *together])
    return steps[order], rank_in_run(*(ids[order] for ids in together))


@dataclass(frozen=True)
class PairCounter:
    layout: Layout
    reader: Reader
    shards: int

    def by_column(self, loaded: Flow, label: str) -> Counter[str]:
        """The label is a lookup's right reference key, or a grouping's true entity."""
        if self.layout.task == "lookup":
            return self._counts(loaded.then(partial(self._compare_keys, label)))
        return self._counts(loaded.then(partial(self._send_entities, label)).then(_count_groups))

    def by_table(self, loaded: Flow, columns: LabelColumns, labels: Reader, key: str | None) -> Counter[str]:
        """`key` is the result's column that the labels name rows by."""
        met = loaded.then(partial(self._send_both, columns, labels, key))
        if self.layout.task == "lookup":
            return self._counts(met.then(partial(_join_matches, columns.decision is not None)))
        joined = met.then(
            partial(_join_entities, self.shards) if columns.entities else partial(_join_left, self.shards)
        )
        return self._counts(joined.then(_count_groups if columns.entities else partial(_join_right, columns)))

    def _counts(self, flow: Flow) -> Counter[str]:
        counted = flow.keep()
        refuse_unreadable(counted, self.layout)
        if examples := counted.collect(BAD_LABELS):
            refuse_bad_labels(examples[BAD_LABELS])
        return counted.counts

    def _scored(self, rows: ResultRows) -> pa.Table:
        """A canonical row stays in its group at any threshold."""
        grouping = self.layout.task == "group"
        other = rows.ids(self.layout.added["_key_out"] if grouping else self.layout.reference_key)
        steps = np.where(rows.matched, steps_of(rows.score), STEPS if grouping else NO_STEP)
        return pa.table({"other": other, "step": steps})

    def _compare_keys(self, label: str, shard: int, parts: Parts) -> Iterator[Parcel]:
        rows = ResultRows(self.layout, self.reader, parts[RESULT])
        other, steps = (column.to_numpy() for column in self._scored(rows).columns)
        labelled = self.reader.filled(rows.table, [label])
        counts = by_step(FOUND, steps) | by_step(RIGHT, steps[labelled & (other == rows.ids(label))])
        yield counter(shard, **counts, **{TRUE: (labelled & rows.first).sum(), UNREADABLE: rows.unreadable})

    def _send_entities(self, label: str, shard: int, parts: Parts) -> Iterator[Parcel]:
        rows = ResultRows(self.layout, self.reader, parts[RESULT])
        scored = self._scored(rows).append_column("entity", [rows.ids(label)])
        scored = scored.filter(self.reader.filled(rows.table, [label]))
        yield from BY_GROUP.by_id(scored, "other", self.shards)
        yield from BY_ENTITY.by_id(scored.select(["entity"]), "entity", self.shards)
        yield counter(shard, **{UNREADABLE: rows.unreadable})

    def _send_both(
        self, columns: LabelColumns, labels: Reader, key: str | None, shard: int, parts: Parts
    ) -> Iterator[Parcel]:
        if RESULT in parts:
            rows = ResultRows(self.layout, self.reader, parts[RESULT])
            yield from BY_KEY.by_id(self._scored(rows).append_column("key", [rows.ids(key)]), "key", self.shards)
            yield counter(shard, **{UNREADABLE: rows.unreadable})
        if LABEL_ROWS in parts:
            unordered = self.layout.task == "group" and not columns.entities
            yield from send_labels(columns, labels, unordered, parts[LABEL_ROWS], self.shards)


def _join_matches(labelled_only: bool, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A lookup's labels against its matches."""
    pairs, bad = distinct_labels(parts[LABELS])
    left, right, same = (np.asarray(column) for column in pairs.columns)
    key, other, steps = (parts[BY_KEY][name].to_numpy() for name in ("key", "other", "step"))
    matches = salted(mix(key), other)
    order = np.lexsort([-steps, matches])
    order = order[firsts(matches[order])]
    hits = np.append(steps[order], NO_STEP)[find(salted(mix(left), right), matches[order])]
    yield _judged(shard, hits, same, find(left, key) >= 0)
    yield counter(shard, **by_step(FOUND, hits if labelled_only else steps[order]))
    yield BAD_LABELS.at(shard, bad)


def _join_left(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    pairs, bad = distinct_labels(parts[LABELS])
    rows = parts[BY_KEY]
    other, steps = _groups_of(pairs["left"], rows)
    half = pairs.select(["right", "same"]).append_column("other", [other]).append_column("step", [steps])
    yield from HALF_JOINED.by_id(half, "right", shards)
    yield from BY_GROUP.by_id(rows.select(["other", "step"]), "other", shards)
    yield BY_KEY.at(shard, rows)
    yield BAD_LABELS.at(shard, bad)


def _join_right(columns: LabelColumns, shard: int, parts: Parts) -> Iterator[Parcel]:
    half = parts[HALF_JOINED]
    ours, our_steps = half["other"].to_numpy(), half["step"].to_numpy()
    theirs, their_steps = _groups_of(half["right"], parts[BY_KEY])
    hits = np.where(ours == theirs, np.minimum(our_steps, their_steps), NO_STEP)
    yield _judged(shard, hits, np.asarray(half["same"]), (ours >= 0) & (theirs >= 0))
    other, steps = (parts[BY_GROUP][name].to_numpy() for name in ("other", "step"))
    yield counter(shard, **(by_step(FOUND, hits) if columns.decision else by_step(FOUND, *pairs_by_step(steps, other))))
    yield BAD_LABELS.at(shard, parts[BAD_LABELS])


def _join_entities(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """The true pairs of a labelled row that the result lacks count as missed."""
    labels, _ = distinct_labels(parts[LABELS])
    other, steps = _groups_of(labels["left"], parts[BY_KEY])
    rows = pa.table({"other": other, "step": steps, "entity": labels["right"]})
    yield from BY_GROUP.by_id(rows.filter(other >= 0), "other", shards)
    yield from BY_ENTITY.by_id(rows.select(["entity"]), "entity", shards)
    yield counter(shard, **{KNOWN: (other >= 0).sum(), UNKNOWN: (other < 0).sum()})


def _count_groups(shard: int, parts: Parts) -> Iterator[Parcel]:
    other, steps, entity = (parts[BY_GROUP][name].to_numpy() for name in ("other", "step", "entity"))
    _, sizes = runs(np.sort(parts[BY_ENTITY]["entity"].to_numpy()))
    counts = by_step(FOUND, *pairs_by_step(steps, other)) | by_step(RIGHT, *pairs_by_step(steps, other, entity))
    yield counter(shard, **counts, **{TRUE: (sizes * (sizes - 1) // 2).sum()})


def _groups_of(keys: pa.ChunkedArray, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The group and step of each key, or -1."""
    found = find(keys.to_numpy(), rows["key"].to_numpy())
    return np.append(rows["other"].to_numpy(), -1)[found], np.append(rows["step"].to_numpy(), NO_STEP)[found]


def _judged(shard: int, hits: np.ndarray, same: np.ndarray, known: np.ndarray) -> Parcel:
    totals = {TRUE: same.sum(), KNOWN: known.sum(), UNKNOWN: (~known).sum()}
    return counter(shard, **by_step(RIGHT, hits[same]), **totals)
