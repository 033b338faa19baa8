"""How alike two different words are: typos, abbreviations, initials and numbers."""

from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from fuzzyspark.text.normalise import POINT, is_digit
from fuzzyspark.text.tokens import Tokens

ABBREVIATION, INITIAL, SAME_NUMBER = 0.85, 0.7, 0.95


class Likeness(NamedTuple):
    """For pairs of tokens."""

    score: np.ndarray  # from 0 to just under 1
    same_number: np.ndarray  # whether they hold the same number after all
    shortened: np.ndarray  # whether one may be an abbreviation of the other


def likeness(tokens: Tokens, left: np.ndarray, right: np.ndarray) -> Likeness:
    # A slip or an abbreviation leaves one end of a word alone.
    close = np.flatnonzero((tokens.first[left] == tokens.first[right]) | (tokens.last[left] == tokens.last[right]))
    found = Likeness(np.zeros(len(left), np.float32), np.zeros(len(left), bool), np.zeros(len(left), bool))
    if not len(close):
        return found
    for whole, part in zip(found, _likeness(tokens, left[close], right[close]), strict=True):
        whole[close] = part
    return found


def edit_distances(left: np.ndarray, right: np.ndarray, most: int | None = None) -> np.ndarray:
    """Swapping two neighbours is one edit. Beyond `most`, all distances are `most + 1`."""
    return cpdist(left, right, scorer=OSA.distance, score_cutoff=most, dtype=np.int32, workers=1)


def spelling_score(edits: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """Words that share half their letters are as a rule just different words."""
    ratio = 1 - edits / letters.astype(np.float32)
    return np.clip(np.minimum(ratio, (ratio - 0.45) * 2.6), 0, None)


def _likeness(tokens: Tokens, left: np.ndarray, right: np.ndarray) -> Likeness:
    longer = tokens.length[left] - tokens.length[right]
    swap = (longer > 0) | ((longer == 0) & (tokens.hash[left] > tokens.hash[right]))
    short, long = np.where(swap, right, left), np.where(swap, left, right)
    short_words, long_words = tokens.words(short), tokens.words(long)
    edits = edit_distances(short_words, long_words)
    few, many = tokens.letters[short], tokens.letters[long]
    score = spelling_score(edits, np.maximum(few, many))

    data, size, start = tokens.bytes, tokens.length[short], tokens.start[long]
    extra = tokens.length[long] - size
    inside = np.flatnonzero((edits == many - few) & (extra > 0))
    prefix, suffix = np.zeros((2, len(score)), bool)
    prefix[inside] = data.hash(start[inside], size[inside]) == tokens.hash[short[inside]]
    suffix[inside] = data.hash((start + extra)[inside], size[inside]) == tokens.hash[short[inside]]

    numeric = (tokens.digits[short] > 0) | (tokens.digits[long] > 0)
    same_start, same_end = tokens.first[short] == tokens.first[long], tokens.last[short] == tokens.last[long]
    contracted = (edits == many - few) & same_start & (same_end | (few >= 3)) & (few <= 5) & (2 * few <= many + 2)
    contracted &= many <= 4 * few + 2
    shortened = ~numeric & (prefix | contracted)
    credit = np.where(few == 1, INITIAL, np.where(few == 2, 0.75, ABBREVIATION)).astype(np.float32)
    score = np.where(shortened, np.maximum(score, credit), score)

    if not numeric.any():
        return Likeness(score, numeric, shortened)

    # A country code before a phone number, or letters after a model number, leave the number as it was.
    lettered = prefix & ~is_digit(data.data[start + size]) & (data.data[start + size] != POINT)
    same_digits = tokens.digits[short] == tokens.digits[long]
    same_number = numeric & ((suffix & (size >= 7) & (extra <= 4)) | (lettered & same_digits & (size + extra >= 4)))
    both_numeric = (tokens.digits[short] > 0) & (tokens.digits[long] > 0)
    score = np.where(both_numeric & (many < 4), 0, score)
    score = np.where(same_number, np.maximum(score, np.where(suffix, SAME_NUMBER, ABBREVIATION)), score)

    measures = np.flatnonzero(
        tokens.is_number[short] & tokens.is_number[long] & (tokens.is_decimal[short] | tokens.is_decimal[long])
    )
    if len(measures):
        score[measures] = _closeness(short_words[measures].astype(float), long_words[measures].astype(float))
    return Likeness(score, same_number, shortened)


def _closeness(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Decimals are measurements: what counts is how many leading digits agree."""
    return np.clip(-np.log10(np.abs(a - b) / np.maximum(np.maximum(a, b), 1e-300) + 1e-9) / 3.5, 0, 0.99)
