"""Why two rows look alike or not, in a person's words: "same born and phone; Bob is short for Robert"."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzzyspark.columns import Compared

SIMILAR = 0.7  # the least similarity of a column that is not called different
_GRADES = ("same", "similar", "different")


class Pair(NamedTuple):
    """An entry for each column that was compared."""

    left: Sequence[str | None]
    right: Sequence[str | None]
    scores: Sequence[float | None]  # None where the column is exact, or its score was not kept


def reasons(columns: Sequence[Compared], pairs: Sequence[Pair]) -> list[str]:
    """One phrase for each pair. A column that is blank on either side says nothing."""
    names = [column.column.replace("_", " ") for column in columns]
    phrases: dict[tuple[str | None, ...], str] = {}
    found = []
    for pair in pairs:
        grades = tuple(map(_grade, *pair))
        if grades not in phrases:
            phrases[grades] = _phrase(names, grades)
        found.append(phrases[grades])
    return found


def _grade(left: str | None, right: str | None, score: float | None) -> str | None:
    if not (left and right and left.strip() and right.strip()):
        return None
    if score is None:
        return "same" if left.casefold() == right.casefold() else None
    return "same" if score >= 1 else "similar" if score >= SIMILAR else "different"


def _phrase(names: Sequence[str], grades: Sequence[str | None]) -> str:
    graded = {
        wanted: [name for name, grade in zip(names, grades, strict=True) if grade == wanted] for wanted in _GRADES
    }
    return "; ".join(f"{grade} {_listed(listed)}" for grade, listed in graded.items() if listed)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
