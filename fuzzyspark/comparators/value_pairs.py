"""Of the unequal values in some pairs of records, find the few that need aligning."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuzzyspark.arrays import U64, distinct, mix, salted
from fuzzyspark.text.tokens import Tokens

_SCATTERS = np.uint16(40503), np.uint16(27145)  # 2**16 times the fractions of the golden ratio and of the root of 2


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
        """Unless a word may have moved to or from another column, two values compare alike in any records, and a
        value needs no comparing with a blank. `unequal` has a row for each column."""
        width = self.tokens.width
        if width < 2:
            places = np.flatnonzero(unequal)
            pairs = ValuePairs(np.zeros(len(places), np.int64), left[places], right[places], places)
            return pairs, Repeats(places, np.arange(len(places)))
        movable = unequal.copy()
        for openings in self._openings:
            ours, theirs = (openings.take(side, axis=1) * unequal for side in (left, right))
            movable &= _movable(ours, theirs)
        places = np.flatnonzero(((ours > 0) & (theirs > 0)) | movable)
        column = places // max(len(left), 1)
        pair = places - column * len(left)
        cells = left[pair] * width + column, right[pair] * width + column
        keys, tied = [self.spelling[each] for each in cells], movable.ravel()[places]
        chosen, which = distinct(salted(keys[0] + keys[1], column + tied * (pair + 1) * width))
        # Whichever repeat comes first, the same value is on the left.
        tied = tied[chosen]
        step = (cells[1] - cells[0])[chosen] * (~tied & (keys[0] > keys[1])[chosen])
        scope = np.where(tied, pair[chosen], len(left) + chosen)
        pairs = ValuePairs(column[chosen], cells[0][chosen] + step, cells[1][chosen] - step, scope)
        return pairs, Repeats(places, which)

    @cached_property
    def _openings(self) -> list[np.ndarray]:
        """[column, record]: a bit for the two bytes at which each word starts. What moves is at least so long.

        There is such a table for each of two hashes, since under one the bits of many records would meet by chance.
        """
        tokens, tables = self.tokens, []
        opening = tokens.first.astype(np.uint16) << np.uint16(8) | tokens.bytes.data.take(tokens.start + 1)
        for scatter in _SCATTERS:
            bits = np.zeros(len(opening) + 1, U64)
            bits[:-1] = U64(1) << (opening * scatter >> np.uint16(10)).astype(U64)
            cells = np.bitwise_or.reduceat(bits, tokens.cell_offsets[:-1]) * (tokens.cell_size > 0)
            tables.append(np.ascontiguousarray(cells.reshape(-1, tokens.width).T))
        return tables

    @cached_property
    def spelling(self) -> np.ndarray:
        """A hash of each cell and of where its words break."""
        tokens = self.tokens
        breaks = np.cumsum(np.append(U64(0), mix(tokens.start - tokens.cell_bytes.take(tokens.cell))))
        return mix(tokens.cell_hash + np.diff(breaks[tokens.cell_offsets]))


def _movable(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Where the bits of one table are in another row of the other."""
    met = np.zeros(ours.shape, bool)
    for rows in (range(len(ours)), reversed(range(len(ours)))):
        ours_before, theirs_before = np.zeros((2, ours.shape[1]), U64)
        for row in rows:
            met[row] |= (ours[row] & theirs_before) | (theirs[row] & ours_before) > 0
            ours_before |= ours[row]
            theirs_before |= theirs[row]
    return met
