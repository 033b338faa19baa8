"""A record is what the matcher keeps of a row: its normalised fuzzy columns, and its exact-match key."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, distinct, flat, hash_strings, mix, salted, strings_of
from fuzzyspark.columns import PLAIN, Compared, Exact, Fuzzy, Reading, column_from_dict, column_to_dict
from fuzzyspark.comparators.base import Values
from fuzzyspark.comparators.kinds import comparator_for
from fuzzyspark.text.normalise import END, among, blanked, is_placeholder, normalise, normalise_exact, split_words
from fuzzyspark.text.repair import as_unicode, repaired, romanise_alphabets
from fuzzyspark.text.rewriting import TEXT, Rewrite, Rewriter, replaced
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

    def words(self, typed: pa.Array, column: Fuzzy) -> pa.Array:
        """The words that are stored and compared for each value."""
        once, which, _ = _distinct(typed)
        return self.read(once, column)[1].take(which)

    def read(self, typed: pa.Array, column: Fuzzy) -> tuple[pa.Array, pa.Array]:
        """Each value's plain words, which generated keys rest on, and those that its comparator prepares."""
        typed = as_unicode(typed)
        words = split_words(typed, column, self.delimiters)
        plain = self._synonyms(column, lambda terms: terms)(blanked(words, is_placeholder(words)))
        return plain, plain if column.read_as == PLAIN else self._prepared(typed, column, words)

    def _prepared(self, typed: pa.Array, column: Fuzzy, words: pa.Array) -> pa.Array:
        comparator = comparator_for(column.read_as)
        prepared = comparator.prepare(self.values(typed, column, words))
        filler = comparator.is_placeholder(words) | (prepared is not words and comparator.is_placeholder(prepared))
        some = np.flatnonzero(filler)
        filler[some] = ~among(typed.take(some), column.read_as.real_values)
        return blanked(prepared, filler)

    def values(self, typed: pa.Array, column: Fuzzy, words: pa.Array | None = None) -> Values:
        """What a comparator starts from. `words` are those of `typed`, if they are at hand."""

        def mend(values: pa.Array) -> pa.Array:
            return romanise_alphabets(repaired(values)) if column.ignore_accents else repaired(values)

        split = partial(split_words, column=column, delimiters=self.delimiters)
        words = split(typed) if words is None else words
        mended = mend(typed)
        if mended is not typed:
            words = replaced(words, _differ(mended, typed), split, mended)
        if self.synonyms:
            # The user's word for a value replaces it, even for a comparator that reads it as it was typed.
            standard = self._synonyms(column, mend)(words)
            mended, words = pc.if_else(_differ(standard, words), standard, mended), standard
        return Values(column, mended, words, split)

    def _synonyms(self, column: Fuzzy, mend: Rewrite) -> Rewrite:
        if not self.synonyms:
            return lambda words: words
        sides = [pa.array(list(side), TEXT) for side in (self.synonyms, self.synonyms.values())]
        sides = list(map(mend, sides))
        terms, standards = (normalise(side, column, self.delimiters).to_pylist() for side in sides)
        table = one_form((term, standard) for term, standard in zip(terms, standards, strict=True) if term)
        table.pop("", None)
        return Rewriter(table)


def _distinct(values: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Each value once, with "" for a null, which of those each row has, and each row's hash."""
    values = strings_of(*flat(values))
    hashes = hash_strings(values)
    first, which = distinct(hashes)
    once = values.take(first)
    # Equal hashes are not trusted to mean equal text.
    return (once, which, hashes) if once.take(which).equals(values) else (values, np.arange(len(values)), hashes)


def _differ(ours: pa.Array, theirs: pa.Array) -> np.ndarray:
    return pc.not_equal(ours, theirs).to_numpy(zero_copy_only=False)


def make_records(values: Sequence[pa.Array], spec: Spec) -> dict[str, pa.Array | np.ndarray]:
    """For each row of the columns in `spec.on`:

    - `text`: its fuzzy columns, prepared, each followed by `END`;
    - `exact_key`: a hash of its exact columns and significant numerals, which is 0 where there are none;
    - `blank`: whether it has nothing to match on;
    - `typed`: a hash of the values as they were typed;
    - `plain` and `plain_blank`: a hash of the record, and whether it is blank, before any comparator has read it.
      Users' decisions name keys that are generated from these, so they must stay the same from release to release.
    """
    count = len(values[0])
    texts, plain_texts, exact_keys, typed = [], [], [], np.zeros(count, U64)
    for column, raw in zip(spec.on, values, strict=True):
        once, which, hashes = _distinct(raw)
        typed = salted(hashes, typed)
        if not isinstance(column, Fuzzy):
            exact_keys.append(normalise_exact(once, column).take(which))
            continue
        plain, prepared = spec.read(once, column)
        plain_texts.append(plain.take(which))
        texts.append(plain_texts[-1] if prepared.equals(plain) else prepared.take(which))
        if column.numerals != "neither":
            plain = normalise_exact(once, Exact(column.column, ignore_symbols=True))
            numerals = (pc.replace_substring_regex(plain, pattern, r"\1") for pattern in _NUMERALS[column.numerals])
            exact_keys += [each.take(which) for each in numerals]
    exact_key = np.zeros(count, U64)
    for part in exact_keys:
        exact_key = mix(exact_key + hash_strings(part))
    return {
        "text": _joined(texts, count),
        "exact_key": exact_key,
        "blank": _all_blank(texts or exact_keys),
        "typed": typed,
        "plain": salted(hash_strings(_joined(plain_texts, count)), exact_key),
        "plain_blank": _all_blank(plain_texts or exact_keys),
    }


def _joined(cells: Sequence[pa.Array], count: int) -> pa.Array:
    return pc.binary_join_element_wise(*cells, pa.repeat(pa.scalar("", TEXT), count), pa.scalar(chr(END), TEXT))


def _all_blank(cells: Sequence[pa.Array]) -> np.ndarray:
    return np.logical_and.reduce([pc.binary_length(words).to_numpy() == 0 for words in cells])
