"""Words that are far commoner in a lookup's input than in its reference, such as "Common Stock" after every name.

`_Similarity` weighs words by the reference alone, where these look rare. A model weighs them by the input.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, first_seen, hash_strings, ranges, salted
from fuzzyspark.blocking.scoring import Batch, ComparedPairs
from fuzzyspark.blocking.search import Search
from fuzzyspark.comparators.similarity import Comparison
from fuzzyspark.comparators.statistics import TermStatistics

LEAST_SHARE = 0.005  # of the input's records
LEAST_RATIO = 2  # of that share to the reference's
CLOSE = 0.8  # a similarity
BOILERPLATE = [0, 0.1, 0.3], [0, 0.1, 0.9]  # a word in a third of the input says as little as one in nearly all of it

# For each column, each word's share of the input's records.
FrequentWords = Mapping[str, Mapping[str, float]]


def frequent_words(batch: Batch, columns: Sequence[str], statistics: TermStatistics) -> FrequentWords:
    if not columns:
        return {}
    tokens, inputs = batch.scorer.tokens, np.unique(batch.ours)
    ours = np.flatnonzero(find(tokens.record, inputs) >= 0)
    held = salted(tokens.term, tokens.record << 16)
    ours = ours[first_seen(held[ours]) == np.arange(len(ours))]
    # A word that a close candidate has too is part of a name that many inputs share, and no boilerplate.
    close = np.flatnonzero(batch.comparison.similarity >= CLOSE)
    offsets = tokens.cell_offsets[:: tokens.width]
    pair, theirs = ranges(offsets[batch.theirs[close]], np.diff(offsets)[batch.theirs[close]])
    ours = ours[find(held[ours], salted(tokens.term[theirs], batch.ours[close][pair] << 16)) < 0]
    counts = np.bincount(first_seen(tokens.term[ours]), minlength=len(ours))
    # What is left once two standard errors are allowed for.
    count = max(len(inputs), 1)
    share = (counts - 2 * np.sqrt(counts * (1 - counts / count)) - 2) / count
    usual = statistics.frequency(tokens)[ours] / max(statistics.sampled, 1)
    chosen = np.flatnonzero(share > np.maximum(LEAST_SHARE, LEAST_RATIO * usual))
    chosen = chosen[np.argsort(-share[chosen], kind="stable")]
    found: dict[str, dict[str, float]] = {}
    for column, word, part in zip(tokens.column[ours[chosen]], tokens.words(ours[chosen]), share[chosen], strict=True):
        found.setdefault(columns[column], {})[word] = round(float(part), 4)
    return found


def compared_again(batch: Batch, words: FrequentWords, columns: Sequence[str], search: Search) -> ComparedPairs:
    """The same pairs, of which those that hold any of the `words` are compared with the lower weights."""
    listed = [(index, *item) for index, column in enumerate(columns) for item in words.get(column, {}).items()]
    if not listed:
        return batch
    column, word, share = map(np.array, zip(*listed, strict=True))
    counts = np.interp(share, *BOILERPLATE) * search.statistics.sampled
    scorer, changed = batch.scorer.reweighed(salted(hash_strings(pa.array(word)), column), counts)
    again = np.flatnonzero(changed[batch.ours] | changed[batch.theirs])
    if not len(again):
        return batch
    both = Comparison.concatenate([batch.comparison, scorer.compare(batch.ours[again], batch.theirs[again])])
    latest = np.arange(len(batch.ours))
    latest[again] = len(latest) + np.arange(len(again))
    return ComparedPairs(scorer, batch.ours, batch.theirs, both.take(latest))
