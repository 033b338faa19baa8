"""Lists of words and names, in normalised form. `python -m benchmarks.lexicon` writes them, and NOTICE credits them."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import U64, HashTable, hash_strings, runs


def _text(name: str) -> str:
    return files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8")


def listed(name: str) -> list[str]:
    return _text(name).split()


def rows(name: str) -> list[list[str]]:
    return [line.split(",") for line in _text(name).splitlines()]


def hashes_of(words: Iterable[str]) -> np.ndarray:
    return hash_strings(pa.array(list(words), pa.large_string()))


class WordLists:
    """Up to 64 lists of words, searched at once by the words' hashes."""

    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        hashes = np.concatenate([np.zeros(1, U64), *map(hashes_of, lists)])
        bits = np.repeat(np.array([0, *(1 << at for at in range(len(lists)))], U64), [1, *map(len, lists)])
        order = np.argsort(hashes)
        starts, _ = runs(hashes[order])
        self._words = HashTable(hashes[order[starts]])
        self._bits = np.append(U64(0), np.bitwise_or.reduceat(bits[order], starts))

    def holding(self, hashes: np.ndarray) -> np.ndarray:
        """For each word, a bit for each list that it is in."""
        return self._bits.take(self._words.ordinals(hashes))


@cache
def dictionaries() -> WordLists:
    """The well-known words of each of several languages."""
    return WordLists([listed(f"words_{language}") for language in ("en", "de", "fr", "es")])


@cache
def places() -> dict[str, dict[str, str]]:
    """For "countries", "US states" and so on: the English name for each name and code."""
    scopes: dict[str, dict[str, str]] = {}
    for scope, *spellings in rows("places"):
        scopes.setdefault(scope, {}).update(dict.fromkeys(spellings, spellings[0]))
    return {scope: table | {name: name for name in table.values()} for scope, table in scopes.items()}
