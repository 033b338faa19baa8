"""Names of people: whole, or given names or surnames alone."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA

from fuzzyspark.arrays import U64, find, firsts, salted
from fuzzyspark.columns import Reading
from fuzzyspark.comparators.alignment import FOUND, Pairs, Side
from fuzzyspark.comparators.base import DESCRIPTION, FEW_COLUMNS, NAME, Evidence, Values
from fuzzyspark.comparators.likeness import INITIAL, Likeness, edit_distances
from fuzzyspark.comparators.relations import CACHED_PAIRS, both_common, consonants, each_pair, sound_alike, sound_of
from fuzzyspark.comparators.vocabulary import Vocabulary, WordPairs, read
from fuzzyspark.comparators.worded import WordComparator
from fuzzyspark.text.lexicon import WordLists, dictionaries, hashes_of, listed, rows
from fuzzyspark.text.repair import OTHER_SCRIPTS, romanise_names
from fuzzyspark.text.rewriting import matching, replaced
from fuzzyspark.text.spelling import Aliases
from fuzzyspark.text.tokens import Tokens
from fuzzyspark.text.words import WEAK_WORDS

GIVEN, FAMILY, MALE, FEMALE, FAMILIAR = (U64(1 << bit) for bit in range(5))
WHOLE_NAMES, GIVEN_NAMES, SURNAMES, OWN_SCRIPT = "whole names", "given names", "surnames", "not romanised"
NICKNAME, TWO_NICKNAMES, SOUND, GARBLED = 0.92, 0.75, 0.88, 0.45
OTHER_NAME, OTHER_INITIAL = 0.35, 0.7  # conflicts: people change their surnames, and drop their middle names
KNOWN = 0.35  # of a column's values hold a listed name
MOSTLY_LATIN = 0.7
LONGEST, SHORT = 5, 0.85  # so many of the values have at most so many words, or they are lists of names
_SUFFIX = r"(?i),\s*(?:[js]n?r|i{2,3}|iv|ph\.?d|m\.?d|esq|inc|ltd|llc)\.?\s*$"
_REVERSED = r"^([^,]+),([^,]+)(,[^,]*)?$"


@cache
def _names() -> WordLists:
    return WordLists([listed(f"names_{which}") for which in ("given", "family", "male", "female", "familiar")])


@cache
def _nicknames() -> dict[str, list[str]]:
    table: dict[str, list[str]] = defaultdict(list)
    further = ([name, *short.split()] for name, short in read("person")["nicknames"].items())
    for name, *short in [*rows("nicknames"), *further]:
        short += [each[:-1] + "ie" for each in short if each.endswith("y")]
        for spelling in (name, f"c{name[1:]}") if name.startswith(("ka", "kr")) else (name,):
            table[spelling] += short
    return {name: sorted(set(short) - {name}) for name, short in table.items()}


@cache
def _nickname_pairs() -> tuple[WordPairs, WordPairs]:
    """A name with a nickname, and two nicknames of one name. Pat does not tie Patrick to Patricia."""
    table = _nicknames()
    siblings = (pair for short in table.values() for pair in combinations(short, 2) if pair[0][0] == pair[1][0])
    return WordPairs((name, each) for name, short in table.items() for each in short), WordPairs(siblings)


class Person(WordComparator):
    precedence = 1

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.naming = DESCRIPTION if SURNAMES in self.traits else NAME

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        """Many names are words too, so a column of names has more words that are only names than only words."""
        values = [words for words in sample.split if len(words) <= LONGEST and "".join(words).isalpha()]
        hashes = hashes_of(word if len(word) > 2 else "" for words in values for word in words)
        named, worded = _names().holding(hashes) > 0, dictionaries().holding(hashes) > 0
        owners = np.repeat(np.arange(len(values)), list(map(len, values)))
        enough = len(set(owners[named])) >= KNOWN * len(sample)
        short = sum(len(words) <= LONGEST for words in sample.split) >= SHORT * len(sample)
        return enough and short and bool(4 * (worded & ~named).sum() < named.sum())

    @classmethod
    def settle(cls, samples: Sequence[Values]) -> tuple[str, ...]:
        values = samples[0].split
        lists = _names().holding(hashes_of(words[0] for words in values)) & (GIVEN | FAMILY)
        form = GIVEN_NAMES if (lists == GIVEN).sum() >= (lists == FAMILY).sum() else SURNAMES
        form = WHOLE_NAMES if 2 * sum(len(words) > 1 for words in values) >= len(values) else form
        latin = any(1 - sample.share(f"[{OTHER_SCRIPTS}]") >= MOSTLY_LATIN for sample in samples if len(sample))
        return (form,) if latin else (form, OWN_SCRIPT)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary("person", more={"weak": " ".join(WEAK_WORDS)})

    def prepare(self, values: Values) -> pa.Array:
        def in_order(typed: pa.Array) -> pa.Array:
            suffix_only = matching(typed, _SUFFIX) & (pc.count_substring(typed, ",").to_numpy() == 1)
            typed = replaced(typed, ~suffix_only, lambda some: pc.replace_substring_regex(some, _REVERSED, r"\2 \1\3"))
            romanised = OWN_SCRIPT not in self.traits and values.column.ignore_accents
            return values.normalise(romanise_names(typed) if romanised else typed)

        return replaced(values.words, matching(values.typed, f"[,{OTHER_SCRIPTS}]"), in_order, values.typed)

    def compare(self, pairs: Pairs) -> Evidence:
        _pair_compound_names(pairs)
        return super().compare(pairs)

    def keys(self, tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where there is little but a name to go by, the sound of its first and last words."""
        cells = cells[(tokens.cell_size[cells] > 1) & (tokens.width <= FEW_COLUMNS)]
        ends = tokens.strings.take(
            np.append(tokens.cell_offsets[cells], tokens.cell_offsets[cells + 1] - 1)
        ).dictionary_encode()
        sounds = hashes_of(map(sound_of, ends.dictionary.to_pylist()))[ends.indices.to_numpy()]
        return cells, sounds[: len(cells)] + sounds[len(cells) :]

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases((short, name) for name, nicknames in _nicknames().items() for short in nicknames)

    def alike(self, pairs: Pairs, left: np.ndarray, right: np.ndarray) -> Likeness:
        tokens, found = pairs.tokens, super().alike(pairs, left, right)
        ours, theirs = tokens.hash[left], tokens.hash[right]
        heard = np.flatnonzero((found.score < SOUND) & (np.minimum(tokens.length[left], tokens.length[right]) > 2))
        heard = heard[consonants(tokens, left[heard]) == consonants(tokens, right[heard])]
        heard = heard[~_sexes_differ(ours[heard], theirs[heard]) | (SURNAMES in self.traits)]
        found.score[heard[each_pair(_spelt_by_ear, tokens, left[heard], right[heard]) > 0]] = SOUND
        found.score[self._garbled(tokens, left, right, np.flatnonzero(found.score < GARBLED))] = GARBLED
        # J.R. is one word by now.
        initials = np.flatnonzero((tokens.first[left] == tokens.first[right]) & (found.score == 0))
        initials = initials[_are_initials(tokens, left[initials]) != _are_initials(tokens, right[initials])]
        found.score[initials] = INITIAL
        for related, credit in zip(_nickname_pairs(), (NICKNAME, TWO_NICKNAMES), strict=True):
            np.maximum(found.score, related.holds(ours, theirs) * np.float32(credit), out=found.score)
        return found

    def _garbled(self, tokens: Tokens, left: np.ndarray, right: np.ndarray, some: np.ndarray) -> np.ndarray:
        """Of `some` pairs, those two slips apart of which one is no known name: neither the same, nor a conflict."""
        lengths = tokens.length[left[some]], tokens.length[right[some]]
        some = some[(np.minimum(*lengths) > 3) & (np.abs(lengths[0] - lengths[1]) <= 2)]
        some = some[np.minimum(*(_names().holding(tokens.hash[side[some]]) for side in (left, right))) == 0]
        return some[edit_distances(tokens.words(left[some]), tokens.words(right[some]), 2) == 2]

    def distinct(self, pairs: Pairs, left: np.ndarray, right: np.ndarray, shortened: np.ndarray) -> np.ndarray:
        tokens = pairs.tokens
        ours, theirs = tokens.hash[left], tokens.hash[right]
        lists = _names().holding(ours), _names().holding(theirs)
        # A slip seldom falls on the first letter, and the names of twins often rhyme.
        alike_in_rarity = (np.minimum(*lists) > 0) | ((np.maximum(*lists) == 0) & (SURNAMES not in self.traits))
        rhyming = (tokens.first[left] != tokens.first[right]) & (tokens.length[left] == tokens.length[right])
        familiar = (lists[0] & lists[1] & FAMILIAR > 0) | (rhyming & alike_in_rarity)
        distinct = np.maximum(both_common(pairs, left, right), familiar) * ~shortened
        some = np.flatnonzero(distinct)
        distinct[some] *= 1 - each_pair(_is_slip, tokens, left[some], right[some])
        return distinct if SURNAMES in self.traits else np.maximum(distinct, _sexes_differ(ours, theirs))

    def conflict(self, pairs: Pairs) -> np.ndarray:
        """A different given name is another person, and so is another generation."""
        (ours, given, initial), (theirs, their_given, their_initial) = (
            self._unmatched(pairs.tokens, side) for side in pairs.sides
        )
        other_initial = np.maximum(np.minimum(initial, theirs), np.minimum(ours, their_initial)) * OTHER_INITIAL
        kinds = np.minimum(ours, theirs) * OTHER_NAME, np.minimum(given, their_given), other_initial
        return np.maximum.reduce([super().conflict(pairs), *kinds])

    def _unmatched(self, tokens: Tokens, side: Side) -> list[np.ndarray]:
        """For each value, how surely it has a name, a given name and an initial that the other lacks."""
        names = np.flatnonzero(~self._is_title(tokens.hash[side.token]))
        lacking = side.credit[names] < FOUND
        leading, words = firsts(side.value[names])[lacking], names[lacking]
        sureness = np.minimum(2 * (1 - side.credit[words] / np.float32(FOUND)), 1)
        only_given = _names().holding(tokens.hash[side.token[words]]) & (GIVEN | FAMILY) == GIVEN
        given = (leading | only_given) & (SURNAMES not in self.traits)
        return [side.highest(words, sureness * which) for which in (True, given, tokens.length[side.token[words]] == 1)]

    def _is_title(self, hashes: np.ndarray) -> np.ndarray:
        return self.vocabulary.is_weak(hashes) | (self.vocabulary.members.holding(hashes) > 0)

    def word_remark(self, word: str, partner: str) -> str | None:
        short, name = sorted((word, partner), key=len)
        if short in _nicknames().get(name, ()) or name in _nicknames().get(short, ()):
            return f"{short.title()}: short for {name.title()}"
        if len(short) == 1:
            return f"{short.title()}: the initial of {name.title()}"
        if _nickname_pairs()[1].holds(*hashes_of([word, partner]).reshape(2, 1))[0]:
            return f"{word.title()} and {partner.title()}: short for one name"
        heard = f"{word.title()}: sounds like {partner.title()}" if sound_alike(word, partner) else None
        return super().word_remark(word, partner) or heard


def _pair_compound_names(pairs: Pairs) -> None:
    """Abdul Rahman is Abdelrahman, and Mary Ann is Marianne."""
    tokens, found = pairs.tokens, []
    for two, one in (pairs.sides, pairs.sides[::-1]):
        first = np.flatnonzero((two.credit[:-1] + two.credit[1:] == 0) & (two.value[:-1] == two.value[1:]))
        loose = one.loose()
        at = find(
            *(
                salted(tokens.first[side.token[words]].astype(U64), side.value[words])
                for side, words in ((two, first), (one, loose))
            )
        )
        first, whole = first[at >= 0], loose[at[at >= 0]]
        joined = tokens.words(two.token[first]) + tokens.words(two.token[first + 1])
        heard = np.fromiter(map(_spelt_by_ear, joined, tokens.words(one.token[whole])), bool, len(first))
        heard &= np.minimum(tokens.length[two.token[first]], tokens.length[two.token[first + 1]]) > 1
        found.append((two, one, first[heard], whole[heard]))
    for two, one, first, whole in found:
        two.settle(np.append(first, first + 1), SOUND, np.tile(one.token[whole], 2))
        one.settle(whole, SOUND, two.token[first])


def _sexes_differ(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    ours, theirs = (_names().holding(hashes) & (MALE | FEMALE) for hashes in (left, right))
    return ours ^ theirs == MALE | FEMALE


def _are_initials(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    return matching(tokens.strings.take(chosen), "^[b-df-hj-np-tv-xz]{2,3}$")


@lru_cache(CACHED_PAIRS)
def _spelt_by_ear(name: str, other: str) -> bool:
    return min(len(name), len(other)) > 2 and sound_alike(name, other)


@lru_cache(CACHED_PAIRS)
def _is_slip(name: str, other: str) -> bool:
    """Even between real names, as Brain for Brian."""
    return (len(name) > 3 and sorted(name) == sorted(other) and OSA.distance(name, other) == 1) or sound_alike(
        name, other
    )


COMPARATOR = Person
