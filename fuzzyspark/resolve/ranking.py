"""Rank each input record's candidates, and decide which of them are matches."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import firsts, order_by, sum_before, table_of
from fuzzyspark.blocking.scoring import Batch
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import COLUMN_SCORES
from fuzzyspark.columns import Cutoff
from fuzzyspark.model.model import Model
from fuzzyspark.resolve.decisions import Rules, is_listed


@dataclass(frozen=True)
class Ranker:
    search: Search
    threshold: float | None  # None for "auto"
    model: Model
    rules: Rules
    likely: Cutoff

    def rank(self, batch: Batch) -> pa.Table:
        """The allowed pairs, each left record's best first, with their scores and whether they are `accepted`.

        Under "auto", a match that a floor or a cut-off removes still competes and keeps its place, or its runner-up
        would become a match. Each pair has so many `vacated` places before it.
        """
        same = is_listed(batch.left, batch.right, self.rules.same)
        considered = ~is_listed(batch.left, batch.right, self.rules.different)
        if self.threshold is not None:
            considered &= same | batch.comparison.allowed
        if not considered.all():
            batch, same = batch.take(np.flatnonzero(considered)), same[considered]
        comparison, left, verdict = batch.comparison, batch.left, self.model.weigh_candidates(batch, self.search)
        confidence = np.where(same, 1, verdict.confidence)
        keys = [-confidence] if self.threshold is None else [-confidence, -comparison.similarity]
        order = order_by(left, ~same, *reversed(keys), -verdict.odds)
        accepted = verdict.accepted if self.threshold is None else comparison.similarity >= self.threshold
        likely = (comparison.similarity >= self.likely.similarity) & (confidence >= self.likely.confidence)
        kept = same | (accepted & likely & comparison.allowed)
        vacated = np.zeros(len(order), np.int64)
        if self.threshold is None:
            vacated[order] = sum_before(left[order], (batch.copies * (accepted & ~kept))[order])
        order = order[(same | comparison.allowed)[order]]
        ranked = {"left": left, "right": batch.right, "copies": batch.copies, "accepted": kept, "vacated": vacated}
        scores = {"decided": same, "confidence": confidence, "similarity": comparison.similarity}
        columns = ranked | scores | {COLUMN_SCORES: comparison.columns}
        return table_of({name: values.take(order, axis=0) for name, values in columns.items()})


def best_matches(ranked: pa.Table, max_matches: int) -> pa.Table:
    """The accepted pairs that fill the first ranks: each takes `slots` reference rows, after `before` better ones."""
    copies = ranked["copies"].to_numpy() * ranked["accepted"].to_numpy()
    before = sum_before(ranked["left"].to_numpy(), copies)
    slots = np.minimum(copies, max_matches - before - ranked["vacated"].to_numpy())
    return ranked.append_column("before", pa.array(before)).append_column("slots", pa.array(slots)).filter(slots > 0)


def turned_down(ranked: pa.Table) -> pa.Table:
    """The best candidate of each record that has no match."""
    return ranked.filter(firsts(ranked["left"].to_numpy()) & ~ranked["accepted"].to_numpy())
