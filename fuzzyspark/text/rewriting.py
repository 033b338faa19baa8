"""Rewrite some values, or some of their words and phrases, and leave the rest untouched."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, HashTable, flat, hash_strings, mix, offsets_of, ranges
from fuzzyspark.text.lexicon import hashes_of

TEXT = pa.large_string()
MANY_VALUES, SEARCHED_PHRASES = 4_000, 1_000  # for which it pays to compile the phrases into one pattern
Rewrite = Callable[[pa.Array], pa.Array]


def matching(values: pa.Array, pattern: str) -> np.ndarray:
    if not len(values):  # Arrow compiles the pattern on every call
        return np.zeros(0, bool)
    return pc.match_substring_regex(values, pattern).to_numpy(zero_copy_only=False)


def holding(values: pa.Array, is_wanted: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Which values have a wanted byte. Where few do, this is many times faster than `matching`."""
    data, offsets = flat(values)
    found = np.zeros(len(offsets), bool)
    found[np.searchsorted(offsets, np.flatnonzero(is_wanted(data)), side="right")] = True
    return found[1:]


def replaced(values: pa.Array, chosen: np.ndarray, rewrite: Rewrite, source: pa.Array | None = None) -> pa.Array:
    """`values`, with the `chosen` ones made anew from those of `source`, or else from themselves."""
    if not chosen.any():
        return values
    mask = pa.array(chosen)
    return pc.replace_with_mask(values, mask, rewrite((values if source is None else source).filter(mask)))


def one_by_one(rewrite: Callable[[str], str | None]) -> Rewrite:
    """For the few values that need Python."""
    return lambda values: pa.array(list(map(rewrite, values.to_pylist())), TEXT)


def substituted(values: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Testing for a pattern is several times faster than replacing it, and most values do not have it."""
    return replaced(
        values, matching(values, pattern), lambda some: pc.replace_substring_regex(some, pattern, replacement)
    )


class Rewriter:
    """Rewrites the phrases of normalised values, the longest first, and each word at most once.

    Of the words that are left, those that match `pattern` go through `respell`. Arrow compiles a pattern on every
    call, so it comes with a `clue`: a short one that is found in all those words, and in the values that hold them.
    """

    def __init__(
        self, phrases: Mapping[str, str], pattern: str = "", respell: Callable[[str], str] = str, clue: str = ""
    ) -> None:
        self._pattern, self._respell, self._clue = pattern, one_by_one(respell), clue
        self._phrases = list(phrases)
        self._standards = pa.array(list(phrases.values()), TEXT)
        words = [phrase.split(" ") for phrase in phrases]
        sizes = np.array(list(map(len, words)), np.int64)
        hashes, starts = hashes_of(word for phrase in words for word in phrase), offsets_of(sizes)[:-1]
        # For each number of words: the hashes of the phrases' openings, and the phrases that end there.
        self._openings: list[HashTable] = []
        self._whole: list[np.ndarray] = []
        opening = np.zeros(len(sizes), U64)
        for size in range(1, sizes.max(initial=0) + 1):
            long = np.flatnonzero(sizes >= size)
            long = long[np.argsort(sizes[long], kind="stable")]
            opening[long] = mix(opening[long] + hashes[starts[long] + size - 1])
            self._openings.append(HashTable(opening[long]))
            self._whole.append(np.where(sizes[long] == size, long, -1))

    def __call__(self, values: pa.Array) -> pa.Array:
        if len(values) < MANY_VALUES or len(self._phrases) > SEARCHED_PHRASES:
            return self._rewritten(values)
        return replaced(values, matching(values, self._anything_to_rewrite), self._rewritten)

    @cached_property
    def _anything_to_rewrite(self) -> str:
        """Most values have nothing, which one search tells far sooner than looking up each of their words."""
        phrases = f"(?:^| )(?:{'|'.join(map(re.escape, self._phrases))})(?: |$)"
        return f"{phrases}|{self._clue}" if self._pattern else phrases

    def _rewritten(self, values: pa.Array) -> pa.Array:
        split = pc.split_pattern(values, " ")
        offsets, encoded = split.offsets.to_numpy(), split.flatten().dictionary_encode()
        words, choice = encoded.dictionary, encoded.indices.to_numpy().astype(np.int64)
        found = self._found(hash_strings(words), choice, offsets)
        respelt = words
        if self._pattern and matching(words, self._clue).any():
            respelt = replaced(words, matching(words, self._pattern), self._respell)
        if respelt is words and not any(len(at) for at, _ in found):
            return values
        free, kept = np.ones((2, len(choice)), bool)
        for size, (at, phrase) in reversed(list(enumerate(found, 1))):
            usable = _apart(at, size, free[at[:, None] + np.arange(size)].all(axis=1))
            _, covered = ranges(at[usable], np.full(usable.sum(), size))
            free[covered] = kept[covered] = False
            choice[at[usable]], kept[at[usable]] = len(words) + phrase[usable], True
        spellings = pa.concat_arrays([respelt, self._standards])
        kept &= (pc.binary_length(spellings).to_numpy() > 0)[choice]
        lists = pa.LargeListArray.from_arrays(offsets_of(kept)[offsets], spellings.take(choice.compress(kept)))
        return pc.binary_join(lists, pa.scalar(" ", TEXT))

    def _found(self, hashes: np.ndarray, choice: np.ndarray, offsets: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        """For each number of words: where a phrase starts, and which. `choice` is of the distinct words' `hashes`."""
        if not self._openings:
            return []
        at = np.flatnonzero(self._openings[0].holds(mix(hashes)).take(choice))
        found: list[tuple[np.ndarray, ...]] = []
        opening = np.zeros(len(at), U64)
        is_first = np.zeros(len(choice) + 1, bool)
        is_first[offsets] = True
        for further, (openings, whole) in enumerate(zip(self._openings, self._whole, strict=True)):
            if not len(at):
                break
            if further:
                inside = ~is_first[at + further]
                at, opening = at[inside], opening[inside]
            opening = mix(opening + hashes[choice[at + further]])
            known = openings.find(opening)
            at, opening, phrase = at[known >= 0], opening[known >= 0], whole[known[known >= 0]]
            found.append((at[phrase >= 0], phrase[phrase >= 0]))
        return found


def _apart(at: np.ndarray, size: int, usable: np.ndarray) -> np.ndarray:
    """Of phrases that overlap, the first wins."""
    chosen = np.flatnonzero(usable)
    end = 0
    for later in np.flatnonzero(np.diff(at[chosen]) < size) + 1:
        before = chosen[later - 1]
        end = at[before] + size if usable[before] else end
        usable[chosen[later]] = at[chosen[later]] >= end
    return usable
