"""A record's most useful words, and a sketch of their letters, by which pairs are judged before they are scored."""

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import U64, mix, rank_in_run
from fuzzyspark.comparators.base import Comparator
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.text.tokens import Tokens

PROSE_WORDS, PROSE_TURNS = 16, 4
MAX_TURN, WEAK = 63, 0.25
MOST_TRIPLES = 12  # of one word
HEAD_TRIPLES = 6  # that lie within eight bytes
KEY_BITS = 6  # of the sketch, for a comparator's key: an acronym shares no letter triple with its name
Keys = tuple[np.ndarray, np.ndarray]  # (record, key)


def ranked_words(tokens: Tokens, weight: np.ndarray, statistics: TermStatistics) -> tuple[np.ndarray, np.ndarray]:
    """Tokens by record, the most useful first, and the place of each among its column's words.

    Columns take turns, in an order that is the same for every record: typos look rare, and ranking by rarity alone
    would spend a dirty record's budget on them.
    """
    # A long text has more rare words than keys. Two versions of it pick the same ones by hash, but not by length.
    tie = 255 - np.minimum(tokens.length, 255)
    if tokens.cell_size.max(initial=0) > 8 * PROSE_WORDS:
        tie = np.where(tokens.cell_size[tokens.cell] > 8 * PROSE_WORDS, (tokens.hash >> U64(48)).view(np.int64), tie)
    order = np.argsort(tokens.cell << 24 | ((1 - weight) * 255).astype(np.int64) << 16 | tie, kind="stable")
    positions = np.arange(len(order))
    turn = np.minimum(positions - tokens.cell_offsets.take(tokens.cell), MAX_TURN - 1)
    turn[np.flatnonzero((weight.take(order) < WEAK) & (turn > 0))] = MAX_TURN
    place = _places(statistics).take(tokens.column * (MAX_TURN + 1) + turn)
    again = np.argsort(tokens.record << 16 | place, kind="stable")
    order, turn = order.take(again), turn.take(again)
    # Weak words count only for a record that has little else.
    wanted = (turn < MAX_TURN) | (positions - tokens.cell_offsets.take(tokens.cell - tokens.column) < 2)
    # Beside other columns, prose would crowd everything else out.
    prose = statistics.words > PROSE_WORDS
    if prose.any() and not prose.all():
        wanted &= (turn < PROSE_TURNS) | ~prose[tokens.column[order]]
    return order.compress(wanted), turn.compress(wanted)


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
    best = rank_in_run(tokens.record.take(ranked)) < 6 * words
    chosen = ranked.compress(best)
    weight = weight.take(chosen)
    if tokens.width > 3 and words < 4:
        most = np.array([6, 3]).take(turn.compress(best), mode="clip")
    else:
        most = np.clip(weight * 16 - 4, 2, MOST_TRIPLES).astype(np.int64)
    counts = np.minimum(tokens.length.take(chosen), most).astype(np.int8)
    counts[weight < WEAK] = 1
    # With the longest first, the tokens that have a triple at any one position are the first so many.
    chosen = chosen.take(np.argsort(-counts, kind="stable"))
    bits = 64 * words
    flags, base = np.zeros(tokens.records * bits, bool), tokens.record.take(chosen) * bits
    letters = tokens.head.take(chosen)
    for position in range(counts.max(initial=0)):
        some = slice(np.count_nonzero(counts > position))
        if position == HEAD_TRIPLES:
            letters = tokens.bytes.head(tokens.start[chosen[some]] + position, tokens.length[chosen[some]] - position)
        triples = (letters[some] >> U64(position % HEAD_TRIPLES * 8)).astype(np.uint32) & np.uint32(0xFFFFFF)
        bit = (triples * np.uint32(0x9E3779B1) >> np.uint32(16)) * np.uint32(bits) >> np.uint32(16)
        flags[base[some] + bit] = True
    owner, key = keys or Comparator.NO_KEYS
    for salt in range(KEY_BITS):
        flags[owner * bits + (mix(key + U64(salt)) % U64(bits)).view(np.int64)] = True
    return np.ascontiguousarray(np.packbits(flags).view(U64).reshape(-1, words).T)


def sketches(texts: pa.Array | pa.ChunkedArray, width: int, statistics: TermStatistics, words: int) -> np.ndarray:
    """Sketches alone, with a row for each 64-bit word and a column for each text."""
    tokens = Tokens(texts, width)
    weight = statistics.weights(tokens)
    ranked, turn = ranked_words(tokens, weight, statistics)
    return sketch_of(tokens, ranked, turn, weight, words)
