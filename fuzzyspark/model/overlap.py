"""How much of each record turns up in the other, trigram by trigram, whatever the column and wherever words break.

This is what tells two descriptions of one product from those of two products. It adds little to short names, so only
tables with a column of prose pay for it.
"""

import numpy as np

from fuzzyspark.arrays import HashTable, chunks, distinct, find, firsts, ranges, salted
from fuzzyspark.blocking.scoring import ComparedPairs
from fuzzyspark.model.columns import TINY, Columns
from fuzzyspark.text.tokens import Tokens

# Each measure is taken for both records. Then `least` is the lower of the two, and `most` the higher.
OVERLAP_SIGNS = {
    "least_trigrams": 1,  # the share of a record's trigrams that the other has, weighted as in TF-IDF
    "most_trigrams": 1,
    "least_opening": 1,  # the share of its words that the other has, of which the first count most
    "most_opening": 1,
    "least_found_word": 1,  # the weight of the heaviest word that the other has
    "least_found_code": 1,  # the same for words of letters and digits
    "least_lost_word": -1,  # the weight of the heaviest word that the other lacks
    "most_lost_word": -1,
    "least_lost_code": -1,
    "most_lost_code": -1,
    "least_lost_number": -1,
}
SHARES = ("trigrams", "opening")
CHUNK_TRIGRAMS = 100_000
GRAM_BITS = 24


def overlap(pairs: ComparedPairs, columns: Columns, words: np.ndarray) -> dict[str, np.ndarray]:
    """As columns shorten, the shares fade into that of the aligned `words`, and the other features into 0."""
    prose = np.float32(columns.prose)
    features = {name: (1 - prose) * words * name.endswith(SHARES) for name in OVERLAP_SIGNS}
    if not prose:
        return features
    tokens = pairs.scorer.tokens
    weights = pairs.scorer.weights * (columns.brevity * columns.independence)[tokens.column]
    records = _Records(tokens, weights)
    for part in chunks(records.size[pairs.ours] + records.size[pairs.theirs] + 1, CHUNK_TRIGRAMS):
        ours, theirs = pairs.ours[part], pairs.theirs[part]
        sides = records.found(ours, theirs), records.found(theirs, ours)
        for name, values in features.items():
            which, measure = name.split("_", 1)
            values[part] += prose * (np.minimum if which == "least" else np.maximum)(*(each[measure] for each in sides))
    return features


class _Records:
    def __init__(self, tokens: Tokens, weights: np.ndarray) -> None:
        self.tokens, self.weights = tokens, weights
        self.first_token = tokens.cell_offsets[:: tokens.width]
        self.first_byte = tokens.offsets[self.first_token]
        self.size = np.diff(self.first_byte)
        self._word = salted(tokens.hash, tokens.record)
        self._trigram = tokens.bytes.data[:-2].astype(np.int32)  # at each byte
        for following in (tokens.bytes.data[1:-1], tokens.bytes.data[2:]):
            self._trigram <<= 8
            self._trigram |= following

    def _found(self, token: np.ndarray, record: np.ndarray) -> np.ndarray:
        """The share of each token's trigrams that a record has, across the breaks between its words too.

        A word that is shorter than a trigram must be there whole.
        """
        tokens, searched = self.tokens, record[firsts(record)]
        searched = searched[distinct(searched)[0]]
        _, held = ranges(self.first_token[searched], self.first_token[searched + 1] - self.first_token[searched])
        found = HashTable(self._word[held]).holds(salted(tokens.hash[token], record)).astype(np.float64)
        loose = np.flatnonzero((found == 0) & (tokens.length[token] >= 3))
        if not len(loose):
            return found
        count, record = tokens.length[token[loose]] - 2, record[loose]
        word, start = ranges(tokens.start[token[loose]], count)
        holder, held = ranges(self.first_byte[searched], np.maximum(self.size[searched] - 2, 0))
        hits = find(
            (record << GRAM_BITS).take(word) | self._trigram.take(start),
            (searched << GRAM_BITS).take(holder) | self._trigram.take(held),
        )
        found[loose] = np.bincount(word, hits >= 0, len(loose)) / count
        return found

    def found(self, ours: np.ndarray, theirs: np.ndarray) -> dict[str, np.ndarray]:
        """For each pair, the measures of our record."""
        tokens, sizes = self.tokens, self.first_token[ours + 1] - self.first_token[ours]
        pair, token = ranges(self.first_token[ours], sizes)
        count, found = np.maximum(tokens.length[token] - 2, 1), self._found(token, theirs[pair])

        def share(weights: np.ndarray, parts: np.ndarray) -> np.ndarray:
            return np.bincount(pair, weights * parts, len(ours)) / (np.bincount(pair, weights, len(ours)) + TINY)

        def heaviest(weights: np.ndarray) -> np.ndarray:
            most, some = np.zeros(len(ours)), np.flatnonzero(weights > 0)
            if len(some):
                starts = np.flatnonzero(firsts(pair[some]))
                most[pair[some[starts]]] = np.maximum.reduceat(weights[some], starts)
            return most

        weight, position = self.weights[token], token - tokens.cell_offsets[tokens.cell[token]]
        whole, numbered = found == 1, (tokens.digits[token] > 0) * np.sqrt(weight) / (1 + position / 6)
        coded = numbered * ~tokens.is_number[token]
        return {
            "trigrams": share(weight * weight * count, found),
            "opening": share(weight / (1 + position / 2), found * found),
            "found_word": heaviest(weight * whole),
            "found_code": heaviest(coded * whole),
            "lost_word": heaviest(weight * np.square(1 - found)),
            "lost_code": heaviest(coded * ~whole),
            "lost_number": heaviest(numbered * ~whole),
        }
