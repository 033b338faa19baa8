"""What each record posts to the inverted index: a few keys, and a sketch of its letters.

A key is a rare word, or the starts or ends of two words hashed together, which is rare even when neither word is and
survives a typo elsewhere in them. Keys do not name their column, so swapped columns still meet.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import U64, firsts, mix, offsets_of, ranges, rank_in_run, runs
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.sketches import Keys, ranked_words, sketch_of
from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.base import FEW_COLUMNS, Comparator
from fuzzyspark.comparators.kinds import comparator_for
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.text.spelling import deletions
from fuzzyspark.text.tokens import Tokens

# A posting sorts by its key, then by how its record starts, then by its record's id.
ORDER_BITS = U64(24)
WHOLE, START, END, NOTHING = range(4)
FEW_WORDS, CORRECTIONS = 4, 4
RARE = 0.01  # of the records hold such a word
JOINED_BYTES = 5
UNIQUE_INFORMATION = 12  # about the most that a sample with duplicates in it can show


class Posted(NamedTuple):
    """Some records' keys. A posting is a key beside its owner's row."""

    key: np.ndarray
    owner: np.ndarray  # a position among the `records`
    records: pa.Table  # `id`, and the sketch as `sketch0`, `sketch1` and so on

    def postings(self) -> pa.Table:
        repeated = {name: self.records[name].to_numpy().take(self.owner) for name in self.records.column_names}
        return pa.table({"key": self.key, **repeated})


def posted_by(records: pa.Table, columns: Sequence[Fuzzy], statistics: TermStatistics, budget: Budget) -> Posted:
    """For records with `id`, `exact_key` and `text`."""
    width = len(columns)
    tokens, ids = Tokens(records["text"], width), records["id"].to_numpy()
    frequency = statistics.frequency(tokens)
    weight = statistics.weights(tokens, frequency)
    ranked, turn = ranked_words(tokens, weight, statistics)
    comparators = [comparator_for(column.read_as) for column in columns]
    own_keys = _comparator_keys(tokens, comparators)
    word_keys = _keys(tokens, ranked, frequency, statistics, budget, comparators)
    owner, key = map(np.concatenate, zip(word_keys, own_keys, strict=True))
    if budget.everything:
        owner, key = np.append(owner, np.arange(len(ids))), np.append(key, np.zeros(len(ids), U64))

    starts = tokens.offsets[tokens.cell_offsets[np.arange(len(ids) + 1) * width]]
    head = tokens.bytes.head(starts[:-1], np.diff(starts))
    order = ids.astype(U64) >> U64(59)
    for letter in range(4):
        order |= ((head >> U64(8 * letter)) & U64(31)) << U64(19 - 5 * letter)
    if (exact_key := records["exact_key"].to_numpy().view(U64)).any():
        key += exact_key.take(owner)
    key = mix(key) >> ORDER_BITS << ORDER_BITS | order.take(owner)
    sketch = sketch_of(tokens, ranked, turn, weight, budget.sketch_words, own_keys if width <= FEW_COLUMNS else None)
    return Posted(key, owner, pa.table({"id": ids, **{f"sketch{index}": word for index, word in enumerate(sketch)}}))


def _comparator_keys(tokens: Tokens, comparators: Sequence[Comparator]) -> Keys:
    first_cells = np.arange(tokens.records) * tokens.width
    found = [Comparator.NO_KEYS, *(each.keys(tokens, first_cells + at) for at, each in enumerate(comparators))]
    if tokens.width <= FEW_COLUMNS:
        # A value meets itself however it is spaced.
        cells = np.flatnonzero(np.diff(tokens.cell_bytes) >= JOINED_BYTES)
        found.append((cells, tokens.cell_hash[cells]))
    cells, keys = map(np.concatenate, zip(*found, strict=True))
    return cells // max(tokens.width, 1), keys


@cache
def _patterns(words: int, budget: Budget) -> np.ndarray:
    """Rows of (rank, part, rank, part) for a record with this many words."""
    lone = min(words, budget.lone_words if words > 3 else 3)
    singles = [(rank, WHOLE, rank, NOTHING) for rank in range(lone)]
    affixed = min(words, budget.lone_words // 2 if words > 2 else 2)
    singles += [(rank, part, rank, NOTHING) for rank in range(affixed) for part in (START, END)]
    couples = sorted(combinations(range(words), 2), key=lambda couple: (couple[1], couple[0]))
    parts = [(START, START), (END, END), (START, END), (END, START)]
    if words <= FEW_WORDS:
        parts.insert(0, (WHOLE, WHOLE))
    pairs = [(i, ours, j, theirs) for ours, theirs in parts for i, j in couples]
    return np.array(singles + pairs[: budget.pair_keys], np.int64).reshape(-1, 4)


@cache
def _words_used(budget: Budget) -> int:
    """Past this many, a record's further words add no keys."""
    enough = range(FEW_WORDS + 1, budget.words + 1)
    return min(words for words in enough if np.array_equal(_patterns(words, budget), _patterns(budget.words, budget)))


def _keys(
    tokens: Tokens,
    ranked: np.ndarray,
    frequency: np.ndarray,
    statistics: TermStatistics,
    budget: Budget,
    comparators: Sequence[Comparator],
) -> Keys:
    # A column whose values are all but unique, like a phone number, needs no partner.
    unique = (statistics.information > min(np.log(statistics.records + 1) - 1, UNIQUE_INFORMATION)) & (
        statistics.words < 1.5
    )
    owners, keys, chosen = [], [], ranked
    if tokens.width > 3 and unique.any():
        alone = (unique.take(tokens.column) & (tokens.digits > 6)).take(ranked)
        lone, chosen = ranked.compress(alone), ranked.compress(~alone)
        owners, keys = [tokens.record[lone]], [_parts(tokens, lone)[START]]
    chosen = chosen.compress(rank_in_run(tokens.record.take(chosen)) < _words_used(budget))
    record, frequency = tokens.record.take(chosen), frequency.take(chosen)
    counts = np.bincount(record, minlength=tokens.records)
    first, parts = offsets_of(counts), _parts(tokens, chosen)
    share = frequency / np.float32(max(statistics.sampled, 1))
    for words in np.flatnonzero(np.bincount(counts, minlength=1)[1:]) + 1:
        rows = np.flatnonzero(counts == words)
        i, ours, j, theirs = _patterns(int(words), budget).T
        at = np.arange(words)[:, None] + first[rows]
        part, common = parts.take(at, axis=1), share.take(at)
        key = part[ours, i] + part[theirs, j]
        expected = common[i] * np.where((theirs == NOTHING)[:, None], 1, common[j]) * statistics.records
        # A key that far more records share than can be compared is not worth posting, unless it is the best there is.
        useful = np.flatnonzero(expected <= np.maximum(expected.min(axis=0), 16 * budget.window))
        owners.append(np.tile(rows, len(key)).take(useful))
        keys.append(key.take(useful))
    few = np.flatnonzero((counts <= FEW_WORDS).take(record))
    chosen, words, length = chosen[few], counts[record[few]], tokens.length[chosen[few]]
    # A slip in the middle of a short word spoils both its ends, and a record of few words has little else.
    brief = (words <= budget.lone_words // 3) & (length < 8) & (length > 3) & (share[few] < RARE)
    slipped = chosen[(words == 1) | brief]
    owners.append(np.repeat(tokens.record[slipped], 8))
    keys.append(deletions(tokens, slipped).ravel())
    whole, unknown = parts[WHOLE, few], frequency[few] == 1
    owner, key = _short_record_keys(tokens, chosen, whole, unknown, statistics, comparators, budget.completes)
    return np.concatenate([*owners, owner]), np.concatenate([*keys, key])


def _parts(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    """Hashes of the tokens' WHOLE, START, END and NOTHING, with a row for each of those."""
    data, start, length = tokens.bytes, tokens.start.take(chosen), tokens.length.take(chosen)
    code = np.flatnonzero((tokens.digits.take(chosen) == length) & (length > 4))
    size = np.minimum(4 + 2 * (tokens.first.take(chosen) >> 7), length)
    opening = mix(data.head(start, size))
    size[code] = np.minimum(length[code], 8)
    ending = mix(~data.head(start + length - size, size))
    parts = np.zeros((4, len(chosen)), U64)
    # Two words written as one thus meet the key of the first one's start and the second one's end.
    parts[WHOLE], parts[START], parts[END] = opening + ending, opening, ending
    # Codes start alike, and gain prefixes, so their last digits stand for them.
    parts[WHOLE, code] = parts[START, code] = ending[code]
    parts[END, code] = opening[code]
    return parts


def _short_record_keys(
    tokens: Tokens,
    chosen: np.ndarray,
    whole: np.ndarray,
    unknown: np.ndarray,
    statistics: TermStatistics,
    comparators: Sequence[Comparator],
    completed: bool,
) -> Keys:
    """Records of few words cannot spare one, so `unknown` words are also read as known ones, and any as aliases."""
    suspects = np.flatnonzero(unknown & (tokens.digits[chosen] == 0) & (tokens.length[chosen] > 1))
    record = tokens.record[chosen]
    owners, keys, likeliest = [], [], whole.copy()
    found = [Comparator.NO_KEYS]
    if len(suspects):
        speller = statistics.speller
        slip, known = speller.corrections(tokens, chosen[suspects], CORRECTIONS)
        joined, first, second = speller.halves(tokens, chosen[suspects])
        corrected, opening, closing = (_parts(speller.known, each)[WHOLE] for each in (known, first, second))
        likeliest[suspects[slip[firsts(slip)]]] = corrected[firsts(slip)]
        found += [(suspects[slip], corrected), (suspects[joined], opening), (suspects[joined], closing)]
        owners.append(record[suspects[joined]])
        keys.append(opening + closing)
        if completed:
            stem, word = speller.completions.of(tokens.hash[chosen[suspects]])
            found.append((suspects[stem], _parts(speller.completions.others, word)[WHOLE]))
    for column, comparator in enumerate(comparators if len(chosen) else ()):
        words = np.flatnonzero(tokens.column[chosen] == column)
        word, alias = comparator.aliases.of(tokens.hash[chosen[words]])
        if len(word):
            found.append((words[word], _parts(comparator.aliases.others, alias)[WHOLE]))
    misread, readings = map(np.concatenate, zip(*found, strict=True))
    # Pair each reading with every reading of its record's other words; of two new ones, the later does it.
    word, every = np.append(np.arange(len(chosen)), misread), np.append(whole, readings)
    sizes = np.bincount(record[word], minlength=tokens.records)
    ours, theirs = ranges(offsets_of(sizes)[record[misread]], sizes[record[misread]])
    theirs = np.argsort(word, kind="stable")[theirs]
    wanted = (misread[ours] != word[theirs]) & (theirs < ours + len(chosen))
    owners += [record[misread[ours[wanted]]], record[misread]]
    keys += [readings[ours[wanted]] + every[theirs[wanted]], readings]
    # Three common words together are rare even when no two of them are.
    starts, counts = runs(record)
    totals = np.add.reduceat(likeliest, starts) if len(starts) else likeliest
    of_four = np.repeat(counts == 4, counts)
    owners += [record[starts[counts == 3]], record[of_four]]
    keys += [totals[counts == 3], (np.repeat(totals, counts) - likeliest)[of_four]]
    return np.concatenate(owners), np.concatenate(keys)
