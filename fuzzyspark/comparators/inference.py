"""Settle how each column is read."""

from collections.abc import Sequence

import pyarrow as pa

from fuzzyspark.text.records import Spec


def infer_kinds(spec: Spec, samples: Sequence[Sequence[pa.Array]]) -> Spec:
    """`samples` has, for each table, the reference first, an array of text for each column of `spec.on`."""
    return spec.settled_as(column.read_as for column in spec.fuzzy)
