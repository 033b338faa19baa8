"""Phone numbers, stored as their national digits."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.columns import Reading
from fuzzyspark.comparators.base import MOST, Values, WholeComparator
from fuzzyspark.comparators.likeness import edit_distances
from fuzzyspark.text.lexicon import listed
from fuzzyspark.text.rewriting import matching, replaced, substituted
from fuzzyspark.text.tokens import Tokens

LOCAL_DIGITS, MAX_PREFIX = 7, 5
SAME_LINE = 0.95
# By the number of edits. The next line along is a slip away too.
SCORES, CONFLICTS = np.array([1, 0.8, 0.4, 0]), np.array([0, 0.7, 0.9, 1])
NEXT_LINE = 0.75  # of that score, where the last digit differs
WRITTEN = 0.2  # of the values are punctuated as only phone numbers are
NEARLY_ALL = 0.9
_AMERICAN = r"[2-9]\d\d[2-9]\d{6}"
_EXTENSION = r"(?i)\s*(?:x|ext\.?|extension|#)\s*\d{1,6}\s*$"
_LABEL = r"(?i)^\s*(?:tel|phone|ph|mob|mobile|cell|fax)\b[.:]?"
_NUMBER = rf"(?i)^(?:{_LABEL[5:]})?\s*\(?\+?(?:[-.()/ ]{{0,3}}\d){{7,15}}(?:{_EXTENSION[4:]}|\s*$)"
_PUNCTUATED = (
    r"^\s*\(?\+|\(\d+\)|\b\d{3}[-. ]\d{3}[-. ]\d{4}\b|^\d{3}-\d{4}$|^0\d{1,4}[-. /]\d[-. \d]{5,}$|^0[1-9]\d{8,9}$"
)


@cache
def _country_code() -> str:
    return rf"^(?:\+|00|011[ -])[ (]*(?:{'|'.join(listed('calling_codes'))})"


class Phone(WholeComparator):
    precedence = 7
    splits_its_own_way = True

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.owned = 0.3  # households and offices share one

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        plausible = sample.share(_PUNCTUATED) >= WRITTEN or sample.share(f"^1?{_AMERICAN}$") >= NEARLY_ALL
        return plausible and sample.share(_NUMBER) >= MOST

    def prepare(self, values: Values) -> pa.Array:
        def national(typed: pa.Array) -> pa.Array:
            typed = pc.utf8_ltrim(substituted(substituted(typed, _EXTENSION, ""), _LABEL, ""), " (")
            digits = pc.replace_substring_regex(substituted(typed, _country_code(), ""), r"\D", "")
            return pc.utf8_ltrim(substituted(digits, f"^1({_AMERICAN})$", r"\1"), "0")

        unusual = matching(values.typed, r"^[ (]*(?:\+|00|011[ -]|1\D?\(?\d{3}\D*\d{3}\D?\d{4}$)|[.A-Za-z#]")
        unusual[unusual] = matching(values.typed.filter(pa.array(unusual)), _NUMBER)
        return replaced(values.words, unusual, national, values.typed)

    def compare_cells(self, tokens: Tokens, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ours, theirs = tokens.cell_offsets[left], tokens.cell_offsets[right]
        usable = (tokens.cell_size[left] == 1) & (tokens.cell_size[right] == 1)
        usable &= tokens.is_number[ours] & tokens.is_number[theirs]
        edits = edit_distances(tokens.words(ours), tokens.words(theirs), len(SCORES) - 2)
        same = is_ending(tokens, ours, theirs)
        score = SCORES[edits] * np.where(tokens.last[ours] == tokens.last[theirs], 1, NEXT_LINE)
        return np.where(usable, np.where(same, SAME_LINE, score), np.nan), CONFLICTS[edits] * ~same

    def remarks(self, left: str, right: str) -> Iterator[str]:
        short, long = sorted((left, right), key=len)
        if long.endswith(short) and len(short) >= max(LOCAL_DIGITS, len(long) - MAX_PREFIX):
            yield "the same number, but for its area or country code"


def is_ending(tokens: Tokens, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Whether one number is the other with a prefix."""
    size = np.minimum(tokens.length[left], tokens.length[right])
    extra = np.abs(tokens.length[left] - tokens.length[right])
    found = (size >= LOCAL_DIGITS) & (extra > 0) & (extra <= MAX_PREFIX)
    ends = [tokens.bytes.hash(tokens.offsets[each[found] + 1] - size[found], size[found]) for each in (left, right)]
    found[found] = ends[0] == ends[1]
    return found


COMPARATOR = Phone
