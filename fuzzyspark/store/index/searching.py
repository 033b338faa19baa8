"""Look rows up in a stored index."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from fuzzyspark.blocking.search import Search
from fuzzyspark.engine.flow import Flow, Parcel, Parts, joined
from fuzzyspark.engine.intake import LOCAL_PAIRS, Intake, load
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.pipeline.lookup import lookup_search, match_records
from fuzzyspark.pipeline.outcome import Outcome
from fuzzyspark.pipeline.records import Layout, normalise_rows
from fuzzyspark.pipeline.steps import Options, progress, refuse_bad_keys
from fuzzyspark.store.entries import keys_of, labels_of, lend_stored
from fuzzyspark.store.index.reference import STORED
from fuzzyspark.store.nearby import SCANNED, Nearby, collapse_with_stored, probes, send_stored
from fuzzyspark.store.sieve import Sieve
from fuzzyspark.store.snapshot import Snapshot, on_cluster

SIFTED_ROWS = 60_000  # more input rows than this have more keys than a sieve holds


def search_index(
    snapshot: Snapshot,
    left: Intake,
    layouts: Mapping[str, Layout],
    options: Options,
    lent: Sequence[str],
    scratch: Scratch,
    shards: int | None,
) -> tuple[Flow, Outcome, Flow]:
    """The packed input, the outcome, and the `lent` columns of the reference rows that its answers name."""
    rows = load({"left": left}, scratch, shards, exhaustive=False)
    count = rows.counts["left"]
    if options.exhaustive and count * snapshot.manifest.rows > LOCAL_PAIRS:
        rows = on_cluster(rows, scratch)
    # These look beyond the rows that share a key.
    sifted = not (options.exhaustive or options.check_recall or options.threshold == 0) and count <= SIFTED_ROWS
    rows, shelf = snapshot.beside(rows, scratch, STORED, shards=shards, sifted=sifted)
    search = lookup_search(options, snapshot.basis.statistics, rows.shards)
    search = replace(search, budget=snapshot.basis.budget_like(search.budget))

    progress(0.1, "normalising")
    ours, nearby = rows.only("left").then(partial(_normalise, search, layouts["left"], sifted)), Nearby()
    if sifted:
        ours, pinned = ours.keep(), layouts["right"].pinned
        nearby = Nearby.of(ours, Sieve.exactly(labels_of(pa.array(pinned))) if pinned else None)
    theirs = shelf.meet(rows.of([]), SCANNED, partial(_sift, nearby, rows.shards))
    records = (ours.only("left_rows", "left_keys") + theirs).then(partial(collapse_with_stored, layouts)).keep()
    refuse_bad_keys(records, "left", "key")
    outcome = match_records(records, search, options)
    others = shelf.meet(outcome.answers.only("asks"), ["rows"], partial(lend_stored, lent, rows.shards))
    return rows, outcome, others


def _normalise(search: Search, layout: Layout, sifted: bool, shard: int, parts: Parts) -> Iterator[Parcel]:
    parcels = list(normalise_rows(search.spec, {"left": layout}, search.shards, shard, parts))
    yield from parcels
    if sifted:
        entries = joined(parcels)["left_rows"]
        yield from probes(entries, keys_of(entries, search), shard)


def _sift(nearby: Nearby, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    return send_stored(*nearby.sift(parts), shards)
