"""A record's most useful words, and a sketch of their letters, by which pairs are judged before they are scored."""

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import U64, mix, ranges, rank_in_run
from fuzzyspark.comparators.base import Comparator
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.text.tokens import Tokens

PROSE_WORDS, PROSE_TURNS = 16, 4
MAX_TURN, WEAK = 63, 0.25
KEY_BITS = 6  # of the sketch, for a comparator's key: an acronym shares no letter triple with its name
Keys = tuple[np.ndarray, np.ndarray]  # (record, key)


def ranked_words(tokens: Tokens, weight: np.ndarray, statistics: TermStatistics) -> tuple[np.ndarray, np.ndarray]:
    """Tokens by record, the most useful first, and the place of each among its column's words.

    Columns take turns, in an order that is the same for every record: typos look rare, and ranking by rarity alone
    would spend a dirty record's budget on them.
    """
    # A long text has more rare words than keys. Two versions of it pick the same ones by hash, but not by length.
    long_text = tokens.cell_size[tokens.cell] > 8 * PROSE_WORDS
    tie = np.where(long_text, (tokens.hash >> U64(48)).view(np.int64), 255 - np.minimum(tokens.length, 255))
    order = np.argsort(tokens.cell << 24 | ((1 - weight) * 255).astype(np.int64) << 16 | tie, kind="stable")
    turn = np.minimum(np.arange(len(order)) - tokens.cell_offsets[tokens.cell], MAX_TURN - 1)
    turn[(weight[order] < WEAK) & (turn > 0)] = MAX_TURN
    place = _places(statistics)[tokens.column, turn]
    again = np.argsort(tokens.record << 16 | place, kind="stable")
    order, turn = order[again], turn[again]
    # Weak words count only for a record that has little else.
    rank = np.arange(len(order)) - tokens.cell_offsets[tokens.record * tokens.width]
    wanted = (turn < MAX_TURN) | (rank < 2)
    # Beside other columns, prose would crowd everything else out.
    prose = statistics.words > PROSE_WORDS
    if prose.any() and not prose.all():
        wanted &= (turn < PROSE_TURNS) | ~prose[tokens.column[order]]
    return order[wanted], turn[wanted]


def _places(statistics: TermStatistics) -> np.ndarray:
    """[column, turn]: the rank of a column's first word, its second and so on, among those of all columns."""
    turn, information = np.arange(MAX_TURN + 1), statistics.information
    # A column that a more informative one implies, like a town beside its postcode, adds little.
    implied = (statistics.redundancy * (information[:, None] > information)).max(axis=0, initial=0)
    merit = (information * (1 - implied / 2))[:, None] * np.where(turn, 0.45, 1)
    merit = merit / (1 + turn / np.maximum(statistics.words, 1)[:, None]) * (turn < MAX_TURN)
    return np.argsort(np.argsort(-merit.ravel(), kind="stable")).reshape(merit.shape)


def sketch_of(
    tokens: Tokens, ranked: np.ndarray, turn: np.ndarray, weight: np.ndarray, words: int, keys: Keys | None = None
) -> np.ndarray:
    """A bit for each letter triple of the best tokens. Common words set fewer, and so do a column's later ones."""
    best = rank_in_run(tokens.record[ranked]) < 6 * words
    chosen = ranked[best]
    start, length = tokens.start[chosen], tokens.length[chosen]
    most = np.clip(weight[chosen] * 16 - 4, 2, 12).astype(np.int64)
    if tokens.width > 3 and words < 4:
        most = np.where(turn[best] > 0, 3, 6)
    counts = np.where(weight[chosen] < WEAK, 1, np.minimum(length, most))
    owner, position = ranges(start, counts)
    triples = tokens.bytes.triples(position, (start + length)[owner] - position)
    bits = 64 * words
    bit = (triples * np.uint32(0x9E3779B1) >> np.uint32(16)) * np.uint32(bits) >> np.uint32(16)
    flags = np.zeros(tokens.records * bits, bool)
    flags[(tokens.record[chosen] * bits)[owner] + bit] = True
    owner, key = keys or Comparator.NO_KEYS
    for salt in range(KEY_BITS):
        flags[owner * bits + (mix(key + U64(salt)) % U64(bits)).astype(np.int64)] = True
    return np.ascontiguousarray(np.packbits(flags).view(U64).reshape(-1, words).T)


def sketches(texts: pa.Array | pa.ChunkedArray, width: int, statistics: TermStatistics, words: int) -> np.ndarray:
    """Sketches alone, with a row for each 64-bit word and a column for each text."""
    tokens = Tokens(texts, width)
    weight = statistics.weights(tokens)
    ranked, turn = ranked_words(tokens, weight, statistics)
    return sketch_of(tokens, ranked, turn, weight, words)
