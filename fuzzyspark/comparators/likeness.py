"""How alike two different words are: typos, abbreviations, initials and numbers."""

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from fuzzyspark.text.normalise import POINT, is_digit
from fuzzyspark.text.tokens import Tokens

ABBREVIATION, INITIAL, SAME_NUMBER = 0.85, 0.7, 0.95
MAX_WORD_BYTES = 200  # edit distance is quadratic, so longer words are either equal or unlike


def worth_comparing(tokens: Tokens, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A slip or an abbreviation leaves one end of a word alone."""
    first, last = tokens.bytes.data[tokens.start], tokens.bytes.data[tokens.offsets[1:] - 1]
    short = tokens.length <= MAX_WORD_BYTES
    return ((first[left] == first[right]) | (last[left] == last[right])) & short[left] & short[right]


def likeness(tokens: Tokens, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For pairs of tokens: a likeness in [0, 1), and whether they hold the same number after all."""
    longer = tokens.length[left] - tokens.length[right]
    swap = (longer > 0) | ((longer == 0) & (tokens.hash[left] > tokens.hash[right]))
    short, long = np.where(swap, right, left), np.where(swap, left, right)
    short_words, long_words = tokens.words(short), tokens.words(long)
    edits = cpdist(short_words, long_words, scorer=OSA.distance, dtype=np.int32, workers=1)
    few, many = tokens.letters[short], tokens.letters[long]
    ratio = 1 - edits / np.maximum(few, many).astype(np.float32)
    # Words that share half their letters are as a rule just different words.
    score = np.clip(np.minimum(ratio, (ratio - 0.45) * 2.6), 0, None)

    data, size, start = tokens.bytes, tokens.length[short], tokens.start[long]
    extra = tokens.length[long] - size
    inside = np.flatnonzero((edits == many - few) & (extra > 0))
    prefix, suffix = np.zeros((2, len(score)), bool)
    prefix[inside] = data.hash(start[inside], size[inside]) == tokens.hash[short[inside]]
    suffix[inside] = data.hash((start + extra)[inside], size[inside]) == tokens.hash[short[inside]]

    numeric = (tokens.digits[short] > 0) | (tokens.digits[long] > 0)
    same_start = data.data[tokens.start[short]] == data.data[start]
    same_end = data.data[tokens.start[short] + size - 1] == data.data[start + size + extra - 1]
    contracted = (edits == many - few) & same_start & (same_end | (few >= 3)) & (few <= 5) & (2 * few <= many + 2)
    shortened = np.where(few == 1, INITIAL, np.where(few == 2, 0.75, ABBREVIATION)).astype(np.float32)
    score = np.where(~numeric & (prefix | contracted), np.maximum(score, shortened), score)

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
    a, b = short_words[measures].astype(float), long_words[measures].astype(float)
    # Decimals are measurements: what counts is how many leading digits agree.
    score[measures] = np.clip(-np.log10(np.abs(a - b) / np.maximum(np.maximum(a, b), 1e-300) + 1e-9) / 3.5, 0, 0.99)
    return score.astype(np.float32), same_number
