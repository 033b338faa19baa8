"""Compare pairs of records column by column, and sum that up as `_Similarity`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from fuzzyspark.arrays import chunks, hash_strings, offsets_of, row_sums
from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.alignment import FOUND, SAME, Pairs, Side, pair_same_words
from fuzzyspark.comparators.base import Evidence
from fuzzyspark.comparators.comparison import Comparison
from fuzzyspark.comparators.contradiction import ColumnRoles, row_maxima
from fuzzyspark.comparators.kinds import comparator_for
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.text.tokens import Tokens

SPELLING_SHARE = 0.6  # of a column's score, where spelling flatters the pair more than its words do
BLANK_SHARE = 0.25  # of a column's weight is lost when just one side has a value
EXTRA_WORD_COST = 0.05  # under `contains`
CODE_BYTES, CODE_WEIGHT = 5, 0.7
CONFLICT_COST = 0.5  # of a column's score, and of the row's where nothing excuses it
CODE_SHARE = 0.5  # of what a column's score lacks is made up by a shared model code
ALMOST_ONE = 0.9999
MAX_SPELLED_BYTES = 300
CHUNK_WORDS = 400_000


class Scorer:
    """Compares any two of a batch of records."""

    def __init__(self, texts: pa.Array | pa.ChunkedArray, columns: Sequence[Fuzzy], statistics: TermStatistics) -> None:
        self.tokens = tokens = Tokens(texts, len(columns))
        self._frequency = statistics.frequency(tokens)
        self.weights = statistics.weights(tokens, self._frequency)
        comparators = [comparator_for(column.read_as) for column in columns]
        self._comparators, self._roles = list(dict.fromkeys(comparators)), ColumnRoles(comparators)
        self._comparator_of = np.array(list(map(self._comparators.index, comparators)), np.int16)
        shape = len(texts), len(columns)
        self.text_hash = hash_strings(texts)
        self._value = tokens.cell_hash.reshape(shape)
        self._uniqueness = statistics.value_weights(tokens, self.weights).reshape(shape)
        mixed = (tokens.digits > 0) & (tokens.length >= CODE_BYTES) & ~tokens.is_number
        self._code = mixed & (self.weights >= CODE_WEIGHT)
        which = self._comparator_of[tokens.column]
        for at, comparator in enumerate(self._comparators):
            chosen = np.flatnonzero(which == at)
            self.weights[chosen] = comparator.weigh(tokens, chosen, self.weights[chosen])
        self._mass = np.bincount(tokens.cell, self.weights, len(tokens.cell_size)).astype(np.float32).reshape(shape)
        self._filled = (self._mass > 0) & ~statistics.is_placeholder(tokens).reshape(shape)
        self._has_code = np.zeros(shape, bool)
        self._has_code.ravel()[tokens.cell[self._code]] = True
        self._cost = tokens.cell_size.reshape(shape).sum(axis=1) + len(columns)
        self._user_weight = np.array([column.weight for column in columns], np.float32)
        self._floors = np.array([column.min_similarity for column in columns], np.float32)
        self._contains = np.array([column.contains for column in columns], bool)
        self._must_agree = np.array([column.must_agree for column in columns], bool)

    def compare(self, left: np.ndarray, right: np.ndarray) -> Comparison:
        return Comparison.concatenate([part for _, part in self.in_chunks(left, right)])

    def in_chunks(self, left: np.ndarray, right: np.ndarray) -> Iterator[tuple[slice, Comparison]]:
        """At least one chunk, even for no pairs."""
        for part in list(chunks(self._cost[left] + self._cost[right], CHUNK_WORDS)) or [slice(0)]:
            yield part, self._compare(left[part], right[part])

    def aligned(self, left: np.ndarray, right: np.ndarray, slots: np.ndarray) -> tuple[Side, Side]:
        """The aligned words of some columns of some pairs."""
        return self._align(left, right, slots)[0]

    def disagreeing(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """For each pair and column, whether it fails `must_agree`."""
        sides = self.aligned(left, right, np.flatnonzero(self._value[left] != self._value[right]))
        return self._disagreeing(left, right, sides)

    def _disagreeing(self, left: np.ndarray, right: np.ndarray, sides: Sequence[Side]) -> np.ndarray:
        differs = np.zeros((len(left), self.tokens.width), bool)
        for side in sides if self._must_agree.any() else ():
            differs.ravel()[side.slot[(side.credit < SAME) | side.changed_number]] = True
        return differs & self._must_agree & self._filled[left] & self._filled[right]

    def _align(self, left: np.ndarray, right: np.ndarray, slots: np.ndarray) -> tuple[tuple[Side, Side], Evidence]:
        """Each comparator sees to its own columns. The evidence is by pair and column."""
        tokens, width = self.tokens, max(self.tokens.width, 1)
        which = self._comparator_of[slots % width]
        slots = slots[np.argsort(which, kind="stable")]
        pair, column = np.divmod(slots, width)
        ours, theirs = (Side.of(tokens, self.weights, slots, side[pair] * width + column) for side in (left, right))
        pair_same_words(tokens, ours, theirs)
        evidence = np.zeros((len(Evidence._fields), len(left) * tokens.width), np.float32)
        bounds = offsets_of(np.bincount(which, minlength=len(self._comparators)))
        for comparator, part in zip(self._comparators, map(slice, bounds, bounds[1:]), strict=True):
            if part.start < part.stop:
                found = comparator.compare(Pairs(tokens, self._frequency, ours.part(part), theirs.part(part)))
                for whole, each in zip(evidence, found, strict=True):
                    whole[slots[part]] = each
        return (ours, theirs), Evidence(*evidence.reshape(len(evidence), len(left), tokens.width))

    def _compare(self, left: np.ndarray, right: np.ndarray) -> Comparison:
        ours, theirs = self._mass[left], self._mass[right]
        equal, mass = self._value[left] == self._value[right], (ours + theirs) / 2
        sides, evidence = self._align(left, right, np.flatnonzero(~equal))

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
        spelt = ~equal & filled[0] & filled[1] & (evidence.whole == 0)
        columns = words + np.maximum(self._spelling(left, right, spelt, words) - words, 0) * np.float32(SPELLING_SHARE)
        columns += (1 - columns) * np.float32(CODE_SHARE) * evidence.code
        conflict = evidence.conflict * (filled[0] & filled[1])
        columns = np.minimum(columns * (1 - np.float32(CONFLICT_COST) * conflict * spelt), np.float32(ALMOST_ONE))
        columns = np.where(equal & (ours == theirs), 1, columns) * compared

        share = self._user_weight * np.sqrt(np.minimum(mass * (1 + lopsided), 4), dtype=np.float32)
        share *= compared + lopsided * np.float32(BLANK_SHARE)
        share /= np.maximum(row_sums(share), 1e-30).astype(np.float32)[:, None]
        uniqueness = np.minimum(self._uniqueness[left], self._uniqueness[right])
        identifier = self._roles.identifiers(columns, conflict, uniqueness)
        unexcused = self._roles.unexcused(conflict, identifier)
        # A column has paid for its own conflict, and the rest of the row pays now.
        similarity = row_sums(share * columns) * (1 - CONFLICT_COST * row_maxima(unexcused * unexcused * (1 - share)))
        similarity = np.minimum(similarity, ALMOST_ONE).round(6)
        # A value that is too common to be evidence is still equal to itself.
        columns[equal & (mass > 0) & ~compared] = 1
        same_text &= compared.any(axis=1) | (equal.shape[1] == 0)
        similarity[same_text] = columns[same_text] = 1

        missing = totals(lambda side: (side.credit < FOUND) & ~side.changed_number)
        changed = anywhere(sides[0], sides[0].changed_number) & anywhere(sides[1], sides[1].changed_number)
        shared_code = equal & self._has_code[left]
        for side in sides if self._has_code.any() else ():
            shared_code |= anywhere(side, self._code[side.token] & ~side.changed_number & (side.credit > 0.8))
        disagrees = row_sums(self._disagreeing(left, right, sides)) > 0
        return Comparison(
            similarity=similarity,
            allowed=(columns >= self._floors).all(axis=1) & ~disagrees,
            disagrees=disagrees,
            contradiction=row_maxima(unexcused),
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
            uniqueness=uniqueness,
            conflict=conflict,
            identifier=identifier,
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
