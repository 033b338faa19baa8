"""Score a shard's candidates in batches of bounded size, each holding all the candidates of its left records."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import chunks, find, runs
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import RECORD_COLUMNS
from fuzzyspark.comparators.similarity import Comparison, Scorer

BATCH_BYTES = 6_000_000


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
    """Pairs in order of their left id, then their right id."""

    left: np.ndarray  # ids
    right: np.ndarray
    copies: np.ndarray  # of the right record
    right_text: np.ndarray  # a hash
    texts: pa.ChunkedArray  # of the scorer's records


def scored(
    search: Search, records: pa.Table, candidates: pa.Table, partners: pa.Table, batch_bytes: int = BATCH_BYTES
) -> Iterator[Batch]:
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
    for group in list(chunks(costs, batch_bytes)) or [slice(0, 0)]:
        part = slice(bounds[group.start], bounds[group.stop])
        ours = left[starts[group]]
        theirs, which = np.unique(right[part], return_inverse=True)
        texts = records["text"].take(ours).chunks + partners["text"].take(theirs).chunks
        texts = pa.chunked_array(texts, pa.large_string())
        scorer, pairs = search.scorer(texts), (np.repeat(np.arange(len(ours)), counts[group]), which + len(ours))
        comparison = scorer.compare(*pairs)
        comparison.allowed &= (
            records["exact_key"].to_numpy()[left[part]] == partners["exact_key"].to_numpy()[right[part]]
        )
        copies = partners["copies"].to_numpy()[right[part]]
        yield Batch(
            scorer, *pairs, comparison, left_ids[part], right_ids[part], copies, scorer.text_hash[pairs[1]], texts
        )
