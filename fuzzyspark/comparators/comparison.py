"""What comparing pairs of records finds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np


@dataclass
class Comparison:
    """Each array has a row for each pair, and all but the first four have a column for each fuzzy column.

    Those tables are column-major.
    """

    similarity: np.ndarray
    allowed: np.ndarray  # whether every column meets its `min_similarity` and `must_agree`
    disagrees: np.ndarray  # whether some column fails its `must_agree`
    contradiction: np.ndarray  # from 0 to 1: the worst `conflict` that the other columns do not excuse
    columns: np.ndarray  # `_Similarity_<column>`
    share: np.ndarray  # the column's part in `similarity`
    compared: np.ndarray  # whether both sides have something to compare
    lopsided: np.ndarray  # whether only one has
    words: np.ndarray  # the weighted share of the words that were found on the other side
    common: np.ndarray  # the weight of the words found on both sides
    lesser_rest: np.ndarray  # the weight left over on the side that has less left
    greater_rest: np.ndarray
    swapped: np.ndarray  # the weight of the words with no counterpart at all, on the side that has less of them
    unfound: np.ndarray  # the same, on the side that has more
    changed_number: np.ndarray  # 1 if each side has a number that the other lacks, less as words differ too
    shared_code: np.ndarray  # whether both hold one rare mix of letters and digits, such as a model number
    uniqueness: np.ndarray  # the weight of the commoner of the two whole values
    conflict: np.ndarray  # from 0 to 1: how surely the values are different things, like North and South
    identifier: np.ndarray  # from -1, where a value that one person owns differs, to 1, where a rare one agrees

    def take(self, pairs: np.ndarray) -> "Comparison":
        return Comparison(*(getattr(self, field.name).T[..., pairs].T for field in fields(self)))

    @staticmethod
    def concatenate(parts: Sequence["Comparison"]) -> "Comparison":
        if len(parts) == 1:
            return parts[0]
        return Comparison(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Comparison)))
