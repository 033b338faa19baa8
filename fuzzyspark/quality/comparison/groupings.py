"""Two groupings: which groups were merged or split, and how many pairs of rows both put together.

A piece is the rows that are together in both. An old group of several pieces was split; a new one was merged.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import firsts, hash_strings, mix, rank_in_run, runs
from fuzzyspark.engine.flow import Channel, Parcel, Parts, counter
from fuzzyspark.engine.values import TEXT
from fuzzyspark.quality.comparison.pairing import (
    KEY_SEPARATOR,
    NEW,
    SAMPLE,
    changes,
    codes,
    paired,
    sampled,
    send_by,
)
from fuzzyspark.quality.comparison.thresholds import score_counts
from fuzzyspark.quality.pair_counts import pairs_by_step
from fuzzyspark.quality.reading import steps_of

PAIRED = Channel("paired", key=TEXT, old_group=TEXT, new_group=TEXT)
_BEST_FIRST = [("score", "descending"), ("key", "ascending")]


def gather_old_groups(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows, counts = paired(shard, parts)
    alone = pc.utf8_replace_slice(rows["key"], 0, 0, KEY_SEPARATOR)  # a row with no group is one by itself
    for side in ("old", "new"):
        rows = rows.append_column(f"{side}_group", pc.coalesce(rows[side], alone))
    yield counts
    yield from send_by(PAIRED, rows, "old_group", shards)


def find_splits(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    pieces = _Pieces(parts[PAIRED], "old_group", "new_group")
    rows, sizes = pieces.rows, np.bincount(pieces.group)
    yield counter(shard, old_groups=len(sizes), old_pairs=rank_in_run(pieces.group).sum(), split=pieces.divided.sum())
    yield from pieces.disagreements(shard, "split")
    yield from send_by(PAIRED, rows.append_column("was_split", [pieces.divided[pieces.group]]), "new_group", shards)


def find_merges(shard: int, parts: Parts) -> Iterator[Parcel]:
    if SAMPLE in parts:
        yield SAMPLE.at(0, parts[SAMPLE])  # of the splits
    pieces = _Pieces(parts[PAIRED], "new_group", "old_group")
    rows, split, merged = pieces.rows, pieces.rows["was_split"].to_numpy(), pieces.divided[pieces.group]
    change = np.select([split & merged, split, merged], ["regrouped", "split", "merged"], "")
    steps = steps_of(rows["score"].to_numpy())
    in_both, in_new = pairs_by_step(steps, pieces.group, pieces.other), pairs_by_step(steps, pieces.group)
    yield counter(
        shard,
        new_groups=len(pieces.divided),
        merged=pieces.divided.sum(),
        same_groups=len(np.unique(pieces.group[change == ""])),
        changed=(change != "").sum(),
        new_pairs=in_new[1].sum(),
        shared_pairs=in_both[1].sum(),
    )
    yield changes(shard, rows, change)
    yield score_counts(shard, steps, agreed=in_both, all_new=in_new)
    yield from pieces.disagreements(shard, "merged")


class _Pieces:
    """Whole groups of one side, sorted by group, then by piece, then with the best score first."""

    def __init__(self, rows: pa.Table, own: str, other: str) -> None:
        self.rows = rows.combine_chunks().sort_by([(own, "ascending"), (other, "ascending"), *_BEST_FIRST])
        self.group, self.other = codes(self.rows[own]), codes(self.rows[other])
        self.starts, self.sizes = runs(self.group, self.other)
        self.divided = np.bincount(self.group[self.starts]) > 1

    def disagreements(self, shard: int, change: str) -> Iterator[Parcel]:
        """One for each piece but its group's largest: the best row of the one beside the best row of the other."""
        hashes = hash_strings(self.rows["key"])
        heads = self.starts[np.lexsort([hashes[self.starts], -self.sizes, self.group[self.starts]])]
        is_largest = firsts(self.group[heads])
        ours = heads[~is_largest]
        theirs = heads[is_largest][self.group[ours]]
        shown = ["key", *(name for name in self.rows.column_names if name.removeprefix(NEW.name).isdigit())]
        table = self.rows.select(shown).take(ours)
        for name in shown:
            table = table.append_column(f"partner_{name}", self.rows[name].take(theirs))
        table = table.append_column("change", pa.repeat(change, len(ours)))
        yield counter(shard, disagreements=len(ours))
        yield SAMPLE.at(0, sampled(table.append_column("lot", [mix(mix(hashes[ours]) + hashes[theirs])])))
