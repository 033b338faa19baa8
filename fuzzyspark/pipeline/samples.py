"""Bounded samples for the driver. Ids are hashes, so the records with the lowest ones are a seeded random sample."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find
from fuzzyspark.blocking.scoring import Batch, scored
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import CANDIDATES, LEFT, PARTNERS, RECORD_COLUMNS, Side
from fuzzyspark.comparators.statistics import TermStatistics, term_statistics
from fuzzyspark.engine.flow import Flow, Parcel, Parts, shard_of
from fuzzyspark.pipeline.records import records_in
from fuzzyspark.text.records import Spec

SAMPLE_RECORDS = 160_000
SAMPLE_BYTES = 4_000_000
FIT_RECORDS = 12_000
FIT_PAIRS = 24_000
FIT_CELLS = 1_000_000  # pairs times columns
_PAIRED = LEFT.records, CANDIDATES, PARTNERS


def first_records(records: Flow, side: Side, most: int = SAMPLE_RECORDS) -> pa.Table:
    """The first records of a table, or as many as fit in `SAMPLE_BYTES`."""
    held = accumulate(records.counts[records_in(side, shard)] for shard in range(records.shards))
    enough = next((shard + 1 for shard, count in enumerate(held) if count >= most), records.shards)
    shards = 1
    while True:  # long records fill the sample from the first few shards
        table = records.table(side.records, below=shards).select(RECORD_COLUMNS)
        if shards == enough or pc.sum(pc.binary_length(table["text"]), min_count=0).as_py() > SAMPLE_BYTES:
            break
        shards = min(4 * shards, enough)
    table = table.take(np.argsort(table["id"].to_numpy(), kind="stable")[:most])
    return table[: np.searchsorted(np.cumsum(pc.binary_length(table["text"]).to_numpy()), SAMPLE_BYTES) + 1]


def statistics_of(records: Flow, side: Side, spec: Spec) -> TermStatistics:
    texts = first_records(records, side)["text"].combine_chunks()
    return term_statistics(texts, len(spec.fuzzy), records.count(side.records))


def first_pairs(records: Flow, candidates: Flow, search: Search, also: np.ndarray) -> tuple[Batch, np.ndarray]:
    """All the candidates of the first few left records and of those named `also`, scored, and which are the former."""
    sample = first_records(records, LEFT, FIT_RECORDS)
    last = sample["id"][-1].as_py() if len(sample) else 0
    parts = candidates.collect(CANDIDATES, PARTNERS, below=int(shard_of(np.array(last), search.shards)) + 1)
    left = parts[CANDIDATES]["left"].to_numpy()
    if len(left) > (most := min(FIT_PAIRS, FIT_CELLS // max(len(search.spec.fuzzy), 1))):
        last = min(last, np.partition(left, most)[most])
    tables = [sample, parts[CANDIDATES].filter(left <= last), parts[PARTNERS]]
    if len(also := also[also > last]):
        inputs = candidates.only(CANDIDATES, PARTNERS) + records.only(LEFT.records)
        more = inputs.then(partial(_candidates_of, also)).collect(*_PAIRED)
        tables = [_united(table, more[channel]) for table, channel in zip(tables, _PAIRED, strict=True)]
    ours, pairs, partners = tables
    batch = next(scored(search, ours, pairs, partners, batch_bytes=2**62))
    return batch, batch.left <= last


def _candidates_of(ids: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    records, candidates, partners = (parts[channel] for channel in _PAIRED)
    candidates = candidates.filter(find(candidates["left"].to_numpy(), ids) >= 0)
    yield LEFT.records.at(shard, records.filter(find(records["id"].to_numpy(), ids) >= 0))
    yield CANDIDATES.at(shard, candidates)
    yield PARTNERS.at(shard, partners.filter(find(partners["id"].to_numpy(), candidates["right"].to_numpy()) >= 0))


def _united(table: pa.Table, more: pa.Table) -> pa.Table:
    return pa.concat_tables([table, more.select(table.column_names)])
