"""Score a shard's candidates in batches of bounded size, each holding all the candidates of its left records."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import chunks, find, runs
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import RECORD_COLUMNS
from fuzzyspark.comparators.similarity import Comparison

BATCH_BYTES = 6_000_000


@dataclass
class Batch:
    """Pairs in order of their left id, then their right id."""

    left: np.ndarray  # ids
    right: np.ndarray
    copies: np.ndarray  # of the right record
    right_text: np.ndarray  # a hash
    comparison: Comparison


def scored(search: Search, records: pa.Table, candidates: pa.Table, partners: pa.Table) -> Iterator[Batch]:
    """At least one batch. Pairs that cannot match, for their exact-match key or a column's floor, are not `allowed`."""
    records, partners = (table.select(RECORD_COLUMNS).combine_chunks() for table in (records, partners))
    left_ids, right_ids = candidates["left"].to_numpy(), candidates["right"].to_numpy()
    order = np.lexsort([right_ids, left_ids])
    left_ids, right_ids = left_ids[order], right_ids[order]
    left, right = find(left_ids, records["id"].to_numpy()), find(right_ids, partners["id"].to_numpy())
    starts, counts = runs(left)
    sizes = pc.binary_length(records["text"]).to_numpy()[left] + pc.binary_length(partners["text"]).to_numpy()[right]
    costs = np.add.reduceat(sizes + 40 * len(search.spec.fuzzy), starts) if len(starts) else starts
    bounds = np.append(starts, len(left))
    for group in list(chunks(costs, BATCH_BYTES)) or [slice(0, 0)]:
        part = slice(bounds[group.start], bounds[group.stop])
        ours = left[starts[group]]
        theirs, which = np.unique(right[part], return_inverse=True)
        scorer = search.scorer(
            pa.chunked_array(
                records["text"].take(ours).chunks + partners["text"].take(theirs).chunks, pa.large_string()
            )
        )
        comparison = scorer.compare(np.repeat(np.arange(len(ours)), counts[group]), which + len(ours))
        comparison.allowed &= (
            records["exact_key"].to_numpy()[left[part]] == partners["exact_key"].to_numpy()[right[part]]
        )
        copies = partners["copies"].to_numpy()[right[part]]
        yield Batch(left_ids[part], right_ids[part], copies, scorer.text_hash[which + len(ours)], comparison)


def whole(batches: Iterator[Batch]) -> Batch:
    *arrays, comparisons = zip(*(vars(batch).values() for batch in batches), strict=True)
    left, right, copies, texts = map(np.concatenate, arrays)
    return Batch(left, right, copies, texts, Comparison.concatenate(comparisons))
