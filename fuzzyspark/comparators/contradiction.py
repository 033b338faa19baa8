"""What a conflict in one column says about the whole row."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fuzzyspark.arrays import row_sums
from fuzzyspark.comparators.base import Comparator

RARE = 0.7, 0.9  # the weight of a value from which it may be one person's, and from which it is
AGREES = 0.85  # the score from which a name fully agrees
EXCUSE = 1.2  # each identifier that agrees divides a conflict by e to this power


def row_maxima(table: np.ndarray) -> np.ndarray:
    return reduce(np.maximum, table.T, np.zeros(len(table), np.float32))


class Roles:
    """The part that each column plays in a row. All tables here have a row for each pair, and these columns."""

    def __init__(self, comparators: Sequence[Comparator]) -> None:
        self._owned, self._changeable, self._names, self._titles = (
            np.array([getattr(comparator, role) for comparator in comparators], np.float32)
            for role in ("owned", "changeable", "names", "titles")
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
        names, either = np.flatnonzero(self._names), np.flatnonzero(self._names + self._titles)
        # Where there is a name or a title, that decides, and a new address or phone number is no contradiction.
        has_name = row_sums(compared[:, either])[:, None] > 0
        excuse = np.where(self._changeable == 1, has_name, _agreement(scores, compared, names) * self._changeable)
        identified = np.exp(-EXCUSE * row_sums(np.maximum(identifier[:, self._owned > 0], 0)))
        return conflict * (1 - excuse) * identified.astype(np.float32)[:, None]


def _agreement(scores: np.ndarray, compared: np.ndarray, columns: np.ndarray) -> np.ndarray:
    agreeing = row_sums(np.minimum(scores[:, columns] / np.float32(AGREES), 1) ** 2)
    return (agreeing / np.maximum(row_sums(compared[:, columns]), 1)).astype(np.float32)[:, None]
