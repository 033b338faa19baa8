"""Estimate how many of the matches that exhaustive comparison finds the index finds too."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, popcount
from fuzzyspark.blocking.scoring import Batch, scored
from fuzzyspark.blocking.search import Search
from fuzzyspark.blocking.sketches import sketches
from fuzzyspark.blocking.token_join import best_candidates, pair_table
from fuzzyspark.channels import CANDIDATES, LEFT, PAIRS, PARTNERS, RECORD_COLUMNS
from fuzzyspark.engine.flow import Flow, Parcel, Parts, shard_of
from fuzzyspark.pipeline.samples import first_records
from fuzzyspark.progress import progress
from fuzzyspark.resolve.decisions import as_pairs, is_listed

SAMPLE_RECORDS = 1_000
SKETCH_WORDS = 8
SHORTLIST = 20


def check_recall(
    records: Flow,
    candidates: Flow,
    search: Search,
    is_match: Callable[[Batch], np.ndarray],
    passing: Callable[[Parts], pa.Table] = itemgetter(CANDIDATES),
) -> tuple[int, int]:
    """For a sample of left records: how many of their matches were candidates, and how many there are.

    Each sampled record meets every record of the reference, with no keys and no budget. A wide sketch shortlists the
    closest, and the scorer judges those. A candidate is found only if it is among those `passing` a screen.
    """
    progress(0.58, "checking recall")
    sample = first_records(records, LEFT, SAMPLE_RECORDS)
    if not len(sample):
        return 0, 0
    scanned = records.only(search.right.records).each(partial(_scan, search, sample)).then(_shortlist, shards=1)
    near = scanned.collect(CANDIDATES, PARTNERS)
    last_shard = int(shard_of(sample["id"].to_numpy()[-1], search.shards))
    proposed = as_pairs(candidates.table(CANDIDATES, below=last_shard + 1))
    passed = as_pairs(passing({**near, LEFT.records: sample}))
    found = total = 0
    for batch in scored(search, sample, near[CANDIDATES], near[PARTNERS]):
        matches = is_match(batch)
        left, right = batch.left[matches], batch.right[matches]
        found += int((is_listed(left, right, proposed) & is_listed(left, right, passed)).sum())
        total += int(matches.sum())
    return found, total


def _scan(search: Search, sample: pa.Table, shard: int, parts: Parts) -> Iterator[Parcel]:
    (records,) = parts.values()
    records = records.select(RECORD_COLUMNS)
    ours, theirs = (
        sketches(t["text"], len(search.spec.fuzzy), search.statistics, SKETCH_WORDS) for t in (sample, records)
    )
    ids, exact_keys = records["id"].to_numpy(), records["exact_key"].to_numpy()
    size = np.sqrt(popcount(theirs).sum(axis=0, dtype=np.float32) + 1)
    found = []
    for sketch, own, exact_key in zip(ours.T, sample["id"].to_numpy(), sample["exact_key"].to_numpy(), strict=True):
        overlap = np.zeros(len(ids), np.uint16)
        for word, their_word in zip(sketch, theirs, strict=True):
            overlap += popcount(word & their_word)
        eligible = (exact_keys == exact_key) & (ids > own if search.self_join else True)
        closeness = np.where(eligible, overlap / size / np.sqrt(popcount(sketch).sum() + 1), -1)
        best = np.argpartition(-closeness, SHORTLIST)[:SHORTLIST] if len(ids) > SHORTLIST else np.arange(len(ids))
        best = best[eligible[best]]
        found.append(pair_table(np.full(len(best), own), ids[best], closeness[best]))
    pairs = pa.concat_tables(found)
    yield PAIRS.at(0, pairs)
    yield PARTNERS.at(0, records.filter(find(ids, pairs["right"].to_numpy()) >= 0))


def _shortlist(shard: int, parts: Parts) -> Iterator[Parcel]:
    pairs, partners = best_candidates(parts[PAIRS], SHORTLIST, np.inf), parts[PARTNERS]
    yield CANDIDATES.at(0, pairs)
    yield PARTNERS.at(0, partners.filter(find(partners["id"].to_numpy(), pairs["right"].to_numpy()) >= 0))
