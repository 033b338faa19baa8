"""Two lookups: which rows kept, changed, gained or lost their match."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import hash_strings
from fuzzyspark.engine.flow import Parcel, Parts, counter
from fuzzyspark.engine.values import TEXT
from fuzzyspark.quality.comparison.pairing import REFERENCE, SAMPLE, Compared, changes, paired, sampled
from fuzzyspark.quality.comparison.thresholds import score_counts
from fuzzyspark.quality.reading import ids_of, steps_of


def compare_matches(shard: int, parts: Parts) -> Iterator[Parcel]:
    rows, counts = paired(shard, parts)
    had, has = pc.is_valid(rows["old"]).to_numpy(), pc.is_valid(rows["new"]).to_numpy()
    same = pc.equal(rows["old"], rows["new"]).fill_null(False).to_numpy()
    kinds = {"changed": had & has & ~same, "gained": has & ~had, "lost": had & ~has}
    change = np.select(list(kinds.values()), list(kinds), "")
    yield counts
    yield counter(shard, same=same.sum(), unmatched=(~had & ~has).sum(), **{k: v.sum() for k, v in kinds.items()})
    yield counter(shard, disagreements=(change != "").sum())
    yield changes(shard, rows, change)
    steps = steps_of(rows["score"].to_numpy())
    yield score_counts(shard, steps[has], agreed=(steps[same], None), all_new=(steps[kinds["gained"] | same], None))
    disputed = rows.filter(change != "")
    yield SAMPLE.at(0, sampled(disputed.append_column("lot", [hash_strings(disputed["key"])])))


def reference_rows(reference: Compared, wanted: list[str], shard: int, parts: Parts) -> Iterator[Parcel]:
    """The values of the reference's rows that the page shows."""
    rows = parts[REFERENCE]
    rows = rows.filter(pc.is_in(reference.key(rows), pa.array(wanted, TEXT)))
    rows = rows.take(np.unique(ids_of(reference.key(rows)), return_index=True)[1])
    yield REFERENCE.at(0, pa.table({"key": reference.key(rows)} | reference.values(rows)))
