"""Identifiers, postcodes, versions and URLs. A code is one word, however it was split."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.columns import Reading
from fuzzyspark.comparators.alignment import MAX_WORD_BYTES, Pairs
from fuzzyspark.comparators.base import FEW_COLUMNS, MOST, Evidence, Values, WholeComparator
from fuzzyspark.comparators.kinds.number import read_number
from fuzzyspark.comparators.kinds.phone import SAME_LINE, is_ending
from fuzzyspark.comparators.likeness import ABBREVIATION, edit_distances, spelling_score
from fuzzyspark.comparators.model_codes import LOOKALIKES
from fuzzyspark.comparators.relations import each_pair
from fuzzyspark.text.rewriting import TEXT, matching, one_by_one, replaced, substituted
from fuzzyspark.text.tokens import Tokens

URLS, DOTTED, IDENTIFIERS = "URLs", "dotted", "identifiers"
LOOKALIKE = 0.96
SLIP, NEIGHBOUR = 0.9, 0.65  # of their spelling's score; codes that are given out in turn differ at their ends
SHORTEST_SLIP, SHORTEST_PART = 4, 5
IDENTIFIER_LENGTH = 7
SLIP_CONFLICT = 0.7  # the next code along is a slip away too
_URL = r"(?i)^\s*(?:https?://\S+|(?:[\pL\d-]+\.)+[a-z]{2,12}(?:[/?#:]\S*)?)\s*$"
_URL_TRIMMINGS = r"(?i)^\s*(?:https?://)?(?:www\d?\.)?|(?:/(?:index|default)\.\w{3,4})?/?(?:[?&]utm_\S*|#\S*)?\s*$"
_CODE = r"^\s*#?[A-Za-z0-9]+(?:[-_./:][A-Za-z0-9]+)*\s*$|^\s*[A-Za-z0-9]{1,5}(?:[-./ ]+[A-Za-z0-9]{1,6}){1,7}\s*$"
_DOTTED = r"^\s*[vV]?\d+(?:\.\d+)+\s*$"
# Postcodes and times of day are long too, but belong to nobody.
_SHARED = (
    r"(?i)^\s*(?:[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d|\d{4} ?[a-z]{2}|(?:\d{3}|\d{5})-\d{3,4}"
    r"|\d\d?:\d\d:[\d.]+)\s*$"
)
_FLOAT = r"^\s*\d+\.(?:0+|\d+[eE]\+?\d\d?)\s*$"
_PADDING = re.compile(r"(?<=[a-z])0+(?=\d)")


class Code(WholeComparator):
    precedence = 5
    splits_its_own_way = True

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        if IDENTIFIERS in self.traits:
            self.owned, self.lasting = 1.0, 0.5

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        coded = matching(sample.typed, _CODE) & matching(sample.typed, r"\d")
        coded &= ~matching(sample.typed, r" [A-Za-z][a-z]{2}|[A-Za-z][a-z]{3} ")
        return (
            int(coded.sum()) >= MOST * int((~matching(sample.typed, "^[A-Z]{1,3}$")).sum()) > 0
            or sample.share(_URL) >= MOST
        )

    @classmethod
    def settle(cls, samples: Sequence[Values]) -> tuple[str, ...]:
        sample = samples[0]
        if sample.share(_URL) >= MOST:
            return (URLS,)
        dotted = sample.typed.filter(pa.array(matching(sample.typed, _DOTTED) & ~matching(sample.typed, _FLOAT)))
        # Dots that always fall in the same places say nothing.
        shapes = pc.unique(pc.replace_substring_regex(dotted, r"\d", "0"))
        if len(dotted) >= len(sample) / 2 and len(shapes) > 1:
            return (DOTTED,)
        long = sample.share(rf"(?:[A-Za-z0-9].*){{{IDENTIFIER_LENGTH}}}") >= MOST
        return (IDENTIFIERS,) if long and sample.share(rf"{_SHARED}|^\d{{5}}$") < MOST else ()

    def prepare(self, values: Values) -> pa.Array:
        def joined(typed: pa.Array) -> pa.Array:
            typed = replaced(typed, matching(typed, _FLOAT), one_by_one(lambda value: read_number(value) or value))
            return pc.replace_substring(values.normalise(pc.replace_substring_regex(typed, r"[-_./:\s]+", "")), " ", "")

        if URLS in self.traits:
            return values.normalise(substituted(values.typed, _URL_TRIMMINGS, ""))
        words = replaced(values.words, matching(values.typed, r"\d.*[-_./:\s]|[-_./:\s].*\d"), joined, values.typed)
        if DOTTED in self.traits:
            return replaced(words, matching(values.typed, _DOTTED), _dotted, values.typed)
        return words

    def keys(self, tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A slip leaves one half of a long code alone."""
        cells = cells[np.diff(tokens.cell_bytes)[cells] > 8] if tokens.width <= FEW_COLUMNS else cells[:0]
        start, end = tokens.cell_bytes[cells], tokens.cell_bytes[cells + 1]
        half = (end - start) // 2
        return np.tile(cells, 2), tokens.bytes.hash(np.append(start, end - half), np.tile(half, 2))

    def compare(self, pairs: Pairs) -> Evidence:
        if URLS not in self.traits:
            return super().compare(pairs)
        super(WholeComparator, self).compare(pairs)
        ours, theirs = (side.total(side.left_over()) > 0 for side in pairs.sides)
        return Evidence((ours & theirs) + (ours ^ theirs) * pairs.filled * np.float32(0.4))

    def compare_cells(self, tokens: Tokens, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ours, theirs = tokens.cell_offsets[left], tokens.cell_offsets[right]
        short, long = (each(tokens.length[ours], tokens.length[theirs]) for each in (np.minimum, np.maximum))
        usable = (tokens.cell_size[left] == 1) & (tokens.cell_size[right] == 1) & (long <= MAX_WORD_BYTES)
        edits = long.copy()
        edits[usable] = edit_distances(tokens.words(ours[usable]), tokens.words(theirs[usable]))
        neighbours = (tokens.last[ours] != tokens.last[theirs]) | (edits > 1) | (DOTTED in self.traits)
        score = spelling_score(edits, long) * (long >= SHORTEST_SLIP) * np.where(neighbours, NEIGHBOUR, SLIP)
        same = np.zeros(len(left), np.float32)
        if DOTTED not in self.traits:
            lettered = ~(tokens.is_number[ours] & tokens.is_number[theirs])
            some = np.flatnonzero(usable & lettered & ((edits <= 3) | (edits == long - short)))
            same[some] = each_pair(_sameness, tokens, ours[some], theirs[some])
            same[~lettered & (short > 8) & is_ending(tokens, ours, theirs)] = SAME_LINE
        conflict = np.where((edits == 1) & (score > 0) & (DOTTED not in self.traits), SLIP_CONFLICT, 1)
        return np.where(usable, np.maximum(score, same), np.nan), conflict * (same == 0)

    def remarks(self, left: str, right: str) -> Iterator[str]:
        if not {URLS, DOTTED} & set(self.traits) and (same := _sameness(left, right)):
            yield (
                "the same code, but for 0 and O, 1 and I, or zeros" if same == LOOKALIKE else "one is part of the other"
            )


def _dotted(typed: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_trim(typed, " \t\r\n\fvV"), r"\b0+(\d)", r"\1").cast(TEXT)


def _sameness(code: str, other: str) -> float:
    short, long = sorted((code, other), key=len)
    if len(short) >= SHORTEST_SLIP and short.translate(LOOKALIKES) == long.translate(LOOKALIKES):
        return LOOKALIKE
    if _PADDING.sub("", short) == _PADDING.sub("", long):
        return LOOKALIKE
    before, found, after = long.partition(short)
    cut_number = (before[-1:] + short[0]).isdigit() * bool(before) or (short[-1] + after[:1]).isdigit() * bool(after)
    return ABBREVIATION if found and len(short) >= SHORTEST_PART and not cut_number else 0


COMPARATOR = Code
