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

from fuzzyspark.arrays import U64, find, mix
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


class WordPairs:
    """A set of pairs of words, in either order."""

    def __init__(self, pairs: Iterable[Iterable[str]]) -> None:
        self._sums = mix(hashes_of(chain.from_iterable(pairs))).reshape(-1, 2).sum(axis=1, dtype=U64)

    def holds(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return find(mix(left) + mix(right), self._sums) >= 0


class Vocabulary:
    def __init__(self, *names: str, more: dict[str, Any] | None = None) -> None:
        """`more` is like a further file."""
        self._parts = [*map(read, names), more or {}]
        self.families: dict[str, dict[str, Any]] = {}
        for part in self._parts:
            self.families |= part.get("family", {})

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
    def _weak(self) -> np.ndarray:
        return hashes_of(word for part in self._parts for word in part.get("weak", "").split())

    def senses(self, family: str) -> Iterator[list[str]]:
        return (sense.split() for sense in self.families[family].get("senses", "").split(","))

    def is_weak(self, hashes: np.ndarray) -> np.ndarray:
        return find(hashes, self._weak) >= 0

    def bit(self, family: str) -> np.uint64:
        return U64(1 << list(self.families).index(family))

    def conflict(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """For pairs of values, given the families of the words that each has and the other lacks."""
        conflict = np.zeros(len(ours), np.float32)
        some = np.flatnonzero(ours | theirs)
        both, either, worst = ours[some] & theirs[some], ours[some] ^ theirs[some], conflict[some]
        for name, family in self.families.items():
            for held, strength in ((both, family["conflict"]), (either, family.get("alone", 0))):
                if strength:
                    np.maximum(worst, (held & self.bit(name) > 0) * np.float32(strength), out=worst)
        conflict[some] = worst
        return conflict
