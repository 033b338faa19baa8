"""Compare pairs of records column by column, and sum that up as `_Similarity`."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from fuzzyspark.arrays import U64, chunks, find, offsets_of, row_sums, salted
from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.alignment import FOUND, MAX_LOOSE_WORDS, SAME, Pairs, Side, pair_same_words
from fuzzyspark.comparators.base import Evidence
from fuzzyspark.comparators.comparison import Comparison
from fuzzyspark.comparators.contradiction import ColumnRoles
from fuzzyspark.comparators.kinds import comparator_for
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.comparators.value_pairs import Cells, ValuePairs
from fuzzyspark.text.tokens import Tokens

SPELLING_SHARE = 0.6  # of a column's score, where spelling flatters the pair more than its words do
WELL_WORDED = 0.85  # the share of words found from which spelling adds nothing
BLANK_SHARE = 0.25  # of a column's weight is lost when just one side has a value
EXTRA_WORD_COST = 0.05  # under `contains`
CODE_BYTES, CODE_WEIGHT = 5, 0.7
CONFLICT_COST = 0.5  # of a column's score, and of the row's where nothing excuses it
CODE_SHARE = 0.5  # of what a column's score lacks is made up by a shared model code
ALMOST_ONE = 0.9999
MAX_SPELLED_BYTES = 300
CHUNK_WORDS = 1_200_000  # and pairs of words
PROSE_COST = 4  # for a word of a long value. Nearly all of those are aligned, in tables that should fit the cache.


class Scores(NamedTuple):
    """What a `Comparison` says of one column, under the same names."""

    columns: np.ndarray
    compared: np.ndarray
    words: np.ndarray
    common: np.ndarray
    lesser_rest: np.ndarray
    greater_rest: np.ndarray
    swapped: np.ndarray
    unfound: np.ndarray
    changed_number: np.ndarray
    shared_code: np.ndarray
    conflict: np.ndarray
    disagrees: np.ndarray


class Scorer:
    """Compares any two of a batch of records. Its own tables have a row for each column, as long rows are faster."""

    def __init__(self, texts: pa.Array | pa.ChunkedArray, columns: Sequence[Fuzzy], statistics: TermStatistics) -> None:
        self.tokens = tokens = Tokens(texts, len(columns))
        self._cells = Cells(tokens)
        spellings = self._by_column(self._cells.spelling)
        self.text_hash = reduce(lambda hashes, cells: salted(cells, hashes), spellings, np.zeros(len(texts), U64))
        comparators = [comparator_for(column.read_as) for column in columns]
        self._comparators, self._roles = list(dict.fromkeys(comparators)), ColumnRoles(comparators)
        self._comparator_of = np.array(list(map(self._comparators.index, comparators)), np.int16)
        self._value = self._by_column(tokens.cell_hash)
        loose = np.clip(tokens.cell_size, 1, MAX_LOOSE_WORDS)
        cost = loose + (loose * loose + 1) // 2 + PROSE_COST * np.maximum(tokens.cell_size - loose, 0)
        self._cost = self._by_column(cost).sum(axis=0) + 1
        self._user_weight = np.array([column.weight for column in columns], np.float32)
        self._floors = np.array([column.min_similarity for column in columns], np.float32)
        self._rest_cost = np.array([EXTRA_WORD_COST if column.contains else 1 for column in columns], np.float32)
        self._must_agree = np.array([column.must_agree for column in columns], bool)
        self._statistics, self._frequency = statistics, statistics.frequency(tokens)
        self._weigh()

    def reweighed(self, terms: np.ndarray, counts: np.ndarray) -> tuple["Scorer", np.ndarray]:
        """As if so many sampled records held each of these terms, and which records then have other weights."""
        changed, listed = np.zeros(self.tokens.records, bool), find(self.tokens.term, terms)
        if not len(holding := np.flatnonzero(listed >= 0)):
            return self, changed
        other = copy(self)
        other._frequency = self._frequency.copy()
        other._frequency[holding] = counts[listed[holding]]
        other._weigh()
        changed[self.tokens.record[holding[other.weights[holding] != self.weights[holding]]]] = True
        return other, changed

    def _weigh(self) -> None:
        tokens, statistics = self.tokens, self._statistics
        self.weights = statistics.weights(tokens, self._frequency)
        self._uniqueness = self._by_column(statistics.value_weights(tokens, self.weights))
        mixed = (tokens.digits > 0) & (tokens.length >= CODE_BYTES) & ~tokens.is_number
        self._code = mixed & (self.weights >= CODE_WEIGHT)
        which = self._comparator_of[tokens.column]
        for at, comparator in enumerate(self._comparators):
            chosen = np.flatnonzero(which == at)
            self.weights[chosen] = comparator.weigh(tokens, chosen, self.weights[chosen])
        mass = np.bincount(tokens.cell, self.weights, len(tokens.cell_size)).astype(np.float32)
        self._is_filled = (mass > 0) & ~statistics.is_placeholder(tokens)
        has_code = np.zeros(len(mass), bool)
        has_code[tokens.cell[self._code]] = True
        self._mass, self._filled, self._has_code = map(self._by_column, (mass, self._is_filled, has_code))

    def _by_column(self, cells: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(cells.reshape(self.tokens.records, self.tokens.width).T)

    def compare(self, left: np.ndarray, right: np.ndarray) -> Comparison:
        return Comparison.concatenate([part for _, part in self.in_chunks(left, right)])

    def in_chunks(self, left: np.ndarray, right: np.ndarray) -> Iterator[tuple[slice, Comparison]]:
        """At least one chunk, even for no pairs."""
        for part in list(chunks(self._cost[left] + self._cost[right], CHUNK_WORDS)) or [slice(0)]:
            yield part, self._compare(left[part], right[part])

    def aligned(self, left: np.ndarray, right: np.ndarray, slots: np.ndarray) -> tuple[Side, Side]:
        """The aligned words of some columns of some pairs. A slot is numbered `pair * width + column`."""
        pair, column = np.divmod(slots, max(self.tokens.width, 1))
        ours, theirs = (side[pair] * self.tokens.width + column for side in (left, right))
        return self._align(self._by_comparator(ValuePairs(column, ours, theirs, pair))[0])[0]

    def disagreeing(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """For each pair and column, whether it fails `must_agree`."""
        return self._scores(left, right)[0].disagrees.T

    def _compare(self, left: np.ndarray, right: np.ndarray) -> Comparison:
        scores, equal, mass, filled = self._scores(left, right)
        columns, compared, conflict = scores.columns, scores.compared, scores.conflict
        same_text = self.text_hash[left] == self.text_hash[right]
        # A value that is too common to be evidence is still equal to itself.
        too_common = equal & (mass > 0) & ~compared
        compared |= too_common & same_text
        columns[too_common & same_text] = 1
        lopsided = filled & ~compared

        share = self._user_weight[:, None] * np.sqrt(np.minimum(mass + mass * lopsided, 4))
        share *= compared + lopsided * np.float32(BLANK_SHARE)
        share /= np.maximum(row_sums(share.T), 1e-30).astype(np.float32)
        uniqueness = np.minimum(self._uniqueness.take(left, axis=1), self._uniqueness.take(right, axis=1))
        identifier = self._roles.identifiers(columns, conflict, uniqueness)
        unexcused = self._roles.unexcused(conflict, identifier)
        # A column has paid for its own conflict, and the rest of the row pays now.
        penalty = (unexcused * unexcused * (1 - share)).max(axis=0, initial=0)
        similarity = np.minimum(row_sums((share * columns).T) * (1 - CONFLICT_COST * penalty), ALMOST_ONE).round(6)
        columns[too_common] = 1
        same_text &= compared.any(axis=0) | (len(equal) == 0)
        similarity[same_text] = columns[:, same_text] = 1

        tables = scores._asdict()
        disagrees = tables.pop("disagrees").any(axis=0)
        tables["shared_code"] &= compared
        return Comparison(
            similarity=similarity,
            allowed=(columns >= self._floors[:, None]).all(axis=0) & ~disagrees,
            disagrees=disagrees,
            contradiction=unexcused.max(axis=0, initial=0),
            share=share.T,
            lopsided=lopsided.T,
            uniqueness=uniqueness.T,
            identifier=identifier.T,
            **{name: table.T for name, table in tables.items()},
        )

    def _scores(self, left: np.ndarray, right: np.ndarray) -> tuple[Scores, np.ndarray, np.ndarray, np.ndarray]:
        """Also whether each two values are equal, their mean weight, and whether either is filled."""
        ours, theirs = self._mass.take(left, axis=1), self._mass.take(right, axis=1)
        equal, mass = self._value.take(left, axis=1) == self._value.take(right, axis=1), (ours + theirs) / 2
        filled = self._filled.take(left, axis=1) | self._filled.take(right, axis=1)

        # First as if all values were either equal or set against a blank.
        compared, nothing = equal & filled, np.zeros((5, *equal.shape), np.float32)
        scores = Scores(
            columns=np.maximum(np.float32(ALMOST_ONE), ours == theirs) * compared,
            compared=compared,
            words=(equal & (mass > 0)).astype(np.float32),
            common=equal * mass,
            lesser_rest=nothing[0],
            greater_rest=~equal * (ours + theirs) * self._rest_cost[:, None],
            swapped=nothing[1],
            unfound=nothing[4],
            changed_number=nothing[2],
            shared_code=equal & self._has_code.take(left, axis=1),
            conflict=nothing[3],
            disagrees=np.zeros(equal.shape, bool),
        )
        pairs, repeats = self._cells.distinct_pairs(left, right, ~equal)
        pairs, order = self._by_comparator(pairs)
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        repeats = repeats._replace(value_pair=position[repeats.value_pair])
        for table, values in zip(scores, self._value_scores(pairs), strict=True):
            repeats.fill(table, values)
        return scores, equal, mass, filled

    def _by_comparator(self, pairs: ValuePairs) -> tuple[ValuePairs, np.ndarray]:
        order = np.argsort(self._comparator_of[pairs.column], kind="stable")
        return ValuePairs(*(each[order] for each in pairs)), order

    def _align(self, pairs: ValuePairs) -> tuple[tuple[Side, Side], Evidence]:
        """Each comparator sees to its own columns, which come in turn."""
        tokens = self.tokens
        ours, theirs = (Side.of(tokens, self.weights, cells) for cells in (pairs.left, pairs.right))
        pair_same_words(tokens, ours, theirs, pairs.scope)
        evidence = np.zeros((len(Evidence._fields), len(pairs.column)), np.float32)
        bounds = offsets_of(np.bincount(self._comparator_of[pairs.column], minlength=len(self._comparators)))
        for comparator, part in zip(self._comparators, map(slice, bounds, bounds[1:]), strict=True):
            if part.start < part.stop:
                found = comparator.compare(Pairs(tokens, self._frequency, ours.part(part), theirs.part(part)))
                for whole, each in zip(evidence, found, strict=True):
                    whole[part] = each
        return (ours, theirs), Evidence(*evidence)

    def _value_scores(self, pairs: ValuePairs) -> Scores:
        """For pairs of unequal values."""
        sides, evidence = self._align(pairs)
        found = [side.weight_of(side.credit) for side in sides]
        rest = [side.weight_of(1 - side.credit) for side in sides]
        missing = [side.weight_of((side.credit < FOUND) & ~side.changed_number) for side in sides]
        common, lesser, greater = (found[0] + found[1]) / 2, np.minimum(*rest), np.maximum(*rest)
        if (cost := self._rest_cost).min(initial=1) < 1:
            greater = np.where(cost[pairs.column] < 1, lesser + (greater - lesser) * cost[pairs.column], greater)
        words = common / np.maximum(common + (lesser + greater) / 2, np.float32(1e-9))

        filled = self._is_filled[pairs.left], self._is_filled[pairs.right]
        both = filled[0] & filled[1]
        # A value that turns up in another column of the other record was not left out.
        compared = both | ((filled[0] | filled[1]) & (words > 0.5))
        spelt, conflict = both & (evidence.whole == 0), evidence.conflict * both
        spelling = self._spelling(pairs, spelt & (words < WELL_WORDED))
        columns = words + np.maximum(spelling - words, 0) * np.float32(SPELLING_SHARE)
        columns += (1 - columns) * np.float32(CODE_SHARE) * evidence.code
        columns = np.minimum(columns * (1 - np.float32(CONFLICT_COST) * conflict * spelt), np.float32(ALMOST_ONE))

        changed = sides[0].has(sides[0].changed_number) & sides[1].has(sides[1].changed_number)
        shared_code, disagrees = np.zeros((2, len(words)), bool)
        for side in sides if self._code.any() else ():
            shared_code |= side.has(self._code[side.token] & ~side.changed_number & (side.credit > 0.8))
        for side in sides if self._must_agree.any() else ():
            disagrees |= side.has((side.credit < SAME) | side.changed_number) & self._must_agree[pairs.column] & both
        return Scores(
            columns=columns * compared,
            compared=compared,
            words=words,
            common=common,
            lesser_rest=lesser,
            greater_rest=greater,
            swapped=np.minimum(*missing),
            unfound=np.maximum(*missing) * compared,
            changed_number=(changed & compared) / (1 + missing[0] + missing[1]),
            shared_code=shared_code,
            conflict=conflict,
            disagrees=disagrees,
        )

    def _spelling(self, pairs: ValuePairs, wanted: np.ndarray) -> np.ndarray:
        tokens, some, spelling = self.tokens, np.flatnonzero(wanted), np.zeros(len(wanted), np.float32)
        if not len(some):
            return spelling
        sizes = [
            tokens.cell_bytes[cells + 1] - tokens.cell_bytes[cells] for cells in (pairs.left[some], pairs.right[some])
        ]
        some = some[np.maximum(*sizes) <= MAX_SPELLED_BYTES]
        values = tokens.values(pairs.left[some]), tokens.values(pairs.right[some])
        spelling[some] = cpdist(*values, scorer=Indel.normalized_similarity, dtype=np.float32, workers=1)
        return spelling
