"""Compare pairs of records column by column, and sum that up as `_Similarity`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from fuzzyspark.arrays import chunks, hash_strings, row_sums
from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.alignment import Side, align
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.text.tokens import Tokens

SPELLING_SHARE = 0.6  # of a column's score, where spelling flatters the pair more than its words do
BLANK_SHARE = 0.25  # of a column's weight is lost when just one side has a value
EXTRA_WORD_COST = 0.05  # under `contains`
CODE_BYTES, CODE_WEIGHT = 5, 0.7
FOUND = 0.6  # the credit from which a word has a counterpart
ALMOST_ONE = 0.9999
MAX_SPELLED_BYTES = 300
CHUNK_WORDS = 400_000


@dataclass
class Comparison:
    """Each array has a row for each pair, and all but the first two have a column for each fuzzy column."""

    similarity: np.ndarray
    allowed: np.ndarray  # whether every column meets its `min_similarity`
    columns: np.ndarray  # `_Similarity_<column>`
    share: np.ndarray  # the column's part in `similarity`
    compared: np.ndarray  # whether both sides have something to compare
    lopsided: np.ndarray  # whether only one has
    words: np.ndarray  # the weighted share of the words that were found on the other side
    common: np.ndarray  # the weight of the words found on both sides
    lesser_rest: np.ndarray  # the weight left over on the side that has less left
    greater_rest: np.ndarray
    swapped: np.ndarray  # the weight of the words with no counterpart at all, on the side that has less of them
    changed_number: np.ndarray  # 1 if each side has a number that the other lacks, less as words differ too
    shared_code: np.ndarray  # whether both hold one rare mix of letters and digits, such as a model number
    uniqueness: np.ndarray  # the weight of the commoner of the two whole values

    def take(self, pairs: np.ndarray) -> "Comparison":
        return Comparison(*(getattr(self, field.name)[pairs] for field in fields(self)))

    @staticmethod
    def concatenate(parts: Sequence["Comparison"]) -> "Comparison":
        return Comparison(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Comparison)))


class Scorer:
    """Compares any two of a batch of records."""

    def __init__(self, texts: pa.Array | pa.ChunkedArray, columns: Sequence[Fuzzy], statistics: TermStatistics) -> None:
        self.tokens = tokens = Tokens(texts, len(columns))
        self.weights = statistics.weights(tokens)
        shape = len(texts), len(columns)
        self.text_hash = hash_strings(texts)
        self._value = tokens.cell_hash.reshape(shape)
        self._mass = np.bincount(tokens.cell, self.weights, len(tokens.cell_size)).astype(np.float32).reshape(shape)
        self._filled = (self._mass > 0) & ~statistics.is_placeholder(tokens).reshape(shape)
        self._uniqueness = statistics.value_weights(tokens, self.weights).reshape(shape)
        mixed = (tokens.digits > 0) & (tokens.length >= CODE_BYTES) & ~tokens.is_number
        self._code = mixed & (self.weights >= CODE_WEIGHT)
        self._has_code = np.zeros(shape, bool)
        self._has_code.ravel()[tokens.cell[self._code]] = True
        self._cost = tokens.cell_size.reshape(shape).sum(axis=1) + len(columns)
        self._user_weight = np.array([column.weight for column in columns], np.float32)
        self._floors = np.array([column.min_similarity for column in columns], np.float32)
        self._contains = np.array([column.contains for column in columns], bool)

    def compare(self, left: np.ndarray, right: np.ndarray) -> Comparison:
        return Comparison.concatenate([part for _, part in self.in_chunks(left, right)])

    def in_chunks(self, left: np.ndarray, right: np.ndarray) -> Iterator[tuple[slice, Comparison]]:
        """At least one chunk, even for no pairs."""
        for part in list(chunks(self._cost[left] + self._cost[right], CHUNK_WORDS)) or [slice(0)]:
            yield part, self._compare(left[part], right[part])

    def aligned(self, left: np.ndarray, right: np.ndarray, slots: np.ndarray) -> tuple[Side, Side]:
        """The aligned words of some columns of some pairs."""
        width = self.tokens.width
        pair, column = np.divmod(slots, max(width, 1))
        ours, theirs = (
            Side.of(self.tokens, self.weights, slots, side[pair] * width + column) for side in (left, right)
        )
        align(self.tokens, ours, theirs)
        return ours, theirs

    def _compare(self, left: np.ndarray, right: np.ndarray) -> Comparison:
        ours, theirs = self._mass[left], self._mass[right]
        equal, mass = self._value[left] == self._value[right], (ours + theirs) / 2
        sides = self.aligned(left, right, np.flatnonzero(~equal))

        def totals(part: Callable[[Side], np.ndarray]) -> list[np.ndarray]:
            sums = (np.bincount(side.slot, side.weight * part(side), equal.size) for side in sides)
            return [each.astype(np.float32).reshape(equal.shape) for each in sums]

        def anywhere(side: Side, words: np.ndarray) -> np.ndarray:
            flags = np.zeros(equal.shape, bool)
            flags.ravel()[side.slot[words]] = True
            return flags

        found, rest = totals(lambda side: side.credit), totals(lambda side: 1 - side.credit)
        common = (found[0] + found[1]) / 2 + equal * mass
        lesser, greater = np.minimum(*rest), np.maximum(*rest)
        if self._contains.any():
            greater = np.where(self._contains, lesser + (greater - lesser) * np.float32(EXTRA_WORD_COST), greater)
        words = common / np.maximum(common + (lesser + greater) / 2, np.float32(1e-9))

        filled = self._filled[left], self._filled[right]
        # A value that turns up in another column of the other record was not left out.
        compared = (filled[0] & filled[1]) | ((filled[0] | filled[1]) & (words > 0.5))
        same_text = self.text_hash[left] == self.text_hash[right]
        compared |= same_text[:, None] & (mass > 0)
        lopsided = (filled[0] | filled[1]) & ~compared
        flattery = np.maximum(self._spelling(left, right, ~equal & filled[0] & filled[1], words) - words, 0)
        columns = np.minimum(words + flattery * np.float32(SPELLING_SHARE), np.float32(ALMOST_ONE))
        columns = np.where(equal & (ours == theirs), 1, columns) * compared

        share = self._user_weight * np.sqrt(np.minimum(mass * (1 + lopsided), 4), dtype=np.float32)
        share *= compared + lopsided * np.float32(BLANK_SHARE)
        share /= np.maximum(row_sums(share), 1e-30).astype(np.float32)[:, None]
        similarity = np.minimum(row_sums(share * columns), ALMOST_ONE).round(6)
        same_text &= compared.any(axis=1) | (equal.shape[1] == 0)
        similarity[same_text] = columns[same_text] = 1

        missing = totals(lambda side: (side.credit < FOUND) & ~side.changed_number)
        changed = anywhere(sides[0], sides[0].changed_number) & anywhere(sides[1], sides[1].changed_number)
        shared_code = equal & self._has_code[left]
        for side in sides if self._has_code.any() else ():
            shared_code |= anywhere(side, self._code[side.token] & ~side.changed_number & (side.credit > 0.8))
        return Comparison(
            similarity=similarity,
            allowed=(columns >= self._floors).all(axis=1),
            columns=columns,
            share=share,
            compared=compared,
            lopsided=lopsided,
            words=words,
            common=common,
            lesser_rest=lesser,
            greater_rest=greater,
            swapped=np.minimum(*missing),
            changed_number=(changed & compared) / (1 + missing[0] + missing[1]),
            shared_code=shared_code & compared,
            uniqueness=np.minimum(self._uniqueness[left], self._uniqueness[right]),
        )

    def _spelling(self, left: np.ndarray, right: np.ndarray, differing: np.ndarray, words: np.ndarray) -> np.ndarray:
        tokens, spelling = self.tokens, words.copy()
        pair, column = np.nonzero(differing & (words < 0.85))
        ours, theirs = left[pair] * tokens.width + column, right[pair] * tokens.width + column
        sizes = [tokens.cell_bytes[cells + 1] - tokens.cell_bytes[cells] for cells in (ours, theirs)]
        short = np.maximum(*sizes) <= MAX_SPELLED_BYTES
        values = tokens.values(ours[short]), tokens.values(theirs[short])
        spelling[pair[short], column[short]] = cpdist(
            *values, scorer=Indel.normalized_similarity, dtype=np.float32, workers=1
        )
        return spelling
