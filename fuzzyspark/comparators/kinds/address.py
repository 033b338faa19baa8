"""Street addresses, and columns of countries or states."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, find, salted
from fuzzyspark.columns import Reading
from fuzzyspark.comparators.alignment import JOINED, Pairs, Side
from fuzzyspark.comparators.base import DESCRIPTION, Evidence, Values
from fuzzyspark.comparators.kinds.text import ORDINAL
from fuzzyspark.comparators.likeness import Likeness
from fuzzyspark.comparators.relations import each_pair
from fuzzyspark.comparators.vocabulary import Vocabulary, compound_numbers
from fuzzyspark.comparators.worded import EQUIVALENT, WordComparator
from fuzzyspark.text.lexicon import hashes_of, places, rows
from fuzzyspark.text.normalise import among, is_digit
from fuzzyspark.text.rewriting import TEXT, Rewriter, matching, replaced, substituted
from fuzzyspark.text.tokens import Tokens

SOME = 0.35  # of the values have a word that addresses have
NUMBERED = 0.3  # and a digit, unless far more have such a word
PLACES = 0.6  # of the values are in one list of places
_SIGNS = (
    r"\b(?:street|st|road|rd|avenue|ave?|boulevard|blvd|drive|dr|lane|ln|court|ct|place|pl|square|terrace|crescent"
    r"|close|circle|circuit|highway|hwy|parkway|way|grove|mews|gardens|box|flat|apt|suite|marg|nagar|jalan"
    r"|rue|chemin|allee|impasse|avenida|calle|plaza|paseo|camino|pasaje|ronda|rua|travessa|praca|alameda|rodovia"
    r"|via|viale|piazza|corso|strada|vicolo|ul|ulica|ulitsa|prospekt)\b"
    r"|(?:strasse|str|weg|gasse|platz|straat|laan|plein|gracht|singel|gatan|vagen|vej|veien|katu)\b"
)
_COMPOUND = r"([a-z]{3,})(?:strasse|str)"


class Address(WordComparator):
    precedence = 3

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.naming = DESCRIPTION

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        signs = sample.share(_SIGNS, of_words=True)
        return (signs >= SOME and (sample.share(r"\d") >= NUMBERED or signs >= 2 * SOME)) or bool(cls.settle([sample]))

    @classmethod
    def settle(cls, samples: Sequence[Values]) -> tuple[str, ...]:
        shares = {scope: among(samples[0].words, names).sum() for scope, names in places().items()}
        best = max(shares, key=shares.__getitem__)
        return (best,) if shares[best] >= max(PLACES * len(samples[0]), 1) else ()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        regions = [] if self.traits else [row[1:] for row in rows("places")]
        single = [" ".join(name for name in names if " " not in name) for names in regions]
        states = (
            {}
            if self.traits
            else {row[2]: [row[1]] for row in rows("places") if row[0] != "countries" and " " in row[1]}
        )
        return Vocabulary("numbers", "address", more={"equivalent": single, "standard": states})

    @cached_property
    def rewriter(self) -> Rewriter:
        phrases = self.vocabulary.standard | compound_numbers()
        return Rewriter(phrases, f"^{_COMPOUND}$", _respell, clue=r"[a-z]str(?:asse)?\b")

    @cached_property
    def _places(self) -> dict[str, str]:
        return places()[self.traits[0]] if self.traits else {}

    def prepare(self, values: Values) -> pa.Array:
        if self._places:
            found = pc.index_in(values.words, value_set=pa.array(list(self._places), TEXT))
            return pc.coalesce(pa.array(list(self._places.values()), TEXT).take(found), values.words)

        def numbered(words: pa.Array) -> pa.Array:
            # E may be East. Flat 1 at number 12 must not run together, as flat 11 at number 2 would.
            words = substituted(words, r"(^| )(\d+) ([a-df-h])( |$)", r"\1\2\3\4")
            return substituted(words, r"(^| )(\d{1,4}) (\d{1,4})( |$)", r"\1\2 / \3\4")

        return self.rewriter(replaced(values.words, matching(values.words, r"\d (?:\d|[a-h]\b)"), numbered))

    def compare(self, pairs: Pairs) -> Evidence:
        _pair_flat_letters(pairs)
        evidence = super().compare(pairs)
        if not self._places:
            return evidence
        ours, theirs = (find(pairs.tokens.cell_hash[side.cells], self._place_hashes) >= 0 for side in pairs.sides)
        for side in pairs.sides:
            side.credit[(ours & theirs)[side.value]] = 0
        return Evidence(np.maximum(evidence.conflict, ours & theirs), ours & theirs)

    @cached_property
    def _place_hashes(self) -> np.ndarray:
        return hashes_of(name.replace(" ", "") for name in self._places.values())

    def alike(self, pairs: Pairs, left: np.ndarray, right: np.ndarray) -> Likeness:
        """Number 105A is not number 105, and W is West and not Wood."""
        tokens, found = pairs.tokens, super().alike(pairs, left, right)
        lettered = is_digit(tokens.first[left]) & (is_digit(tokens.last[left]) != is_digit(tokens.last[right]))
        some = np.flatnonzero(lettered & (tokens.first[left] == tokens.first[right]))
        found.same_number[some] &= found.score[some] == EQUIVALENT
        some = some[each_pair(_is_ordinal, tokens, left[some], right[some]) > 0]
        found.score[some], found.same_number[some] = EQUIVALENT, True
        short = np.flatnonzero(found.shortened & ~found.same_number)
        shorter = np.where(tokens.length[left[short]] < tokens.length[right[short]], left[short], right[short])
        found.score[short[self.vocabulary.members.holding(tokens.hash[shorter]) > 0]] = 0
        return found

    def families(self, tokens: Tokens, side: Side, words: np.ndarray) -> np.ndarray:
        families, bit = super().families(tokens, side, words), self.vocabulary.bit
        # The ground floor is not the first.
        return families | self.shapes(tokens, side, words) | np.where(families & bit("floor"), bit("number"), U64(0))

    def remarks(self, left: str, right: str) -> Iterator[str]:
        if {left, right} <= set(self._places.values()):
            yield "two different places"


def _pair_flat_letters(pairs: Pairs) -> None:
    """Number 29B is flat B at number 29."""
    tokens = pairs.tokens
    for one, two in (pairs.sides, pairs.sides[::-1]):
        whole = one.loose()
        digits = tokens.digits[one.token[whole]]
        lettered = (digits > 0) & (tokens.length[one.token[whole]] == digits + 1)
        if not len(whole := whole[lettered & ~is_digit(tokens.last[one.token[whole]])]):
            continue
        start, size, loose = tokens.start[one.token[whole]], tokens.digits[one.token[whole]], two.loose()
        theirs = salted(tokens.hash[two.token[loose]], two.value[loose])
        hashes = tokens.bytes.hash(start, size), tokens.bytes.hash(start + size, np.ones_like(size))
        number, letter = (find(salted(each, one.value[whole]), theirs) for each in hashes)
        both = (number >= 0) & (letter >= 0)
        whole, number, letter = whole[both], loose[number[both]], loose[letter[both]]
        one.settle(whole, JOINED, two.token[number])
        two.settle(np.append(number, letter), JOINED, np.tile(one.token[whole], 2))


def _is_ordinal(word: str, other: str) -> bool:
    number, lettered = sorted((word, other), key=len)
    return re.findall(f"^{ORDINAL}$", lettered) == [number]


def _respell(word: str) -> str:
    return re.sub(_COMPOUND, r"\1 strasse", word)


COMPARATOR = Address
