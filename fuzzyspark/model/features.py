"""What a comparison says, as the numbers that a model weighs."""

from functools import cached_property

import numpy as np

from fuzzyspark.blocking.scoring import ComparedPairs
from fuzzyspark.model.columns import CONFLICT_KINDS, TINY, Columns, ramp
from fuzzyspark.model.overlap import OVERLAP_SIGNS, overlap
from fuzzyspark.model.weights import sigmoid

# The sign that each feature's weight must have, so that agreement never lowers a score. 0 is for the circumstances.
SIGNS = {
    "constant": 0,
    "similarity": 1,
    "words": 1,  # the weighted share of words that agree
    "near_equal": 1,  # the same, on a scale that stretches as it nears 1
    "containment": 1,  # the same, for the side that has less to say
    "weakest_text": 1,  # the score of the worst of the informative text columns
    "agreeing_columns": 1,
    "differing_columns": -1,
    "different_name": -1,
    "identifiers": 1,  # long numbers, such as dates and phone numbers, that agree and that few others share
    "different_identifiers": -1,
    "compared_columns": 0,
    "rarity": 1,  # the weight of what agrees: 1 is enough to single out a record
    "namesakes": -1,  # people who agree no better than strangers would, with few columns to tell them apart
    "shared_code": 1,
    "changed_number": -1,  # fades as other columns agree on something rare
    "changed_word": -1,  # likewise
    "unmatched_words": -1,
    "unfound_words": -1,  # the share that has no counterpart, however poor
    "thin": -1,  # little agrees, and one side leaves much blank
    "sparse": -1,  # much is blank, and no whole value singles the pair out
    "contradiction": -1,  # the worst conflict of values that the other columns do not excuse
    **{f"{kind}_conflict": -1 for kind in CONFLICT_KINDS},
    "same_person": 1,  # how well people's names agree
    "same_date": 1,
    "shared_identifier": 1,
    "other_identifier": -1,
    **OVERLAP_SIGNS,
    **dict.fromkeys(("table_size", "tiny_table", "grouping", "record_length", "few_columns", "prose", "people"), 0),
}
COLUMN_SIGNS = {
    "differs": -1,
    "distance": -1,
    "inexact": -1,
    "not_contained": -1,
    "rare_agreement": 1,
    "changed_number": -1,
    "shared_code": 1,
    "blank": 0,
    "other_word": -1,  # each side has a telling word that the other lacks
    "conflict": -1,
    "unfound": -1,  # either side has a word that the other lacks altogether
}
FEATURES, COLUMN_FEATURES = tuple(SIGNS), tuple(COLUMN_SIGNS)
# It rises as two addresses come to agree, so the priors do without it. Models of format 1 weigh it.
NOT_MONOTONE = ["different_name"]
USUAL_DUPLICATES = 0.3  # of a record


class Features:
    def __init__(self, pairs: ComparedPairs, columns: Columns) -> None:
        self.pairs, self.comparison, self.columns = pairs, pairs.comparison, columns

    def named(self, name: str) -> np.ndarray:
        return self.of_pairs[FEATURES.index(name)]

    @cached_property
    def containment(self) -> np.ndarray:
        return self.comparison.common / np.maximum(self.comparison.common + self.comparison.lesser_rest, TINY)

    @cached_property
    def of_pairs(self) -> np.ndarray:
        """A row for each of `FEATURES` and a column for each pair."""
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

        telling = squared * ramp(pairs.uniqueness.T, 0.75, 1)
        identifiers = (telling * columns.identifying[:, None]).sum(axis=0)
        unsupported = alone(telling * np.where(columns.identifying, 1.5, 0.35).astype(np.float32)[:, None])
        # A column of numbers that differs is one more differing column; a number inside a text changes its meaning.
        lone_number = np.where(numeric, alone(own * squared * np.minimum(common, 1)), unsupported)
        differs = compared * ramp(np.maximum(score, contained * np.float32(0.9)), 0.75, 0.3)
        swapped = compared * np.minimum(pairs.swapped.T, 1)
        # A new address explains a new town; with the address unchanged, a different word is a different name.
        moved = differs[columns.addressing].max(axis=0, initial=0)
        rarity = (own * brevity * np.minimum(common, 4) * np.where(columns.wordy[:, None], 1, score)).sum(axis=0)
        rarity /= columns.singling_out
        missing = (pairs.lopsided.T * columns.share[:, None]).sum(axis=0)
        conflict = pairs.conflict.T * brevity * columns.narrow
        features = {
            **columns.of_table,
            **overlap(self.pairs, columns, words),
            "similarity": pairs.similarity,
            "contradiction": pairs.contradiction * columns.narrow,
            **{f"{kind}_conflict": conflict[chosen].max(axis=0, initial=0) for kind, chosen in columns.of_kind.items()},
            "same_person": squared[columns.of_kind["person"]].sum(axis=0) / max(columns.of_kind["person"].sum(), 1),
            "same_date": (squared * squared)[columns.of_kind["date"]].max(axis=0, initial=0),
            "shared_identifier": np.minimum(np.maximum(pairs.identifier.T, 0).sum(axis=0), 2),
            "other_identifier": np.minimum(np.maximum(-pairs.identifier.T, 0).sum(axis=0), 2),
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
            "namesakes": columns.known_by_name * (1 - _beyond_chance(rarity, columns.records)),
            "shared_code": pairs.shared_code.T.any(axis=0),
            "changed_number": (pairs.changed_number.T * lone_number).max(axis=0, initial=0),
            "changed_word": (swapped * unsupported * ramp(score, 0.2, 0.6)).max(axis=0, initial=0),
            "unmatched_words": np.log1p((weight * pairs.swapped.T).sum(axis=0)),
            "unfound_words": (mass * pairs.unfound.T / (common + pairs.greater_rest.T + TINY)).sum(axis=0),
            "thin": np.clip(1 - rarity, 0, 1) * np.sqrt(missing),
            "sparse": (
                np.maximum(pairs.lopsided.T, ~compared * columns.usually_filled[:, None]) * columns.share[:, None]
            ).sum(axis=0)
            * np.exp(-(telling * np.where(columns.wordy | columns.identifying, 0.5, 0.1)[:, None]).sum(axis=0)),
        }
        rows = np.empty((len(FEATURES), len(words)), np.float32)
        for row, name in zip(rows, FEATURES, strict=True):
            row[:] = features[name]
        return rows

    @cached_property
    def of_columns(self) -> list[np.ndarray]:
        """For each of `COLUMN_FEATURES`, a row for each pair and a column for each column."""
        pairs = self.comparison
        # Any two long numbers share some digits.
        distance = pairs.compared * (1 - np.where(self.columns.numeric, pairs.words, pairs.columns))
        rare = pairs.compared * np.square(np.square(pairs.columns)) * np.minimum(pairs.common, 1.5)
        differences = [
            ramp(distance, 0.3, 0.6),
            distance,
            ramp(distance, 0, 0.1),
            pairs.compared * (1 - self.containment),
        ]
        other_word = pairs.compared * ramp(pairs.swapped, 0.1, 0.3)
        return [
            *differences,
            rare,
            pairs.changed_number,
            pairs.shared_code,
            ~pairs.compared,
            other_word,
            pairs.conflict,
            pairs.compared * ramp(pairs.unfound, 0.1, 0.6),
        ]

    @cached_property
    def contradicted(self) -> np.ndarray:
        """1 where a clerk would be sure that the values name different things."""
        return ramp(self.comparison.contradiction, 0.5, 0.8) * self.columns.narrow

    @cached_property
    def beyond_chance(self) -> np.ndarray:
        return _beyond_chance(self.named("rarity"), self.columns.records)

    @cached_property
    def shortfall(self) -> np.ndarray:
        """The log of how many strangers would agree just as well, for want of a name that is blank."""
        pairs, columns = self.comparison, self.columns
        # A value that the sample holds just twice may be far rarer than a small sample can show.
        unseen = np.maximum(columns.information - columns.top_weight, 0) * ramp(pairs.uniqueness, 0.7, 1)
        rarity = pairs.uniqueness * columns.top_weight + unseen
        evidence = np.ascontiguousarray((np.minimum(columns.information, rarity) * pairs.compared).T)
        evidence = np.maximum(evidence.max(axis=0, initial=0), (evidence * columns.novelty[:, None]).sum(axis=0))
        names = columns.of_kind["person"] | columns.of_kind["text"]
        lacking = np.where(pairs.compared.T | ~names[:, None], -np.inf, columns.information[:, None]).max(
            axis=0, initial=-np.inf
        )
        return np.minimum(lacking, columns.enough) - evidence


def _beyond_chance(rarity: np.ndarray, records: int) -> np.ndarray:
    """The share of duplicates among the records that would agree with a record as well as this."""
    log_strangers = (1 - rarity) * np.float32(np.log(records + 2))
    return sigmoid(np.float32(np.log(USUAL_DUPLICATES)) - log_strangers)
