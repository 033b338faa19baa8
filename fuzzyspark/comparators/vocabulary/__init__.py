"""What a comparator knows about words, read from the TOML files in this folder. All words are in normalised form.

- `weak` words say little about who is meant, however seldom a table uses them.
- `standard` gives the one form in which each of several words and phrases is stored and compared.
- Each group in `equivalent` may mean the same. This is not transitive: "st" is "saint" and "street".
- A `family` has senses that exclude each other, each with its equivalent spellings. Its `conflict` applies when two
  values hold different senses, and `alone` when only one of them holds any.
"""

import tomllib
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib.resources import files
from itertools import chain, combinations, product
from typing import Any

import numpy as np

from fuzzyspark.arrays import U64, HashTable
from fuzzyspark.text.lexicon import WordLists, hashes_of

_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ONES = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"]


@cache
def read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def compound_numbers() -> dict[str, str]:
    """From "twenty one" and "twenty first" to 99."""
    ones = [*enumerate(_ONES, 1), *enumerate(ORDINALS, 1)]
    return {f"{ten} {one}": f"{tens}{units}" for (tens, ten), (units, one) in product(enumerate(_TENS, 2), ones)}


def pair_hashes(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The same in either order. Long words' hashes are sums of their parts', so a sum would confuse pairs of them."""
    return (left | U64(1)) * (right | U64(1))


class WordPairs:
    """A set of pairs of words, in either order."""

    def __init__(self, pairs: Iterable[Iterable[str]]) -> None:
        self._words = list(chain.from_iterable(pairs))
        self._table = HashTable(pair_hashes(*hashes_of(self._words).reshape(-1, 2).T))

    def __contains__(self, pair: tuple[str, str]) -> bool:
        return pair in self._pairs or pair[::-1] in self._pairs

    @cached_property
    def _pairs(self) -> set[tuple[str, str]]:
        return set(zip(self._words[::2], self._words[1::2], strict=True))

    def holds(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self._table.holds(pair_hashes(left, right))


class Vocabulary:
    def __init__(self, *names: str, more: dict[str, Any] | None = None) -> None:
        """`more` is like a further file."""
        self._parts = [*map(read, names), more or {}]
        self.families: dict[str, dict[str, Any]] = {}
        for part in self._parts:
            self.families |= part.get("family", {})
        self._bits = {name: U64(1 << at) for at, name in enumerate(self.families)}

    @cached_property
    def standard(self) -> dict[str, str]:
        tables = (part.get("standard", {}) for part in self._parts)
        return {phrase: form for table in tables for form, phrases in table.items() for phrase in phrases}

    @cached_property
    def equivalents(self) -> WordPairs:
        groups = [group.split() for part in self._parts for group in part.get("equivalent", ())]
        groups += [sense for name in self.families for sense in self.senses(name)]
        return WordPairs(pair for group in groups for pair in combinations(group, 2))

    @cached_property
    def members(self) -> WordLists:
        """Of each family."""
        return WordLists([list(chain.from_iterable(self.senses(name))) for name in self.families])

    @cached_property
    def weak(self) -> set[str]:
        return {word for part in self._parts for word in part.get("weak", "").split()}

    @cached_property
    def _weak(self) -> HashTable:
        return HashTable(hashes_of(self.weak))

    def senses(self, family: str) -> Iterator[list[str]]:
        return (sense.split() for sense in self.families[family].get("senses", "").split(","))

    def is_weak(self, hashes: np.ndarray) -> np.ndarray:
        return self._weak.holds(hashes)

    def bit(self, family: str) -> np.uint64:
        return self._bits[family]

    def conflict(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """For pairs of values, given the families of the words that each has and the other lacks."""
        conflict = np.zeros(len(ours), np.float32)
        some = np.flatnonzero(ours | theirs)
        sides, worst = (ours[some] & theirs[some], ours[some] ^ theirs[some]), conflict[some]
        for held, strengths in zip(sides, self._strengths, strict=True):
            for strength, bits in strengths.items():
                np.maximum(worst, (held & bits > 0) * np.float32(strength), out=worst)
        conflict[some] = worst
        return conflict

    @cached_property
    def _strengths(self) -> list[dict[float, np.uint64]]:
        """The families of each `conflict`, and those of each `alone`."""
        strengths: list[dict[float, np.uint64]] = [{}, {}]
        for name, family in self.families.items():
            for bits, strength in zip(strengths, (family["conflict"], family.get("alone", 0)), strict=True):
                if strength:
                    bits[strength] = bits.get(strength, U64(0)) | self.bit(name)
        return strengths
