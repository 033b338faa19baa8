"""The comparator of values that are made of words, with what its vocabulary knows about them."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import U64
from fuzzyspark.comparators.alignment import Pairs, Side, pair_similar_words
from fuzzyspark.comparators.base import Comparator, Evidence, Values
from fuzzyspark.comparators.likeness import Likeness, likeness
from fuzzyspark.comparators.relations import are_forms, both_common, each_pair, same_but_for_umlauts
from fuzzyspark.comparators.statistics import WEAK_WEIGHT
from fuzzyspark.comparators.vocabulary import Vocabulary
from fuzzyspark.text.lexicon import dictionaries
from fuzzyspark.text.rewriting import Rewriter, matching
from fuzzyspark.text.spelling import Aliases
from fuzzyspark.text.tokens import Tokens

EQUIVALENT = 0.97
LOOKALIKE = 0.3  # of its credit is left to a real word that only looks like another
NOISE = 0.6  # how fast a conflict fades with the weight of the other words that differ
LONG_NUMBER = 5  # digits


class WordComparator(Comparator):
    @cached_property
    def vocabulary(self) -> Vocabulary:
        raise NotImplementedError

    @cached_property
    def rewriter(self) -> Rewriter:
        return Rewriter(self.vocabulary.standard)

    @cached_property
    def aliases(self) -> Aliases:
        senses = (sense for family in ("number", "compass") for sense in self.vocabulary.senses(family))
        return Aliases((word, first) for first, *others in senses for word in others)

    def prepare(self, values: Values) -> pa.Array:
        return self.rewriter(values.words)

    def weigh(self, tokens: Tokens, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.where(self.vocabulary.is_weak(tokens.hash[chosen]), np.minimum(weights, WEAK_WEIGHT), weights)

    def compare(self, pairs: Pairs) -> Evidence:
        self.align(pairs)
        return Evidence(self.conflict(pairs))

    def align(self, pairs: Pairs) -> None:
        """Pair the words that are left once the equal ones are paired."""
        pair_similar_words(pairs, self.alike)

    def alike(self, pairs: Pairs, left: np.ndarray, right: np.ndarray) -> Likeness:
        tokens, found = pairs.tokens, likeness(pairs.tokens, left, right)
        slips = np.flatnonzero((found.score > 0) & (tokens.digits[left] == 0) & (tokens.digits[right] == 0))
        same = self.vocabulary.equivalents.holds(tokens.hash[left], tokens.hash[right])
        if len(slips):
            ours, theirs = left[slips], right[slips]
            found.score[slips] *= self._credit_left(pairs, ours, theirs, found.shortened[slips])
            vowel_more = np.flatnonzero(_may_differ_in_umlauts(tokens, ours, theirs))
            same[slips[vowel_more]] |= each_pair(same_but_for_umlauts, tokens, ours[vowel_more], theirs[vowel_more]) > 0
        found.score[same], found.same_number[same] = EQUIVALENT, True
        return found

    def _credit_left(self, pairs: Pairs, ours: np.ndarray, theirs: np.ndarray, shortened: np.ndarray) -> np.ndarray:
        """The share of their credit that lookalikes keep, which is less if they may well be two words."""
        tokens, members = pairs.tokens, self.vocabulary.members
        contrasting = members.holding(tokens.hash[ours]) & members.holding(tokens.hash[theirs]) > 0
        distinct = self.distinct(pairs, ours, theirs, shortened)
        if len(cut := np.flatnonzero(shortened)):
            distinct[cut] = np.maximum(distinct[cut], _is_word_itself(tokens, ours[cut], theirs[cut]))
        return ~contrasting * (1 - distinct * np.float32(1 - LOOKALIKE))

    def distinct(self, pairs: Pairs, left: np.ndarray, right: np.ndarray, shortened: np.ndarray) -> np.ndarray:
        """From 0 to 1: how surely two words that look alike are two words, and not a slip."""
        tokens, known = pairs.tokens, dictionaries()
        one_language = known.holding(tokens.hash[left]) & known.holding(tokens.hash[right]) > 0
        distinct = np.maximum(both_common(pairs, left, right), one_language) * ~shortened
        some = np.flatnonzero(distinct)
        distinct[some] *= 1 - each_pair(are_forms, tokens, left[some], right[some])
        return distinct

    def families(self, tokens: Tokens, side: Side, words: np.ndarray) -> np.ndarray:
        """A bit for each family that each of some words is in."""
        return self.vocabulary.members.holding(tokens.hash[side.token[words]])

    def conflict(self, pairs: Pairs) -> np.ndarray:
        """North against South says most where all else is equal."""
        held, noise = [], np.zeros(len(pairs))
        for side in pairs.sides:
            words = side.left_over()
            families = self.families(pairs.tokens, side, words)
            held.append(side.highest(words, families, np.bitwise_or))
            noise += side.total(words, np.minimum(side.weight[words], 1) * (families == 0))
        if not any(each.any() for each in held):
            return np.zeros(len(pairs), np.float32)
        return self.vocabulary.conflict(*held) * pairs.filled / (1 + NOISE * noise).astype(np.float32)

    def word_remark(self, word: str, partner: str) -> str | None:
        same = (word, partner) in self.vocabulary.equivalents
        return f"{word}: the same as {partner}" if same or same_but_for_umlauts(word, partner) else None

    def shapes(self, tokens: Tokens, side: Side, words: np.ndarray) -> np.ndarray:
        """The families of numbers.toml that some words are in by their shape."""
        token, bit = side.token[words], self.vocabulary.bit
        numbered, length = tokens.digits[token] > 0, tokens.length[token]
        slip = (tokens.digits[token] >= LONG_NUMBER) & (side.credit[words] > 0)
        number = np.where(slip, bit("long_number"), bit("number"))
        return np.where(numbered, number, np.where(length == 1, bit("letter"), U64(0)))


def _is_word_itself(tokens: Tokens, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Pine has some of the letters of Pioneer, but as a word with a vowel it is no contraction of it."""
    swap = tokens.length[left] > tokens.length[right]
    short, long = np.where(swap, right, left), np.where(swap, left, right)
    found = tokens.bytes.hash(tokens.start[long], tokens.length[short]) != tokens.hash[short]
    found &= (dictionaries().holding(tokens.hash[short]) > 0) & (tokens.length[long] > tokens.length[short] + 1)
    if found.any():
        found[found] = matching(tokens.strings.take(short[found]), "^..*[aeiou]")
    return found


def _may_differ_in_umlauts(tokens: Tokens, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    extra = np.abs(tokens.length[left] - tokens.length[right])
    some = (extra > 0) & (extra <= 2) & (tokens.last[left] == tokens.last[right])
    if not some.any():
        return some
    longer = np.where(tokens.length[left] > tokens.length[right], left, right)[some]
    some[some] = matching(tokens.strings.take(longer), "[aou]e.|aa")
    return some
