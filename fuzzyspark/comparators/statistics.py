"""What a bounded sample of the reference says about its words and columns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import HashTable, find, first_seen, hash_strings, order_by, runs, salted, strings_of
from fuzzyspark.text.normalise import END
from fuzzyspark.text.spelling import Speller
from fuzzyspark.text.tokens import Tokens
from fuzzyspark.text.words import WEAK_WORDS

MAX_TERMS = 60_000
WEAK_WEIGHT = np.float32(0.2)
IDENTIFIER_DIGITS = 7
REDUNDANCY_CELLS = 400_000  # that are looked at for each column


@cache
def _weak_words() -> HashTable:
    return HashTable(hash_strings(pa.array(WEAK_WORDS)))


@dataclass(frozen=True)
class TermStatistics:
    """Only frequent terms are listed: all others count as seen once."""

    records: int  # in the whole reference
    sampled: int
    terms: np.ndarray  # `Tokens.term`, and whole values of several words
    counts: np.ndarray  # sampled records that hold each term
    vocabulary: np.ndarray  # the bytes of the frequent words, the commonest first, as the text of one record
    # One entry for each fuzzy column:
    blank_share: np.ndarray
    information: np.ndarray  # minus the log of the chance that two values agree
    words: np.ndarray  # in a value, on average
    letters: np.ndarray  # likewise
    digit_share: np.ndarray
    redundancy: np.ndarray  # [i, j]: how far agreeing on column i implies agreeing on column j
    implication: np.ndarray  # the same, among records that differ on the most informative column
    placeholders: tuple[tuple[str, ...], ...]  # long numbers and e-mail addresses that far too many records share

    @cached_property
    def speller(self) -> Speller:
        return Speller(Tokens(strings_of(self.vocabulary, np.array([0, len(self.vocabulary)])), 1))

    @cached_property
    def _listed(self) -> HashTable:
        return HashTable(self.terms)

    @cached_property
    def _frequencies(self) -> np.ndarray:
        """The first is that of any term that is not listed."""
        return np.append(1, self.counts).astype(np.float32)

    @cached_property
    def derived(self) -> dict[Hashable, Any]:
        """A cache for what other modules work out from these, which lasts as long as they do."""
        return {}

    def __getstate__(self) -> dict[str, object]:
        """What is cached is several times the size of the rest, and quickly made again."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def frequency(self, tokens: Tokens) -> np.ndarray:
        return self._count(tokens.term)

    @property
    def top_weight(self) -> float:
        return float(np.log(self.sampled + 2))

    def weights(self, tokens: Tokens, frequency: np.ndarray | None = None) -> np.ndarray:
        """How much each token says, where 1 is a word that nobody else uses. Its match may well use it too."""
        frequency = self.frequency(tokens) if frequency is None else frequency
        weight = self._rarity(frequency)
        weight *= np.array([0, 0.6, 0.85, 1], np.float32).take(tokens.length, mode="clip")
        weak = np.flatnonzero(_weak_words().holds(tokens.hash))
        weight[weak] = np.minimum(weight[weak], WEAK_WEIGHT)
        return weight

    def value_weights(self, tokens: Tokens, weights: np.ndarray) -> np.ndarray:
        """The same for each cell's whole value, given the `weights` of its tokens."""
        several = np.flatnonzero(tokens.cell_size > 1)
        whole = np.append(weights, np.float32(0))[tokens.cell_offsets[:-1]]
        whole[several] = self._rarity(self._count(_value_terms(tokens, several)))
        return whole

    def _count(self, terms: np.ndarray) -> np.ndarray:
        return self._frequencies.take(self._listed.ordinals(terms))

    def _rarity(self, frequency: np.ndarray) -> np.ndarray:
        return np.log(np.float32(self.sampled + 2) / np.maximum(frequency - 1, 1)) / np.float32(self.top_weight)

    def is_placeholder(self, tokens: Tokens) -> np.ndarray:
        """For each cell."""
        flags = np.zeros((tokens.records, tokens.width), bool)
        for column, values in enumerate(self.placeholders):
            if values:
                flags[:, column] = np.isin(tokens.cell_hash[column :: tokens.width], hash_strings(pa.array(values)))
        return flags.ravel()


def term_statistics(sample: pa.Array, width: int, records: int) -> TermStatistics:
    """`sample` holds the texts of distinct records, out of `records` in all."""
    tokens = Tokens(sample, width)
    alone = tokens.cell_size.take(tokens.cell) == 1
    among_others = np.flatnonzero(~alone)
    mentions = salted(tokens.term.take(among_others), tokens.record.take(among_others) << 16)
    once = tokens.term.take(among_others.compress(first_seen(mentions) == np.arange(len(mentions))))
    wholes = _value_terms(tokens, np.flatnonzero(tokens.cell_size > 1))
    terms = np.sort(np.concatenate([tokens.term.compress(alone), once, wholes]))
    starts, counts = runs(terms)
    frequent = np.flatnonzero(counts > 1)
    frequent = frequent[order_by(-counts[frequent])[:MAX_TERMS]]
    terms, counts = terms[starts[frequent]], counts[frequent]

    # Any token of a term will do, as they are all one word.
    words = np.full(len(terms) + 1, -1)
    words[HashTable(terms).ordinals(tokens.term)] = np.arange(len(tokens.term))
    words = words[1:][words[1:] >= 0]
    words = words[(tokens.digits[words] == 0) & (first_seen(tokens.hash[words]) == np.arange(len(words)))]
    vocabulary = " ".join(tokens.words(words)) + chr(END)

    # From here on, tables have a row for each column.
    sizes, values = (each.reshape(len(sample), width).T.copy() for each in (tokens.cell_size, tokens.cell_hash))
    filled, placeholders, by_value = sizes > 0, [], []
    for column in range(width):
        rows = np.flatnonzero(filled[column])
        rows = rows[order_by(values[column, rows])]
        common = _placeholder_rows(values[column], rows) if width > 1 else rows[:0]
        common = common[_should_be_rare(tokens, common * width + column)]
        placeholders.append(tuple(tokens.values(common * width + column)))
        filled[column, find(values[column], values[column, common]) >= 0] = False
        by_value.append(rows.compress(filled[column, rows]))
    present = filled.sum(axis=1)
    agreeing = np.array([_agreeing_pairs(values[column, rows]) for column, rows in enumerate(by_value)])
    information = np.log((present * (present - 1) / 2 + 200) / (agreeing + 1))
    digits, letters = (np.bincount(tokens.column, size, width) for size in (tokens.digits, tokens.length))
    redundancy, implication = _redundancy(values, filled, by_value, information)
    return TermStatistics(
        records=records,
        sampled=len(sample),
        terms=terms,
        counts=counts.astype(np.int32),
        vocabulary=np.frombuffer(vocabulary.encode(), np.uint8),
        blank_share=1 - present / max(len(sample), 1),
        information=information,
        words=(sizes * filled).sum(axis=1) / np.maximum(present, 1),
        letters=letters / np.maximum(present, 1),
        digit_share=digits / np.maximum(letters, 1),
        redundancy=redundancy,
        implication=implication,
        placeholders=tuple(placeholders),
    )


def _value_terms(tokens: Tokens, cells: np.ndarray) -> np.ndarray:
    return salted(~tokens.cell_hash[cells], cells % max(tokens.width, 1))


def _agreeing_pairs(ascending: np.ndarray) -> float:
    _, counts = runs(ascending)
    return float((counts * (counts - 1) / 2).sum())


def _should_be_rare(tokens: Tokens, cells: np.ndarray) -> np.ndarray:
    """A town may hold most of a table's people, but a phone number, a birth date or an e-mail address does not."""
    last = tokens.cell_offsets[cells + 1] - 1
    return (tokens.digits[last] >= IDENTIFIER_DIGITS) | (tokens.first[last] == ord("@"))


def _placeholder_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A row for each value that is far commoner than both the column's usual value and its other common ones.

    `rows` are the filled ones, in the order of their values.
    """
    first, counts = runs(values[rows])
    if len(counts) < 20:
        return rows[:0]
    tenth, usual = (
        np.sort(counts)[-10],
        np.median(np.repeat(counts[counts < counts.max()], counts[counts < counts.max()]))
        if counts.min() < counts.max()
        else counts.max(),
    )
    return rows[first[(counts >= 10 * tenth) & (counts >= 30 * usual)]]


def _redundancy(
    values: np.ndarray, filled: np.ndarray, by_value: Sequence[np.ndarray], information: np.ndarray
) -> np.ndarray:
    """The `redundancy` and the `implication`.

    Both are judged on strangers that agree on a column, so that true duplicates say nothing.
    """
    width = len(values)
    found = np.zeros((2, width, width))
    if width <= 2:
        return found
    chance = (filled[:, 1:] & (values[:, 1:] == values[:, :-1])).sum(axis=1)
    chance = chance / ((filled[:, 1:] & filled[:, :-1]).sum(axis=1) + 1)
    for column, rows in enumerate(by_value):
        rows = rows.compress(np.cumsum(filled[column]).take(rows) <= REDUNDANCY_CELLS // width)
        same = np.flatnonzero(values[column, rows[1:]] == values[column, rows[:-1]])
        left, right = rows[same], rows[same + 1]
        both = filled.take(left, axis=1) & filled.take(right, axis=1)
        agree = both & (values.take(left, axis=1) == values.take(right, axis=1))
        differ = both & ~agree
        agree_on_little = differ.sum(axis=0) >= np.maximum(both.sum(axis=0) * 0.55, 2)
        for table, strangers in zip(found, (agree_on_little, differ[information.argmax()]), strict=True):
            rate = (agree & strangers).sum(axis=1) / ((both & strangers).sum(axis=1) + 20)
            table[column] = np.clip((rate - chance) / (1.01 - chance), 0, 1)
            table[column, column] = 0
    return found
