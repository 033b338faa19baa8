"""Settle what kind of value each column holds, before any row is tokenised."""

from collections.abc import Mapping

from fuzzyspark.channels import Side
from fuzzyspark.comparators.inference import infer_kinds
from fuzzyspark.engine.flow import Flow
from fuzzyspark.engine.packing import sample_of
from fuzzyspark.roles import Roles
from fuzzyspark.text.records import Spec


def settle_kinds(rows: Flow, spec: Spec, tables: Mapping[Side, Roles]) -> Spec:
    """From a sample of each of the `tables`, of which the first counts most."""
    found = sample_of(rows, [side.rows for side in tables])
    samples = [
        [found[side.rows][text].combine_chunks() for text in roles.texts]
        for side, roles in tables.items()
        if side.rows in found
    ]
    return infer_kinds(spec, samples) if samples else spec
