"""Score a shard's candidates in batches of bounded size, each holding all the candidates of its left records."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import chunks, distinct, find, order_by, runs
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import RECORD_COLUMNS
from fuzzyspark.comparators.similarity import Comparison, Scorer

BATCH_BYTES = 6_000_000
COLUMN_BYTES = 16  # of a batch, for each column of a pair beside its text


@dataclass
class ComparedPairs:
    """Pairs of a scorer's records, into whose words a model can look further."""

    scorer: Scorer
    ours: np.ndarray  # positions among its records
    theirs: np.ndarray
    comparison: Comparison

    def take(self, pairs: np.ndarray) -> Self:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays = {name: value[pairs] for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, comparison=self.comparison.take(pairs), **arrays)


@dataclass
class Batch(ComparedPairs):
    """Pairs of which those with one left record are together."""

    left: np.ndarray  # ids
    right: np.ndarray
    copies: np.ndarray  # of the right record
    right_text: np.ndarray  # a hash
    texts: pa.ChunkedArray  # of the scorer's records


def scored(
    search: Search, records: pa.Table, candidates: pa.Table, partners: pa.Table, batch_bytes: int | None = None
) -> Iterator[Batch]:
    """At least one batch, with pairs in order of their left id, then their right id.

    Pairs that cannot match, for their exact-match key or a column's floor, are not `allowed`.
    """
    left, right = candidates["left"].to_numpy(), candidates["right"].to_numpy()
    order = order_by(right)
    order = order.take(order_by(left.take(order)))
    return scored_in_order(search, records, partners, left[order], right[order], batch_bytes)


def scored_in_order(
    search: Search,
    records: pa.Table,
    partners: pa.Table,
    left_ids: np.ndarray,
    right_ids: np.ndarray,
    batch_bytes: int | None = None,
) -> Iterator[Batch]:
    """The same in the order given. A batch tokenises each of its records once, so related pairs should be close."""
    one_table = records is partners
    records, partners = (table.select(RECORD_COLUMNS).combine_chunks() for table in (records, partners))
    left, right = find(left_ids, records["id"].to_numpy()), find(right_ids, partners["id"].to_numpy())
    starts, _ = runs(left)
    sizes = pc.binary_length(records["text"]).to_numpy()[left] + pc.binary_length(partners["text"]).to_numpy()[right]
    costs = np.add.reduceat(sizes + COLUMN_BYTES * len(search.spec.fuzzy), starts) if len(starts) else starts
    bounds = np.append(starts, len(left))
    for group in list(chunks(costs, batch_bytes or BATCH_BYTES)) or [slice(0, 0)]:
        part = slice(bounds[group.start], bounds[group.stop])
        both = np.append(left[part], right[part] + (0 if one_table else len(records)))
        # With the records in the order of the pairs, comparing reads their words from start to end.
        first, pairs = distinct(both)
        used = both.take(first)
        ours, theirs = used.compress(used < len(records)), used.compress(used >= len(records)) - len(records)
        texts = records["text"].take(ours).chunks + partners["text"].take(theirs).chunks
        texts = pa.chunked_array(texts, pa.large_string())
        scorer, pairs = search.scorer(texts), pairs.reshape(2, -1)
        comparison = scorer.compare(*pairs)
        comparison.allowed &= (
            records["exact_key"].to_numpy()[left[part]] == partners["exact_key"].to_numpy()[right[part]]
        )
        copies, right_text = partners["copies"].to_numpy()[right[part]], scorer.text_hash[pairs[1]]
        yield Batch(scorer, pairs[0], pairs[1], comparison, left_ids[part], right_ids[part], copies, right_text, texts)
