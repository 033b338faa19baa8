"""A record is what the matcher keeps of a row: its normalised fuzzy columns, and the gate that it must share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, hash_strings, mix, salted
from fuzzyspark.columns import Compared, Exact, Fuzzy, Reading, column_from_dict, column_to_dict
from fuzzyspark.text.normalise import END, normalise, normalise_exact, replace_synonyms
from fuzzyspark.text.synonyms import one_form

_LEADING, _TRAILING = r"^\s*(?:0*(\d+))?.*$", r"^.*?(?:0*(\d+))?\s*$"
_NUMERALS = {"leading": [_LEADING], "trailing": [_TRAILING], "both": [_LEADING, _TRAILING]}


@dataclass(frozen=True)
class Spec:
    """Everything that decides how a row becomes a record."""

    on: tuple[Compared, ...]
    delimiters: str | None = None
    synonyms: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def fuzzy(self) -> tuple[Fuzzy, ...]:
        return tuple(column for column in self.on if isinstance(column, Fuzzy))

    @cached_property
    def has_exact_key(self) -> bool:
        return any(not isinstance(column, Fuzzy) or column.numerals != "neither" for column in self.on)

    @property
    def readings(self) -> tuple[Reading | None, ...]:
        """For each fuzzy column; None where it is not settled yet."""
        return tuple(column.reading for column in self.fuzzy)

    def settled_as(self, readings: Iterable[Reading | None]) -> "Spec":
        """With a reading for each fuzzy column, such as those that a model or a store has kept."""
        settled = dict(zip(self.fuzzy, readings, strict=True))
        on = (replace(each, reading=settled[each]) if isinstance(each, Fuzzy) else each for each in self.on)
        return replace(self, on=tuple(on))

    def to_dict(self) -> dict[str, Any]:
        on = list(map(column_to_dict, self.on))
        return {"on": on, "delimiters": self.delimiters, "synonyms": dict(self.synonyms)}

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Spec":
        return Spec(tuple(map(column_from_dict, stored["on"])), stored["delimiters"], stored["synonyms"])

    def words(self, values: pa.Array, column: Fuzzy) -> pa.Array:
        words = normalise(values, column, self.delimiters)
        if not self.synonyms:
            return words
        sides = [list(self.synonyms), list(self.synonyms.values())]
        terms, standards = (normalise(pa.array(side), column, self.delimiters).to_pylist() for side in sides)
        table = one_form((term, standard) for term, standard in zip(terms, standards, strict=True) if term)
        table.pop("", None)
        return replace_synonyms(words, table)


def make_records(values: Sequence[pa.Array], spec: Spec) -> dict[str, pa.Array | np.ndarray]:
    """For each row of the columns in `spec.on`:

    - `text`: its fuzzy columns, normalised, each followed by `END`;
    - `gate`: a hash of its exact columns and significant numerals, which is 0 where there are none;
    - `blank`: whether it has nothing to match on;
    - `typed`: a hash of the values as they were typed.
    """
    count = len(values[0])
    texts, exact_keys, typed, filled = [], [], np.zeros(count, U64), np.zeros(count, bool)
    for column, raw in zip(spec.on, values, strict=True):
        typed = salted(hash_strings(raw), typed)
        if isinstance(column, Fuzzy):
            words = spec.words(raw, column)
            texts.append(words)
            if column.numerals != "neither":
                plain = normalise_exact(raw, Exact(column.column, ignore_symbols=True))
                exact_keys += [
                    pc.replace_substring_regex(plain, pattern, r"\1") for pattern in _NUMERALS[column.numerals]
                ]
        else:
            words = normalise_exact(raw, column)
            exact_keys.append(words)
        if isinstance(column, Fuzzy) or not spec.fuzzy:
            filled |= pc.binary_length(words).to_numpy() > 0
    exact_key = np.zeros(count, U64)
    for part in exact_keys:
        exact_key = mix(exact_key + hash_strings(part))
    nothing = pa.repeat(pa.scalar("", pa.large_string()), count)
    text = pc.binary_join_element_wise(*texts, nothing, pa.scalar(chr(END), pa.large_string()))
    return {"text": text, "exact_key": exact_key, "blank": ~filled, "typed": typed}
