"""Model codes in running text: words that mix letters and digits, and that shops join and split as they please."""

import numpy as np

from fuzzyspark.arrays import ranges
from fuzzyspark.comparators.alignment import JOINED, MAX_WORD_BYTES, Pairs, Side
from fuzzyspark.comparators.likeness import ABBREVIATION
from fuzzyspark.text.normalise import is_digit
from fuzzyspark.text.tokens import Tokens

SHORTEST, FULL_LENGTH = 3, 6  # bytes of a code, and of one that is as telling as any
DIGITS = 6  # from which a plain number is a code too
MAX_WORDS = 64  # of a value that are searched for a code
LOOKALIKES = str.maketrans("oil", "011")


def code_strength(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    """From 0 to 1: how much each token is like a model code."""
    strength, some = np.zeros(len(chosen), np.float32), np.flatnonzero(tokens.digits[chosen] > 0)
    if len(some):
        numbered, length = chosen[some], tokens.length[chosen[some]]
        mixed = ~tokens.is_number[numbered] & (length >= SHORTEST)
        mixed |= (tokens.digits[numbered] == length) & (length >= DIGITS)
        strength[some] = mixed * np.minimum(length / np.float32(FULL_LENGTH), 1, dtype=np.float32)
    return strength


def look_the_same(code: str, other: str) -> bool:
    """0 for O, and 1 for I or l."""
    return code.translate(LOOKALIKES) == other.translate(LOOKALIKES)


def pair_spelt_codes(pairs: Pairs) -> None:
    """Credit a code that the other value spells out from the start of a word, over any number of its words."""
    if not any(pairs.tokens.digits[side.token[side.loose()]].any() for side in pairs.sides):
        return
    found = [_spelt(pairs.tokens, *sides) for sides in (pairs.sides, pairs.sides[::-1])]
    for side, (codes, _), (_, spelling) in zip(pairs.sides, found, found[::-1], strict=True):
        words, credit, partner = (np.concatenate(parts) for parts in zip(codes, spelling, strict=True))
        order = np.argsort(credit, kind="stable")
        better = order[credit[order] > side.credit[words[order]]]
        side.settle(words[better], credit[better], partner[better])


def _spelt(tokens: Tokens, ours: Side, theirs: Side) -> tuple[tuple[np.ndarray, ...], ...]:
    """(words, credits, partners) for our codes, and for their words that spell them."""
    codes = ours.loose()
    codes = codes[(code_strength(tokens, ours.token[codes]) > 0) & (tokens.length[ours.token[codes]] > SHORTEST)]
    codes = codes[tokens.length[ours.token[codes]] <= MAX_WORD_BYTES]
    value = ours.value[codes]
    owner, word = ranges(
        np.searchsorted(theirs.value, value), np.minimum(tokens.cell_size[theirs.cells[value]], MAX_WORDS)
    )
    code, start = ours.token[codes[owner]], theirs.token[word]
    end = tokens.start[start] + tokens.length[code]
    some = np.flatnonzero(
        (tokens.first[code] == tokens.first[start]) & (end <= tokens.cell_bytes[tokens.cell[start] + 1])
    )
    some = some[tokens.bytes.hash(tokens.start[start[some]], tokens.length[code[some]]) == tokens.hash[code[some]]]
    after = np.searchsorted(tokens.offsets, end[some])
    whole = tokens.offsets[after] == end[some]
    # D300 is not in D3000, but TX40 is in TX40B.
    usable = whole | ~(is_digit(tokens.bytes.data[end[some]]) & is_digit(tokens.last[code[some]]))
    some, credit = some[usable], np.where(whole[usable], JOINED, ABBREVIATION).astype(np.float32)
    which, spelling = ranges(word[some], after[usable] - start[some])
    return (codes[owner[some]], credit, start[some]), (spelling, credit[which], code[some][which])


def shared_code(pairs: Pairs) -> np.ndarray:
    """For each pair of values, the weight of the best code that both hold, from 0 to 1."""
    best = []
    for side in pairs.sides:
        strength = code_strength(pairs.tokens, side.token)
        words = np.flatnonzero((strength > 0) & ~side.changed_number)
        best.append(side.highest(words, np.minimum(side.weight[words] / 2, 1) * strength[words] * side.credit[words]))
    return np.maximum(*best)
