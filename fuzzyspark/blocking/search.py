"""What the steps of one search need to know."""

from dataclasses import dataclass

import pyarrow as pa

from fuzzyspark.blocking.budget import Budget
from fuzzyspark.channels import LEFT, Side
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.text.records import Spec


@dataclass(frozen=True)
class Search:
    spec: Spec
    statistics: TermStatistics
    budget: Budget
    shards: int
    right: Side  # the table that is searched: RIGHT, or LEFT for a grouping
    settle_exact: bool = False  # whether a record with an exact twin looks no further
    at_least: int = 0  # candidates for each record, however poor
    applies_floors: bool = True  # under "auto", the fit and the competition need the pairs that fail one

    @property
    def self_join(self) -> bool:
        return self.right == LEFT

    def scorer(self, texts: pa.Array | pa.ChunkedArray) -> Scorer:
        return Scorer(texts, self.spec.fuzzy, self.statistics)
