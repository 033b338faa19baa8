"""Find the stored groups that a run touches, and fetch all their rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find
from fuzzyspark.blocking.scoring import scored
from fuzzyspark.engine.flow import Flow, Parcel, Parts, send_by_id
from fuzzyspark.pipeline.steps import candidate_pairs
from fuzzyspark.resolve.clustering import Clusterer
from fuzzyspark.resolve.decisions import Rules
from fuzzyspark.store.entries import among, live, send_to_rows
from fuzzyspark.store.nearby import SCANNED, Nearby, collapse_with_stored, send_stored
from fuzzyspark.store.shelves import Shelf
from fuzzyspark.store.sieve import Sieve, wanted
from fuzzyspark.store.state.answers import send_by, with_groups
from fuzzyspark.store.state.changes import Changes, heritage


def to_collapse(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: `entries` on their way to `collapse`."""
    return send_by_id("left_rows", parts["entries"], "hash", shards)


def neighbours(changes: Changes, nearby: Nearby, shelf: Shelf, clusterer: Clusterer, exhaustive: bool) -> Flow:
    """The groups `touched` by an edge from a fresh row to one of theirs."""
    shards, layout = clusterer.search.shards, clusterer.layout
    # A row may tie several groups together, so it keeps its lesser candidates too.
    search = replace(clusterer.search, right="right", budget=replace(clusterer.search.budget, margin=np.inf))
    ours = changes.fresh.only("entries").each(partial(to_collapse, shards))
    theirs = shelf.meet(changes.effects.only("gone"), (*SCANNED, "answers"), partial(_sift, nearby, shards))
    layouts = {"left": layout, "right": replace(layout, source="group")}
    records = (ours + theirs).then(partial(collapse_with_stored, layouts)).keep()
    candidates = candidate_pairs(records, search, Rules(), exhaustive)
    near = (candidates.only("candidates", "partners") + records.only("left_records")).then(partial(_near, clusterer))
    return (near + records.only("right_records")).then(partial(_their_groups, shards))


def members(touched: Flow, gone: Flow, shelf: Shelf) -> tuple[Flow, int]:
    """A kept flow of the live rows of the `touched` groups, as `left_rows` and `heritage`, and how many groups."""
    shards, groups = touched.shards, touched.then(_distinct).keep()
    found = shelf.meet(gone, ("entries", "answers", "gone"), partial(_fetch, Sieve.of(groups, "groups"), shards))
    return (found + groups.only("groups")).then(partial(_confirm, shards)).keep(), groups.counts["groups"]


def _sift(nearby: Nearby, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    entries, keys = nearby.sift(parts)
    return send_stored(with_groups(entries, parts["answers"]), keys, shards)


def _near(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    for batch in scored(clusterer.search, parts["left_records"], parts["candidates"], parts["partners"]):
        strong = clusterer.scores(batch)["strength"] >= clusterer.edge_bar
        # A row belongs with its twin, whatever the model makes of them.
        near = batch.right[strong | (batch.left == batch.right)]
        yield from send_by_id("near", pa.table({"id": near}), "id", clusterer.search.shards)


def _their_groups(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    records = parts["right_records"]
    near = find(records["id"].to_numpy(), parts["near"]["id"].to_numpy()) >= 0
    return send_by("touched", records.select(["group"]).filter(near), "group", shards)


def _distinct(shard: int, parts: Parts) -> Iterator[Parcel]:
    return wanted("groups", np.unique(parts["touched"]["group"].to_numpy()), shard)


def _fetch(sieve: Sieve, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    answers = parts["answers"].select(["row", "run", "group"])
    ever = among(parts["entries"], answers.filter(sieve.passes(answers["group"].to_numpy())))
    return send_by("found", with_groups(live(parts, "entries", ever), answers), "group", shards)


def _confirm(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    groups = parts["groups"]["value"].to_numpy().view(np.int64)
    found = parts["found"].filter(find(parts["found"]["group"].to_numpy(), groups) >= 0)
    yield from send_by_id("left_rows", found.drop_columns(["group"]), "hash", shards)
    yield from send_to_rows("heritage", heritage(found, found["group"], changed=False), shards)
