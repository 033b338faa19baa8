"""What a conflict in one column says about the whole row."""

from collections.abc import Sequence

import numpy as np

from fuzzyspark.arrays import row_sums
from fuzzyspark.comparators.base import DESCRIPTION, Comparator

RARE = 0.7, 0.9  # the weight of a value from which it may be one person's, and from which it is
AGREES = 0.85, 0.95  # likewise, the score from which it agrees
# An identifier that agrees divides a conflict by e to this power. A family may share an e-mail address or a phone.
EXCUSE, SHARED_EXCUSE = 1.2, 0.2


class ColumnRoles:
    """The part that each column plays in a row. All tables here have a row for each of these columns."""

    def __init__(self, comparators: Sequence[Comparator]) -> None:
        self._owned = np.array([comparator.owned for comparator in comparators], np.float32)
        naming = np.array([comparator.naming for comparator in comparators], np.int64)
        # The columns that best say what a row is about speak for it in full.
        foremost = (naming == naming.max(initial=DESCRIPTION)) | (len(comparators) == 1)
        self._voice = np.where(foremost, 1, [comparator.lasting for comparator in comparators]).astype(np.float32)

    def identifiers(self, scores: np.ndarray, conflict: np.ndarray, uniqueness: np.ndarray) -> np.ndarray:
        owned, identifier = np.flatnonzero(self._owned), np.zeros(scores.shape, np.float32)
        agreeing = np.interp(scores[owned], AGREES, (0, 1)) * np.interp(uniqueness[owned], RARE, (0, 1))
        identifier[owned] = self._owned[owned, None] * (agreeing - conflict[owned])
        return identifier

    def unexcused(self, conflict: np.ndarray, identifier: np.ndarray) -> np.ndarray:
        """Beside a name, a new address is no contradiction. Only an identifier excuses another name or birth date."""
        owned = np.flatnonzero(self._owned)
        excuse = np.maximum(identifier[owned], 0) * np.where(self._owned[owned, None] == 1, EXCUSE, SHARED_EXCUSE)
        identified = np.exp(-row_sums(excuse.T))
        return conflict * self._voice[:, None] * identified.astype(np.float32)
