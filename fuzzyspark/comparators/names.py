"""What is known about given names and surnames, and about the ways in which one name is written."""

from collections import defaultdict
from functools import cache, lru_cache
from itertools import combinations

import numpy as np
from rapidfuzz.distance import OSA

from fuzzyspark.arrays import U64, find, salted
from fuzzyspark.comparators.alignment import Pairs, Side
from fuzzyspark.comparators.relations import CACHED_PAIRS, sound_alike
from fuzzyspark.comparators.vocabulary import WordPairs, read
from fuzzyspark.text.lexicon import WordLists, listed, rows
from fuzzyspark.text.rewriting import matching
from fuzzyspark.text.tokens import Tokens

GIVEN, FAMILY, MALE, FEMALE, FAMILIAR = (U64(1 << bit) for bit in range(5))
SOUND = 0.88  # the credit of a name that is spelt by ear


@cache
def name_lists() -> WordLists:
    return WordLists([listed(f"names_{which}") for which in ("given", "family", "male", "female", "familiar")])


@cache
def nicknames() -> dict[str, list[str]]:
    table: dict[str, list[str]] = defaultdict(list)
    further = ([name, *short.split()] for name, short in read("person")["nicknames"].items())
    for name, *short in [*rows("nicknames"), *further]:
        short += [each[:-1] + "ie" for each in short if each.endswith("y")]
        for spelling in (name, f"c{name[1:]}") if name.startswith(("ka", "kr")) else (name,):
            table[spelling] += short
    return {name: sorted(set(short) - {name}) for name, short in table.items()}


@cache
def nickname_pairs() -> tuple[WordPairs, WordPairs]:
    """A name with a nickname, and two nicknames of one name. Pat does not tie Patrick to Patricia."""
    table = nicknames()
    siblings = (pair for short in table.values() for pair in combinations(short, 2) if pair[0][0] == pair[1][0])
    return WordPairs((name, each) for name, short in table.items() for each in short), WordPairs(siblings)


def pair_compound_names(pairs: Pairs) -> None:
    """Abdul Rahman is Abdelrahman, and Mary Ann is Marianne."""
    tokens, found = pairs.tokens, []
    for two, one in (pairs.sides, pairs.sides[::-1]):
        first, loose = two.to_pair(tokens), one.to_pair(tokens)
        first = first[:-1][(np.diff(first) == 1) & (np.diff(two.value[first]) == 0)]
        if not len(first):
            continue
        at = find(_initials(tokens, two, first), _initials(tokens, one, loose))
        first, whole = first[at >= 0], loose[at[at >= 0]]
        joined = tokens.words(two.token[first]) + tokens.words(two.token[first + 1])
        heard = np.fromiter(map(spelt_by_ear, joined, tokens.words(one.token[whole])), bool, len(first))
        heard &= np.minimum(tokens.length[two.token[first]], tokens.length[two.token[first + 1]]) > 1
        found.append((two, one, first[heard], whole[heard]))
    for two, one, first, whole in found:
        two.settle(np.append(first, first + 1), SOUND, np.tile(one.token[whole], 2))
        one.settle(whole, SOUND, two.token[first])


def _initials(tokens: Tokens, side: Side, words: np.ndarray) -> np.ndarray:
    return salted(tokens.first[side.token[words]].astype(U64), side.value[words])


def sexes_differ(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    ours, theirs = (name_lists().holding(hashes) & (MALE | FEMALE) for hashes in (left, right))
    return ours ^ theirs == MALE | FEMALE


def are_initials(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    return matching(tokens.strings.take(chosen), "^[b-df-hj-np-tv-xz]{2,3}$")


@lru_cache(CACHED_PAIRS)
def spelt_by_ear(name: str, other: str) -> bool:
    """Mark is not Marco, nor Lily Lila: a vowel at the end of a name is heard, unless it is an e."""
    if min(len(name), len(other)) <= 2 or not sound_alike(name, other):
        return False
    endings = {each.removesuffix("h")[-1:].replace("y", "i") for each in (name, other)}
    return len(endings) == 1 or "e" in endings or endings.isdisjoint("aiou")


@lru_cache(CACHED_PAIRS)
def is_slip(name: str, other: str) -> bool:
    """Even between real names, as Brain for Brian."""
    transposed = len(name) > 3 and sorted(name) == sorted(other) and OSA.distance(name, other) == 1
    return transposed or spelt_by_ear(name, other)
