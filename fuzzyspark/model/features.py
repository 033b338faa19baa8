"""What a comparison says, as the numbers that a model weighs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fuzzyspark.comparators.similarity import Comparison
from fuzzyspark.comparators.statistics import TermStatistics

FEATURES = (
    "constant",
    "words",  # the weighted share of words that agree
    "near_equal",  # the same, on a scale that stretches as it nears 1
    "containment",  # the same, for the side that has less to say
    "weakest_text",  # the score of the worst of the informative text columns
    "agreeing_columns",
    "differing_columns",
    "different_name",
    "identifiers",  # long numbers, such as dates and phone numbers, that agree and that few others share
    "different_identifiers",
    "compared_columns",
    "rarity",  # the weight of what agrees: 1 is enough to single out a record
    "shared_code",
    "changed_number",  # fades as other columns agree on something rare
    "changed_word",  # likewise
    "unmatched_words",
    "thin",  # little agrees, and one side leaves much blank
    "sparse",  # much is blank, and no whole value singles the pair out
    "table_size",
)
COLUMN_FEATURES = (
    "differs",
    "distance",
    "inexact",
    "not_contained",
    "rare_agreement",
    "changed_number",
    "shared_code",
    "blank",
    "other_word",  # each side has a telling word that the other lacks
)
MAX_VOTES = 10
TINY = np.float32(1e-6)


def _ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.clip((values - np.float32(zero)) / np.float32(one - zero), 0, 1)


class Columns:
    """How much each column can say, from the profile and the user's weights."""

    def __init__(self, statistics: TermStatistics, weights: Sequence[float]) -> None:
        # Columns that imply each other, like a postcode and a town, share one vote.
        tied = _ramp(np.maximum(statistics.redundancy, statistics.redundancy.T), 0.15, 0.85)
        # So does the street that goes with them, which a sample seldom shows: a few words with a number among them.
        coded = (statistics.digit_share > 0.25) & (statistics.letters < 10)
        place = (tied[coded] > 0.5).any(axis=0) | (coded & (tied > 0.5).any(axis=1))
        if place.any():
            place |= (statistics.digit_share > 0.08) & (statistics.words > 2) & (statistics.words < 7)
            tied = np.maximum(tied, np.outer(place, place) * (1 - np.eye(len(place))))
        user = np.array(weights) / max(float(np.mean(weights)) if len(weights) else 1, 1e-9)
        self.independence = (user / (1 + tied.sum(axis=1))).astype(np.float32)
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
        self.table_size = np.log(np.clip(statistics.records, 500, 100_000)) / 10


class Features:
    def __init__(self, comparison: Comparison, columns: Columns) -> None:
        self.comparison, self.columns = comparison, columns

    @cached_property
    def containment(self) -> np.ndarray:
        return self.comparison.common / np.maximum(self.comparison.common + self.comparison.lesser_rest, TINY)

    @cached_property
    def of_pairs(self) -> np.ndarray:
        """A row for each of `SIGNALS` and a column for each pair."""
        pairs, columns = self.comparison, self.columns
        # Columns first: sums over a few long rows are much faster than over many short ones.
        compared, score, common, contained = (
            np.ascontiguousarray(each.T) for each in (pairs.compared, pairs.columns, pairs.common, self.containment)
        )
        own, brevity, numeric = (each[:, None] for each in (columns.independence, columns.brevity, columns.numeric))
        weight = compared * columns.weight[:, None]
        mass = weight * np.sqrt(np.minimum(common + (pairs.lesser_rest + pairs.greater_rest).T / 2, 4))
        mass /= np.maximum(mass.sum(axis=0), TINY)
        words, squared = (mass * pairs.words.T).sum(axis=0), score * score
        common = common * compared

        def alone(support: np.ndarray) -> np.ndarray:
            return np.exp(support - support.sum(axis=0)) * brevity

        telling = squared * _ramp(pairs.uniqueness.T, 0.75, 1)
        identifiers = (telling * columns.identifying[:, None]).sum(axis=0)
        unsupported = alone(telling * np.where(columns.identifying, 1.5, 0.35).astype(np.float32)[:, None])
        # A column of numbers that differs is one more differing column; a number inside a text changes its meaning.
        lone_number = np.where(numeric, alone(own * squared * np.minimum(common, 1)), unsupported)
        differs = compared * _ramp(np.maximum(score, contained * np.float32(0.9)), 0.75, 0.3)
        swapped = compared * np.minimum(pairs.swapped.T, 1)
        # A new address explains a new town; with the address unchanged, a different word is a different name.
        moved = differs[columns.addressing].max(axis=0, initial=0)
        rarity = (own * brevity * np.minimum(common, 4) * np.where(columns.wordy[:, None], 1, score)).sum(axis=0)
        rarity /= columns.singling_out
        missing = (pairs.lopsided.T * columns.share[:, None]).sum(axis=0)
        features = {
            "constant": 1,
            "words": words,
            "near_equal": -np.log(np.float32(1.03) - words),
            "containment": (mass * contained).sum(axis=0),
            "weakest_text": np.where(compared, np.maximum(score, contained), 1)[columns.naming].min(axis=0, initial=1),
            "agreeing_columns": np.log1p((weight * squared * squared).sum(axis=0)),
            # Bounded, as its weight was fitted on tables of a few columns.
            "differing_columns": np.minimum((weight * differs).sum(axis=0), 4),
            "different_name": (swapped * (1 - pairs.words.T))[columns.naming & ~columns.addressing].max(
                axis=0, initial=0
            )
            * (1 - moved),
            "different_identifiers": differs[columns.identifying].sum(axis=0),
            "identifiers": np.minimum(identifiers, 2),
            "compared_columns": np.log(weight.sum(axis=0) + np.float32(0.3)),
            "rarity": np.minimum(rarity, 1.5),
            "shared_code": pairs.shared_code.T.any(axis=0),
            "changed_number": (pairs.changed_number.T * lone_number).max(axis=0, initial=0),
            "changed_word": (swapped * unsupported * _ramp(score, 0.2, 0.6)).max(axis=0, initial=0),
            "unmatched_words": np.log1p((weight * pairs.swapped.T).sum(axis=0)),
            "thin": np.clip(1 - rarity, 0, 1) * np.sqrt(missing),
            "sparse": (
                np.maximum(pairs.lopsided.T, ~compared * columns.usually_filled[:, None]) * columns.share[:, None]
            ).sum(axis=0)
            * np.exp(-(telling * np.where(columns.wordy | columns.identifying, 0.5, 0.1)[:, None]).sum(axis=0)),
            "table_size": columns.table_size,
        }
        return np.stack([np.broadcast_to(features[name], len(words)) for name in FEATURES]).astype(np.float32)

    @cached_property
    def of_columns(self) -> list[np.ndarray]:
        """For each of `COLUMN_SIGNALS`, a row for each pair and a column for each column."""
        pairs = self.comparison
        # Any two long numbers share some digits.
        distance = pairs.compared * (1 - np.where(self.columns.numeric, pairs.words, pairs.columns))
        rare = pairs.compared * np.square(np.square(pairs.columns)) * np.minimum(pairs.common, 1.5)
        differences = [
            _ramp(distance, 0.3, 0.6),
            distance,
            _ramp(distance, 0, 0.1),
            pairs.compared * (1 - self.containment),
        ]
        other_word = pairs.compared * _ramp(pairs.swapped, 0.1, 0.3)
        return [*differences, rare, pairs.changed_number, pairs.shared_code, ~pairs.compared, other_word]
