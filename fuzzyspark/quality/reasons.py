"""How two rows compare, in a person's words: "same born and phone; similar name (Bill: short for William)"."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fuzzyspark.columns import Compared, Fuzzy
from fuzzyspark.comparators.remarks import remarks
from fuzzyspark.engine.values import TEXT
from fuzzyspark.text.records import Spec, make_records

SAME, SIMILAR, PARTLY, DIFFERENT = GRADES = "same", "similar", "partly matching", "different"
LEAST_SIMILAR, LEAST_PARTLY = 0.7, 0.35  # of a column's similarity
MAX_REMARKS, MAX_REMARK_CHARACTERS = 2, 80  # for a column
Remarks = dict[int, tuple[str, ...]]  # by the position of the column


class Pair(NamedTuple):
    """An entry for each column that was compared."""

    left: Sequence[str | None]
    right: Sequence[str | None]
    scores: Sequence[float | None]  # None where the column is exact, or its score was not kept


def reasons(
    columns: Sequence[Compared], pairs: Sequence[Pair], remarked: Sequence[int], delimiters: str | None = None
) -> list[str]:
    """A phrase for each pair. Only those at the positions `remarked` are read closely, which takes far longer."""
    graded = [list(map(_grade, *pair)) for pair in pairs]
    found: dict[int, Remarks] = defaultdict(dict)
    for index, column in enumerate(columns):
        if not isinstance(column, Fuzzy):
            continue
        if unscored := [at for at, pair in enumerate(pairs) if graded[at][index] and pair.scores[index] == 0]:
            spec = Spec((column,), delimiters)
            blank = np.logical_or(*(make_records([side], spec)["blank"] for side in _values(pairs, unscored, index)))
            for at in compress(unscored, blank):  # a placeholder, such as "unknown"
                graded[at][index] = None
        if chosen := [at for at in remarked if graded[at][index] and not _typed_alike(pairs[at], index)]:
            left, right = _values(pairs, chosen, index)
            for at, said in zip(chosen, remarks(column, left, right, delimiters), strict=True):
                if short := tuple(each for each in said if len(each) <= MAX_REMARK_CHARACTERS)[:MAX_REMARKS]:
                    found[at][index] = short

    kinds = [column.read_as.kind if isinstance(column, Fuzzy) else None for column in columns]
    phrase = partial(_phrase, [column.column.replace("_", " ") for column in columns], kinds)
    plain = cache(lambda grades: phrase(grades, {}))
    return [phrase(grades, found[at]) if at in found else plain(tuple(grades)) for at, grades in enumerate(graded)]


def _values(pairs: Sequence[Pair], chosen: Sequence[int], column: int) -> list[pa.Array]:
    return [pa.array([pairs[at][side][column] for at in chosen], TEXT) for side in (0, 1)]


def _typed_alike(pair: Pair, column: int) -> bool:
    return str(pair.left[column]).casefold() == str(pair.right[column]).casefold()


def _grade(left: str | None, right: str | None, score: float | None) -> str | None:
    """A column that is blank on either side says nothing."""
    if not left or not right or left.isspace() or right.isspace():
        return None
    if score is None:
        return SAME if left.casefold() == right.casefold() else None
    return SAME if score >= 1 else SIMILAR if score >= LEAST_SIMILAR else PARTLY if score >= LEAST_PARTLY else DIFFERENT


def _phrase(names: Sequence[str], kinds: Sequence[str | None], grades: Sequence[str | None], said: Remarks) -> str:
    of_people = {grade for kind, grade in zip(kinds, grades, strict=True) if kind == "person" and grade}
    graded: dict[str | None, list[str]] = defaultdict(list)
    for index, (name, kind, grade) in enumerate(zip(names, kinds, grades, strict=True)):
        moved = kind == "address" and grade == DIFFERENT and of_people and of_people <= {SAME, SIMILAR}
        remark = "moved house?" if moved else "; ".join(said.get(index, ()))
        graded[grade].append(f"{name} ({remark})" if remark else name)
    return "; ".join(f"{grade} {_listed(graded[grade])}" for grade in GRADES if graded[grade])


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
