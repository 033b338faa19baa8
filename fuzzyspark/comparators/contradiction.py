"""What a conflict in one column says about the whole row."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fuzzyspark.arrays import row_sums
from fuzzyspark.comparators.base import Comparator

RARE = 0.7, 0.9  # the weight of a value from which it may be one person's, and from which it is
EXCUSE = 1.2  # each identifier that agrees divides a conflict by e to this power


def row_maxima(table: np.ndarray) -> np.ndarray:
    return reduce(np.maximum, table.T, np.zeros(len(table), np.float32))


class Roles:
    """The part that each column plays in a row. All tables here have a row for each pair, and these columns."""

    def __init__(self, comparators: Sequence[Comparator]) -> None:
        self._owned, self._changeable, self._names = (
            np.array([getattr(comparator, role) for comparator in comparators], np.float32)
            for role in ("owned", "changeable", "names")
        )

    def identifiers(self, scores: np.ndarray, conflict: np.ndarray, uniqueness: np.ndarray) -> np.ndarray:
        owned, identifier = np.flatnonzero(self._owned), np.zeros(scores.shape, np.float32)
        agreeing = np.clip(10 * scores[:, owned] - 8.5, 0, 1) * np.interp(uniqueness[:, owned], RARE, (0, 1))
        identifier[:, owned] = self._owned[owned] * (agreeing - conflict[:, owned])
        return identifier

    def unexcused(
        self, conflict: np.ndarray, scores: np.ndarray, compared: np.ndarray, identifier: np.ndarray
    ) -> np.ndarray:
        """A name that agrees excuses a new address. Only an identifier excuses another name or birth date."""
        names = np.flatnonzero(self._names)
        named = row_sums(np.minimum(scores[:, names] / np.float32(0.85), 1) ** 2)
        named /= np.maximum(row_sums(compared[:, names]), 1)
        identified = np.exp(-EXCUSE * row_sums(np.maximum(identifier[:, self._owned > 0], 0)))
        return (
            conflict
            * (1 - self._changeable * named.astype(np.float32)[:, None])
            * identified.astype(np.float32)[:, None]
        )
