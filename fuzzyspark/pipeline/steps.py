"""The steps that lookup and grouping share: from packed rows to candidate pairs with their texts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.blocking.candidates import Search, indexed_pairs, with_texts
from fuzzyspark.blocking.cross_join import exhaustive_pairs
from fuzzyspark.columns import Cutoff
from fuzzyspark.engine.flow import Flow
from fuzzyspark.errors import DataError
from fuzzyspark.model.model import Model
from fuzzyspark.pipeline.records import Layout, collapse, normalise_rows
from fuzzyspark.resolve.decisions import Decisions, Rules
from fuzzyspark.text.records import Spec

log = logging.getLogger("fuzzyspark")
EXHAUSTIVE_CANDIDATES = 64


@dataclass(frozen=True)
class Options:
    """Checked settings."""

    spec: Spec
    threshold: float | None = None  # None for "auto"
    max_matches: int = 1
    exhaustive: bool = False
    model: Model | None = None
    decisions: Decisions = field(default_factory=Decisions)
    one_to_one: bool = False
    check_recall: bool = False
    likely: Cutoff = field(default_factory=Cutoff)


def progress(fraction: float, message: str) -> None:
    log.info(message, extra={"progress": fraction})


def collapsed(rows: Flow, spec: Spec, layouts: Mapping[str, Layout]) -> Flow:
    """A kept flow of each table's records and members."""
    progress(0.1, "normalising")
    normalised = rows.only(*layouts).then(partial(normalise_rows, spec, layouts, rows.shards))
    records = normalised.then(partial(collapse, layouts)).keep()
    for name in layouts:
        refuse_bad_keys(records, name, "key" if name == "left" else "reference_key")
    return records


def refuse_bad_keys(checked: Flow, name: str, option: str) -> None:
    if checked.counts[f"{name}_bad_keys"]:
        example = checked.collect(f"{name}_bad_keys")[f"{name}_bad_keys"].sort_by("key").to_pylist()[0]
        value = example["key"]
        found = "is null in some rows" if value is None else f"holds {value!r} {example['hash_count']} times"
        raise DataError(f"the {option} column {found}; name a column with a different value in every row")


def candidate_pairs(records: Flow, search: Search, rules: Rules, exhaustive: bool) -> Flow:
    """A kept flow of `candidates` and `partners`, addressed to the homes of their left records."""
    progress(0.3, "finding candidates")
    if exhaustive:
        limit = max(search.budget.candidates, EXHAUSTIVE_CANDIDATES)
        search = replace(
            search, budget=replace(search.budget, candidates=limit, margin=np.inf, everything=True), at_least=0
        )
    pairs = exhaustive_pairs(records, search) if exhaustive else indexed_pairs(records, search)
    if len(rules.same):
        pairs += pairs.of(rules.required(search.shards))
    return with_texts(pairs, records, search)


def texts_of(sample: pa.Table) -> pa.Array:
    return sample["text"].combine_chunks()
