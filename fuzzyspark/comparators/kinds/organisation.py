"""Names of firms and institutions."""

from collections.abc import Iterator

import numpy as np

from fuzzyspark.arrays import Bytes, offsets_of, ranges
from fuzzyspark.columns import Reading
from fuzzyspark.comparators.alignment import Pairs
from fuzzyspark.comparators.base import NAME, Evidence, Values
from fuzzyspark.comparators.kinds.text import Text
from fuzzyspark.text.lexicon import listed
from fuzzyspark.text.tokens import Tokens
from fuzzyspark.text.words import WEAK_WORDS

SOME = 0.2  # of the values have a legal form or name an institution
LONGEST = 8  # words in the usual name
ACRONYM = 0.92
ACRONYM_WORDS = 2, 8
_SIGNS = (
    r"\b(?:inc|incorporated|corp|corporation|company|ltd|limited|llc|llp|plc|gmbh|sarl|srl|ltda|pty|pvt|ooo|[opz]ao|spzoo"
    r"|group|holdings|partners|associates|bank|universit\w+|college|school|institut\w*|hospital|association|foundation)\b"
    r"| (?:co|lp|ag|kg|sa|sas|spa|sl|bv|nv|ab|oy|as|aps|sro|zoo|kft|kk)$|公司|会社"
)


class Organisation(Text):
    precedence = 2
    vocabularies = (*Text.vocabularies, "organisation")
    country_alone = 0.75

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.naming = NAME

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        return sample.share(_SIGNS, of_words=True) >= SOME and np.median(list(map(len, sample.split))) <= LONGEST

    def weak_words(self) -> list[str]:
        return [*listed("legal_forms"), *WEAK_WORDS]

    def keys(self, tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A name meets its acronym."""
        count, initials, first = self._initials(tokens, cells)
        named, short = count > ACRONYM_WORDS[0], (count == 1) & (np.append(tokens.length, 0)[first] <= ACRONYM_WORDS[1])
        return np.append(cells[named], cells[short]), np.append(initials[named], tokens.hash[first[short]])

    def compare(self, pairs: Pairs) -> Evidence:
        self._pair_acronyms(pairs)
        return super().compare(pairs)

    def _pair_acronyms(self, pairs: Pairs) -> None:
        tokens = pairs.tokens
        found = [self._initials(tokens, side.cells) for side in pairs.sides]
        for (short, long), ((words, _, word), (count, initials, first)) in (
            (pairs.sides, found),
            (pairs.sides[::-1], found[::-1]),
        ):
            spelt = (words == 1) & (count >= ACRONYM_WORDS[0]) & (count <= ACRONYM_WORDS[1])
            spelt[spelt] = tokens.hash[word[spelt]] == initials[spelt]
            if not spelt.any():
                continue
            # Two letters fit many names.
            credit = np.where(count > ACRONYM_WORDS[0], ACRONYM, ACRONYM**4)
            for side, partner in ((short, first), (long, word)):
                some = np.flatnonzero(spelt[side.value] & (side.credit < credit[side.value]))
                side.settle(some, credit[side.value[some]], partner[side.value[some]])

    def remarks(self, left: str, right: str) -> Iterator[str]:
        strong = [[word for word in value.split() if word not in self.vocabulary.weak] for value in (left, right)]
        short, long = sorted(strong, key=len)
        if len(long) > 1 and short == ["".join(word[0] for word in long)]:
            yield f"{short[0].upper()}: the initials of {' '.join(long).title()}"

    def _initials(self, tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of each cell's words that are not weak: their number, a hash of their initials, and the first of them."""
        owner, token = ranges(tokens.cell_offsets[cells], tokens.cell_size[cells])
        strong = ~self.vocabulary.is_weak(tokens.hash[token])
        count, token = np.bincount(owner[strong], minlength=len(cells)), token[strong]
        starts = offsets_of(count)[:-1]
        return count, Bytes(tokens.first[token]).hash(starts, count), np.append(token, -1)[starts]


COMPARATOR = Organisation
