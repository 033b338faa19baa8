"""Find the known words that an unknown one could be a slip for, or short for."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from fuzzyspark.arrays import (
    U64,
    HashTable,
    distinct,
    first_seen,
    firsts,
    mix,
    offsets_of,
    order_by,
    ranges,
    rank_in_run,
    runs,
)
from fuzzyspark.text.lexicon import hashes_of
from fuzzyspark.text.normalise import END
from fuzzyspark.text.tokens import Tokens

COMPLETIONS, LONGEST_STEM = 3, 10
SHORTLIST = 24  # known words tried under each deletion, the commonest first
_BEFORE = np.array([(1 << 8 * count) - 1 for count in range(8)], U64)


def deletions(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    """A word's first eight bytes less each one in turn: two words one slip apart always share one of these."""
    head = tokens.head[chosen, None]
    return mix((head & _BEFORE) | ((head >> U64(8)) & ~_BEFORE))


class Aliases:
    """For some words, the others that they may stand for."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        ordered = sorted(pairs)
        self.others = Tokens(pa.array([" ".join(other for _, other in ordered) + chr(END)]), 1)
        hashes = hashes_of(word for word, _ in ordered)
        self._starts, self._counts = runs(hashes)
        self._words = HashTable(hashes[self._starts])

    def of(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As (position in `hashes`, token of `others`)."""
        found = self._words.find(hashes)
        some = np.flatnonzero(found >= 0)
        owner, other = ranges(self._starts[found[some]], self._counts[found[some]])
        return some[owner], other


class Speller:
    def __init__(self, known: Tokens) -> None:
        """`known` holds the words, the commonest first."""
        self.known, count = known, len(known.hash)
        keys, word = deletions(known, np.arange(count)).ravel(), np.repeat(np.arange(count), 8)
        order = order_by(first_seen(keys))
        order = order[firsts(keys[order], word[order])]
        self._word = word[order]
        self._starts, counts = runs(keys[order])
        self._keys, self._counts = HashTable(keys[order[self._starts]]), np.minimum(counts, SHORTLIST)
        self._hashes, self._spellings = HashTable(known.hash), known.words(np.arange(count))

    def corrections(self, tokens: Tokens, chosen: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to `most` known words one edit from each chosen token, as (position in `chosen`, known token)."""
        first, which = distinct(tokens.hash[chosen])
        owner, word = self._lookalikes(tokens, chosen[first])
        spellings, slip = tokens.words(chosen[first]), np.zeros(len(owner), bool)
        # A short word has dozens of lookalikes, and the first few are nearly always enough.
        early = rank_in_run(owner) < 2 * most
        for turn in (early, ~early):
            some = np.flatnonzero(turn & (np.bincount(owner, slip) < most)[owner])
            sides = spellings[owner[some]], self._spellings[word[some]]
            slip[some] = cpdist(*sides, scorer=OSA.distance, score_cutoff=1, dtype=np.int32, workers=1) == 1
        counts = np.bincount(owner[slip], minlength=len(first))
        position, at = ranges(offsets_of(counts)[which], np.minimum(counts, most)[which])
        return position, word[slip][at]

    def _lookalikes(self, tokens: Tokens, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Likewise, the known words of about the same length that share a deletion, the commonest first."""
        bucket = self._keys.find(deletions(tokens, chosen).ravel())
        hits = np.flatnonzero(bucket >= 0)
        owner, at = ranges(self._starts[bucket[hits]], self._counts[bucket[hits]])
        pairs = np.sort(hits[owner] // 8 << 32 | self._word[at])
        pairs = pairs.compress(firsts(pairs))
        owner, word = pairs >> 32, pairs & 0xFFFFFFFF
        near = np.flatnonzero(np.abs(tokens.length[chosen[owner]] - self.known.length[word]) <= 1)
        return owner[near], word[near]

    @cached_property
    def completions(self) -> Aliases:
        """For the start of a known word, the commonest words that start so."""
        words: dict[str, list[str]] = {}
        for word in filter(str.isalpha, self._spellings):
            for length in range(2, min(len(word) - 2, LONGEST_STEM) + 1):
                words.setdefault(word[:length], []).append(word)
        return Aliases((stem, word) for stem, several in words.items() for word in several[:COMPLETIONS])

    def halves(self, tokens: Tokens, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Chosen tokens that are two known words run together, as (position in `chosen`, known, known)."""
        length = tokens.length[chosen]
        owner, cut = ranges(np.full(len(chosen), 3), np.where(length <= 32, np.maximum(length - 5, 0), 0))
        first = self._hashes.find(tokens.bytes.hash(tokens.start[chosen[owner]], cut))
        owner, cut, first = owner[first >= 0], cut[first >= 0], first[first >= 0]
        second = self._hashes.find(tokens.bytes.hash(tokens.start[chosen[owner]] + cut, length[owner] - cut))
        return owner[second >= 0], first[second >= 0], second[second >= 0]
