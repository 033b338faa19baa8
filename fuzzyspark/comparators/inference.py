"""Settle how each column is read, from a sample of its values and never from its name."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import hash_strings, mix, occurrence, salted
from fuzzyspark.columns import Fuzzy, Reading
from fuzzyspark.comparators.base import Values
from fuzzyspark.comparators.kinds import KINDS, comparator_class
from fuzzyspark.text.normalise import is_placeholder
from fuzzyspark.text.records import Spec
from fuzzyspark.text.repair import as_unicode
from fuzzyspark.text.rewriting import TEXT

SAMPLE_VALUES, MAX_REPEATS = 500, 20
MAX_CHARACTERS = 300  # of each
# Placeholders that are real values in a column whose other values have this shape.
DOUBTFUL = {
    r"^\p{Lu}\p{Ll}+$": ("Blank", "Na", "Nan", "Nat", "Nil", "Null"),
    r"^\p{Lu}{3,}$": ("BLANK", "NAN", "NAT"),
    r"^\p{Ll}{3,}$": ("nat",),
    r"^[A-Z]{2}$": ("NA",),
    r"^\d\d?$": ("0",),
}
USUAL = 0.5


def infer_kinds(spec: Spec, samples: Sequence[Sequence[pa.Array]]) -> Spec:
    """`samples` has, for each table, the reference first, an array of text for each column of `spec.on`.

    A column that is settled already stays as it is.
    """
    return spec.settled_as(
        column.reading or _reading(spec, column, [as_unicode(table[at].cast(TEXT).drop_null()) for table in samples])
        for at, column in enumerate(spec.on)
        if isinstance(column, Fuzzy)
    )


def _reading(spec: Spec, column: Fuzzy, tables: Sequence[pa.Array]) -> Reading:
    samples = [sample for typed in tables if len(sample := _sample(spec, column, typed))]
    if not samples:
        return column.read_as
    kind = _kind(samples[0], spec.delimiters is not None) if column.kind == "auto" else column.kind
    return Reading(kind, comparator_class(kind).settle(samples), _real_values(samples[0], tables[0]))


def _sample(spec: Spec, column: Fuzzy, typed: pa.Array) -> Values:
    """Some values that say something. A common one counts several times, but cannot fill the sample."""
    hashes = hash_strings(typed)
    times = occurrence(hashes)
    chosen = np.flatnonzero(times < MAX_REPEATS)
    chosen = chosen[np.argsort(mix(salted(hashes, times))[chosen])[:SAMPLE_VALUES]]
    values = spec.values(pc.utf8_slice_codeunits(typed.take(chosen), 0, MAX_CHARACTERS), column)
    real = pa.array(~is_placeholder(values.words) & (pc.binary_length(values.words).to_numpy() > 0))
    return Values(column, values.typed.filter(real), values.words.filter(real), values.normalise)


def _kind(sample: Values, own_delimiters: bool) -> str:
    for kind in sorted(KINDS, key=lambda kind: -comparator_class(kind).precedence):
        comparator = comparator_class(kind)
        if not (own_delimiters and comparator.splits_its_own_way) and comparator.recognises(sample):
            return kind
    raise AssertionError("text recognises every column")


def _real_values(sample: Values, typed: pa.Array) -> tuple[str, ...]:
    """Nat is a name among names, unless it is far commoner than any other."""
    fitting = [value for shape, values in DOUBTFUL.items() if sample.share(shape) >= USUAL for value in values]
    counts = Counter(typed.to_pylist() if fitting else ())
    commonest = max((counts[value] for value in sample.typed.to_pylist()), default=0)
    return tuple(value for value in fitting if value.isdigit() or counts[value] <= 2 * commonest + 2)
