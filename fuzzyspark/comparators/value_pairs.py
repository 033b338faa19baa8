"""Of the unequal values in some pairs of records, find the few that need aligning."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuzzyspark.arrays import U64, first_seen, mix, offsets_of, salted
from fuzzyspark.text.tokens import Tokens


class ValuePairs(NamedTuple):
    """Pairs of cells, in the order of their columns."""

    column: np.ndarray
    left: np.ndarray
    right: np.ndarray
    scope: np.ndarray  # a word can move between the pairs that share one


class Repeats(NamedTuple):
    """Where some value pairs occur in a table with a row for each column and a column for each pair of records."""

    places: np.ndarray  # in the flattened table
    value_pair: np.ndarray

    def fill(self, table: np.ndarray, values: np.ndarray) -> np.ndarray:
        table.reshape(-1)[self.places] = values[self.value_pair]
        return table


class Cells:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens

    def distinct_pairs(self, left: np.ndarray, right: np.ndarray, unequal: np.ndarray) -> tuple[ValuePairs, Repeats]:
        """Where no word can have moved to another column, two values compare alike in any records, and a value needs
        no comparing with a blank. `unequal` has a row for each column."""
        width = self.tokens.width
        if width < 2:
            places = np.flatnonzero(unequal)
            pairs = ValuePairs(np.zeros(len(places), np.int64), left[places], right[places], places)
            return pairs, Repeats(places, np.arange(len(places)))
        ours, theirs = (self._openings.take(side, axis=1) * unequal for side in (left, right))
        movable = _meet_across_rows(ours, theirs)
        places = np.flatnonzero(((ours > 0) & (theirs > 0)) | (unequal & movable))
        column = places // max(len(left), 1)
        pair = places - column * len(left)
        cells = left[pair] * width + column, right[pair] * width + column
        keys, tied = [self._spelling[each] for each in cells], movable[pair]
        first = first_seen(salted(mix(keys[0]) + mix(keys[1]), column + tied * (pair + 1) * width))
        is_first = first == np.arange(len(first))
        chosen = np.flatnonzero(is_first)
        # Whichever repeat comes first, the same value is on the left.
        tied = tied[chosen]
        step = (cells[1] - cells[0])[chosen] * (~tied & (keys[0] > keys[1])[chosen])
        scope = np.where(tied, pair[chosen], len(left) + chosen)
        pairs = ValuePairs(column[chosen], cells[0][chosen] + step, cells[1][chosen] - step, scope)
        return pairs, Repeats(places, offsets_of(is_first)[first])

    @cached_property
    def _openings(self) -> np.ndarray:
        """[column, record]: a bit for the two bytes at which each word starts. What moves is at least so long."""
        tokens = self.tokens
        opening = tokens.first * np.uint8(37) + tokens.bytes.data[tokens.start + 1] * np.uint8(11)
        bits, filled = U64(1) << (opening >> 2).astype(U64), np.flatnonzero(tokens.cell_size)
        openings = np.zeros(len(tokens.cell_size), U64)
        openings[filled] = np.bitwise_or.reduceat(bits, tokens.cell_offsets[filled])
        return np.ascontiguousarray(openings.reshape(-1, tokens.width).T)

    @cached_property
    def _spelling(self) -> np.ndarray:
        """A hash of each cell and of where its words break."""
        tokens = self.tokens
        breaks = np.cumsum(np.append(U64(0), mix(tokens.start - tokens.cell_bytes[tokens.cell])))
        return tokens.cell_hash + np.diff(breaks[tokens.cell_offsets])


def _meet_across_rows(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each column, whether a row of ours shares a bit with another row of theirs."""
    met, ours_above, theirs_above = np.zeros((3, ours.shape[1]), U64)
    for our_row, their_row in zip(ours, theirs, strict=True):
        met |= (our_row & theirs_above) | (their_row & ours_above)
        ours_above |= our_row
        theirs_above |= their_row
    return met > 0
