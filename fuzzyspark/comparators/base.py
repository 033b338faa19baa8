"""What every comparator does. To add a kind of value, subclass one of these in `kinds/` and name it in `Kind`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64
from fuzzyspark.columns import Fuzzy, Reading
from fuzzyspark.comparators.alignment import SAME, Pairs, pair_similar_words
from fuzzyspark.comparators.likeness import Likeness, likeness
from fuzzyspark.text.normalise import is_placeholder
from fuzzyspark.text.rewriting import Rewrite, matching, one_by_one, replaced
from fuzzyspark.text.spelling import Aliases
from fuzzyspark.text.tokens import Tokens

FEW_COLUMNS = 3  # up to here, one column may have to find a record's matches by itself
DESCRIPTION, TITLE, NAME = 1, 2, 3
MAX_PARSED_BYTES = 80
MOST = 0.7  # of a column's values must look like a kind


@dataclass
class Values:
    """Some values of one column."""

    column: Fuzzy
    typed: pa.Array  # as they were given, but for entities and garbled encodings
    words: pa.Array  # normalised
    normalise: Rewrite  # from the one to the other

    def __len__(self) -> int:
        return len(self.typed)

    def share(self, pattern: str, *, of_words: bool = False) -> float:
        return float(matching(self.words if of_words else self.typed, pattern).sum() / max(len(self), 1))

    def parsed(self, chosen: np.ndarray, parse: Callable[[str], str | None]) -> pa.Array:
        """The words, but for those `chosen` values that `parse` can make something of."""
        short = pc.binary_length(self.typed).to_numpy() <= MAX_PARSED_BYTES
        return pc.coalesce(replaced(self.words, chosen & short, one_by_one(parse), self.typed), self.words)

    @cached_property
    def split(self) -> list[list[str]]:
        return [value.split() for value in self.words.to_pylist()]


class Evidence(NamedTuple):
    """What a comparator finds in each pair of values, besides the credit that it gives their words."""

    conflict: np.ndarray | float = 0.0  # from 0 to 1: how surely they are different things
    whole: np.ndarray | bool = False  # whether they were compared as wholes, so that their spelling says no more
    code: np.ndarray | float = 0.0  # from 0 to 1: how far a shared code speaks for the words around it


class Comparator:
    """This one knows only spelling."""

    NO_KEYS: ClassVar = np.zeros(0, np.int64), np.zeros(0, U64)
    precedence: ClassVar[int] = 0  # of several kinds that recognise a column, the highest has it
    splits_its_own_way: ClassVar[bool] = False  # if so, it is not inferred where the user has given delimiters

    def __init__(self, reading: Reading) -> None:
        self.traits = reading.traits
        self.naming = 0  # how well a value says what its row is about: from 0 to NAME
        self.lasting = 0.0  # how much a conflict counts beside a column that says so better; people move house
        self.owned = 0.0  # how far a value belongs to one person or thing

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        return False

    @classmethod
    def settle(cls, samples: Sequence[Values]) -> tuple[str, ...]:
        """The traits of a column, from a sample of each table, the reference first."""
        return ()

    def prepare(self, values: Values) -> pa.Array:
        """The words that are stored and compared for each value."""
        return values.words

    def is_placeholder(self, words: pa.Array) -> np.ndarray:
        return is_placeholder(words)

    def weigh(self, tokens: Tokens, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weights of the `chosen` tokens, given those that their rarity earns them."""
        return weights

    def keys(self, tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Blocking keys beyond those that all words give, as (cell, key)."""
        return self.NO_KEYS

    @cached_property
    def aliases(self) -> Aliases:
        """Other words that a record of few words is filed under too."""
        return Aliases(())

    def compare(self, pairs: Pairs) -> Evidence:
        """Give credit to the words that are not equal, moved or joined."""
        pair_similar_words(pairs, self.alike)
        return Evidence()

    def alike(self, pairs: Pairs, left: np.ndarray, right: np.ndarray) -> Likeness:
        """For pairs of different tokens."""
        return likeness(pairs.tokens, left, right)

    def remarks(self, left: str, right: str) -> Iterator[str]:
        """In a person's words, what relates two different prepared values."""
        yield from ()

    def word_remark(self, word: str, partner: str) -> str | None:
        """The same for two words that were paired."""
        return None


class WholeComparator(Comparator):
    """For values that mean something only as a whole."""

    def compare_cells(self, tokens: Tokens, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score and the conflict of pairs of cells. A score of NaN leaves a pair to its spelling."""
        raise NotImplementedError

    def compare(self, pairs: Pairs) -> Evidence:
        score, conflict = np.full(len(pairs), np.nan, np.float32), np.zeros(len(pairs), np.float32)
        filled = np.flatnonzero(pairs.filled)
        score[filled], conflict[filled] = self.compare_cells(
            pairs.tokens, pairs.left.cells[filled], pairs.right.cells[filled]
        )
        whole = ~np.isnan(score)
        for side in pairs.sides:
            moved = side.is_moved(pairs.tokens)
            conflict[side.value[moved]] = 0
            words = np.flatnonzero(whole[side.value] & ~moved)
            credit = score[side.value[words]]
            side.credit[words], side.partner[words] = np.maximum(credit, np.float32(1e-6)), -1
            side.changed_number[words] = (pairs.tokens.digits[side.token[words]] > 0) & (credit < SAME)
        pair_similar_words(pairs, self.alike)
        return Evidence(conflict * whole, whole)
