"""Bounded samples for the driver. Ids are hashes, so the records with the lowest ones are a seeded random sample."""

from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.blocking.candidates import Search
from fuzzyspark.blocking.scoring import Batch, scored, whole
from fuzzyspark.engine.flow import Flow, shard_of

SAMPLE_RECORDS = 160_000
SAMPLE_BYTES = 4_000_000
FIT_RECORDS = 12_000
FIT_PAIRS = 24_000
FIT_CELLS = 1_000_000  # pairs times columns


def first_records(records: Flow, name: str) -> pa.Table:
    """The first `SAMPLE_RECORDS` of a table, or as many as fit in `SAMPLE_BYTES`."""
    held = accumulate(records.counts[f"{name}_records_{shard}"] for shard in range(records.shards))
    enough = next((shard + 1 for shard, count in enumerate(held) if count >= SAMPLE_RECORDS), records.shards)
    shards = 1
    while True:  # long records fill the sample from the first few shards
        table = records.collect(f"{name}_records", below=shards)[f"{name}_records"].select(
            ["id", "text", "exact_key", "copies"]
        )
        if shards == enough or pc.sum(pc.binary_length(table["text"]), min_count=0).as_py() > SAMPLE_BYTES:
            break
        shards = min(4 * shards, enough)
    table = table.take(np.argsort(table["id"].to_numpy(), kind="stable")[:SAMPLE_RECORDS])
    return table[: np.searchsorted(np.cumsum(pc.binary_length(table["text"]).to_numpy()), SAMPLE_BYTES) + 1]


def first_pairs(candidates: Flow, sample: pa.Table, search: Search) -> Batch:
    """All the candidates of the first few records of the left table's `sample`, scored."""
    sample = sample[:FIT_RECORDS]
    last = sample["id"][-1].as_py() if len(sample) else 0
    parts = candidates.collect("candidates", "partners", below=int(shard_of(np.array(last), search.shards)) + 1)
    left = parts["candidates"]["left"].to_numpy()
    if len(left) > (most := min(FIT_PAIRS, FIT_CELLS // max(len(search.spec.fuzzy), 1))):
        last = min(last, np.partition(left, most)[most])
    return whole(scored(search, sample, parts["candidates"].filter(left <= last), parts["partners"]))
