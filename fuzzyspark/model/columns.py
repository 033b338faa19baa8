"""What the term statistics say of each column, and of the table, before any pair is looked at."""

from collections.abc import Sequence

import numpy as np

from fuzzyspark.comparators.statistics import TermStatistics

MAX_VOTES = 10
TINY = np.float32(1e-6)
TINY_TABLE = 30  # records, at which a table is half tiny
NAME_AND_ONE = 3  # columns
PROSE_WORDS = 3.4, 4.4  # in the longest column, between which values turn from names into descriptions
# In nats, beyond what singles out one record. A lookup also has the lead over the competing candidates to go by.
SPARE_EVIDENCE = {"group": 1, "lookup": -1}
# Kinds of value whose conflicts weigh alike.
CONFLICT_KINDS = {
    "person": ["person"],
    "text": ["organisation", "text"],
    "address": ["address"],
    "date": ["date"],
    "number": ["number", "code", "phone", "email"],
}


def ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.clip((values - np.float32(zero)) / np.float32(one - zero), 0, 1)


class Columns:
    """How much each column can say, from the term statistics and the user's weights."""

    @staticmethod
    def of(statistics: TermStatistics, weights: Sequence[float], task: str, kinds: Sequence[str]) -> "Columns":
        """Made once for all the batches that share their statistics."""
        key = Columns, tuple(weights), task, tuple(kinds)
        if key not in statistics.derived:
            statistics.derived[key] = Columns(statistics, weights, task, kinds)
        return statistics.derived[key]

    def __init__(self, statistics: TermStatistics, weights: Sequence[float], task: str, kinds: Sequence[str]) -> None:
        # Columns that imply each other, like a postcode and a town, share one vote.
        tied = ramp(np.maximum(statistics.redundancy, statistics.redundancy.T), 0.15, 0.85)
        # So does the street that goes with them, which a sample seldom shows: a few words with a number among them.
        coded = (statistics.digit_share > 0.25) & (statistics.letters < 10)
        place = (tied[coded] > 0.5).any(axis=0) | (coded & (tied > 0.5).any(axis=1))
        if place.any():
            place |= (statistics.digit_share > 0.08) & (statistics.words > 2) & (statistics.words < 7)
            tied = np.maximum(tied, np.outer(place, place) * (1 - np.eye(len(place))))
        user = np.array(weights) / max(float(np.mean(weights)) if len(weights) else 1, 1e-9)
        self.distinctness = (1 / (1 + tied.sum(axis=1))).astype(np.float32)
        # What a column adds to the more informative ones, as a town adds nothing to its postcode. A grouping's
        # duplicates would make every column seem implied.
        rank = np.argsort(np.argsort(statistics.information, kind="stable"))
        implied = (ramp(statistics.implication, 0.15, 0.85) * (rank[:, None] > rank)).max(axis=0, initial=0)
        self.novelty = np.minimum(self.distinctness, 1 - implied * (task == "lookup")).astype(np.float32)
        self.independence = (user * self.distinctness).astype(np.float32)
        prose = np.minimum(10 / np.maximum(statistics.words, 1), 1) ** 0.7
        self.brevity = (prose / prose.max(initial=1e-9)).astype(np.float32)
        self.weight = self.independence * self.brevity * np.clip(statistics.information / 8, 0.15, 1).astype(np.float32)
        # Among very many columns some agree by chance, so they have no more votes in all than a usual table has.
        dilution = np.float32(MAX_VOTES / max(self.weight.sum(), MAX_VOTES))
        self.independence, self.weight = self.independence * dilution, self.weight * dilution
        self.share = self.weight / max(self.weight.sum(), TINY)
        self.usually_filled = (1 - statistics.blank_share).astype(np.float32)
        self.numeric = statistics.digit_share > 0.8
        self.identifying = self.numeric & (statistics.letters > 6.5)
        self.addressing = ~self.numeric & (statistics.digit_share > 0.04)
        self.naming = (statistics.digit_share < 0.4) & (self.weight > 0.8 * min(self.weight.max(initial=0), 0.6))
        self.wordy = statistics.words > 1.5
        self.singling_out = np.float32(np.log(statistics.records + 2) / statistics.top_weight)
        self.information, self.top_weight = statistics.information.astype(np.float32), np.float32(statistics.top_weight)
        self.of_kind = {name: np.isin(np.array(kinds, str), members) for name, members in CONFLICT_KINDS.items()}
        self.records = statistics.records
        self.enough = np.float32(np.log(statistics.records + TINY_TABLE) + SPARE_EVIDENCE[task])
        self.corroborated = float(ramp(statistics.words.sum(), 1, 2))
        # Among very many columns some also conflict by chance.
        self.narrow = np.float32(np.interp(len(weights), (2 * MAX_VOTES, 4 * MAX_VOTES), (1, 0)))
        # Among more columns than a name and one other, a namesake soon gives itself away.
        self.known_by_name = np.float32(("person" in kinds) * (NAME_AND_ONE / max(len(weights), NAME_AND_ONE)) ** 2)
        self.terse = 1 - ramp(statistics.words, *PROSE_WORDS)
        self.prose = float(1 - self.terse.min(initial=1))
        self.of_table = {
            "constant": 1,
            "table_size": np.log(np.clip(statistics.records, 500, 100_000)) / 10,
            "tiny_table": 1 / (1 + statistics.records / TINY_TABLE),
            "grouping": task == "group",
            "record_length": np.log1p(min(statistics.words.sum(), 60)) / 3,
            "few_columns": 1 / np.clip(len(weights), 1, MAX_VOTES),
            "prose": self.prose,
            "people": "person" in kinds,
        }
