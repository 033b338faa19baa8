"""Any text: titles, products, notes, and whatever no other kind recognises."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, HashTable
from fuzzyspark.columns import Reading
from fuzzyspark.comparators.alignment import SAME, Pairs, Side
from fuzzyspark.comparators.base import DESCRIPTION, TITLE, Evidence, Values
from fuzzyspark.comparators.likeness import Likeness
from fuzzyspark.comparators.model_codes import code_strength, look_the_same, pair_spelt_codes, shared_code
from fuzzyspark.comparators.quantities import NUMBER, QUANTITY, STANDARD_UNITS, UNIT, standard_quantity
from fuzzyspark.comparators.relations import are_opposites, each_pair, may_be_opposites
from fuzzyspark.comparators.vocabulary import Vocabulary, compound_numbers
from fuzzyspark.comparators.worded import EQUIVALENT, WordComparator
from fuzzyspark.text.lexicon import hashes_of, listed, rows
from fuzzyspark.text.normalise import is_digit
from fuzzyspark.text.rewriting import Rewriter, holding, matching, replaced, substituted
from fuzzyspark.text.tokens import Tokens

TITLES, DISTINCT = "titles", 0.5  # at least this share of the values are different, and of several words
CODE_WEIGHT = 3.5  # a model code weighs this many words
OTHER_CODE = 0.7  # of its credit is left to a code that only looks like another
ORDINAL = r"(\d+)(?:st|nd|rd|th|eme|er)"
# Symbols that are all the difference, as in C++, C#, A- and -250.
_SYMBOLS = (
    (r"([\pL\d])\+\+($|[\s,;)/])", r"\1 plus plus \2"),
    (r"([\pL\d])\+($|[\s,;)/])", r"\1 plus \2"),
    (r"(^|[\s(/])(\pL)#($|[\s,;)/])", r"\1\2 sharp \3"),
    (r"(^|[\s(/])([A-Z]{1,3}|[a-z]|ab)[-−]($|[,;)/])", r"\1\2 minus \3"),
    (r"(^|[\s(])[-−](\d{1,3}(?:[.,]\d+)?(?:$|[\s)°%]))", r"\1minus \2"),
)
_SPLIT_CODE = r"\b(\d{2,6})[-.](\d{4,6})[-.](\d{2,4})\b|\b(\d{3})-(\d{5,7})\b", r"\1\2\3\4\5"
_DECIMAL_COMMA = rf"(?i)(^|\s)(\d+),(\d\d? ?(?:{UNIT})\b)", r"\1\2.\3"
_MAY_HAVE_SYMBOLS = r"[+#]|[-−](?:$|[,;)/])|(?:^|[\s(])[-−]\d|\d,\d|\d[-.]\d{4}"


class Text(WordComparator):
    vocabularies: tuple[str, ...] = ("numbers", "legal", "text")
    country_alone = 0.0

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.naming, self.lasting = TITLE if TITLES in self.traits else DESCRIPTION, 0.5

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        return True

    @classmethod
    def settle(cls, samples: Sequence[Values]) -> tuple[str, ...]:
        words = samples[0].words
        several = len(pc.unique(words.filter(pa.array(matching(words, " ")))))
        return (TITLES,) if cls is Text and several >= DISTINCT * len(words) else ()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        countries = [row[1:-2] for row in rows("places") if row[0] == "countries" and " " not in row[1]]
        senses = ",".join(" ".join(name for name in names if " " not in name) for names in countries)
        families: dict[str, Any] = {unit: {"conflict": 1.0} for unit in STANDARD_UNITS}
        families["country"] = {"conflict": 0.9, "alone": self.country_alone, "senses": f"{senses}, uk, usa"}
        return Vocabulary(*self.vocabularies, more={"family": families, "weak": " ".join(self.weak_words())})

    def weak_words(self) -> list[str]:
        return [form for form in listed("legal_forms") if len(form) > 2]

    @cached_property
    def rewriter(self) -> Rewriter:
        return Rewriter(
            self.vocabulary.standard | compound_numbers(), f"^(?:{QUANTITY}|{ORDINAL})$", _respell, clue=r"\d"
        )

    def prepare(self, values: Values) -> pa.Array:
        def spelt(typed: pa.Array) -> pa.Array:
            for pattern, words in (*(_SYMBOLS if values.column.ignore_symbols else ()), _DECIMAL_COMMA, _SPLIT_CODE):
                typed = substituted(typed, pattern, words)
            return values.normalise(typed)

        def numbered(words: pa.Array) -> pa.Array:
            # A quantity becomes one word here, which the rewriter converts and parts again. "No. 5" is no negation.
            words = substituted(words, rf"(^| )({NUMBER}) ({UNIT})\b", r"\1\2\3")
            return substituted(words, r"(^| )no (\d)", r"\1\2")

        words = replaced(values.words, matching(values.typed, _MAY_HAVE_SYMBOLS), spelt, values.typed)
        return self.rewriter(replaced(words, holding(words, is_digit), numbered))

    def weigh(self, tokens: Tokens, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        boost = 1 + np.float32(CODE_WEIGHT - 1) * code_strength(tokens, chosen)
        return super().weigh(tokens, chosen, weights) * boost

    def compare(self, pairs: Pairs) -> Evidence:
        pair_spelt_codes(pairs)
        self.align(pairs)
        opposed, code = _opposed(pairs), shared_code(pairs)
        conflict = np.maximum(self.conflict(pairs), opposed)
        return Evidence(conflict * (1 - code / 2), code=code * (1 - conflict))

    def alike(self, pairs: Pairs, left: np.ndarray, right: np.ndarray) -> Likeness:
        tokens, found = pairs.tokens, super().alike(pairs, left, right)
        near = np.flatnonzero((found.score > 0) & ~found.same_number)
        coded = near[(code_strength(tokens, left[near]) > 0) | (code_strength(tokens, right[near]) > 0)]
        if not len(coded):
            return found
        same = each_pair(look_the_same, tokens, left[coded], right[coded]) > 0
        numbered = (tokens.digits[left[coded]] > 0) & (tokens.digits[right[coded]] > 0)
        found.score[coded] = np.where(same, EQUIVALENT, found.score[coded] * np.where(numbered, OTHER_CODE, 1))
        found.same_number[coded] = same
        return found

    def families(self, tokens: Tokens, side: Side, words: np.ndarray) -> np.ndarray:
        """A number is in the family of the unit that follows it, so that 16 mp is not set against 18 mm."""
        token, bit = side.token[words], self.vocabulary.bit
        families = super().families(tokens, side, words) | self.shapes(tokens, side, words)
        if not tokens.digits[token].any() and not (families & bit("number")).any():
            return families
        following = np.minimum(token + 1, len(tokens.cell) - 1)
        last = (following == token) | (tokens.cell[following] != tokens.cell[token])
        unit = np.where(tokens.is_number[token] & ~last, self._units.find(tokens.hash[following]), -1)
        families = np.where(unit >= 0, bit(STANDARD_UNITS[0]) << np.maximum(unit, 0).astype(U64), families)
        families = np.where(code_strength(tokens, token) > 0, bit("code"), families)
        ends = last | self.vocabulary.is_weak(tokens.hash[following])
        serial = ends & (families & bit("number") > 0) & (tokens.digits[token] < 3)
        return families | serial * bit("last_number")

    @cached_property
    def _units(self) -> HashTable:
        return HashTable(hashes_of(STANDARD_UNITS))


def _respell(word: str) -> str:
    ordinal = re.fullmatch(ORDINAL, word)
    return ordinal[1] if ordinal else standard_quantity(word)


def _opposed(pairs: Pairs) -> np.ndarray:
    """Take back the credit of words that look alike for being opposites, and say which values hold such a pair."""
    tokens, opposed = pairs.tokens, np.zeros(len(pairs), bool)
    for side in pairs.sides:
        if not len(words := np.flatnonzero((side.partner >= 0) & (side.credit < SAME))):
            continue
        words = words[may_be_opposites(tokens, side.token[words], side.partner[words])]
        words = words[each_pair(are_opposites, tokens, side.token[words], side.partner[words]) > 0]
        side.credit[words], opposed[side.value[words]] = 0, True
    return opposed


COMPARATOR = Text
