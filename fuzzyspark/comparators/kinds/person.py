"""Names of people: whole, or given names or surnames alone."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import firsts, mix
from fuzzyspark.columns import Reading
from fuzzyspark.comparators.alignment import FOUND, SAME, Pairs, Side
from fuzzyspark.comparators.base import DESCRIPTION, FEW_COLUMNS, NAME, Values
from fuzzyspark.comparators.likeness import INITIAL, Likeness, edit_distances
from fuzzyspark.comparators.names import (
    FAMILIAR,
    FAMILY,
    GIVEN,
    SOUND,
    are_initials,
    is_slip,
    name_lists,
    nickname_pairs,
    nicknames,
    pair_compound_names,
    sexes_differ,
    spelt_by_ear,
)
from fuzzyspark.comparators.relations import both_common, consonants, each_pair, skeletons
from fuzzyspark.comparators.vocabulary import Vocabulary
from fuzzyspark.comparators.worded import WordComparator
from fuzzyspark.text.lexicon import dictionaries, hashes_of
from fuzzyspark.text.repair import OTHER_SCRIPTS, romanise_names
from fuzzyspark.text.rewriting import matching, replaced
from fuzzyspark.text.spelling import Aliases
from fuzzyspark.text.tokens import Tokens
from fuzzyspark.text.words import WEAK_WORDS

WHOLE_NAMES, GIVEN_NAMES, SURNAMES, OWN_SCRIPT = "whole names", "given names", "surnames", "not romanised"
NICKNAME, TWO_NICKNAMES, GARBLED = 0.92, 0.75, 0.45
OTHER_NAME, OTHER_INITIAL = 0.35, 0.7  # conflicts: people change their surnames, and drop their middle names
KNOWN = 0.35  # of a column's values hold a listed name
BOILERPLATE = 0.1  # of them hold such a word
MOSTLY_LATIN = 0.7
LONGEST, SHORT = 5, 0.85  # so many of the values have at most so many words, or they are lists of names
_SUFFIX = r"(?i),\s*(?:[js]n?r|i{2,3}|iv|ph\.?d|m\.?d|esq|inc|ltd|llc)\.?\s*$"
_REVERSED = r"^([^,]+),([^,]+)(,[^,]*)?$"


class Person(WordComparator):
    precedence = 1

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.naming = DESCRIPTION if SURNAMES in self.traits else NAME

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        """Many names are words too, so a column of names has more words that are only names than only words."""
        split = _without_boilerplate(sample)
        values = [words for words in split if len(words) <= LONGEST and "".join(words).isalpha()]
        hashes = hashes_of(word if len(word) > 2 else "" for words in values for word in words)
        named, worded = name_lists().holding(hashes) > 0, dictionaries().holding(hashes) > 0
        owners = np.repeat(np.arange(len(values)), list(map(len, values)))
        # Towns such as Kings Cross hold a surname too.
        telling = (named & ~worded).any() or (name_lists().holding(hashes) & GIVEN > 0).any()
        enough = telling and len(set(owners[named])) >= KNOWN * len(sample)
        short = sum(len(words) <= LONGEST for words in split) >= SHORT * len(sample)
        return bool(enough and short and 4 * (worded & ~named).sum() < named.sum())

    @classmethod
    def settle(cls, samples: Sequence[Values]) -> tuple[str, ...]:
        values = [words for words in _without_boilerplate(samples[0]) if words]
        lists = name_lists().holding(hashes_of(words[0] for words in values)) & (GIVEN | FAMILY)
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

    def align(self, pairs: Pairs) -> None:
        pair_compound_names(pairs)
        super().align(pairs)
        if WHOLE_NAMES in self.traits:
            _part_middle_initials(pairs)

    def keys(self, tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where there is little but a name to go by, the sound of its first and last words."""
        cells = cells[(tokens.cell_size[cells] > 1) & (tokens.width <= FEW_COLUMNS)]
        ends = skeletons(tokens, tokens.cell_offsets[cells]), skeletons(tokens, tokens.cell_offsets[cells + 1] - 1)
        heard = np.minimum(*ends) > 0
        return cells[heard], (mix(ends[0]) + mix(ends[1]))[heard]

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases((short, name) for name, several in nicknames().items() for short in several)

    def alike(self, pairs: Pairs, left: np.ndarray, right: np.ndarray) -> Likeness:
        tokens, found = pairs.tokens, super().alike(pairs, left, right)
        ours, theirs = tokens.hash[left], tokens.hash[right]
        heard = np.flatnonzero((found.score < SOUND) & (np.minimum(tokens.length[left], tokens.length[right]) > 2))
        heard = heard[consonants(tokens, left[heard]) == consonants(tokens, right[heard])]
        heard = heard[~sexes_differ(ours[heard], theirs[heard]) | (SURNAMES in self.traits)]
        found.score[heard[each_pair(spelt_by_ear, tokens, left[heard], right[heard]) > 0]] = SOUND
        found.score[self._garbled(tokens, left, right, np.flatnonzero(found.score < GARBLED))] = GARBLED
        # J.R. is one word by now.
        initials = np.flatnonzero((tokens.first[left] == tokens.first[right]) & (found.score == 0))
        initials = initials[are_initials(tokens, left[initials]) != are_initials(tokens, right[initials])]
        found.score[initials] = INITIAL
        for related, credit in zip(nickname_pairs(), (NICKNAME, TWO_NICKNAMES), strict=True):
            np.maximum(found.score, related.holds(ours, theirs) * np.float32(credit), out=found.score)
        return found

    def _garbled(self, tokens: Tokens, left: np.ndarray, right: np.ndarray, some: np.ndarray) -> np.ndarray:
        """Of `some` pairs, those two slips apart of which one is no known name: neither the same, nor a conflict."""
        lengths = tokens.length[left[some]], tokens.length[right[some]]
        some = some[(np.minimum(*lengths) > 3) & (np.abs(lengths[0] - lengths[1]) <= 2)]
        some = some[np.minimum(*(name_lists().holding(tokens.hash[side[some]]) for side in (left, right))) == 0]
        return some[edit_distances(tokens.words(left[some]), tokens.words(right[some]), 2) == 2]

    def distinct(self, pairs: Pairs, left: np.ndarray, right: np.ndarray, shortened: np.ndarray) -> np.ndarray:
        tokens = pairs.tokens
        ours, theirs = tokens.hash[left], tokens.hash[right]
        lists = name_lists().holding(ours), name_lists().holding(theirs)
        # A slip seldom falls on the first letter, and the names of twins often rhyme.
        alike_in_rarity = (np.minimum(*lists) > 0) | ((np.maximum(*lists) == 0) & (SURNAMES not in self.traits))
        rhyming = (tokens.first[left] != tokens.first[right]) & (tokens.length[left] == tokens.length[right])
        feminine = (tokens.last[left] == ord("a")) != (tokens.last[right] == ord("a"))
        feminine &= shortened & (np.minimum(*lists) > 0)
        familiar = (lists[0] & lists[1] & FAMILIAR > 0) | ((rhyming | feminine) & alike_in_rarity)
        shortened = shortened & ((np.abs(tokens.length[left] - tokens.length[right]) > 1) | (SURNAMES in self.traits))
        distinct = np.maximum(both_common(pairs, left, right), familiar) * ~shortened
        some = np.flatnonzero(distinct)
        distinct[some] *= 1 - each_pair(is_slip, tokens, left[some], right[some])
        return distinct if SURNAMES in self.traits else np.maximum(distinct, sexes_differ(ours, theirs))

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
        only_given = name_lists().holding(tokens.hash[side.token[words]]) & (GIVEN | FAMILY) == GIVEN
        given = (leading | only_given) & (SURNAMES not in self.traits)
        return [side.highest(words, sureness * which) for which in (True, given, tokens.length[side.token[words]] == 1)]

    def _is_title(self, hashes: np.ndarray) -> np.ndarray:
        return self.vocabulary.is_weak(hashes) | (self.vocabulary.members.holding(hashes) > 0)

    def word_remark(self, word: str, partner: str) -> str | None:
        short, name = sorted((word, partner), key=len)
        if short in nicknames().get(name, ()) or name in nicknames().get(short, ()):
            return f"{short.title()}: short for {name.title()}"
        if len(short) == 1:
            return f"{short.title()}: the initial of {name.title()}"
        if (word, partner) in nickname_pairs()[1]:
            return f"{word.title()} and {partner.title()}: short for one name"
        heard = f"{word.title()}: sounds like {partner.title()}" if spelt_by_ear(word, partner) else None
        return super().word_remark(word, partner) or heard


def _part_middle_initials(pairs: Pairs) -> None:
    """Beside a surname of its own, a middle initial does not stand for the surname of the other name."""
    tokens = pairs.tokens
    for ours, theirs in (pairs.sides, pairs.sides[::-1]):
        words = np.flatnonzero((tokens.length[ours.token] == 1) & (ours.partner >= 0) & (ours.credit < SAME))
        value, partner = ours.value[words], ours.partner[words]
        last, their_last = (np.searchsorted(side.value, value, "right") - 1 for side in (ours, theirs))
        wrong = (theirs.token[their_last] == partner) & (ours.credit[last] == 0) & (tokens.length[ours.token[last]] > 2)
        ours.credit[words[wrong]] = theirs.credit[their_last[wrong]] = 0


def _without_boilerplate(sample: Values) -> list[list[str]]:
    """Each value's words, less a remark such as "(deceased)" that many of them share."""
    counts = Counter(word for words in sample.split for word in words[1:])
    common = [word for word, count in counts.items() if count >= max(BOILERPLATE * len(sample), LONGEST)]
    remarks = set(compress(common, name_lists().holding(hashes_of(common)) == 0))
    return [[word for word in words if word not in remarks] for words in sample.split]


COMPARATOR = Person
